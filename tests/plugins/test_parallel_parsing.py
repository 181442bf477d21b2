import asyncio
import os
import random
import signal
import string
import sys
from itertools import count

import pytest

from sitecomb import Crawler, Page
from sitecomb.plugins import parallel_parsing
from sitecomb.processes import pool, pool_child
from tests.support.running import crawl, start, wait_until
from tests.support.scripts import descendants, is_running
from tests.support.server import Answer

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX system")

PADDING = "<p>" + "words " * 600
FIELDS = ("title", "canonical", "alternates", "modified", "refresh", "metas", "urls", "encoding")
ODD_PAGES = [
    (b"", None),
    (b"<title>\x93\x8c\x8b\x9e</title><a href='?q=\x93\x8c'>", "shift_jis"),
    (b"<meta charset=gb2312><title>\xe9\x46</title><base href=/b/><a href=c#d><a href=''>", None),
    ("<title>é\0</title><a href=/é>".encode("utf-16"), None),
    (
        b"<meta http-equiv=refresh content='0;url=/r'><meta name=robots content=noindex><link rel=canonical href=k>",
        None,
    ),
    (b"<link rel=alternate hreflang=de href=/de><template><a href=/no></template><a href='&#xD800;'>", "utf-8"),
    (b'<script type=application/ld+json>{"dateModified": "2024-05-06"}</script><iframe src=/f></iframe>', None),
]


@pytest.fixture
def started(monkeypatch):
    """The processes of a pool that may have one. Any pace is busy enough for it."""
    made = []

    def start_process():
        made.append(pool_child.start_process())
        return made[-1]

    monkeypatch.setattr(pool, "spare_cores", lambda: 1)
    monkeypatch.setattr(pool, "start_process", start_process)
    monkeypatch.setattr(parallel_parsing, "_BUSY_BYTES", 0)
    monkeypatch.setattr(parallel_parsing, "_BUSY_SECONDS", 600)
    return made


@pytest.fixture
def skimmed(monkeypatch):
    urls = []
    adopt = Page.adopt
    monkeypatch.setattr(Page, "adopt", lambda page, skim: urls.append(page.url) or adopt(page, skim))
    return urls


def grow(site, until, padding=PADDING):
    """One page in twenty links to twenty new ones, for as long as it takes."""
    numbers = count()
    made = ["/"]

    def page(hit):
        is_last = hit.path != made[-1] or until() or len(made) > 20_000
        links = [] if is_last else [f"/{next(numbers)}" for _ in range(20)]
        made.extend(links)
        news = "".join(random.Random(hit.path).choices(string.ascii_lowercase, k=12))  # or it would look like a trap
        return Answer(f"<title>{hit.path}</title>{news}{''.join(f'<a href={link}></a>' for link in links)}{padding}")

    site.update({"*": page, "/robots.txt": Answer(status=404)})
    return made


@pytest.fixture
async def parser(started, skimmed, monkeypatch):
    """A parser whose process has skimmed one page of the handler `links`."""
    monkeypatch.setattr(parallel_parsing, "_SMALLEST_PAGE", 0)
    monkeypatch.setattr(pool, "spare_cores", lambda: 7)
    parser = parallel_parsing.ParallelParser()
    handled = Page(b"<a href=/a>", "http://h/")
    assert handled.urls
    parser.learn(handled, "links")

    async with asyncio.timeout(60):
        while not skimmed:
            await parser.skim(Page(b"<p>", "http://h/"), "links")
            await asyncio.sleep(0.01)
    yield parser
    await parser.close()


async def test_the_pool_does_not_grow_while_its_process_keeps_up(parser, started):
    for _ in range(50):
        await parser.skim(Page(PADDING.encode(), "http://h/"), "links")
    assert len(started) == 1


async def test_the_pool_grows_by_one_process_when_its_process_is_full(parser, started, monkeypatch):
    monkeypatch.setattr(pool, "_OFFER_BACKLOG", 0)
    pages = [Page(PADDING.encode(), "http://h/") for _ in range(20)]
    await asyncio.gather(*(parser.skim(page, "links") for page in pages))
    assert len(started) == 2


async def test_a_large_page_stays_in_the_crawl(parser, skimmed):
    await parser.skim(Page(b" " * (pool.LARGEST_JOB + 1), "http://h/large"), "links")
    assert "http://h/large" not in skimmed


async def test_a_page_that_the_pool_has_read_is_as_one_read_here(parser, skimmed):
    there = [Page(html, "http://h/a/b", charset) for html, charset in ODD_PAGES]
    here = [Page(html, "http://h/a/b", charset) for html, charset in ODD_PAGES]
    await asyncio.gather(*(parser.skim(page, "links") for page in there))
    assert len(skimmed) == 1 + len(ODD_PAGES)
    for one, other in zip(there, here, strict=True):
        assert [getattr(one, name) for name in FIELDS] == [getattr(other, name) for name in FIELDS]
        assert one.text == other.text


def test_changes_to_the_tree_of_a_skimmed_page_count():
    html = b"<title>T</title><nav><a href=/menu></a></nav><a href=/a></a>"
    page = Page(html, "http://h/")
    page.adopt(Page(html, "http://h/").skim())
    assert page.title == "T"
    page.node.select_one("nav").decompose()
    assert page.urls == ["http://h/a"]


def test_a_fast_crawl_shares_its_parsing_and_leaves_no_process(site, started, skimmed):
    made = grow(site, lambda: len(skimmed) > 100)
    found = crawl(site.url, discover_sitemaps=False)
    assert len(skimmed) > 100
    assert sorted(record["title"] for record in found.records) == sorted(made)
    [process] = started
    assert process.poll() is not None


@pytest.mark.parametrize("how", ["SIGKILL", "SIGSTOP"])
def test_nothing_is_lost_when_the_child_process_is_killed_or_frozen(site, started, skimmed, monkeypatch, how):
    def until():
        if len(skimmed) > 20:
            monkeypatch.setattr(pool, "_TIMEOUT", 0.5)
            started[0].send_signal(signal.Signals[how])
        return len(skimmed) > 20

    made = grow(site, until)
    found = crawl(site.url, discover_sitemaps=False, concurrency=32)
    assert found.summary.complete
    assert len(skimmed) > 20
    assert sorted(record["title"] for record in found.records) == sorted(made)
    assert len(started) == 1


def test_a_crawl_does_without_a_process_that_cannot_start(site, started, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    made = grow(site, lambda: len(site.hits) > 60)
    assert crawl(site.url, discover_sitemaps=False).ok == sorted(made)


def test_a_handler_that_searches_its_pages_gets_no_process(site, started):
    made = grow(site, lambda: len(site.hits) > 60)
    crawler = Crawler()

    @crawler.handler
    def page(ctx):
        ctx.save({"text": ctx.page.css_first("title").text})
        ctx.enqueue_links()

    assert crawler.run_sync([site.url]).items == len(made)
    assert started == []


@pytest.mark.skipif(not (pool_child.spare_cores() and sys.platform == "linux"), reason="needs two cores and /proc")
def test_the_child_process_ends_with_a_crawl_that_is_killed(site):
    grow(site, lambda: False, PADDING * 100)
    with start("crawl", site.url, "--no-sitemaps", "--concurrency", 16) as command:
        try:
            wait_until(lambda: any("pool_child" in line for line in descendants(command.pid).values()))
            [child] = descendants(command.pid)
            assert is_running(child)
        finally:
            command.kill()
    wait_until(lambda: not is_running(child))
