"""Changes of keyed items, `expect`, the warnings of broken selectors, and notifications."""

import csv
import json
from pathlib import Path

import pytest

from sitecomb import Crawler, Options, ReplaceRefusedError, Scheduler, UsageError, diff_items, project_status, schedule
from sitecomb.spiders.watching import notifications
from tests.support.running import ROOT, read_lines, sitecomb, wait_until
from tests.support.server import Answer, links, redirect, robots
from tests.support.spiders import move_clock, spider, write_spider

SECRET = "/hook/s3cret"


def stock(site, **prices):
    """An index that links to a page for each product."""
    site["/"] = links(*(f"/{name}" for name in prices))
    site.update({f"/{name}": f"<b>{price}</b>" for name, price in prices.items()})


def monitor(site, age=None, **members):
    def page(self, ctx):
        for link in ctx.page.links:
            ctx.dispatch(self.product, link.url)

    def product(self, ctx):
        if ctx.page.get("b"):
            ctx.save({"name": ctx.url.rpartition("/")[2], "price": ctx.page.get("b::text")}, "prices", key="name")

    if age:
        product = schedule.age(hours=age)(product)
    return spider(site.url, page=page, product=product, **{"options": Options(retries=0), **members})


def changes(*runs):
    return [(each.change, each.key, each.before, each.after) for each in diff_items("p", "prices", *runs).changes]


def kinds(*runs):
    return [change[:2] for change in changes(*runs)]


@pytest.fixture
def shop(site):
    stock(site, tea=4, mate=3, rice=2)
    return site


@pytest.fixture(params=["sqlite", "postgresql"])
def any_store(request):
    if request.param == "postgresql":
        request.getfixturevalue("database")


def test_items_are_added_removed_and_changed(any_store, shop):
    monitor(shop).run_sync()
    stock(shop, tea=5, rice=2, salt=1)
    monitor(shop).run_sync()
    assert changes() == [
        ("added", "salt", None, {"name": "salt", "price": "1"}),
        ("removed", "mate", {"name": "mate", "price": "3"}, None),
        ("changed", "tea", {"price": "4"}, {"price": "5"}),
    ]


@pytest.mark.parametrize("answer", [None, Answer(status=410), "<p>Sold out", redirect("/rice")])
def test_an_item_is_removed_if_its_page_no_longer_gives_it(shop, answer):
    monitor(shop).run_sync()
    shop["/tea"] = answer
    monitor(shop).run_sync()
    assert kinds() == [("removed", "tea")]


@pytest.mark.parametrize(("path", "status"), [("/tea", 500), ("/tea", 403), ("/", 403)])
def test_an_item_whose_page_could_not_be_seen_is_neither_removed_nor_added_again(shop, path, status):
    monitor(shop).run_sync()
    shop[path] = Answer(status=status)
    monitor(shop).run_sync()
    stock(shop, tea=4, mate=3, rice=2)
    monitor(shop).run_sync()
    assert changes(1, 2) == changes(2, 3) == []


@pytest.mark.parametrize("options", [Options(max_pages=1), Options(exclude="/tea")])
def test_an_item_behind_a_limit_is_not_removed(shop, options):
    monitor(shop).run_sync()
    monitor(shop).run_sync(options)
    assert changes() == []


def test_an_item_that_age_skipped_is_later_compared_with_its_last_version(shop, monkeypatch):
    monitor(shop, age=1).run_sync()
    monitor(shop, age=1).run_sync()
    assert changes() == []

    stock(shop, tea=5, mate=3, rice=2)
    move_clock(monkeypatch, 7200)
    monitor(shop, age=1).run_sync()
    assert changes() == [("changed", "tea", {"price": "4"}, {"price": "5"})]


def test_an_unlinked_item_is_removed_though_age_skips_its_neighbours(any_store, shop):
    monitor(shop, age=1).run_sync()
    stock(shop, tea=4, rice=2)
    monitor(shop, age=1).run_sync()
    assert kinds() == [("removed", "mate")]


