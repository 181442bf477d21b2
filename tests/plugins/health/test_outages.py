import asyncio
import time

import pytest

from sitecomb import Options, Spider, audit_site, export_items, project_status, schedule
from sitecomb.engine.crawl import run_blocking
from sitecomb.model.run import Trigger
from sitecomb.spiders.spider import program_of
from tests.support.running import crawl_summary, read_lines
from tests.support.server import Answer, links
from tests.support.simulation import ORIGIN, OUTAGES, REFUSED, SILENT, RateLimit, let_pass


@pytest.mark.parametrize("seconds", [5, 120])
@pytest.mark.parametrize("kind", OUTAGES)
def test_an_outage_costs_no_page(rough, kind, seconds):
    rough.add_tree(60).add_fault(OUTAGES[kind], after=30, seconds=seconds)
    summary = crawl_summary(rough.url)
    assert (summary.complete, summary.ok) == (True, 60)


def test_an_outage_costs_no_page_even_with_no_retries(rough):
    rough.add_tree(60).add_fault(REFUSED, after=30, seconds=15)
    assert crawl_summary(rough.url, retries=0).ok == 60


@pytest.mark.parametrize("kind", [REFUSED, SILENT, "502", "503"])
def test_a_failing_host_gets_few_requests_and_is_soon_back_at_speed(rough, kind):
    rough.latency = 0.25
    outage = rough.add_tree(520).add_fault(OUTAGES[kind], after=100, seconds=15)
    crawl_summary(rough.url)
    assert len(rough.hits_between(outage.began, outage.ended)) < 30
    before = rough.hits_between(outage.began - 1, outage.began)
    after = rough.hits_between(outage.ended + 9, outage.ended + 10)
    assert len(after) >= 0.8 * len(before)


def test_a_restart_at_the_very_start_is_outlasted(rough):
    rough.add_tree(10).add_fault(REFUSED, after=0, seconds=5)
    assert crawl_summary(rough.url).ok == 10


@pytest.mark.parametrize("kind", [REFUSED, SILENT])
def test_after_five_minutes_the_run_is_left_to_resume(rough, kind):
    outage = rough.add_tree(60).add_fault(kind, after=30)
    summary = crawl_summary(rough.url)
    assert 300 <= time.monotonic() - outage.began < 305
    assert (summary.state, summary.failed) == ("unfinished", 0)
    assert "rough.test is down" in summary.problems[0]
    assert [each.condition for each in project_status("rough.test").troubles] == ["down"]


def test_a_run_that_is_resumed_while_its_site_is_down_keeps_its_queue(rough):
    rough.add_tree(60).add_fault(REFUSED, after=30, seconds=70)
    queued = crawl_summary(rough.url, max_outage=20).queued
    again = crawl_summary(rough.url, max_outage=20)
    assert (again.queued, again.failed) == (queued, 0)
    last = crawl_summary(rough.url)
    assert (last.run, last.ok, last.complete, last.troubles) == (1, 60, True, [])


def test_a_site_that_is_down_from_the_start_of_a_second_run_is_soon_left_to_resume(rough):
    crawl_summary(rough.add_tree(10).url)
    outage = rough.add_fault(REFUSED, after=0)
    summary = crawl_summary(rough.url)
    assert time.monotonic() - outage.began < 15
    assert (summary.state, summary.failed) == ("unfinished", 0)


@pytest.mark.parametrize("ignore_robots", [False, True])
@pytest.mark.parametrize(("kind", "seconds"), [(REFUSED, 15), ("502", 15), (SILENT, 35)])
def test_a_host_that_has_given_no_page_is_given_up_once_for_all_its_urls(rough, kind, seconds, ignore_robots):
    outage = rough.add_fault(OUTAGES[kind], after=0)
    summary = crawl_summary([f"{ORIGIN}/{number}" for number in range(100)], ignore_robots=ignore_robots)
    assert time.monotonic() - outage.began < seconds
    assert (summary.state, summary.failed) == ("finished", 100)
    assert len(rough.hits) < 15


