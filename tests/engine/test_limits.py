"""The page limit and the depth limit."""

import random

import pytest

from tests.support.running import crawl
from tests.support.server import Answer, links, redirect, robots, urlset

pytestmark = pytest.mark.usefixtures("quick_retries")


def test_the_page_limit_is_exact(site):
    site.update({"/": links(*range(100)), "*": Answer("<p>", delay=0.2), "/robots.txt": None})
    summary = crawl(site.url, max_pages=5, concurrency=16).summary
    assert len(site.pages()) == 5
    assert summary.done == 5
    assert summary.queued == 96
    assert summary.state == "limited"
    assert summary.complete is True


def test_a_redirect_with_its_target_or_a_page_with_its_retries_counts_once_and_a_forbidden_one_not_at_all(site):
    site.update({"/robots.txt": robots("Disallow: /no"), "/": links("/no", "/flaky", "/old", "/over", "/new")})
    site.update({"/flaky": [Answer(status=500), "<p>"], "/old": redirect("/new"), "/new": "<p>", "/over": "<p>"})
    assert crawl(site.url, max_pages=3).ok == ["/", "/flaky", "/new"]
    assert "/over" not in site.paths()


def test_resume_with_a_higher_limit_carries_the_run_on(site):
    site.update({"/": links(*range(9)), "*": "<p>"})
    runs = [crawl(site.url, max_pages=limit, resume=True).summary for limit in (3, 3, 7, None)]
    assert [(each.run, each.done) for each in runs] == [(1, 3), (1, 3), (1, 7), (1, 10)]
    assert len(site.pages()) == 10
    assert runs[-1].state == "finished"


def test_each_new_run_has_its_own_count(site):
    site.update({"/": links(*range(9)), "*": "<p>"})
    runs = [crawl(site.url, max_pages=3).summary for _ in range(2)]
    assert [(each.run, each.done) for each in runs] == [(1, 3), (2, 3)]


@pytest.mark.parametrize("max_depth", [3, None])
def test_depth_is_the_shortest_route_even_where_a_longer_one_is_quicker(site, max_depth):
    site.update({"/": links("/slow", "/f"), "/slow": Answer(links("/t"), delay=1), "/f": links("/g")})
    site.update({"/g": links("/t"), "/t": links("/leaf"), "/leaf": links("/beyond"), "/beyond": "<p>"})
    crawled = crawl(site.url, max_depth=max_depth, concurrency=4)
    assert crawled["/t"]["depth"] == 2
    assert crawled["/leaf"]["depth"] == 3
    assert crawled["/leaf"]["status"] == 200
    assert crawled["/beyond"]["reason"] == ("too-deep" if max_depth else None)


def test_a_retry_holds_its_level_open(site):
    site.update({"/": links("/flaky", "/f"), "/flaky": [Answer(status=500)] * 3 + [links("/t")], "/f": links("/g")})
    site.update({"/g": links("/t"), "/t": links("/leaf"), "/leaf": "<p>"})
    assert "/leaf" in crawl(site.url, max_depth=3).ok


def test_under_a_depth_limit_only_named_sitemaps_are_read_and_their_entries_are_start_pages(site):
    site.update(
        {"/": links("/a"), "/sitemap.xml": urlset(site("/s")), "/s": links("/t"), "/t": links("/u"), "/a": "<p>"}
    )
    assert crawl(site.url, max_depth=0).ok == ["/"]
    named = crawl(site.url, max_depth=1, sitemaps=[site("/sitemap.xml")])
    assert {path: named[path]["depth"] for path in named.ok} == {"/": 0, "/s": 0, "/a": 1, "/t": 1}


@pytest.mark.parametrize("seed", range(8))
def test_on_any_graph_the_pages_and_depths_are_those_of_a_breadth_first_search(site, seed):
    dice = random.Random(seed)
    redirects = {n: dice.randrange(n + 1, 60) for n in range(1, 59) if dice.random() < 0.2}
    edges = {n: dice.sample(range(60), 3) for n in range(60) if n not in redirects}
    site.update({f"/{n}": redirect(f"/{target}") for n, target in redirects.items()})
    site.update(
        {f"/{n}": Answer(links(*targets, text=f"w{n}x"), delay=dice.random() / 50) for n, targets in edges.items()}
    )
    depths = {}
    level = [0]
    depth = 0
    while level:
        following = []
        for n in level:
            if n not in depths:
                depths[n] = depth
                level.append(redirects[n]) if n in redirects else following.extend(edges[n])
        level = following
        depth = depth + 1
    for limit in (None, 3):
        crawled = crawl(site("/0"), max_depth=limit, concurrency=8)
        found = {int(path[1:]): crawled[path]["depth"] for path in crawled.paths(state="done")}
        assert found == {n: depth for n, depth in depths.items() if limit is None or depth <= limit}


def test_a_sitemap_entry_is_a_start_page_even_if_a_link_found_it_first(site):
    site.update({"/": links("/a"), "/a": links("/b"), "/b": "<p>", "/map": Answer(urlset("/a"), delay=0.3)})
    assert crawl(site.url, max_depth=1, sitemaps=[site("/map")]).ok == ["/", "/a", "/b"]
