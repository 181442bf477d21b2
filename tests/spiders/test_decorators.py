import ssl
import time
from itertools import pairwise, permutations

import pytest
import trustme

from sitecomb import Crawler, Options, project_status, prune_project, schedule
from sitecomb.spiders.handling.marks import marks_of
from tests.support.reports import tagged
from tests.support.running import read_lines
from tests.support.server import Answer, links, redirect, robots
from tests.support.spiders import files, items, move_clock, paths, saving, spider

pytestmark = pytest.mark.usefixtures("quick_retries")

HOUR = 3600


def intervals(*sites, prefix="/"):
    times = sorted(hit.time for site in sites for hit in site.page_hits() if hit.path.startswith(prefix))
    return [later - earlier for earlier, later in pairwise(times)]


def test_they_stack_in_any_order_with_or_without_brackets():
    def marks(decorators):
        function = saving()
        for decorator in decorators:
            function = decorator(function)
        return marks_of(function)

    some = [
        schedule.age(days=1, minutes=2),
        schedule.return_result("a"),
        schedule.no_wait,
        schedule.handle_non_200(404),
    ]
    assert len({marks(order) for order in permutations([*some, schedule.cron("@daily")])}) == 1
    assert marks(some).policy.age == 24 * HOUR + 120
    assert marks([schedule.no_wait()]).policy.ignores_delay is True


def test_age_holds_across_runs_and_prunes_and_a_failure_does_not_count(site, monkeypatch):
    site.update(
        {"/a": "a", "/flaky": [Answer(status=404), "ok"], "/moved": redirect("/b"), "/b": [Answer(status=410), "b"]}
    )
    made = spider(*map(site, ["/a", "/flaky", "/moved"]), page=schedule.age(hours=2)(saving()))
    asked = []
    for hours in (0, 1, 0.5, 0.7):
        move_clock(monkeypatch, hours * HOUR)
        site.hits.clear()
        summary = made.run_sync()
        asked.append(sorted(site.pages()))
        prune_project("p")
    assert asked == [["/a", "/b", "/flaky", "/moved"], ["/b", "/flaky", "/moved"], [], ["/a"]]
    assert summary.complete is True
    assert summary.skipped == {"fresh": 2}
    assert paths() == ["/a", "/b", "/flaky"]


def test_an_age_as_long_as_the_period_skips_no_run(site, monkeypatch):
    site["/"] = Answer("slow", delay=0.3)
    made = spider(site.url, page=schedule.age(days=1)(saving()))
    for _ in range(3):
        began = time.monotonic()
        made.run_sync()
        move_clock(monkeypatch, 24 * HOUR - (time.monotonic() - began) - 2)  # an outside timer, a little early
    assert site.pages() == ["/"] * 3


def test_a_downloads_age_is_that_of_the_method_that_asks(site):
    site["/a"] = "a"
    for _ in range(2):
        spider(start=schedule.age(days=1)(lambda self, ctx: ctx.download_and_save_file(site("/a"), "a"))).run_sync()
    assert files() == {"a": b"a"}
    assert site.pages() == ["/a"]


def test_retries_and_failed_delay_say_how_often_and_how_soon(site):
    site["*"] = Answer(status=500)
    site["/robots.txt"] = ""

    def start(self, ctx):
        for name in ("twice", "never", "usual"):
            ctx.dispatch(name, site(f"/{name}"))

    twice = schedule.retries(2)(schedule.failed_delay(0.3)(saving()))
    summary = spider(start=start, twice=twice, never=schedule.retries(0)(saving()), usual=saving()).run_sync()
    assert summary.failed == 3
    assert [len(site.times(f"/{name}")) for name in ("twice", "never", "usual")] == [3, 1, 4]
    assert min(intervals(site, prefix="/twice")) >= 0.3


