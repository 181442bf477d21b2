import asyncio
import csv
import sqlite3
import sys
import time
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pytest

from sitecomb import (
    Crawler,
    Headers,
    Reply,
    Request,
    RequestQueue,
    UsageError,
    project_names,
    project_status,
    retry_failed,
)
from tests.support.running import read_lines
from tests.support.server import Answer, links, redirect, urlset


def items(crawler):
    crawler.export("items.jsonl")
    return read_lines("items.jsonl")


def following(**options):
    crawler = Crawler(**options)

    @crawler.handler
    def page(ctx):
        ctx.save({"url": ctx.url})
        ctx.enqueue_links()

    return crawler


def test_a_handler_gets_each_page_that_answers_200_and_no_sitemap_is_read_unasked(site):
    site.update({"/": links("/gone", "/old"), "/old": redirect("/new"), "/new": "<p>", "/sitemap.xml": urlset("/s")})
    crawler = following()
    summary = crawler.run_sync([site.url])
    assert items(crawler) == [{"url": site.url}, {"url": site("/new")}]
    assert summary.done == 4
    assert summary.ok == 2
    assert summary.redirects == 1
    assert summary.complete is True
    assert "/sitemap.xml" not in site.paths()


async def test_the_context_holds_the_request_the_response_and_the_page(site):
    site["/"] = Answer(b'<title>\xe9</title><a href="/j" rel="Next">Go  on</a>', type="text/html; charset=latin1")
    site["/j"] = Answer('{"é": 1}', type="application/json", headers={"X-Kind": "data"})
    crawler = Crawler()
    seen = []

    @crawler.handler
    async def page(ctx):
        await asyncio.sleep(0)
        seen.append(ctx)
        ctx.enqueue_links(meta={"from": ctx.url})

    await crawler.run(site.url)
    home, data = seen
    assert home.page.title == "é"
    assert home.response.text[:8] == "<title>é"
    assert home.response.status == 200
    assert [(link.url, link.text, link.rel) for link in home.page.links] == [(site("/j"), "Go on", ("next",))]
    assert data.response.json() == {"é": 1}
    assert data.response.headers["x-KIND"] == "data"
    assert data.request.depth == 1
    assert data.request.meta == {"from": site.url}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, ["/docs/a", "/docs/b", "/top"]),
        ({"selector": "nav a"}, ["/top"]),
        ({"selector": "main"}, ["/docs/a", "/docs/b"]),
        ({"include": "/docs/**", "exclude": ["/docs/b"]}, ["/docs/a"]),
        ({"strategy": "all", "exclude": "/docs/**"}, ["/top", "/x"]),
    ],
)
def test_enqueue_links_chooses_by_selector_pattern_and_strategy(site, sites, arguments, expected):
    other = sites("127.0.0.2")
    site["/"] = f"<nav>{links('/top')}</nav><main>{links('/docs/a', '/docs/b', other('/x'))}</main>"
    crawler = Crawler()
    crawler.handler(lambda ctx: ctx.enqueue_links(**arguments))
    crawler.run_sync(site.url)
    assert sorted(site.pages()[1:] + other.pages()) == expected


def test_a_link_that_one_call_turns_away_is_still_open_to_another(site):
    site.update({"/": links("/a", "/b"), "/a": links("/b"), "/b": "<p>"})
    crawler = Crawler()
    crawler.handler(lambda ctx: ctx.enqueue_links(exclude="/b" if ctx.url == site.url else None))
    assert crawler.run_sync(site.url).skipped == {}
    assert site.pages() == ["/", "/a", "/b"]


def test_links_can_go_to_another_handler_and_higher_priorities_go_first(site):
    site.update({"/": links("/low", "/high"), "*": "<p>"})
    crawler = Crawler(concurrency=1)
    order = []

    @crawler.handler
    def listing(ctx):
        ctx.enqueue_links(include="/low", handler=detail)
        ctx.enqueue_links(include="/high", handler=detail, priority=20)

    @crawler.handler
    def detail(ctx):
        order.append(ctx.url)

    crawler.run_sync(site.url)
    assert order == [site("/high"), site("/low")]


@pytest.mark.parametrize(
    "fault",
    [
        lambda ctx: 1 / 0,
        lambda ctx: ctx.save({"bad": object()}),
        lambda ctx: ctx.save({"bad": "\ud800"}),
        lambda ctx: ctx.save([1]),
        lambda ctx: ctx.enqueue_links("a[["),
        lambda ctx: ctx.enqueue_links(meta={"bad": object()}),
        lambda ctx: ctx.enqueue_links(handler=print),
        lambda ctx: next(iter(())),
    ],
)
def test_a_handler_that_raises_fails_its_own_request_alone_and_leaves_no_effect(site, fault, caplog):
    site.update({"/": links("/bad", "/good"), "/bad": links("/never"), "/good": "<p>"})
    crawler = Crawler()

    @crawler.handler
    def page(ctx):
        ctx.save({"url": ctx.url})
        ctx.enqueue_links()
        if ctx.url.endswith("bad"):
            fault(ctx)

    summary = crawler.run_sync(site.url)
    assert summary.failed == 1
    assert summary.complete is False
    assert sorted(site.pages()) == ["/", "/bad", "/good"]
    assert items(crawler) == [{"url": site.url}, {"url": site("/good")}]
    assert "Traceback" in caplog.text


async def test_a_handler_that_awaits_something_cancelled_fails_alone(site):
    site["/"] = "<p>"
    crawler = Crawler()

    @crawler.handler
    async def page(ctx):
        future = asyncio.get_running_loop().create_future()
        future.cancel()
        await future

    assert (await crawler.run(site.url)).failed == 1


