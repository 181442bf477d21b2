"""Sitemaps as a crawl meets them."""

import asyncio
import gzip
import threading

import pytest

from tests.support.running import crawl, measured
from tests.support.server import OPEN_ENDED, Answer, held, index, links, raw, redirect, robots, urlset

pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.fixture
def site(site):
    site.update(dict.fromkeys(["/", "/a", "/b", "/c"], "<p>"))
    return site


@pytest.mark.parametrize("path", ["/sitemap.xml", "/sitemap_index.xml", "/sitemap.xml.gz", "/sitemap.txt"])
def test_a_sitemap_at_a_usual_path_is_found_and_a_page_that_nothing_links_has_no_depth(site, path):
    site[path] = urlset(site("/a"), site.url)
    crawled = crawl(site.url)
    assert {path: crawled[path]["depth"] for path in crawled.paths()} == {"/": 0, "/a": None}
    assert crawl(site.url, discover_sitemaps=False).ok == ["/"]


def test_indexes_gzip_and_text_are_found_through_robots_txt_on_any_host(site, sites):
    cdn = sites("127.0.0.2")
    site["/robots.txt"] = f"Sitemap: {cdn('/i')}\nSitemap: /list\n"
    cdn.update(
        {
            "/i": index(cdn("/j")),
            "/j": index(cdn("/1.gz")),
            "/1.gz": gzip.compress(urlset(site("/a"), cdn("/x")).encode()),
        }
    )
    site["/list"] = f"{site('/b')}\r\n{site('/c')}"
    crawled = crawl(site.url)
    assert crawled.ok == ["/", "/a", "/b", "/c"]
    assert crawled.summary.sitemaps_read == 4
    assert crawled[cdn("/x")]["reason"] == "out-of-scope"
    assert "/sitemap.xml" not in site.paths()


def test_sloppy_sitemap_lines_are_forgiven(site):
    named = f"example.test:{site.port}"
    site["/robots.txt"] = f"Sitemap: /one.xml\nSitemap: no such thing\nSitemap: {named}/two.xml\n"
    site.update({"/one.xml": urlset(f"//{named}/a", "/b"), "/two.xml": urlset(f"http://{named}/c")})
    assert crawl(f"http://{named}/").ok == ["/", "/a", "/b", "/c"]


def test_sitemaps_that_list_each_other_are_read_once(site):
    site["/robots.txt"] = f"Sitemap: {site('/robots.txt')}\nSitemap: {site('/i.xml')}\n"
    site["/i.xml"] = index(site("/i.xml"), site("/old.xml"), site("/p.xml"))
    site.update({"/old.xml": redirect("/i.xml", 301), "/p.xml": urlset(site("/a"))})
    assert crawl(site.url).summary.complete
    assert sorted(site.paths()) == ["/", "/a", "/i.xml", "/old.xml", "/p.xml", "/robots.txt"]


def test_pages_are_fetched_while_a_sitemap_is_still_arriving(site):
    fetched = threading.Event()
    first, rest = urlset(site("/a"), site("/b")).encode().split(b"</url><url>")
    site["/sitemap.xml"] = held(fetched, OPEN_ENDED + first + b"</url><url>", rest)
    site["/a"] = lambda hit: fetched.set() or "<p>"
    assert crawl(site.url, timeout=20, retries=0).ok == ["/", "/a", "/b"]


def test_a_sitemap_may_take_longer_than_the_time_out_while_it_makes_progress(site):
    async def slow(writer):
        writer.write(OPEN_ENDED + b"<urlset>")
        for _ in range(25):
            await asyncio.sleep(0.2)
            writer.write(b"<!-- working -->")
        writer.write(b"<url><loc>/a</loc></url></urlset>")

    site["/sitemap.xml"] = slow
    assert crawl(site.url, timeout=4, retries=0).ok == ["/", "/a"]


def test_a_sitemap_that_is_cut_short_is_retried(site):
    whole = urlset(site("/a"), site("/b/long"))
    site["/sitemap.xml"] = [raw(OPEN_ENDED + whole.partition("/long")[0].encode()), whole]
    crawl(site.url)
    assert sorted(site.pages()) == ["/", "/a", "/b/long"]


def test_a_dead_child_does_not_lose_its_siblings(site, caplog):
    site["/sitemap.xml"] = index(*(site(f"/{n}.xml") for n in (1, 2, 3, 4)))
    site.update({"/1.xml": [Answer(status=503), urlset(site("/a"))], "/3.xml": "", "/4.xml": urlset(site("/b"))})
    crawled = crawl(site.url)
    assert crawled.ok == ["/", "/a", "/b"]
    assert crawled.summary.complete is True
    assert "/2.xml: this sitemap was not read: the server answered 404" in caplog.text
    assert "/3.xml: this sitemap lists no URLs" in caplog.text


