import time
from email.utils import formatdate

import pytest

from sitecomb.engine.throttle import Throttle
from tests.support.running import crawl
from tests.support.server import Answer, links, robots
from tests.support.workers import intervals


class Clock:
    now = 100.0

    def __call__(self):
        return self.now


def throttled(concurrency=None, delay=0.0):
    clock = Clock()
    throttle = Throttle(concurrency, delay, clock)

    def answer(times=1, took=0.01, overloaded=False):
        for _ in range(times):
            started = throttle.sending("h")
            clock.now += took
            throttle.failed("h", started) if overloaded else throttle.answered("h", started)
            throttle.ended("h")
        clock.now += throttle.wait("h")
        return throttle.allowance("h")

    return throttle, answer


def test_a_host_starts_at_two_and_grows_to_eight_only_while_it_is_quick():
    throttle, answer = throttled()
    assert throttle.allowance("h") == 2
    assert answer(100) == 8
    assert answer(100, took=1) == 2


def test_a_host_that_is_far_away_but_steady_grows_too():
    assert throttled()[1](100, took=0.9) == 8


def test_an_overloaded_host_is_halved_and_spaced_out_and_then_recovers():
    throttle, answer = throttled(concurrency=16)
    assert answer(100) == 16
    answer(overloaded=True)
    assert throttle.delay("h") > 0
    assert 8 <= answer(20) < 16
    assert answer(200, took=5) == 16
    assert throttle.delay("h") == 0


def test_requests_that_were_sent_together_halve_a_host_once():
    clock = Clock()
    throttle = Throttle(16, 0, clock)
    starts = [throttle.sending("h") for _ in range(16)]
    clock.now += 1
    for started in starts:
        throttle.rejected("h", started)
    assert throttle.state("h").limit == 8
    assert throttle.allowance("other") == 16


@pytest.mark.parametrize(("delay", "least"), [(0, 0.2), (0.5, 0.5)])
def test_the_larger_of_crawl_delay_and_the_users_delay_holds_for_the_whole_host(site, delay, least):
    site.update({"/robots.txt": robots("Crawl-delay: 0.2"), "/": links("/1", "/2", "/3", "/4"), "*": "<p>"})
    assert len(crawl(site.url, concurrency=8, delay=delay, discover_sitemaps=False).ok) == 5
    assert min(intervals(site.hits)) >= least * 0.9  # a busy test server reads its clock late


def test_pages_that_robots_txt_forbids_cost_no_delay(site):
    site.update({"/robots.txt": robots("Crawl-delay: 0.3\nDisallow: /p"), "/": links(*(f"/p{n}" for n in range(900)))})
    assert crawl(site.url, discover_sitemaps=False).summary.skipped == {"robots": 900}  # or the test times out


@pytest.mark.parametrize(("concurrency", "most"), [(None, 8), (1, 1), (20, 20)])
def test_a_host_never_gets_more_requests_at_once_than_its_limit(site, concurrency, most):
    site.update({"/": links(*range(10 * most)), "*": Answer("<p>", delay=0.1)})
    crawl(site.url, concurrency=concurrency, discover_sitemaps=False)
    assert max(hit.at_once for hit in site.hits) == most


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_pauses_the_whole_host(site, as_date):
    def busy(hit):
        return Answer(status=429, headers={"Retry-After": formatdate(time.time() + 3, usegmt=True) if as_date else 2})

    site.update({"/": links("/a", "/b"), "/a": [busy, "<p>"], "/b": "<p>"})
    assert crawl(site.url, concurrency=1, discover_sitemaps=False).ok == ["/", "/a", "/b"]
    first, second = site.times("/a")
    assert min(second, *site.times("/b")) - first >= 1.99


def test_junk_in_retry_after_means_backing_off(site):
    site["/"] = [Answer(status=429, headers={"Retry-After": "soon"}), "<p>"]
    assert crawl(site.url).ok == ["/"]
    first, second = site.times("/")
    assert second - first >= 0.5


def test_a_days_retry_after_ends_the_process_and_still_holds_after_a_restart(site):
    site.update({"/": links("/a", "/b"), "/a": Answer(status=429, headers={"Retry-After": 86400})})
    for _ in range(2):
        crawled = crawl(site.url, concurrency=1, discover_sitemaps=False)
        assert crawled.summary.run == 1
        assert crawled.summary.state == "unfinished"
        assert crawled.summary.queued == 2
        assert "not to be crawled until" in crawled.summary.problems[0]
        assert site.paths() == ["/robots.txt", "/", "/a"]


def test_a_slow_host_does_not_hold_up_another(sites):
    slow = sites()
    quick = sites("127.0.0.2")
    slow.update({"/robots.txt": robots("Crawl-delay: 1"), "/": links(1, 2, 3), "*": "<p>"})
    quick.update({"/": links(*range(40)), "*": "<p>"})
    assert len(crawl([slow.url, quick.url], discover_sitemaps=False).ok) == 45
    assert quick.hits[-1].time < slow.hits[-1].time


def test_a_run_with_nothing_left_does_not_wait_out_a_pause(site):
    site.update({"/": links("/a"), "/a": Answer(status=429, headers={"Retry-After": 600})})
    assert crawl(site.url, retries=0, concurrency=1, discover_sitemaps=False).summary.state == "finished"


def test_among_many_hosts_one_that_has_not_answered_gets_a_single_slot(sites):
    slow = sites("127.0.0.2")
    quick = sites()
    slow["*"] = Answer("<p>", delay=0.3)
    quick["*"] = "<p>"
    crawl([*(slow(f"/{n}") for n in range(4)), quick.url], total_concurrency=2, discover_sitemaps=False)
    assert [hit.at_once for hit in slow.page_hits()][:3] == [1, 1, 2]
