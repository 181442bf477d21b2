import json

import pytest

from sitecomb import UsageError, explain_url
from tests.support.reports import canonical, page, tagged
from tests.support.running import crawl, sitecomb
from tests.support.server import Answer, redirect, robots, urlset


@pytest.fixture
def crawled(site, quick_retries):
    site.update(
        {
            "/robots.txt": robots("Disallow: /shop/\nAllow: /shop/$"),
            "/sitemap.xml": urlset(site("/lone")),
            "/": Answer(page("Home", "/shop", "/flaky", "/tag/x", "/copy", "http://other.test/", "/long"), delay=0.1),
            "/long": page("Long", "/longer"),
            "/longer": page("Longer", "/shop/cart"),
            "/shop": redirect("/shop/", 301),
            "/shop/": tagged(page("Shop", "cart")),
            "/flaky": [Answer(status=503), Answer(status=500), page("Flaky")],
            "/copy": page("Copy", head=canonical("/long")),
            "/lone": page("Lone", "/behind"),
            "/behind": page("Behind"),
        }
    )
    crawl(site.url, exclude="/tag/**")
    site.hits.clear()
    yield site
    assert site.hits == []


def route(site, path):
    return [(step.url.removeprefix(site.origin), step.way, step.text) for step in explain_url(site(path)).route]


def test_the_route_is_the_shortest_with_its_links_and_redirects(crawled):
    assert route(crawled, "/shop/cart?utm_source=x#y") == [
        ("/", "start", None),
        ("/shop", "link", "to /shop"),
        ("/shop/", "redirect", None),
        ("/shop/cart", "link", "to cart"),
    ]
    assert route(crawled, "/behind") == [
        ("/lone", "sitemap", crawled("/sitemap.xml")),
        ("/behind", "link", "to /behind"),
    ]


def test_each_attempt_is_listed(crawled):
    assert [attempt.status for attempt in explain_url(crawled("/flaky")).attempts] == [503, 500, 200]
    assert [attempt.status for attempt in explain_url(crawled("/shop")).attempts] == [301]


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("/shop/cart", ["skipped", "disallowed by line 2: Disallow: /shop/", "left out"]),
        ("/shop/", ["status 200", "allowed by line 3: Allow: /shop/$", "included"]),
        ("/tag/x", ["excluded by /tag/**", 'the link "to /tag/x"']),
        ("/copy", ["left out, as not-canonical", "/long"]),
        ("/lone", ["/sitemap.xml", "included"]),
        ("/unknown", ["never met"]),
        ("/tag/unknown", ["never met", "excluded by /tag/**"]),
        ("/shop/unknown", ["never met", "disallowed by line 2"]),
        ("/sitemap.xml", ["as a sitemap"]),
        ("http://other.test/", ["out-of-scope: the scope is same-hostname of"]),
    ],
)
def test_the_command_says_what_decided(crawled, url, said):
    result = sitecomb("why", crawled.host + url if url.startswith("/") else url)
    assert result.returncode == 0
    assert [words for words in said if words not in result.stdout] == []


def test_the_project_is_found_by_what_it_knows(site, sites):
    second = sites("127.0.0.2")
    site["/"] = second["/"] = tagged(page("Home"))
    for _ in range(2):
        crawl(site.url, project="first")
    crawl(second.url, project="second")
    record = json.loads(sitecomb("why", site.url, "--json").stdout)
    assert record["project"] == "first"
    assert record["reuse"] == "not-modified"
    assert record["attempts"][0]["status"] == 304
    with pytest.raises(UsageError, match="--project and one of first, second"):
        explain_url("http://other.test/")


def test_a_url_that_differs_only_in_its_last_slash_is_pointed_out(site):
    site.update({"/": "<a href=/blog/></a>", "/blog/": "<p>"})
    crawl(site.url)
    assert f"but it met {site('/blog/')}" in sitecomb("why", site("/blog")).stdout
