import asyncio
from itertools import pairwise

import pytest

from sitecomb import Crawler
from tests.support.running import Names, crawl
from tests.support.server import Answer, links, raw


def test_retries_come_after_growing_delays(site):
    site.update({"/": links("/a"), "/a": Answer(status=500)})
    crawled = crawl(site.url)
    waits = [later - earlier for earlier, later in pairwise(site.times("/a"))]
    for wait, least in zip(waits, (0.5, 1, 2), strict=True):
        assert wait >= least
    assert crawled["/a"]["status"] == 500
    assert crawled["/a"]["error"] == "the server answered 500"
    assert crawled.summary.problems == ["1 page failed"]


@pytest.mark.usefixtures("quick_retries")
@pytest.mark.parametrize(
    "fault", [Answer(status=408), Answer(status=429), Answer(status=502), raw(b""), raw(b"junk\r\n\r\n")]
)
def test_a_passing_fault_leaves_no_trace_in_the_record(site, fault):
    site["/"] = [fault, fault, links(title="Here")]
    crawled = crawl(site.url)
    assert crawled["/"]["title"] == "Here"
    assert crawled["/"]["error"] is None
    assert crawled.summary.complete is True


def test_a_404_is_a_result_and_its_links_are_not_followed(site):
    site.update({"/": links("/a"), "/a": Answer(links("/b", title="Lost"), 404)})
    crawled = crawl(site.url)
    assert crawled["/a"]["status"] == 404
    assert crawled["/a"]["title"] == "Lost"
    assert crawled["/a"]["error"] is None
    assert site.pages() == ["/", "/a"]
    assert crawled.summary.complete is True


@pytest.mark.usefixtures("quick_retries")
def test_a_site_that_is_not_there_is_named_with_the_cause(site):
    site.close()
    assert "connection refused" in crawl(site.url).summary.problems[0]
    assert (
        "cannot find the host gone.test" in crawl("http://gone.test/", Names({"gone.test": None})).summary.problems[0]
    )


def test_endless_bodies_do_not_block_the_queue(site):
    def endless(kind, piece, pause):
        async def send(writer):
            writer.write(f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\n\r\n".encode())
            for _ in range(600):
                writer.write(piece)
                await writer.drain()
                await asyncio.sleep(pause)

        return send

    site.update({"/": links("/radio", "/drip", "/flood", "/ok"), "/ok": "<p>"})
    site["/drip"] = endless("text/html", b"x", 0.5)
    site["/radio"] = endless("audio/mpeg", b"x" * 999, 0.1)
    site["/flood"] = endless("text/html", b"x" * 2**20, 0)
    crawled = crawl(site.url, timeout=6, retries=0)
    assert crawled.ok == ["/", "/ok", "/radio"]
    assert crawled["/drip"]["reason"] == "timeout"
    assert crawled["/flood"]["reason"] == "too-large"


def test_a_url_past_the_length_limit_is_skipped_with_its_reason(site):
    longest = "/" + "x" * (8192 - len(site.url))
    site.update({"/": links(longest, longest + "x"), longest: "<p>"})
    crawled = crawl(site.url)
    assert crawled.ok == ["/", longest]
    assert crawled.summary.skipped == {"url-too-long": 1}


@pytest.mark.usefixtures("quick_retries")
def test_a_crawl_with_a_retry_and_a_failing_handler_always_ends_with_every_page_accounted_for(site):
    site.update({f"/{n}": links((n + 1) % 30, (n * 7) % 30, 0, text=f"w{n}x") for n in range(30)})
    for _ in range(50):
        site["/29"] = [Answer(status=500), links(0)]
        crawler = Crawler()

        @crawler.handler
        def page(ctx):
            ctx.enqueue_links()
            assert not ctx.url.endswith("/29")

        summary = crawler.run_sync(site("/0"))
        assert summary.done == 29
        assert summary.failed == 1
        assert summary.queued == 0
