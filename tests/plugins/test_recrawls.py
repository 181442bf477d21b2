"""Later runs: conditional requests, stored bodies, and trusting a sitemap's dates."""

import sqlite3
import threading
import time
from contextlib import closing
from email.utils import formatdate
from pathlib import Path

import pytest

from sitecomb import Crawler
from tests.support.reports import MARCH, dated_urlset, page, tagged
from tests.support.running import crawl, read_lines, sitecomb, start, wait_until
from tests.support.server import OPEN_ENDED, Answer, held, redirect, urlset


def bodies_stored():
    with closing(sqlite3.connect(next(Path("sitecomb-data").glob("*/store.sqlite3")))) as db:
        return db.execute("SELECT count(*) FROM contents").fetchone()[0]


def conditions(hit):
    return {name: value for name, value in hit.headers.items() if name.startswith("if-")}


def test_a_304_reuses_the_stored_page_and_its_links(site):
    site.update(
        {"/": tagged(page("Home", "/a", "/b")), "/a": tagged(page("A", "/c")), "/b": page("B"), "/c": page("C")}
    )
    first = crawl(site.url)
    site["/c"] = page("New C")
    second = crawl(site.url)
    assert second.summary.unchanged == 2
    assert second.ok == first.ok
    assert second["/c"]["title"] == "New C"
    for field in ("status", "title", "links", "depth", "size", "content_type"):
        assert [second[path][field] for path in ("/", "/a", "/b")] == [first[path][field] for path in ("/", "/a", "/b")]
    assert bodies_stored() == 5
    assert "All about A" in sitecomb("export", site.host, "--fields", "text").stdout


@pytest.mark.parametrize(
    ("headers", "again", "sent"),
    [
        ({"Last-Modified": MARCH}, {}, {"if-modified-since": MARCH}),
        ({"Last-Modified": MARCH, "ETag": 'W/"1"'}, {}, {"if-none-match": 'W/"1"'}),
        ({"Last-Modified": MARCH, "Date": MARCH}, {}, {}),
        ({"Last-Modified": MARCH, "Vary": "Accept-Encoding, Cookie"}, {}, {}),
        ({"ETag": '"1"', "X-Robots-Tag": "noindex"}, {}, {}),
        ({"ETag": '"\xe9"'}, {}, {}),
        ({"ETag": '"1"'}, {"refetch": True}, {}),
        ({"ETag": '"1"'}, {"user_agent": "other/1"}, {}),
        ({"ETag": '"1"'}, {"headers": {"Authorization": "dummy"}}, {}),
    ],
)
def test_a_request_is_conditional_only_where_a_304_can_be_trusted(site, headers, again, sent):
    site["/"] = Answer(page("Home"), headers=headers)
    crawl(site.url)
    crawl(site.url, **again)
    assert [conditions(hit) for hit in site.page_hits()] == [{}, sent]
    assert bodies_stored() == 1


def test_a_header_that_comes_or_goes_is_seen_though_the_body_is_the_same(site):
    noindex = []
    for headers in ({}, {"X-Robots-Tag": "noindex"}, {}):
        site["/"] = tagged(page("Home"), **headers)
        noindex.append(crawl(site.url)["/"]["noindex"])
    assert noindex == [False, True, False]


def test_a_pages_nofollow_still_holds_after_a_304(site):
    site["/"] = tagged(page("Home", "/a", head="<meta name=robots content=nofollow>"))
    crawl(site.url)
    assert crawl(site.url)["/a"]["reason"] == "nofollow"
    assert site.pages() == ["/", "/"]


def test_a_handler_gets_the_stored_body_of_an_unchanged_page(site):
    site.update(
        {"/": tagged(page("Hôme")), "/data": Answer('{"a": 1}', type="application/json", headers={"ETag": "1"})}
    )
    for _ in range(2):
        crawler = Crawler()
        crawler.handler(lambda ctx: ctx.save({"status": ctx.response.status, "text": ctx.response.text}))
        summary = crawler.run_sync([site.url, site("/data")])
        crawler.export("items.jsonl")
        assert read_lines("items.jsonl") == [{"status": 200, "text": text} for text in (page("Hôme"), '{"a": 1}')]
    assert summary.unchanged == 1
    assert bodies_stored() == 2


def test_a_site_that_is_mostly_down_is_not_asked_for_every_page_that_it_had(site):
    site["*"] = lambda hit: page(hit.path, f"/{int(hit.path[1:] or 0) + 1}")
    site["/99"] = page("/99")
    site["/robots.txt"] = ""
    assert len(crawl(site.url, discover_sitemaps=False).ok) == 100
    site["/"] = page("/", "/1")
    site["*"] = Answer(status=500)
    assert crawl(site.url, discover_sitemaps=False, retries=0).summary.failed == 21


