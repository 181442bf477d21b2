import asyncio
import tracemalloc

import pytest

from sitecomb import Crawler
from tests.support.server import Answer, links

MIB = 1 << 20


@pytest.fixture
def site(site, monkeypatch):
    monkeypatch.setattr("sitecomb.plugins.large_bodies._BUDGET", MIB)
    site["/robots.txt"] = None
    return site


def serve_large(site, pages, size):
    whole = memoryview(Answer(bytes(size), type="text/plain", headers={"Connection": "close", "ETag": '"1"'}).encode())

    async def send(writer):
        for start in range(0, len(whole), 1 << 16):
            writer.write(whole[start : start + (1 << 16)])
            await writer.drain()

    site.update(
        {"/": links(*range(pages)), "*": lambda hit: Answer(status=304) if "if-none-match" in hit.headers else send}
    )


def crawl_slowly(site, seconds, **options):
    crawler = Crawler(discover_sitemaps=False, **options)

    @crawler.handler
    async def page(ctx):
        if ctx.url == site.url:
            ctx.enqueue_links()
        await asyncio.sleep(seconds)

    return crawler.run_sync(site.url)


@pytest.mark.parametrize("is_recrawl", [False, True])
def test_large_bodies_take_turns_in_memory(site, is_recrawl):
    serve_large(site, pages=12, size=8 * MIB)
    if is_recrawl:
        crawl_slowly(site, 0)
    tracemalloc.start()
    try:
        assert crawl_slowly(site, 0.05, concurrency=12).ok == 13
        assert tracemalloc.get_traced_memory()[1] < 60 * MIB
    finally:
        tracemalloc.stop()


def test_the_wait_for_memory_is_not_part_of_the_time_out(site):
    serve_large(site, pages=6, size=2 * MIB)
    assert crawl_slowly(site, 0.5, concurrency=6, timeout=1.5, retries=0).ok == 7
