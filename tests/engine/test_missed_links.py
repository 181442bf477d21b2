"""Links that are easy to miss: in a Refresh header, behind nofollow, or not resolvable at all."""

import pytest

from sitecomb import Crawler
from tests.support.running import crawl, sitecomb
from tests.support.server import Answer, links, redirect

NOFOLLOW = '<meta name="robots" content="nofollow">'


@pytest.mark.parametrize("value", ["0; url=/next", "3;URL='next'", "0, /next", "60; url=/next"])
def test_a_refresh_header_is_followed(site, value):
    site.update({"/": Answer("<p>Moved", headers={"Refresh": value}), "/next": "<p>"})
    assert crawl(site.url).ok == ["/", "/next"]


def test_a_handler_follows_a_refresh_header_with_the_other_links(site):
    site.update({"/": Answer("<p>Moved", headers={"Refresh": "0; url=/next"}), "/next": "<p>"})
    crawler = Crawler()

    @crawler.handler
    def follow(ctx):
        ctx.enqueue_links()

    assert crawler.run_sync(site.url).ok == 2


def test_a_page_with_a_prompt_refresh_header_is_a_redirect_to_a_sitemap(site):
    site.update({"/": links("/old"), "/old": Answer("<p>Moved", headers={"Refresh": "0; url=/new"}), "/new": "<p>New"})
    listed = sitecomb("sitemap", site.url, "-o", "-").stdout
    assert (site("/old") in listed, site("/new") in listed) == (False, True)


def test_an_href_that_cannot_be_resolved_is_stored_as_skipped_in_every_run(site):
    site["/"] = links("http://[name", "http://h:80:80/b", "mailto:a@b.test", "tel:1", "/ok")
    site["/ok"] = links("http://[name")
    for _ in range(2):
        crawled = crawl(site.url)
        assert crawled.paths(state="skipped", reason="bad-url") == ["http://[name", "http://h:80:80/b"]
        assert crawled.summary.skipped == {"bad-url": 2}


def test_ignore_nofollow_follows_links_and_still_obeys_robots_txt(site):
    site.update({"/": NOFOLLOW + links("/a", "/private"), "/a": "<p>", "/robots.txt": "User-agent: *\nDisallow: /p"})
    crawled = crawl(site.url, ignore_nofollow=True)
    assert (crawled.ok, crawled["/private"]["reason"]) == (["/", "/a"], "robots")


def test_a_nofollow_start_page_gets_a_hint(site):
    site.update({"/": NOFOLLOW + links("/a"), "/a": "<p>"})
    assert "--ignore-nofollow" in sitecomb("crawl", site.url, "-q").stderr


@pytest.mark.parametrize("session", ["?PHPSESSID=abc", ";jsessionid=ABC"])
def test_a_page_that_redirects_to_itself_with_a_session_id_is_fetched(site, session):
    site["*"] = lambda hit: links("/next") if session in hit.path else redirect(hit.path + session)
    assert crawl(site.url, discover_sitemaps=False, ignore_robots=True).summary.ok == 2
