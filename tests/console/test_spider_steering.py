import shutil
import time
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.postgres import Postgres, find_postgres
from sitecomb import project_status, steer_crawl
from tests.support.console import Console
from tests.support.running import sitecomb, wait_until
from tests.support.screens import shown, texts
from tests.support.spiders import write_spider
from tests.support.workers import standing, tree, wait_for_workers

WALK = """
    from sitecomb import Options

    class Walk(Spider):
        project = "p"
        options = Options($options)

        @schedule.cron("0 0 29 2 *")
        def start(self, ctx):
            ctx.dispatch(self.page, "$url")

        def page(self, ctx):
            $body
"""
RUN = "/projects/p/runs/1"
SEVERAL_CHECKS = 1.2  # seconds in which a scheduler would have acted


def walk(site, body="ctx.enqueue_links()", options=""):
    write_spider("all/walk.py", WALK, url=site.url, body=body, options=options)


def scheduling(start):
    """A console, once it has the spider."""
    console = start("--spiders", "all")
    wait_until(lambda: any(each["spider"] and each["spider"]["is_scheduled"] for each in console.json("/projects")))
    return console


def test_run_now_twice_is_one_run_and_a_retry_waits_while_the_schedule_is_paused(site, consoles):
    tree(site, 1)
    walk(site, "1 / 0")
    console = scheduling(consoles)
    console.post("/api/projects/p/spider/pause")
    assert console.post("/api/projects/p/spider/run").json()["phase"] == "starting"
    assert console.post("/api/projects/p/spider/run").status == 200
    console.wait_for(RUN, "failed")
    assert "Retry what failed" in texts(shown(console, "/projects/p/spider"), "button")

    console.post("/api/projects/p/spider/retry")
    time.sleep(SEVERAL_CHECKS)
    assert len(console.json("/projects/p/runs")) == 1
    page = shown(console, "/projects/p/spider")
    assert texts(page, "#failures .badge") == ["waiting for the next run"]
    assert "Its schedule is paused" in page.get()

    walk(site)
    console.post("/api/projects/p/spider/resume")
    wait_until(lambda: console.json("/projects")[0]["phase"] == "finished")
    assert console.json("/projects/p/failures") == []


def test_a_paused_or_stopped_run_holds_through_a_restart_until_it_is_resumed(site, consoles):
    tree(site, 3000, delay=0.1)
    walk(site)
    with closing(scheduling(Console)) as first:
        first.post("/api/projects/p/spider/run")
        first.wait_for(RUN, "running")
        first.post(f"/api{RUN}/pause")
        first.wait_for(RUN, "paused")

    second = scheduling(consoles)
    time.sleep(SEVERAL_CHECKS)
    assert second.json(RUN)["phase"] == "stopped"
    assert "It was paused" in sitecomb("status", "p").stdout
    second.post(f"/api{RUN}/resume")
    second.wait_for(RUN, "running")
    asked = len(site.hits)
    wait_until(lambda: len(site.hits) > asked + 20)


def test_a_run_that_only_workers_have_stops_and_no_scheduler_or_new_worker_takes_it_up(
    site, database, forked, consoles
):
    tree(site, 3000, delay=0.1)
    walk(site)
    leader = forked.start("run", "all/walk.py")
    [worker] = forked.workers(1, "all/walk.py")
    wait_for_workers(2)
    leader.kill()
    wait_until(lambda: len(standing().workers) == 1)
    console = scheduling(consoles)

    steer_crawl("p", "stop")
    assert "told to stop" in forked.ends(worker)[1]
    asked = len(site.hits)
    sitecomb("worker", "all/walk.py", "--project", "p", "--wait", SEVERAL_CHECKS)
    assert console.json(RUN)["phase"] == "stopped"
    assert len(site.hits) == asked


def test_a_spider_whose_project_is_deleted_starts_afresh_under_control(site, consoles):
    tree(site, 3000, delay=0.1)
    walk(site)
    console = scheduling(consoles)
    console.post("/api/projects/p/spider/run")
    console.wait_for(RUN, "running")
    Path("sitecomb-data/p").rename("gone")
    shutil.rmtree("gone")
    wait_until(lambda: (status := standing()) and status.spider and status.spider.is_scheduled)
    assert project_status("p").phase == "new"

    tree(site, 1)
    assert console.post("/api/projects/p/spider/pause").json()["spider"]["is_paused"]
    console.post("/api/projects/p/spider/run")
    console.wait_for(RUN, "finished")
    assert len(console.said().splitlines()) < 10


def test_a_spider_with_its_own_storage_is_listed_and_steered(site, consoles):
    tree(site, 3)
    walk(site, options="storage='elsewhere'")
    console = scheduling(consoles)
    console.post("/api/projects/p/spider/run")
    console.wait_for(RUN, "finished")
    assert len(console.json(f"{RUN}/pages")["pages"]) == 3
    assert not Path("sitecomb-data/p").exists()


def test_a_file_that_is_broken_at_the_start_or_deleted_is_listed_with_that_cause(site, consoles):
    def listing():
        return " ".join(texts(shown(console, "/spiders"), "tbody tr"))

    tree(site, 1)
    walk(site)
    assert sitecomb("run", "all/walk.py").returncode == 0
    Path("all/walk.py").write_text("class")
    console = consoles("--spiders", "all")
    wait_until(lambda: "SyntaxError" in listing())
    assert "No scheduler" not in listing()

    walk(site)
    wait_until(lambda: "-02-29" in listing())
    assert "SyntaxError" not in listing()
    Path("all/walk.py").unlink()
    wait_until(lambda: "walk.py has been deleted" in listing())


@pytest.mark.skipif(not find_postgres(), reason="needs PostgreSQL")
def test_a_scheduler_has_its_spider_again_after_the_database_was_away(site):
    tree(site, 1)
    walk(site, "1 / 0")
    with (
        closing(Postgres("fsync=off")) as postgres,  # its own, since it is stopped
        closing(Console("--spiders", "all", "--storage", postgres.url())) as console,
    ):
        wait_until(lambda: "next run" in console.said())
        postgres.stop("fast")
        wait_until(lambda: "tried again" in console.said())
        walk(site)
        wait_until(lambda: console.json("/spider-errors"))
        postgres.start()

        wait_until(lambda: console.post("/api/projects/p/spider/run").status == 200)
        console.wait_for(RUN, "finished")
