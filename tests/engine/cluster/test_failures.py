"""Workers die and freeze, and the database restarts."""

import random
import signal
import threading
import time
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from benchmarks.postgres import PASSWORD, Postgres
from sitecomb import export_pages, steer_crawl
from sitecomb.model.cluster import LEASE_TIME
from tests.support.running import read_lines, sitecomb, wait_until, wait_until_steady
from tests.support.server import Answer, held, links
from tests.support.spiders import items, write_spider
from tests.support.workers import standing, tree, wait_for_workers

pytestmark = pytest.mark.usefixtures("database")

SAVER = """
    import os
    class Saver(Spider):
        project = "p"
        def start(self, ctx):
            for url in $urls:
                ctx.dispatch(self.page, url)
        def page(self, ctx):
            if "poison" in ctx.url:
                os._exit(1)
            ctx.enqueue_links()
            ctx.save({"url": ctx.url, "process": os.getpid()})
            ctx.save_file(ctx.url[7:].replace("/", "-").replace(":", "-"), ctx.url)
"""


def three_sites(sites, pages):
    made = [sites(f"127.0.0.{number}") for number in (1, 2, 3)]
    write_spider("saver.py", SAVER, urls=[each.url for each in made])
    return made, sorted(each(path) for each in made for path in tree(each, pages, delay=0.04))


def assert_all_there_once(made, urls):
    export_pages("p", "pages.jsonl")
    assert sorted(page["url"] for page in read_lines("pages.jsonl") if page["status"] == 200) == urls
    assert sorted(item["url"] for item in items()) == urls
    assert sorted(path.read_text() for path in Path("sitecomb-files/p/files").iterdir()) == urls


def over_the_limit(made):
    """The requests that came while their host had three open."""
    return [hit for each in made for hit in each.hits if hit.at_once > 3]


def test_kills_and_freezes_at_random_lose_and_double_nothing_and_pass_no_limit(sites, processes):
    made, urls = three_sites(sites, 400)
    dice = random.Random(7)
    alive = [processes.start("run", "saver.py", "--concurrency", 3), *processes.workers(2, "saver.py")]
    frozen = []
    wait_for_workers(3)
    for step in range(1, 9):  # the first to die is the process that began the run
        wait_until(lambda step=step: sum(len(each.hits) for each in made) > 100 * step)
        time.sleep(dice.random() / 10)
        victim = alive.pop(0 if step == 1 else dice.randrange(len(alive)))
        if step in (3, 4):
            victim.send_signal(signal.SIGSTOP)
            frozen.append(victim)
        else:
            victim.kill()
        alive += processes.workers(1, "saver.py", "--wait", 0)
        if step == 6:
            assert not over_the_limit(made)
            frozen[0].send_signal(signal.SIGCONT)
    processes.succeed(*alive)
    frozen[1].send_signal(signal.SIGCONT)
    processes.succeed(*frozen)
    assert_all_there_once(made, urls)

    # A worker that wakes sends what it had begun to send: at most three requests a host, which overlap a few others.
    assert len(over_the_limit(made)) <= 9


@pytest.mark.usefixtures("postgres")
def test_workers_wait_out_restarts_of_the_database(sites, processes, monkeypatch):
    made, urls = three_sites(sites, 200)
    with closing(Postgres()) as server:
        monkeypatch.setenv("SITECOMB_STORAGE", server.url())
        everyone = [processes.start("run", "saver.py", "--concurrency", 3), *processes.workers(2, "saver.py")]
        wait_for_workers(3)
        for mode in ("immediate", "fast"):
            before = sum(len(each.hits) for each in made)
            wait_until(lambda before=before: sum(len(each.hits) for each in made) > before + 60)
            server.stop(mode)
            time.sleep(1.5)
            server.start()
        processes.succeed(*everyone)
        assert_all_there_once(made, urls)
    assert not over_the_limit(made)
    said = "".join(processes.ends(each)[1] for each in everyone)
    assert "Waiting to join again" in said
    assert PASSWORD not in said


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_a_silent_workers_request_is_taken_over_and_its_late_answer_changes_nothing(site, processes, how):
    released = threading.Event()
    site.update({"/": [held(released, rest=Answer(links("/late")).encode()), "second"], "/late": "x"})
    write_spider("saver.py", SAVER, urls=[site.url])
    first = processes.start("run", "saver.py")
    wait_until(site.pages)
    [second] = processes.workers(1, "saver.py")
    wait_for_workers(2)
    first.send_signal(how)
    stopped = time.monotonic()
    released.set()
    processes.succeed(second)
    first.send_signal(signal.SIGCONT)
    first.wait(60)
    assert site.times("/")[1] - stopped < 2.5 * LEASE_TIME
    assert site.pages() == ["/", "/"]
    assert items() == [{"url": site.url, "process": second.pid}]
    assert standing().run.state == "finished"