def test_a_methods_retries_outlast_a_site_that_is_down_altogether(site):
    site.update({"/robots.txt": [Answer(status=503), Answer(status=503), ""], "/": "ok"})
    made = spider(site.url, page=schedule.retries(2)(schedule.failed_delay(0.1)(saving())), options=Options(retries=0))
    assert made.run_sync().complete is True
    assert paths() == ["/"]


def test_a_method_that_raises_is_tried_again_only_if_it_asks_for_that(site):
    site.update({path: ["no heading", "<h1>Price</h1>"] for path in ("/a", "/b")})

    def page():
        return lambda self, ctx: ctx.save({"path": ctx.url[-2:], "h1": ctx.page.css_first("h1").text})

    spider(site("/a"), page=schedule.retries(1)(page())).run_sync()
    spider(site("/b"), page=page()).run_sync()
    assert paths() == ["/a"]
    assert site.pages() == ["/a", "/a", "/b"]


def test_a_long_delay_is_handed_to_later_runs_which_do_not_cut_it_short(site, monkeypatch):
    site.update({"/": "ok", "/down": [Answer(status=503), "ok"]})
    made = spider(site.url, site("/down"), page=schedule.failed_delay(HOUR)(saving()), keep_runs=1)
    assert [made.run_sync().problems for _ in range(2)] == [["1 request waits for the next run"]] * 2
    move_clock(monkeypatch, HOUR)
    assert spider(page=saving()).run_sync().complete
    assert paths() == ["/", "/down"]
    assert len(site.times("/down")) == 2


def test_request_interval_spaces_one_methods_requests_on_all_hosts_and_across_runs(site, sites):
    other = sites("127.0.0.2")
    site["*"] = other["*"] = "ok"

    def start(self, ctx):
        for number in range(2):
            ctx.dispatch(self.slow, site(f"/slow{number}"))
            ctx.dispatch(self.slow, other(f"/slow{number}"))
        for number in range(30):
            ctx.dispatch(self.quick, site(f"/quick{number}"))

    made = spider(start=start, slow=schedule.request_interval(0.8)(saving()), quick=saving())
    made.run_sync()
    assert site.times("/quick29")[0] < max(site.times("/slow1") + other.times("/slow1"))
    made.run_sync()
    spaced = intervals(site, other, prefix="/slow")
    assert len(spaced) == 7
    assert min(spaced) > 0.7


@pytest.mark.parametrize(("rules", "least"), [("", 0), ("Crawl-delay: 0.2", 0.17)])
def test_no_wait_drops_our_delay_and_keeps_the_sites(site, rules, least):
    site.update({"*": "ok", "/robots.txt": robots(rules)})
    spider(*(site(f"/{n}") for n in range(4)), page=schedule.no_wait()(saving()), options=Options(delay=20)).run_sync()
    assert len(intervals(site)) == 3
    assert min(intervals(site)) >= least
    assert sum(intervals(site)) < 10


@pytest.mark.parametrize(
    ("decorator", "reached", "failed", "tries"),
    [
        (lambda method: method, [200], 3, 4),
        (schedule.handle_non_200(404, 503), [200, 404, 503], 1, 1),
        (schedule.handle_non_200(301), [301], 3, 4),
        (schedule.handle_non_200(), [200, 201, 404, 503], 0, 4),
    ],
)
def test_only_the_statuses_that_a_method_takes_reach_it(site, decorator, reached, failed, tries):
    site.update(
        {f"/{status}": Answer("body", status) for status in (200, 201, 404, 503)} | {"/301": redirect("/200", 301)}
    )
    summary = spider(*(site(f"/{status}") for status in (301, 201, 404, 503)), page=decorator(saving())).run_sync()
    assert sorted(item["status"] for item in items()) == reached
    assert summary.failed == failed
    assert len(site.times("/503")) == tries


def test_a_page_that_is_gone_fails_and_the_job_does_not(site):
    site["/"] = "ok"
    summary = spider(site.url, site("/gone"), page=saving()).run_sync()
    assert summary.failed == 1
    assert summary.complete is True
    assert not spider(site("/gone"), page=saving()).run_sync().complete