@pytest.mark.parametrize("fault", [Answer(status=500), Answer(status=503), REFUSED, SILENT])
def test_a_few_pages_that_always_fail_are_no_outage(rough, caplog, fault):
    rough.add_tree(20).add_area("broken", 6, fault)
    summary = crawl_summary(rough.url)
    assert (summary.state, summary.ok, summary.failed) == ("finished", 20, 6)
    assert "is down" not in caplog.text


def test_broken_pages_at_the_head_of_a_list_do_not_cost_the_rest(rough):
    rough.routes = {f"/{number}": Answer(status=500) if number < 8 else f"<p>{number}" for number in range(20)}
    summary = crawl_summary([ORIGIN + path for path in rough.routes])
    assert (summary.ok, summary.failed) == (12, 8)


def test_a_control_page_that_has_broken_too_does_not_keep_the_host_down(rough):
    rough.add_tree(20).add_area("broken", 6, Answer(status=500))
    answers = [Answer(status=500), rough.routes["/p/1"]]
    rough.routes["/p/1"] = lambda headers: answers.pop() if len(answers) > 1 else answers[0]
    summary = crawl_summary(rough.url)
    assert (summary.state, summary.ok, summary.failed) == ("finished", 20, 6)


@pytest.mark.parametrize("burst", [0, 5])
@pytest.mark.parametrize(("rate", "pages"), [(2, 80), (10, 150), (50, 400)])
def test_the_rate_settles_just_under_a_limit(rough, rate, pages, burst):
    rough.latency = 0.005
    rough.limit = RateLimit(rate, burst)
    assert crawl_summary(rough.add_tree(pages).url).ok == pages
    rejected = sum(hit.status == 503 for hit in rough.hits)
    assert rejected < 0.1 * len(rough.hits)
    assert rough.hits[-1].time - rough.hits[0].time <= 1.3 * (pages - burst) / rate


def test_a_post_is_never_sent_as_a_probe(rough):
    class Poster(Spider):
        project = "poster"

        def start(self, ctx):
            for number in range(20):
                ctx.dispatch(self.saved, f"{ORIGIN}/order", method="POST", form={"number": number})

        def saved(self, ctx):
            ctx.save({"status": ctx.response.status})

    rough.routes["/order"] = "<p>Thank you"
    rough.add_fault(REFUSED, after=10, seconds=30)
    assert Poster().run_sync().items == 20
    assert sum(hit.method == "POST" and hit.status == 200 for hit in rough.hits) == 20


def test_a_spiders_next_run_keeps_the_queue_that_it_takes_over(rough):
    class Walker(Spider):
        project = "walker"

        def start(self, ctx):
            ctx.dispatch(self.page, rough.url)

        @schedule.handle_non_200
        def page(self, ctx):
            ctx.save({"status": ctx.response.status}, key=ctx.url)
            ctx.enqueue_links()

    rough.add_tree(40).add_fault(OUTAGES["502"], after=20, seconds=400)
    program = program_of(Walker())
    for tick in (1, 2):
        summary = run_blocking(program.run(trigger=Trigger(("start",), tick), until=time.time() + 60))
        assert (summary.run, summary.state, summary.failed) == (tick, "unfinished", 0)

    let_pass(400)
    Walker().run_sync()
    export_items("walker", "items.jsonl")
    assert read_lines("items.jsonl") == [{"status": 200}] * 40


def test_an_audit_does_not_wait_for_an_outside_host(rough):
    outside = [f"http://outside.test/gone/{number}" for number in range(50)]
    rough.routes = {"/": links(*outside), "/robots.txt": Answer(status=404), "*": REFUSED}
    began = time.monotonic()
    asyncio.run(audit_site(rough.url, Options(discover_sitemaps=False), external=True))
    assert time.monotonic() - began < 15
    assert project_status("rough.test").run.state == "finished"


def test_a_page_that_brings_its_host_down_fails_in_the_end(rough):
    rough.add_tree(20).routes["/p/10"] = lambda headers: rough.add_fault(REFUSED, after=0, seconds=10).answer
    summary = crawl_summary(rough.url)
    assert (summary.state, summary.ok, summary.failed) == ("finished", 19, 1)