def test_a_request_that_kills_its_worker_again_and_again_is_set_aside_and_no_other(site, processes):
    site.update({"/": links("/poison", *(f"/{n}" for n in range(30))), "*": "ok"})
    write_spider("saver.py", SAVER, urls=[site.url])
    status, said = processes.ends(processes.start("run", "saver.py", "--workers", 2, "--concurrency", 8))
    assert status == 1, said
    assert said.count("Starting another") == 4, said
    assert len(items()) == 31, said
    assert "kills-worker" in sitecomb("why", site("/poison"), "--project", "p", "--json").stdout
    [failure] = standing().failures
    assert failure.url == site("/poison")
    assert "set aside" in failure.error


def test_the_same_command_resumes_beside_its_workers_and_another_job_is_refused(site, processes):
    paths = tree(site, 150, delay=0.1)
    command = "crawl", site.url, "--project", "p", "-o", "out.jsonl", "--concurrency", 2
    first = processes.start(*command)
    [worker] = processes.workers(1)
    wait_for_workers(2)
    assert "sitecomb worker" in sitecomb(*command).stderr
    first.kill()
    first.wait()
    for other in ((*command, "--fresh"), ("prune", "p")):
        assert "workers are still on run 1" in sitecomb(*other).stderr
    processes.succeed(processes.start(*command[:-1], 16), worker)
    assert sorted(each["url"] for each in read_lines("out.jsonl")) == [site(path) for path in paths]
    assert standing().run.id == 1


# The handler's nth call returns once the test has released n calls.
HELD = """
    import asyncio, os
    class Held(Spider):
        project = "p"
        def start(self, ctx):
            for n in range($count):
                ctx.dispatch(self.page, f"$url{n}")
        async def page(self, ctx):
            with open("calls", "a") as calls:
                calls.write(".")
            number = os.path.getsize("calls")
            while not os.path.exists("released") or os.path.getsize("released") < number:
                await asyncio.sleep(0.02)
            ctx.save({"url": ctx.url})
"""


def calls():
    return Path("calls").stat().st_size if Path("calls").exists() else 0


def release(count):
    Path("released").write_text("." * count)


def cut_off(database):
    with psycopg.connect(database) as db:
        sql = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database()"
        db.execute(f"{sql} AND pid != pg_backend_pid()")


def test_lost_connections_do_not_count_as_crashes_of_a_request(database, site, processes):
    site["*"] = "ok"
    leader = processes.start("run", write_spider("held.py", HELD, url=site.url, count=1))
    for count in range(1, 7):
        wait_until(lambda count=count: calls() == count)
        cut_off(database)
        release(count)
    release(7)
    processes.succeed(leader)
    assert len(items()) == 1


def test_after_a_stop_and_a_death_async_handlers_still_run_together(site, processes):
    site["*"] = "ok"
    command = ("run", write_spider("held.py", HELD, url=site.url, count=6), "--concurrency", 8)
    for count, how in ((6, signal.SIGINT), (12, signal.SIGKILL)):
        leader = processes.start(*command)
        wait_until(lambda count=count: calls() == count)
        leader.send_signal(how)
        leader.wait()
    last = processes.start(*command)
    wait_until(lambda: calls() == 18)  # all six have begun, and none has returned
    release(18)
    processes.succeed(last)
    assert len(items()) == 6


def test_a_pause_outlasts_a_lost_connection(database, site, processes):
    tree(site, 500, delay=0.05)
    processes.start("crawl", site.url, "--project", "p")
    wait_for_workers(1)
    wait_until(site.pages)
    steer_crawl("p", "pause")
    wait_until(lambda: standing().run.pages_tried == len(site.pages()))
    wait_until_steady(lambda: len(site.hits))
    paused_at = len(site.hits)
    cut_off(database)
    wait_for_workers(1)
    time.sleep(1)
    assert len(site.hits) == paused_at
    steer_crawl("p", "resume")
    wait_until(lambda: len(site.hits) > paused_at)


def test_a_worker_whose_loop_is_busy_for_long_keeps_its_place(site, processes):
    site["/"] = "ok"
    write_spider("saver.py", SAVER, urls=[site.url])
    slow_commit = """
import time
from sitecomb.store.store import Store
def commit(*given, real=Store.commit, waits=[12]):
    time.sleep(waits.pop() if waits else 0)
    return real(*given)
Store.commit = commit
"""
    Path("leader.py").write_text(Path("saver.py").read_text() + slow_commit)
    leader = processes.start("run", "leader.py")
    wait_for_workers(1)
    processes.succeed(*processes.workers(1, "saver.py"))
    assert "join again" not in processes.ends(leader)[1]
    assert len(items()) == 1