@pytest.mark.parametrize("keep_runs", [None, 2])
def test_an_item_is_removed_once_and_added_when_it_returns(shop, keep_runs):
    monitor(shop, keep_runs=keep_runs).run_sync()
    seen = []
    for prices in ({"tea": 4}, {"tea": 4}, {"tea": 4}, {"tea": 4, "mate": 3}):
        stock(shop, rice=2, **prices)
        monitor(shop, keep_runs=keep_runs).run_sync()
        seen.append(kinds())
    assert seen == [[("removed", "mate")], [], [], [("added", "mate")]]


def renewing(site):
    """A spider for an API of pages with cursors. It asks again for a page that is refused."""

    @schedule.handle_non_200(401)
    def page(self, ctx):
        if ctx.response.status == 401:
            ctx.dispatch(self.page, ctx.url, again=True)
            return
        *names, cursor = ctx.response.text.split(",")
        for name in names:
            ctx.save({"name": name}, "prices", key="name")
        if cursor == "finish":
            ctx.finish()
        elif cursor:
            ctx.dispatch(self.page, cursor)

    return spider(site.url, page=page, options=Options(retries=0))


REFUSED = Answer(status=401)
FAILING = Answer(status=500)


@pytest.mark.parametrize(
    ("before", "after", "removed"),
    [
        ({"/2": [REFUSED, "mate,/3"]}, {"/2": "/3"}, ["mate"]),
        ({}, {"/2": [REFUSED, "/3"]}, ["mate"]),
        ({}, {"/": [REFUSED, "tea,/2"], "/2": "mate,"}, ["rice"]),
        ({}, {"/2": [REFUSED, FAILING]}, []),
        ({"/2": [REFUSED, "mate,/3"]}, {"/2": FAILING}, []),
        ({}, {"/": "tea,/other", "/other": "/3"}, ["mate"]),
        ({}, {"/": "tea,/other", "/other": FAILING}, []),
        ({}, {"/2": "finish"}, ["mate"]),
    ],
)
def test_removals_among_repeated_requests_new_cursors_and_early_ends(any_store, site, before, after, removed):
    for pages in (before, after):
        site.hits.clear()
        site.update({"/": "tea,/2", "/2": "mate,/3", "/3": "rice,", **pages})
        renewing(site).run_sync()
    assert kinds() == [("removed", name) for name in removed]


def test_an_unlinked_item_is_removed_though_its_neighbour_fails(shop):
    monitor(shop).run_sync()
    shop.update({"/": links("/tea", "/rice"), "/tea": FAILING})
    monitor(shop).run_sync()
    assert kinds() == [("removed", "mate")]


@pytest.mark.parametrize(("first_answer", "expected"), [(FAILING, [("removed", "rice")]), ("<b>4</b>", [])])
def test_a_page_that_keeps_failing_hides_no_removal_on_a_later_list(site, first_answer, expected):
    def page(self, ctx):
        ctx.enqueue_links()
        if price := ctx.page.get("b::text"):
            ctx.save({"name": ctx.url.rpartition("/")[2], "price": price}, "prices", key="name")

    site.update({"/": links("/tea", "/more"), "/more": links("/rice"), "/tea": first_answer, "/rice": "<b>2</b>"})
    spider(site.url, page=page, options=Options(retries=0)).run_sync()
    site.update({"/more": "<p>Sold out", "/tea": FAILING})
    spider(site.url, page=page, options=Options(retries=0)).run_sync()
    assert kinds() == expected


def test_a_change_is_seen_across_a_run_whose_selector_was_broken(shop):
    monitor(shop, expect={"prices": 1}).run_sync()
    shop["/"] = "<p>A new design"
    monitor(shop, expect={"prices": 1}).run_sync()
    stock(shop, tea=5, mate=3, rice=2)
    monitor(shop, expect={"prices": 1}).run_sync()
    assert (kinds(1, 2), kinds(2, 3)) == ([], [("changed", "tea")])


def test_runs_with_other_arguments_are_not_compared(shop, sites):
    other = sites()
    stock(other, tea=9, salt=1)

    class Shop(type(monitor(shop))):
        def __init__(self, url):
            self.url = url

        def start(self, ctx):
            ctx.dispatch(self.page, self.url)

    for site in (shop, other, shop):
        Shop(site.url).run_sync()
    assert changes() == []