@pytest.fixture
def dated(site):
    site.dates = {site(f"/p{number}"): "2024-01-01" for number in range(100)}
    site["/"] = page("Home", *(f"/p{number}" for number in range(100)), "/undated")
    site["*"] = lambda hit: page(hit.path) if hit.path.startswith(("/p", "/undated")) else None
    site["/sitemap.xml"] = lambda hit: Answer(dated_urlset(site.dates), delay=0.1)
    crawl(site.url)
    site.hits.clear()
    return site


def test_changed_only_asks_for_what_has_moved_and_a_sample(dated, caplog):
    dated.dates[dated("/p77")] = "2024-02-02"
    dated.update({"/p77": page("New", "/fresh"), "/fresh": page("Fresh")})
    result = crawl(dated.url, changed_only=True)
    assert {"/", "/undated", "/p77", "/fresh"} < set(dated.pages())
    assert 9 <= len(dated.pages()) - 4 <= 12
    assert len(result.ok) == 103
    assert result["/p77"]["title"] == "New"
    assert result["/p50"]["title"] == "/p50"
    assert result.summary.unasked == 103 - len(dated.pages())
    assert "false" not in caplog.text


def test_a_nonce_does_not_prove_the_dates_false(dated):
    dated["*"] = lambda hit: page(hit.path, head=f"<script>{time.time()}</script>")
    assert crawl(dated.url, changed_only=True).summary.unasked > 85


@pytest.mark.parametrize("change", [page("Changed"), Answer(status=404), redirect("/")], ids=["text", "gone", "moved"])
def test_false_dates_are_found_out_and_everything_is_fetched(dated, caplog, change):
    dated.update({f"/p{number}": change for number in range(60, 100)})
    result = crawl(dated.url, changed_only=True)
    assert caplog.text.count("the sitemap's dates are false") == 1
    assert result.summary.unasked == 0
    assert len(dated.pages()) <= 115  # forty pages that are alike have a control page asked for a few times
    assert len(set(dated.pages())) == 102
    assert [result[f"/p{number}"]["title"] for number in range(60, 100)] == [result["/p99"]["title"]] * 40


def test_a_resumed_run_remembers_that_the_dates_are_false(dated):
    release = threading.Event()
    dated.update({f"/p{number}": page("Changed") for number in range(50, 100)})
    dated["/undated"] = held(release, OPEN_ENDED, b"late")
    process = start("crawl", dated.url, "--changed-only")
    assert "dates are false" in process.stderr.readline()
    wait_until(lambda: dated.times("/undated"))
    process.kill()
    process.communicate()
    release.set()
    summary = crawl(dated.url, changed_only=True).summary
    assert summary.run == 2
    assert summary.unasked == 0
    assert len(set(dated.pages())) == 102


def test_a_page_that_was_fetched_on_the_day_of_its_date_may_have_changed_again(dated):
    dated.dates = dict.fromkeys(dated.dates, time.strftime("%Y-%m-%d", time.gmtime()))
    crawl(dated.url)
    assert crawl(dated.url, changed_only=True).summary.unasked == 0


def test_a_file_that_changed_within_the_second_of_its_fetch_is_not_taken_for_unchanged(site):
    now = formatdate(usegmt=True)
    for title in ("One", "Two"):
        site["/"] = lambda hit, title=title: Answer(
            page(title), 304 if conditions(hit) else 200, {"Last-Modified": now, "Date": now}
        )
        assert crawl(site.url)["/"]["title"] == title


def test_a_start_url_that_is_an_unchanged_sitemap_is_still_read_as_one(site):
    listing = Answer(urlset(site("/a")), type="text/xml", headers={"ETag": "1"})
    site.update({"/maps/x": lambda hit: Answer(status=304, type=None) if conditions(hit) else listing, "/a": page("A")})
    assert [crawl(site("/maps/x")).ok for _ in range(2)] == [["/a"], ["/a"]]


def test_items_are_not_doubled_when_the_dates_prove_false(dated):
    for changed_only in (False, True):
        crawler = Crawler(discover_sitemaps=True, changed_only=changed_only)
        crawler.handler(lambda ctx: ctx.save({"url": ctx.url, "title": ctx.page.title}))
        crawler.run_sync([dated.url])
        dated.update({f"/p{number}": page("New") for number in range(50, 100)})
    assert crawler.export("items.jsonl") == 101
    assert sum(item["title"] == "New" for item in read_lines("items.jsonl")) == 50
