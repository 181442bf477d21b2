"""A site sees one guest, however many workers there are."""

import os
import threading

import pytest

from tests.support.running import read_lines, sitecomb, wait_until
from tests.support.server import Answer, held, links, redirect, robots
from tests.support.spiders import items, write_spider
from tests.support.workers import intervals, standing, tree, wait_for_workers

pytestmark = pytest.mark.usefixtures("database")

BUSY = """
    import os, time
    class Busy(Spider):
        project = "p"
        def start(self, ctx):
            ctx.dispatch(self.page, "$url")
        $marks
        def page(self, ctx):
            time.sleep($work)
            ctx.enqueue_links()
            ctx.save({"url": ctx.url, "process": os.getpid(), "status": ctx.response.status})
"""


@pytest.fixture
def together(site, forked):
    """Runs a slow spider in three processes. The first page waits until all have joined."""

    def run(*options, work=0.05, marks=""):
        released = threading.Event()
        home = site.routes["/"]
        closing_home = Answer(home.body, headers={"Connection": "close", **home.headers})
        site["/"] = [held(released, rest=closing_home.encode()), home]
        write_spider("busy.py", BUSY, url=site.url, work=work, marks=marks)
        everyone = [forked.start("run", "busy.py", *options), *forked.workers(2, "busy.py")]
        wait_for_workers(3)
        released.set()
        forked.succeed(*everyone)
        return items()

    return run


def sharers(saved):
    return len({item["process"] for item in saved})


def test_a_hosts_concurrency_holds_for_all_workers_together(site, together):
    paths = tree(site, 120, delay=0.03)
    saved = together("--concurrency", 3)
    assert sorted(site.pages()) == paths
    assert len(saved) == 120
    assert sharers(saved) == 3
    assert max(hit.at_once for hit in site.hits) == 3
    assert site.paths().count("/robots.txt") == 1


@pytest.mark.parametrize(
    ("options", "rules", "marks"),
    [(["--delay", 0.3], "", ""), ([], "Crawl-delay: 0.3", ""), ([], "", "@schedule.request_interval(0.3)")],
    ids=["--delay", "Crawl-delay", "request_interval"],
)
def test_a_delay_holds_between_the_requests_of_different_workers(site, together, options, rules, marks):
    tree(site, 16)
    site["/robots.txt"] = robots(rules)
    saved = together(*options, "--concurrency", 2, work=1, marks=marks)  # so that one worker soon has its hands full
    waits = sorted(intervals(site.page_hits()))
    assert len(saved) == 16
    assert sharers(saved) > 1
    assert sum(waits) > 15 * 0.3 - 0.2
    # The two that join must first connect. On a busy machine their first requests arrive late, and the next on time.
    assert waits[2] > 0.15


def test_one_workers_retry_after_stops_them_all(site, together):
    tree(site, 60, delay=0.02)
    site["/20"] = [Answer(status=429, headers={"Retry-After": "5"}), site.routes["/20"]]
    assert len(together("--concurrency", 2)) == 60
    refused = site.times("/20")[0]
    assert [hit.path for hit in site.hits if refused + 2 < hit.time < refused + 4.95] == []
    assert sum(hit.time > refused + 2 for hit in site.hits) > 10  # they were stopped, and had not simply finished


def test_the_page_limit_is_met_exactly(site, together):
    tree(site, 200, delay=0.02)
    saved = together("--max-pages", 37, "--concurrency", 16)
    assert len(site.pages()) == 37
    assert len(saved) == 37
    assert standing().run.state == "limited"


def test_a_depth_limit_finds_each_page_by_its_shortest_route(site, together):
    site.update({"/": Answer(links("/slow", "/f")), "/slow": Answer(links("/t"), delay=1), "/f": links("/g")})
    site.update({"/g": links("/t"), "/t": links("/leaf"), "/leaf": links("/deep")})
    together("--max-depth", 3)
    assert sorted(site.pages()) == ["/", "/f", "/g", "/leaf", "/slow", "/t"]


def test_age_holds_whichever_worker_fetched_the_page(site, together, forked):
    tree(site, 30)
    together(marks="@schedule.age(days=1)")
    forked.succeed(forked.start("run", "busy.py", "--workers", 2))
    assert len(site.pages()) == 30
    assert standing().summary.skipped == {"fresh": 1}


def test_a_cookie_that_one_worker_gets_is_sent_by_all(site, together):
    tree(site, 60)
    site.routes["/"].headers["Set-Cookie"] = "session=1"
    assert sharers(together()) > 1
    assert {hit.headers.get("cookie") for hit in site.page_hits()[1:]} == {"session=1"}


def test_a_scope_that_one_worker_widens_is_wider_for_all(site, sites, forked):
    moved = sites("127.0.0.2")
    released = threading.Event()
    paths = tree(moved, 100, delay=0.02)
    site["/"] = held(released, rest=redirect(moved.url).encode())
    crawl = forked.start("crawl", site.url, "--project", "p", "--total-concurrency", 1, "-o", "out.jsonl")
    workers = forked.workers(2)
    wait_for_workers(3)
    released.set()
    forked.succeed(crawl, *workers)
    assert sorted(moved.pages()) == paths
    assert len(read_lines("out.jsonl")) == 101


def test_due_times_go_by_the_databases_clock(site, processes, tmp_path):
    """The worker's own is an hour ahead."""
    (tmp_path / "sitecustomize.py").write_text("import time; time.time = lambda real=time.time: real() + 3600")
    site["/"] = [Answer(status=503), "ok"]
    write_spider("busy.py", BUSY, url=site.url, work=0, marks="@schedule.failed_delay(6)")
    leader = processes.start("run", "busy.py")
    wait_until(lambda: (status := standing()) and status.run and status.run.pages_tried)
    leader.kill()
    processes.succeed(processes.start("worker", "busy.py", env={**os.environ, "PYTHONPATH": str(tmp_path)}))
    assert 5.9 < min(intervals(site.page_hits())) < 60


def test_two_schedulers_make_one_run_for_each_tick(site, forked):
    site["/"] = "ok"
    source = BUSY.replace("def start", '@schedule.cron("* * * * * *")\n        def start')
    write_spider("busy.py", source, url=site.url, work=0, marks="")
    schedulers = [forked.start("schedule", "busy.py") for _ in range(2)]
    wait_until(lambda: len(site.pages()) >= 3)
    [refused] = [each for each in schedulers if each.poll()]
    assert "another scheduler has the project p" in forked.ends(refused)[1]
    ticks = [
        sitecomb("status", "p", "--run", number, "--json").stdout.partition('"tick": ')[2][:12] for number in (1, 2, 3)
    ]
    assert len(set(ticks)) == 3
