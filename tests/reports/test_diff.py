import json
from functools import partial
from pathlib import Path

import pytest

from sitecomb import UsageError, diff_runs
from tests.support.reports import canonical, page
from tests.support.running import crawl, sitecomb
from tests.support.server import Answer, redirect, robots, urlset


def changes(site, *runs):
    def short(value):
        return value.replace(site.origin, "") if isinstance(value, str) else value

    return [tuple(map(short, (c.change, c.url, c.before, c.after))) for c in diff_runs(site.host, *runs).changes]


def test_every_kind_of_change_is_found_and_nothing_else(site):
    stay = [
        "/text",
        "/title",
        "/noindex",
        "/canonical",
        "/blocked",
        "/breaks",
        "/deleted",
        "/redirected",
        "/clock",
        "/soon",
    ]
    site.update({path: page(path) for path in [*stay[:-1], "/unlinked", "/renamed"]})
    site["/"] = page("Home", *stay, "/unlinked", "/renamed")
    crawl(site.url)
    site.update(
        {
            "/": page("Home", *stay, "/added", "/new-name"),
            "/added": page("Added"),
            "/soon": page("At last"),
            "/new-name": page("/renamed"),
            "/text": page("/text", text="Other words"),
            "/title": page("Better", text="All about /title"),
            "/noindex": page("/noindex", head="<meta name=robots content=noindex>"),
            "/canonical": page("/canonical", head=canonical("/text")),
            "/robots.txt": robots("Disallow: /blocked"),
            "/breaks": Answer(status=500),
            "/deleted": Answer(status=410),
            "/redirected": redirect("/target", 301),
            "/target": page("/redirected"),
            "/clock": page("/clock") + "<footer>12:01</footer>",
        }
    )
    crawl(site.url, retries=0)
    assert changes(site) == [
        ("added", "/added", None, 200),
        ("added", "/soon", 404, 200),
        ("removed", "/deleted", 200, 410),
        ("removed", "/unlinked", 200, None),
        ("moved", "/redirected", "/redirected", "/target"),
        ("moved", "/renamed", "/renamed", "/new-name"),
        ("content", "/text", "All about /text", "Other words"),
        ("status", "/breaks", 200, 500),
        ("title", "/title", "/title", "Better"),
        ("indexability", "/blocked", "indexable", "blocked (robots.txt: disallowed by line 2: Disallow: /blocked)"),
        ("indexability", "/canonical", "indexable", "canonical is /text"),
        ("indexability", "/noindex", "indexable", "noindex"),
    ]


@pytest.mark.parametrize(
    "limit", [{"max_pages": 2}, {"max_depth": 1}, {"exclude": "/a"}, {"include": "/a"}, {"discover_sitemaps": False}]
)
def test_a_page_that_a_limited_run_did_not_visit_is_neither_removed_nor_added(site, limit):
    site.update(
        {"/": page("Home", "/a"), "/a": page("A", "/b"), "/b": page("B", "/c"), "/c": page("C"), "/d": page("D")}
    )
    site["/sitemap.xml"] = urlset(site("/d"))
    crawl(site.url)
    crawl(site.url, **limit)
    crawl(site.url)
    assert changes(site, 1, 2) == []
    assert changes(site) == []
    assert diff_runs(site.host).uncompared > 0


def test_pages_behind_one_that_fails_are_not_removed(site):
    site.update({"/": page("Home", "/a"), "/a": [page("A", "/b"), Answer(status=503)], "/b": page("B")})
    crawl(site.url)
    crawl(site.url, retries=0)
    assert changes(site) == [("status", "/a", 200, 503)]


@pytest.mark.parametrize(
    "ban", [{"/a": Answer(status=403)}, {"/robots.txt": robots("Disallow: /a")}, {"/a": redirect("/down")}]
)
def test_pages_behind_a_closed_door_are_not_removed_while_others_are(site, ban):
    site.update({"/": [page("Home", "/a", "/d"), page("Home", "/a")], "/a": page("A", "/b"), "/b": redirect("/c")})
    site.update({"/c": page("C"), "/d": page("D"), "/down": Answer(status=503)})
    crawl(site.url)
    site.update(ban)
    crawl(site.url, retries=0)
    assert [change[:2] for change in changes(site) if change[0] in ("removed", "moved")] == [("removed", "/d")]


def test_a_page_that_always_fails_hides_no_change(site):
    site.update(
        {"/": [page("Home", "/down", "/a"), page("Home", "/down")], "/a": page("A"), "/down": Answer(status=500)}
    )
    crawl(site.url, retries=0)
    crawl(site.url, retries=0)
    assert changes(site) == [("removed", "/a", 200, None)]


def test_the_command_prints_or_writes_the_changes(site):
    site["/"] = [page("One", text="same"), page("Two", text="same")]
    crawl(site.url)
    with pytest.raises(UsageError, match="no finished run before run 1"):
        diff_runs(site.host)
    crawl(site.url)
    result = sitecomb("diff", site.url)
    assert result.returncode == 0
    assert result.stdout.split() == ["title", site.url, '"One"', "->", '"Two"']
    assert f"From run 1 to run 2 of {site.host}: 1 title." in result.stderr
    record = json.loads(sitecomb("diff", site.host, "--from", 2, "--to", 1, "-o", "-").stdout)
    assert record == {"change": "title", "url": site.url, "before": "Two", "after": "One"}


def test_an_unlinked_file_is_removed_only_if_both_runs_looked_for_such_files():
    (folder := Path("public")).mkdir()
    for name in ("index.html", "lonely.html"):
        (folder / name).write_text(page(name))
    audit = partial(sitecomb, "audit", "./public", "--base-url", "https://h.test/")
    audit("--all-files")
    audit()
    (folder / "lonely.html").unlink()
    audit("--all-files")
    assert [each.change for each in diff_runs("h.test", 1, 2).changes] == []
    assert [each.change for each in diff_runs("h.test", 1, 3).changes] == ["removed"]
