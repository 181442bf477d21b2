"""`on_open`, `on_close`, `on_item`, counts, and the hints about methods that nothing calls."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

import pytest

from sitecomb import (
    Crawler,
    Drop,
    Request,
    SitecombError,
    UsageError,
    replay_spiders,
    run_spiders,
    schedule,
    try_handler,
)
from sitecomb.model.run import RunState
from tests.support.running import sitecomb
from tests.support.spiders import items, paths, saving, spider, write_spider

SHOP = """
    from sitecomb import Drop

    class Shop(Spider):
        project = "p"

        def on_open(self):
            self.seen = set()

        def start(self, ctx):
            ctx.dispatch(self.page, "$url")

        def page(self, ctx):
            for word in ctx.response.text.split():
                ctx.count("words")
                ctx.save({"word": word})

        def on_item(self, item, dataset):
            if item["word"] in self.seen:
                raise Drop("duplicate")
            self.seen.add(item["word"])
            return item

        async def on_close(self, summary):
            with open("closed", "a") as log:
                print(summary.counts, summary.dropped, len(self.items()), file=log)
"""


def test_status_has_the_counts_and_the_drops(site):
    site["/"] = "a b a a"
    run_spiders(write_spider("shop.py", SHOP, url=site.url))
    assert "Items dropped: 2 duplicate\n  Counted: 4 words" in sitecomb("status", "p").stdout


def test_a_replay_calls_the_hooks_and_counts_anew(site):
    site["/"] = "a b a a"
    run_spiders(write_spider("shop.py", SHOP, url=site.url))
    replay_spiders("shop.py")
    assert Path("closed").read_text().splitlines() == 2 * ["{'words': 4} {'duplicate': 2} 2"]


def test_on_close_is_called_after_a_stop_too(site):
    def page(self, ctx):
        raise KeyboardInterrupt

    site["/"] = "ok"
    states = []
    with pytest.raises(KeyboardInterrupt):
        spider(site.url, page=page, on_close=lambda self, summary: states.append(summary.state)).run_sync()
    assert states == [RunState.UNFINISHED]


def test_a_stop_in_on_close_leaves_it_to_be_called_again(site):
    def on_close(self, summary):
        raise KeyboardInterrupt

    site["/"] = "ok"
    with pytest.raises(KeyboardInterrupt):
        spider(site.url, page=saving(), on_close=on_close).run_sync()
    closed = []
    spider(
        site.url, page=saving(), on_close=lambda self, summary: closed.append((summary.run, summary.items))
    ).run_sync()
    assert closed == [(1, 1)]


def test_an_error_in_on_open_stops_all_and_one_in_on_close_is_a_problem(site):
    site["/"] = "ok"
    with pytest.raises(SitecombError, match="on_open failed: ZeroDivisionError"):
        spider(site.url, page=saving(), on_open=lambda self: 1 / 0).run_sync()
    assert site.hits == []
    summary = spider(site.url, page=saving(), on_close=lambda self, summary: 1 / 0).run_sync()
    assert summary.problems == ["on_close failed: ZeroDivisionError: division by zero"]


def test_on_item_gets_each_item_as_it_was_saved_and_the_key_is_taken_afterwards(site):
    @dataclass
    class Product:
        sku: str

    crawler = Crawler()

    @crawler.handler
    def page(ctx):
        product = Product("")
        for product.sku in ("a", "A", "b"):
            ctx.save(product, "products", key="sku")

    @crawler.on_item
    async def upper(item, dataset):
        await asyncio.sleep(0)
        return Product(item.sku.upper())

    crawler.on_item(lambda item, dataset: {"sku": item.sku, "in": dataset})
    site["/"] = "ok"
    crawler.run_sync(site.url)
    assert crawler.items() == [{"sku": "A", "in": "products"}, {"sku": "B", "in": "products"}]


def test_on_item_never_sees_an_attempt_that_is_dropped(site):
    def page(self, ctx):
        ctx.save({"text": ctx.response.text})
        if ctx.response.text == "busy":
            ctx.retry(after=0)

    seen = []
    site["/"] = ["busy", "ready"]
    spider(site.url, page=page, on_item=lambda self, item, dataset: seen.append(item) or item).run_sync()
    assert seen == items() == [{"text": "ready"}]


def test_try_handler_applies_on_item_and_shows_the_counts():
    @schedule.return_result()
    def page(self, ctx):
        ctx.count("pages", 2)
        ctx.finish("the last page")
        yield from ({"price": price} for price in (None, 5))

    def on_item(self, item, dataset):
        if item["price"] is None:
            raise Drop("no price")
        return item

    tried = try_handler(spider(page=page, on_item=on_item).page, "")
    assert (tried.items, tried.dropped, tried.counts) == ([{"price": 5}], {"no price": 1}, {"pages": 2})
    assert tried.finish_reason == "the last page"


def test_an_on_item_that_forgets_to_return_loses_no_item_silently():
    with pytest.raises(UsageError, match="on_item returned None"):
        try_handler(spider(page=saving(), on_item=lambda self, item, dataset: None).page, "")


@pytest.mark.parametrize("name", ["on_open", "on_close", "on_error", "on_item", "items", "stream", "closed"])
def test_a_page_handler_may_have_a_name_that_sitecomb_uses(site, caplog, name):
    methods = {name: saving()}
    exec(f"def start(self, ctx): ctx.dispatch(self.{name}, {site.url!r})", {}, methods)
    site["/"] = "ok"
    assert spider(**methods).run_sync().complete
    assert paths() == ["/"]
    assert "Nothing will call" not in caplog.text


@pytest.mark.parametrize(
    ("name", "ours"),
    [
        ("closed", "on_close(summary)"),
        ("errback", "on_error(ctx, error)"),
        ("start_requests", "start(ctx)"),
        ("on_error", "on_error(ctx, error)"),
    ],
)
def test_a_method_that_nothing_will_call_gets_a_hint(caplog, name, ours):
    spider(**{name: lambda self, one: None}).run_sync()
    assert f"Nothing will call {name} of Made: sitecomb's hook is {ours}." in caplog.text


def test_a_setting_of_scrapy_gets_a_hint_unless_a_method_reads_it(caplog):
    spider(custom_settings={"DOWNLOAD_DELAY": 2}, start_urls=[], start=lambda self, ctx: self.start_urls).run_sync()
    assert caplog.messages == ["Nothing will read custom_settings of Made: set options = Options(...)."]


def test_a_crawler_that_its_script_has_run_can_be_replayed(site):
    source = """
        from sitecomb import Crawler
        crawler = Crawler(project="p")
        @crawler.handler
        def page(ctx):
            ctx.save({"text": ctx.page.get("b::text")})
    """
    site["/"] = "<b>Tea</b>"
    crawler = Crawler(project="p")
    crawler.handler(saving())
    crawler.run_sync([site.url])
    sitecomb("run", write_spider("script.py", source), "--replay")
    assert items() == [{"text": "Tea"}]


def test_running_a_cell_again_replaces_its_handler_and_its_hook(site):
    cell = """
