"""What is saved, and what an export then gives, in both stores."""

import itertools
import math
import random
from collections import Counter
from dataclasses import dataclass

import pytest

from sitecomb import export_items, prune_project, replay_spiders, try_handler
from tests.support.running import read_lines, sitecomb
from tests.support.server import Answer
from tests.support.spiders import items, spider, write_spider

SHOP = """
    class Shop(Spider):
        project = "p"

        def start(self, ctx):
            ctx.dispatch(self.page, "$url")

        def page(self, ctx):
            for price in ctx.page.text.split():
                ctx.save({"price": $price})
"""


@pytest.fixture(params=["sqlite", "postgresql"])
def storage(request):
    if request.param == "postgresql":
        request.getfixturevalue("database")


def shop(*urls, key=None):
    """It saves each word of a page as a price."""

    def page(self, ctx):
        for price in ctx.page.text.split():
            ctx.save({"url": ctx.url, "price": int(price)}, key=key)

    return spider(*urls, page=page)


def prices(run=None):
    export_items("p", "items.jsonl", run=run)
    return [item["price"] for item in read_lines("items.jsonl")]


@pytest.mark.parametrize(
    ("pages", "exported"),
    [
        (["10", "10", "10"], [10]),
        (["10", "12", "10"], [10, 12, 10]),
        (["7 7", "7 7"], [7, 7]),
        (["7 7", "7 7 7"], [7, 7, 7]),
        (["1 2", "1 3"], [1, 2, 3]),
        (["10", "<p></p>", "10"], [10, 10]),
        (["10", Answer(status=404), "10"], [10]),
    ],
)
def test_an_item_that_its_request_gave_the_last_time_is_exported_once(site, storage, pages, exported):
    for page in pages:
        site["/"] = page
        shop(site.url).run_sync()
    assert sorted(prices()) == sorted(exported)


def test_equal_items_of_different_requests_are_all_kept(site, storage):
    site["*"] = "x"
    for _ in range(2):
        spider(site("/a"), site("/b"), page=lambda self, ctx: ctx.save({"price": 1})).run_sync()
    assert prices() == [1, 1]


@pytest.mark.parametrize("key", [None, "url"])
def test_a_run_gives_what_it_saved_until_it_is_pruned(site, storage, key):
    for first in (1, 9):
        site.update({"/a": str(first), "/b": "2"})
        summary = shop(site("/a"), site("/b"), key=key).run_sync()
        assert summary.items == 2
    assert prices(run=1) == [1, 2]
    assert prices(run=2) == [9, 2]

    exported = prices()
    assert exported == ([9, 2] if key else [1, 9, 2])
    prune_project("p")
    assert prices() == exported


def test_a_replay_compares_the_runs_anew(site, storage):
    for page in ("10", "11", "11"):
        site["/"] = page
        sitecomb("run", write_spider("shop.py", SHOP, url=site.url, price="int(price)"))
    replay_spiders(write_spider("shop.py", SHOP, url=site.url, price="int(price) // 10"))
    assert prices() == [1]
    replay_spiders(write_spider("shop.py", SHOP, url=site.url, price="int(price)"), run=2)
    assert prices() == [1, 11, 1]


@pytest.mark.parametrize("seed", range(3))
def test_any_history_exports_what_each_run_added_however_it_is_pruned(site, storage, seed):
    chance = random.Random(seed)
    history = [[chance.randrange(3) for _ in range(chance.randint(1, 4))] for _ in range(8)]
    for page in history:
        site["/"] = " ".join(map(str, page))
        shop(site.url).run_sync()
        if chance.random() < 0.3:
            prune_project("p")
    added = (Counter(later) - Counter(earlier) for earlier, later in itertools.pairwise([[], *history]))
    assert Counter(prices()) == sum(added, Counter())


def test_a_key_that_names_a_field_means_that_field_whatever_the_values_are(site):
    def page(self, ctx):
        for number in range(3):
            ctx.save({"id": number, "lang": "id"}, key="id")

    site["/"] = "x"
    spider(site.url, page=page).run_sync()
    assert [item["id"] for item in items()] == [0, 1, 2]


def test_a_number_that_json_cannot_hold_is_named_once(caplog):
    @dataclass
    class Offer:
        price: float

    def page(ctx):
        for _ in range(3):
            ctx.save({"weight": math.nan, "offers": [Offer(-math.inf)], "note": None, "size": 1.5})

    saved = try_handler(page, "x").items
    assert saved[0] == {"weight": None, "offers": [{"price": None}], "note": None, "size": 1.5}
    assert [record.args[0] for record in caplog.records] == ["weight", "offers.price"]


def test_requests_that_differ_in_their_headers_differ_and_repeats_are_counted(site, storage):
    def start(self, ctx):
        for headers in ({"Accept-Language": "en"}, {"Accept-Language": "de"}, {"accept-language": "en"}, None, None):
            ctx.dispatch(self.page, site("/old"), headers=headers)

    site["/old"] = Answer(status=301, headers={"Location": "/"})
    site["/"] = lambda hit: hit.headers.get("accept-language", "any")
    summary = spider(start=start, page=lambda self, ctx: ctx.save({"text": ctx.page.text})).run_sync()
    assert sorted(item["text"] for item in items()) == ["any", "de", "en"]
    assert summary.repeats == 2
    assert "Dispatches dropped as repeats: 2" in sitecomb("status", "p").stdout


def test_one_form_on_many_pages_is_sent_once(site):
    site["*"] = '<form method="post" action="/search"><input name="q"></form>'
    methods = {"page": lambda self, ctx: ctx.submit_form(self.found, {"q": "x"}), "found": lambda self, ctx: None}
    spider(site("/a"), site("/b"), **methods).run_sync()
    assert site.pages().count("/search") == 1


def test_why_tells_of_each_request_for_a_url_and_of_no_secret(site, storage):
    def start(self, ctx):
        ctx.dispatch(self.page, site("/api"), json={"q": "hush"}, headers={"X-Key": "hush"})
        ctx.dispatch(self.page, site("/api"), method="PUT")

    site["/api"] = "ok"
    spider(start=start, page=lambda self, ctx: None).run_sync()
    said = sitecomb("why", site("/api")).stdout
    assert "POST with the headers content-type, x-key: fetched, with status 200" in said
    assert "PUT: fetched, with status 200" in said
    assert "dispatched to page" in said
    assert "hush" not in said + sitecomb("why", site("/api"), "--json").stdout