def test_a_table_has_a_row_for_each_field(shop):
    monitor(shop).run_sync()
    stock(shop, tea="=5", mate=3, rice=2)
    monitor(shop).run_sync()
    diff_items("p", "prices").write("changes.csv")
    assert list(csv.reader(Path("changes.csv").read_text().splitlines())) == [
        ["change", "key", "field", "before", "after"],
        ["changed", "tea", "price", "4", "'=5"],
    ]


def test_items_with_no_key_cannot_be_compared(shop):
    spider(shop.url, page=lambda self, ctx: ctx.save({"a": 1}, "prices")).run_sync()
    with pytest.raises(UsageError, match="have no key"):
        diff_items("p", "prices")


def test_a_run_with_fewer_items_than_expected_fails(shop):
    assert monitor(shop, expect={"prices": 3}).run_sync().complete
    assert not monitor(shop, expect={"prices": 4}).run_sync().complete
    assert project_status("p").summary.problems == ["the dataset prices got 3 items, and expect asks for at least 4"]


def test_a_crawler_that_misses_its_expectation_keeps_its_export(shop):
    crawler = Crawler(expect={"default": 1})
    crawler.handler(lambda ctx: None)
    crawler.run_sync([shop.url])
    Path("items.csv").write_text("old")
    with pytest.raises(ReplaceRefusedError, match="expect asks"):
        crawler.export("items.csv")


@pytest.mark.parametrize("expect", [1, {"prices": "1"}, {"prices": -1}, {"": 1}])
def test_a_wrong_expectation_is_refused(shop, expect):
    with pytest.raises(UsageError):
        monitor(shop, expect=expect).run_sync()


def test_a_dataset_that_falls_to_nothing_gets_a_warning_until_it_is_mended(shop):
    monitor(shop).run_sync()
    shop.update(dict.fromkeys(["/tea", "/mate", "/rice"], "<i>4</i>"))
    for _ in range(2):
        summary = monitor(shop).run_sync()
        assert summary.warnings == ["the dataset prices got no item, after 3 items in run 1"]
        assert summary.complete


def test_a_dataset_of_errors_may_fall_to_nothing(shop):
    def on_error(self, ctx, error):
        ctx.save({"url": ctx.url}, "errors")

    shop["/tea"] = [FAILING, "<b>4</b>"]
    assert monitor(shop, on_error=on_error).run_sync().datasets["errors"] == 1
    assert monitor(shop, on_error=on_error).run_sync().warnings == []


def test_a_field_that_is_no_longer_filled_gets_a_warning(any_store, shop):
    monitor(shop).run_sync()
    stock(shop, tea="", mate="", rice="")
    assert monitor(shop).run_sync().warnings == [
        "no item of prices has a value in 'price', which every item of run 1 had"
    ]


def test_an_optional_field_gets_no_warning(shop):
    stock(shop, tea=4, mate="")
    monitor(shop).run_sync()
    stock(shop, tea="", mate="")
    assert monitor(shop).run_sync().warnings == []


@pytest.mark.parametrize("expect", [{}, {"prices": 3}])
def test_age_explains_missing_items(shop, expect):
    monitor(shop, age=1, expect=expect).run_sync()
    summary = monitor(shop, age=1, expect=expect).run_sync()
    assert summary.problems + summary.warnings == []


def test_age_does_not_explain_a_new_page_that_gives_nothing(shop):
    monitor(shop, age=1).run_sync()
    shop.update({"/": links("/tea", "/mate", "/rice", "/salt"), "/salt": "<i>1</i>"})
    assert monitor(shop, age=1).run_sync().warnings


@pytest.fixture
def hook(sites, monkeypatch):
    monkeypatch.setattr(notifications, "_WAITS", (0, 0))
    receiver = sites("127.0.0.2")
    receiver.update({SECRET: "ok", "/robots.txt": robots("Disallow: /")})
    return receiver


def posts(hook):
    return [json.loads(hit.body) for hit in hook.hits]


