"""`on_error`."""

import asyncio

import pytest

from sitecomb import Crawler, Options, Reason, RequestError, retry_failed, try_handler
from tests.support.server import Answer, links, raw, redirect
from tests.support.spiders import files, items, paths, saving, spider


def noting(self, ctx, error):
    ctx.count("errors")
    ctx.save({"url": ctx.url, "meta": ctx.meta, "error": getattr(error, "reason", type(error).__name__)}, "errors")


@pytest.mark.parametrize(
    ("route", "reason"),
    [
        (Answer(status=404), "http-status"),
        (Answer(status=500), "http-status"),
        (raw(b"no HTTP"), "network"),
        (redirect("mailto:a@b.test"), "bad-redirect"),
        (Answer("x", headers={"Content-Encoding": "compress"}), "unreadable"),
        ("not JSON", "DecodeError"),
    ],
)
def test_it_is_called_once_for_each_way_to_fail(site, quick_retries, route, reason):
    def start(self, ctx):
        ctx.dispatch(self.page, site.url, meta={"n": 1})

    def page(self, ctx):
        ctx.save({"dropped": True})
        ctx.response.json()

    site["/"] = route
    summary = spider(start=start, page=page, on_error=noting, options=Options(retries=1)).run_sync()
    assert (summary.failed, summary.datasets) == (1, {"errors": 1})
    [noted] = items(dataset="errors")
    assert (noted["url"], noted["meta"]) == (site.url, {"n": 1})
    assert noted["error"].endswith(reason)


def test_it_is_called_for_start_and_for_downloads(site):
    def start(self, ctx):
        raise KeyError

    def on_error(self, ctx, error):
        ctx.count(type(error).__name__)
        if isinstance(error, KeyError):
            ctx.download_and_save_file(site("/gone.pdf"))

    assert spider(start=start, on_error=on_error).run_sync().counts == {"KeyError": 1, "RequestError": 1}


def test_it_is_called_for_a_fault_in_a_stage(site, monkeypatch):
    monkeypatch.setattr("sitecomb.engine.fetching.record_of_headers", None)
    spider(site.url, page=saving(), on_error=noting).run_sync()
    assert [item["error"] for item in items(dataset="errors")] == ["unreadable"]


def test_it_is_not_called_for_a_fault_that_passes(site, quick_retries):
    site["/"] = [Answer(status=503), "ok"]
    assert spider(site.url, page=saving(), on_error=noting).run_sync().counts == {}


def test_it_has_the_answer_and_all_that_a_handler_can_do(site):
    async def on_error(self, ctx, error):
        ctx.save_file(f"{ctx.response.status}.html", ctx.response.body)
        ctx.dispatch(self.page, "/mirror")
        ctx.enqueue_links()

    site.update({"/": Answer(links("/moved"), 410), "*": "ok"})
    spider(site.url, page=saving(), on_error=on_error).run_sync()
    assert paths() == ["/mirror", "/moved"]
    assert files() == {"410.html": links("/moved").encode()}


def test_its_own_error_is_stored_and_its_effects_are_dropped(site, caplog):
    def on_error(self, ctx, error):
        ctx.save({"n": 1})
        ctx.retry()

    assert spider(site.url, page=saving(), on_error=on_error).run_sync().items == 0
    assert "the server answered 404\non_error failed too: UsageError: this request has failed for good" in caplog.text


def test_it_is_called_for_a_handler_that_hangs_and_has_the_same_time_limit(site, caplog):
    async def hang(self, ctx, *error):
        await asyncio.Event().wait()

    site["/"] = "ok"
    assert spider(site.url, page=hang, on_error=hang, options=Options(handler_timeout=0.1)).run_sync().failed == 1
    assert "on_error failed too" in caplog.text


def test_a_retry_of_the_failures_takes_its_items_and_counts_back(site):
    crawler = Crawler(project="p", retries=0)
    crawler.handler(lambda ctx: ctx.save({"url": ctx.url}))
    crawler.on_error(lambda ctx, error: noting(None, ctx, error))
    site["/"] = [Answer(status=500), "ok"]
    assert crawler.run_sync(site.url).counts == {"errors": 1}

    asyncio.run(retry_failed("p"))
    summary = crawler.run_sync(site.url)
    assert (summary.counts, summary.datasets) == ({}, {"default": 1})


def test_try_handler_calls_it_with_an_error():
    tried = try_handler(spider(on_error=noting).on_error, error=RequestError("slow", Reason.TIMEOUT))
    assert tried.items == [{"url": "https://example.com/", "meta": {}, "error": "timeout"}]