def test_sys_exit_in_a_handler_ends_the_program_and_not_the_run(site):
    site["/"] = "<p>"
    crawler = Crawler()
    crawler.handler(lambda ctx: sys.exit(3))
    with pytest.raises(SystemExit) as stop:
        crawler.run_sync(site.url)
    assert stop.value.code == 3
    assert project_status(site.host).summary.queued == 1


async def test_after_a_fix_retry_queues_only_what_failed(site):
    site.update({"/": links("/a"), "/a": "<p>"})
    crawler = Crawler()
    broken = [site("/a")]

    @crawler.handler
    def page(ctx):
        assert ctx.url not in broken
        ctx.save({"url": ctx.url})
        ctx.enqueue_links()

    await crawler.run(site.url)
    broken.clear()
    assert await retry_failed(site.host) == (1, None)
    assert (await crawler.run(site.url)).complete
    assert len(items(crawler)) == 2
    assert site.pages() == ["/", "/a", "/a"]


def test_plain_handlers_take_turns_in_the_callers_thread_and_one_that_blocks_times_nothing_out(site):
    site.update({"/": links(*range(6)), "/0": "<p>", "*": Answer("x" * 3_000_000, delay=0.2), "/robots.txt": None})
    crawler = Crawler(timeout=4, retries=0, concurrency=8)
    with closing(sqlite3.connect(":memory:")) as db:  # it refuses any other thread
        db.execute("CREATE TABLE log (event)")

        @crawler.handler
        def page(ctx):
            db.execute("INSERT INTO log VALUES ('in')")
            time.sleep(5 if ctx.url.endswith("/0") else 0.01)
            db.execute("INSERT INTO log VALUES ('out')")
            ctx.enqueue_links()

        assert crawler.run_sync(site.url).ok == 7
        assert [event for (event,) in db.execute("SELECT event FROM log")] == ["in", "out"] * 7


async def test_async_handlers_overlap_on_the_callers_loop(site):
    site["*"] = "<p>"
    crawler = Crawler(concurrency=4)
    barrier = asyncio.Barrier(4)

    @crawler.handler
    async def page(ctx):
        await asyncio.wait_for(barrier.wait(), 20)

    assert (await crawler.run([site(f"/{n}") for n in range(4)])).ok == 4


async def test_a_cancelled_run_resumes(site):
    site.update({"/": links(*range(20)), "*": Answer("<p>", delay=0.05)})
    running = asyncio.create_task(following(concurrency=1).run(site.url))
    while len(site.pages()) < 5:
        await asyncio.sleep(0.01)
    running.cancel()
    await asyncio.wait([running])
    crawler = following()
    assert (await crawler.run(site.url)).run == 1
    assert len(items(crawler)) == 21
    assert len(site.pages()) <= 22


async def test_requests_can_be_added_before_and_during_a_run(site):
    site["*"] = Answer(b"%PDF", type="application/pdf")
    crawler = Crawler(request_manager=await RequestQueue.open("named"))

    @crawler.handler
    async def document(ctx):
        ctx.save({"body": ctx.response.text, **ctx.request.meta})
        await crawler.add_requests([Request(site("/x/x/x/x/later"), meta={"n": 2})])

    await crawler.add_requests([Request(site("/first"), meta={"n": 1})])
    await crawler.run()
    assert items(crawler) == [{"body": "%PDF", "n": 1}, {"body": "%PDF", "n": 2}]
    assert project_names(None) == ["named"]


async def test_two_crawlers_share_nothing(site):
    site.update({"/": links(*range(9)), "*": "<p>"})
    first = following(max_pages=3)
    second = following(max_pages=3)
    third = following(max_pages=3, project="other")
    await first.run(site.url)
    await asyncio.gather(second.run(site.url), third.run(site.url))
    assert [len(items(crawler)) for crawler in (first, second, third)] == [3, 3, 3]


def test_items_of_any_shape_lose_no_column_in_csv(site):
    @dataclass
    class Price:
        day: date
        tags: list

    site["/"] = "<p>"
    crawler = Crawler()
    crawler.handler(
        lambda ctx: [ctx.save({"a": -1}), ctx.save(Price(date(2027, 1, 2), ["é"])), ctx.save({"b": 1}, "other")]
    )
    crawler.run_sync(site.url)
    assert crawler.export("out.csv") == 2
    assert crawler.export("other.json", dataset="other") == 1
    rows = list(csv.reader(Path("out.csv").read_text("utf-8").splitlines()))
    assert rows == [["a", "day", "tags"], ["-1", "", ""], ["", "2027-01-02", '["é"]']]


def test_another_fetcher_can_stand_in_for_the_network():
    class Canned:
        @asynccontextmanager
        async def fetch(self, request, headers):
            async def body():
                yield links("/a").encode()

            yield Reply(200, Headers([("Content-Type", "text/html")]), body())

    crawler = following(fetcher=Canned())
    crawler.run_sync("http://nowhere.test/")
    assert items(crawler) == [{"url": "http://nowhere.test/"}, {"url": "http://nowhere.test/a"}]


async def test_misuse_is_explained_before_anything_is_stored(tmp_path):
    def page(ctx):
        pass

    with pytest.raises(UsageError, match="no handler"):
        await Crawler().run("http://a.test/")
    with pytest.raises(UsageError, match="nothing to crawl"):
        await following().run()
    with pytest.raises(UsageError, match="not a web address"):
        await following().run(["/relative"])
    with pytest.raises(UsageError, match="await run"):
        following().run_sync("http://a.test/")
    with pytest.raises(UsageError, match="run the crawler first"):
        following().export("out.csv")
    with pytest.raises(UsageError, match="named page already"):
        following().handler(page)
    assert list(tmp_path.iterdir()) == []