def test_timeout_is_for_one_methods_requests(site):
    site["/"] = Answer("late", delay=2)

    def start(self, ctx):
        ctx.dispatch(self.hasty, site.url)
        ctx.dispatch(self.patient, site.url)

    hasty = schedule.timeout(0.1)(saving())
    patient = schedule.timeout(20)(saving())
    spider(start=start, hasty=hasty, patient=patient, options=Options(timeout=0.4, retries=0)).run_sync()
    assert paths() == ["/"]
    assert [failure.error for failure in project_status("p").failures] == ["timed out after 0.1 s"]


@pytest.mark.parametrize("name", ["127.0.0.1", "another.test"])
def test_ignore_ssl_error_is_for_one_methods_requests(sites, name):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert(name).configure_cert(context)
    site = sites(tls=context)
    site.update({"*": "ok", "/robots.txt": robots("Disallow: /private")})

    @schedule.ignore_ssl_error()
    def page(self, ctx):
        ctx.dispatch(self.careful, "/second")
        ctx.dispatch(self.page, "/private")

    summary = spider(site.url, page=page, careful=saving()).run_sync()
    assert site.pages() == ["/"]
    assert summary.failed == 1
    assert summary.skipped == {"robots": 1}
    assert "certificate" in project_status("p").failures[0].error


def test_higher_priority_goes_first(site):
    site["*"] = "ok"

    def start(self, ctx):
        for name in ("low", "usual", "high"):
            ctx.dispatch(name, site(f"/{name}"))
        ctx.dispatch(self.low, site("/raised"), priority=9)

    low = schedule.priority(0)(saving())
    high = schedule.no_wait()(schedule.priority(32)(saving()))
    spider(start=start, low=low, usual=saving(), high=high, options=Options(concurrency=1)).run_sync()
    assert site.pages() == ["/high", "/raised", "/usual", "/low"]


def test_they_work_on_a_crawlers_handlers(site):
    site.update({"/": tagged(links("/a", "/gone")), "/a": "a"})
    crawler = Crawler()

    @crawler.handler
    def home(ctx):
        ctx.enqueue_links(handler=leaf)

    @schedule.handle_non_200(404)
    @crawler.handler
    @schedule.age(days=1)
    @schedule.return_result()
    def leaf(ctx):
        yield {"status": ctx.response.status}

    crawler.run_sync([site.url])
    crawler.export("out.jsonl")
    assert read_lines("out.jsonl") == [{"status": 200}, {"status": 404}]
    assert crawler.run_sync([site.url]).complete is True
    assert sorted(site.pages()) == ["/", "/", "/a", "/gone"]


def test_keep_runs_drops_old_pages_and_keeps_items_files_and_ages(site):
    site.update({"/": "home", "/once": "once"})

    def page(self, ctx):
        ctx.save({"visit": len(site.times("/"))})
        ctx.dispatch(self.once, "/once")

    once = schedule.age(days=9)(lambda self, ctx: ctx.save_file("once", "x") and None)
    for _ in range(5):
        spider(site.url, page=page, once=once, keep_runs=2).run_sync()
    assert prune_project("p", keep=9, dry_run=True).kept == [4, 5]
    assert len(items()) == 5
    assert files() == {"once": b"x"}
    assert len(site.times("/once")) == 1


def test_what_an_aged_page_led_to_is_not_lost_to_a_page_limit(site):
    site["*"] = "ok"

    @schedule.age(days=9)
    def page(self, ctx):
        ctx.download_and_save_file("/file", "file")
        ctx.dispatch(self.child, "/child")

    for _ in range(2):
        spider(site.url, page=page, child=saving(), options=Options(max_pages=1)).run_sync()
    assert site.pages() == ["/", "/file", "/child"]
    assert paths() == ["/child"]