def test_only_a_run_with_changes_is_posted(any_store, shop, hook):
    options = Options(notify=hook(SECRET), headers={"X-Token": "for the shop"})
    for price in (4, 4, "&lt;!channel>"):
        stock(shop, tea=price, mate=3, rice=2)
        monitor(shop).run_sync(options)

    [post] = posts(hook)
    assert post["text"] == 'p, run 3: 1 changed\nprices: changed  tea  price: "4" -> "\u2039!channel>"'
    assert post["changes"][0]["after"] == {"price": "<!channel>"}
    assert "x-token" not in hook.hits[0].headers


def test_a_notification_that_is_not_taken_is_sent_again_with_its_id_and_its_url_stays_secret(shop, hook, caplog):
    hook[SECRET] = [Answer(status=503)] * 3 + ["ok"]
    options = Options(notify=hook(SECRET))
    monitor(shop, expect={"prices": 9}).run_sync(options)
    assert "kept for later: the server answered 503" in caplog.text

    for _ in range(2):
        monitor(shop).run_sync(options)
    assert [(post["event"], post["id"]) for post in posts(hook)] == [("failed", posts(hook)[0]["id"])] * 4

    stored = b"".join(path.read_bytes() for path in Path("sitecomb-data").rglob("*") if path.is_file())
    assert "s3cret" not in f"{caplog.text} {stored} {options}"


@pytest.mark.parametrize("url", ["s3cret", "hooks.test/s3cret", "ftp://hooks.test/s3cret", 7])
def test_a_wrong_url_is_refused_without_being_shown(url):
    with pytest.raises(UsageError, match="notify") as refusal:
        Options(notify=url)
    assert "s3cret" not in str(refusal.value)


def test_a_run_that_is_killed_as_it_ends_still_notifies_once(shop, hook):
    source = """
        import os, pathlib
        class Dying(Spider):
            project = "p"
            expect = {"prices": 1}
            def start(self, ctx):
                pass
            def on_close(self, summary):
                if not pathlib.Path("died").exists():
                    pathlib.Path("died").touch()
                    os.kill(os.getpid(), 9)
    """
    path = write_spider("dying.py", source)
    assert [sitecomb("run", path, "--notify", hook(SECRET)).returncode for _ in range(2)] == [-9, 1]
    assert [post["run"] for post in posts(hook)] == [1]


def test_a_worker_notifies_for_a_leader_that_has_died(database, forked, hook):
    source = """
        import os
        from sitecomb import Options
        class Dying(Spider):
            project = "p"
            options = Options(notify="$hook")
            expect = {"prices": 1}
            def start(self, ctx):
                if not os.path.exists("died"):
                    open("died", "w").close()
                    os.kill(os.getpid(), 9)
    """
    path = write_spider("dying.py", source, hook=hook(SECRET))
    for command in ("run", "worker"):
        forked.ends(forked.start(command, path))
    assert [(post["event"], post["run"]) for post in posts(hook)] == [("failed", 1)]


def test_the_scheduler_tells_of_a_process_that_dies(hook):
    source = """
        import os
        class Dying(Spider):
            project = "p"
            def start(self, ctx):
                os._exit(3)
    """
    with Scheduler(write_spider("dying.py", source), Options(notify=hook(SECRET))) as scheduler:
        wait_until(lambda: scheduler.step() or hook.hits)
    assert posts(hook)[0]["event"] == "failed"


def test_the_price_monitor(site, hook):
    def run(**prices):
        products = [f"<div class=product><h2>{name}</h2><p class=price>{price}</div>" for name, price in prices.items()]
        site.update({"/": "".join(products[:1]) + "<a class=next href=/2>Next</a>", "/2": "".join(products[1:])})
        example = ROOT / "examples/price_monitor.py"
        return sitecomb("run", example, "-a", f"url={site.url}", "--notify", hook(SECRET)).returncode

    assert run(Mate=3, Sencha=4) == run(Mate=3, Sencha=5) == 0
    assert sitecomb("diff", "prices", "--dataset", "prices").stdout == 'changed  Sencha  price: "4" -> "5"\n'
    assert sitecomb("diff", "prices", "--dataset", "prices", "-o", "changes.jsonl", "--fail-on", "any").returncode == 1
    assert read_lines("changes.jsonl") == posts(hook)[0]["changes"]

    assert run() == 1
    assert posts(hook)[1]["text"].startswith("prices, run 3: failed\nthe dataset prices got 0 items")