@crawler.handler
def page(ctx):
    ctx.save({"version": VERSION, "hooks": 0})

@crawler.on_item
def add_one(item, dataset):
    return item | {"hooks": item["hooks"] + 1}
"""
    notebook = {"__name__": "__main__", "crawler": Crawler()}
    for version in ("1", "2"):
        exec(compile(cell.replace("VERSION", version), f"cell-{version}.py", "exec"), notebook)
    site["/"] = "ok"
    notebook["crawler"].run_sync(site.url)
    assert notebook["crawler"].items() == [{"version": 2, "hooks": 1}]


def test_hooks_from_one_factory_are_all_called():
    crawler = Crawler()
    for name in "ab":

        @crawler.on_item
        def add_field(item, dataset, name=name):
            return item | {name: 1}

    assert try_handler(lambda ctx: ctx.save({}), "", crawler=crawler).items == [{"a": 1, "b": 1}]


def test_a_start_that_asks_for_the_default_priority_keeps_it(site):
    crawler = Crawler()
    crawler.handler(schedule.priority(20)(lambda ctx: ctx.save({"priority": ctx.request.priority})))
    site["*"] = "ok"
    crawler.run_sync([Request(site("/a"), priority=8), Request(site("/b"))])
    assert crawler.items() == [{"priority": 8}, {"priority": 20}]
