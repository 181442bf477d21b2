"""`stream` and `items`."""

import asyncio
import threading

import pytest

from sitecomb import Crawler, UsageError, project_status
from sitecomb.model.run import RunState
from sitecomb.spiders import streaming
from tests.support.server import OPEN_ENDED, held, links
from tests.support.spiders import saving, spider
from tests.support.workers import tree


def following(**options):
    crawler = Crawler(project="p", **options)

    @crawler.handler
    def page(ctx):
        ctx.save({"path": "/" + ctx.url.split("/", 3)[3]})
        ctx.save({"title": ctx.page.title}, "titles")
        ctx.enqueue_links()

    return crawler


async def test_items_come_while_the_crawl_goes_on(site):
    release = threading.Event()
    site.update({"/": links("/slow"), "/slow": held(release, OPEN_ENDED, b"<p>")})
    given = []
    async for item in following().stream(site.url, "default"):
        given.append((item["path"], release.is_set()))
        release.set()
    assert given == [("/", False), ("/slow", True)]


async def test_leaving_the_loop_stops_the_run_and_the_next_stream_gives_all_of_it_once(site):
    paths = tree(site, 40, delay=0.01)
    crawler = following()
    async for _ in crawler.stream(site.url):
        break
    assert crawler.items()

    given = [item async for item in following().stream(site.url)]
    assert sorted(item["path"] for item in given if "path" in item) == paths
    assert len(given) == 2 * len(paths)
    assert project_status("p").run.id == 1


async def test_a_slow_reader_holds_the_crawl_back(site, monkeypatch):
    monkeypatch.setattr(streaming, "_MOST_UNREAD", 2)
    tree(site, 100)
    stream = following(concurrency=2).stream(site.url)
    await anext(stream)
    await asyncio.sleep(0.5)
    await stream.aclose()
    assert project_status("p").run.state is RunState.UNFINISHED
    assert len(site.pages()) < 20


async def test_an_error_of_the_run_reaches_the_reader(site):
    with pytest.raises(UsageError, match=r"missing\.txt"):
        await anext(following(cookies="missing.txt").stream(site.url))


async def test_a_spider_has_a_stream_and_items_too(site, database):
    site["/"] = "ok"
    made = spider(site.url, page=saving())
    assert [item async for item in made.stream()] == made.items() == [{"path": "/", "status": 200}]


def test_items_are_those_of_the_last_run_even_in_another_process(site):
    site["*"] = "ok"
    for path in ("/a", "/b"):
        following().run_sync(site(path))
    assert following().items() == [{"path": "/b"}]
    assert following().items(all_runs=True) == [{"path": "/a"}, {"path": "/b"}]