@pytest.mark.parametrize(
    ("how", "answer", "complete", "warned"),
    [
        ("guessed", None, True, False),
        ("guessed", "<html>Not found</html>", True, False),
        ("guessed", "", True, False),
        ("guessed", Answer(status=500), False, False),
        ("in robots.txt", None, True, True),
        ("in robots.txt", "<html>Not found</html>", True, True),
        ("in robots.txt", Answer(status=500), False, False),
        ("named", None, False, False),
        ("named", "<html>Not found</html>", False, False),
    ],
)
def test_what_an_unread_sitemap_means_depends_on_who_named_it(site, caplog, how, answer, complete, warned):
    site.update({"/sitemap.xml": answer, "/robots.txt": "Sitemap: /sitemap.xml" if how == "in robots.txt" else None})
    crawled = crawl(site.url, sitemaps=[site("/sitemap.xml")] if how == "named" else [])
    assert crawled.ok == ["/"]
    assert crawled.summary.complete == complete
    assert ("was not read" in caplog.text) == warned


def test_a_stale_sitemap_line_does_not_hide_the_sitemap_at_the_usual_path(site):
    site.update({"/robots.txt": "Sitemap: /old.xml", "/sitemap.xml": urlset(site("/a"))})
    assert crawl(site.url).ok == ["/", "/a"]


def test_the_www_twin_is_admitted_where_the_sitemap_uses_it(site):
    twin = f"http://www.example.test:{site.port}"
    site.update({"/": links(f"{twin}/b"), "/sitemap.xml": Answer(urlset(f"{twin}/a"), delay=0.3)})
    assert crawl(f"http://example.test:{site.port}/").ok == ["/", f"{twin}/a", f"{twin}/b"]


def test_when_every_entry_is_dropped_their_host_and_the_option_are_named(site, caplog):
    site["/sitemap.xml"] = urlset("http://other.test/x", "http://other.test/y")
    assert crawl(site.url).summary.skipped == {"out-of-scope": 2}
    assert "every entry, for being on other.test: to take them, use --scope all" in caplog.text


def test_a_sitemap_or_robots_txt_that_a_page_links_is_no_page(site):
    site.update({"/robots.txt": robots("Sitemap: /map.xml"), "/map.xml": Answer(urlset(site("/a")), type="text/xml")})
    site["/"] = Answer(links("/map.xml", "/robots.txt"), delay=0.3)
    crawled = crawl(site.url)
    assert crawled.paths(state="done") == ["/", "/a"]
    assert crawled.summary.done == 2
    assert sorted(site.paths()) == ["/", "/a", "/map.xml", "/robots.txt"]


def test_a_sitemap_given_as_the_start_url_is_read(site):
    site["/feeds/all.xml"] = Answer(urlset(site("/a")), type="application/xml")
    assert crawl(site("/feeds/all.xml")).ok == ["/a"]


def test_indexes_nested_without_end_are_refused(site):
    site["*"] = lambda hit: index(site(f"/sitemap{len(site.hits)}")) if "sitemap" in hit.path else None
    assert "nested more than 10 deep" in crawl(site.url).summary.problems[0]
    assert len(site.hits) == 2 + 11


def test_a_million_listed_urls_cost_little_memory_under_a_page_limit(site):
    site["/sitemap.xml"] = index(*(site(f"/sitemap-{part}") for part in range(20)))
    site["*"] = lambda hit: (
        urlset(*(f"/p{hit.path[9:]}/{n}" for n in range(50_000))) if "sitemap-" in hit.path else "<p>"
    )
    result, megabytes = measured("crawl", site.url, "--max-pages", 10)
    assert result.returncode == 0
    assert len(site.pages()) == 10
    assert megabytes < 120


def test_a_wider_scope_does_not_bring_back_the_links_of_a_nofollow_page(site):
    twin = f"http://www.example.test:{site.port}"
    site["/"] = '<meta name="robots" content="nofollow">' + links(f"{twin}/b")
    site["/sitemap.xml"] = Answer(urlset(f"{twin}/a"), delay=0.3)
    assert crawl(f"http://example.test:{site.port}/").ok == ["/", f"{twin}/a"]


@pytest.mark.parametrize(("status", "is_complete"), [(401, False), (403, False), (404, True), (410, True)])
def test_only_a_part_that_is_said_to_be_gone_is_missing(site, status, is_complete):
    site.update({"/": "home", "/a": "a", "/robots.txt": robots(f"Sitemap: {site('/index.xml')}")})
    site.update({"/index.xml": index(site("/1.xml"), site("/2.xml")), "/1.xml": urlset(site("/a"))})
    site["/2.xml"] = Answer(status=status)
    crawled = crawl(site.url)
    assert crawled.ok == ["/", "/a"]
    assert crawled.summary.complete == is_complete


def test_a_refused_guess_at_a_sitemap_costs_nothing(site):
    site.update({"/": "home", "*": Answer(status=403)})
    assert crawl(site.url).summary.complete
