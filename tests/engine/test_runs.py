"""Stopping, crashing and resuming, with real processes."""

import csv
import json
import random
import resource
import signal
import sqlite3
import sys
import threading
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from sitecomb import UsageError, project_status
from tests.support.running import crawl, read_lines, sitecomb, start, wait_until
from tests.support.server import Answer, held, index, links, urlset

PROGRAM = """
import sys
from sitecomb import Crawler

crawler = Crawler(concurrency=4, discover_sitemaps=True)

@crawler.handler
def page(ctx):
    ctx.save({"url": ctx.url})
    ctx.enqueue_links()

crawler.run_sync([sys.argv[1]])
crawler.export("out.jsonl")
"""


def stalled(site, path="/7"):
    """Stall a path's first request, and give the others a page."""
    site[path] = [held(threading.Event()), site.routes.get(path, "<p>")]
    return lambda: path in site.paths()


def kill(process):
    process.kill()
    process.communicate()


@pytest.mark.parametrize("interface", ["command", "program"])
def test_a_dozen_kills_lose_no_page_double_none_and_repeat_only_work_in_flight(site, interface):
    dice = random.Random(interface)
    site["/sitemap.xml"] = index(*(site(f"/sitemap-{part}") for part in range(6)))
    site.update(
        {
            f"/sitemap-{part}": Answer(urlset(*(f"/p{n}" for n in range(part, 450, 6))), delay=part / 20)
            for part in range(6)
        }
    )
    site.update({f"/p{n}": Answer(links(f"/q{n}", "/"), delay=dice.random() / 50) for n in range(450)})
    site.update({f"/q{n}": "<p>" for n in range(450)} | {"/": "<p>"})

    def launch():
        if interface == "program":
            return start(site.url, command=[sys.executable, "-c", PROGRAM])
        return start("crawl", site.url, "-o", "out.jsonl", "--concurrency", 4)

    for _ in range(12):
        process = launch()
        target = len(site.hits) + dice.randrange(40)
        wait_until(lambda: len(site.hits) >= target)  # noqa: B023
        time.sleep(dice.random() / 20)
        assert process.poll() is None
        kill(process)
    last = launch()
    assert "Resuming run 1" in last.communicate()[1]
    assert last.returncode == 0
    expected = ["/", *(f"/{kind}{n}" for kind in "pq" for n in range(450))]
    assert sorted(record["url"] for record in read_lines("out.jsonl")) == sorted(map(site, expected))
    assert len(site.pages()) - len(expected) <= 12 * 7  # 4 being fetched, and 3 more awaiting their commit


def test_a_page_in_flight_at_a_kill_is_fetched_again_and_no_other(site):
    site.update({"/": links(*range(1, 51)), "/7": links("/z"), "*": "<p>"})
    reached = stalled(site)
    process = start("crawl", site.url, "-o", "out.jsonl")
    wait_until(lambda: reached() and project_status(site.host).summary.done == 50)
    kill(process)
    assert sitecomb("crawl", site.url, "-o", "out.jsonl").returncode == 0
    assert len({record["url"] for record in read_lines("out.jsonl")}) == len(read_lines("out.jsonl")) == 52
    assert [path for path, count in Counter(site.pages()).items() if count > 1] == ["/7"]


@pytest.mark.parametrize(
    ("name", "number", "read"),
    [
        ("out.jsonl", signal.SIGINT, lambda text: list(map(json.loads, text.splitlines()))),
        ("out.json", signal.SIGTERM, json.loads),
        ("out.csv", signal.SIGINT, lambda text: list(csv.DictReader(text.splitlines()))),
    ],
)
def test_a_signal_stops_a_stalled_crawl_and_the_resumed_output_is_whole(site, name, number, read):
    site.update({"/": links(*range(1, 20)), "*": "<p>"})
    reached = stalled(site, "/10")
    Path(name).write_text("earlier")
    process = start("crawl", site.url, "-o", name, "--concurrency", 1)
    wait_until(reached)
    process.send_signal(number)
    said = process.communicate(timeout=25)[1]  # inside the stall, and the request's time-out
    assert process.returncode == 130
    assert Path(name).read_text() == "earlier"
    assert "To resume, run the same command again" in said
    assert "Traceback" not in said
    assert sitecomb("crawl", site.url, "-o", name).returncode == 0
    assert len({record["url"] for record in read(Path(name).read_text())}) == len(read(Path(name).read_text())) == 20
    assert len(site.pages()) == 21


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("block", ["def page(ctx):\n    wait()", "async def page(ctx):\n    await wait_async()"])
def test_a_signal_stops_a_program_whose_handler_blocks(site, number, block):
    site["/"] = "<p>"
    helpers = (
        "import asyncio, pathlib, time\n"
        "def wait(): pathlib.Path('in').touch(); time.sleep(100)\n"
        "async def wait_async(): pathlib.Path('in').touch(); await asyncio.sleep(100)\n"
    )
    process = start(site.url, command=[sys.executable, "-c", helpers + PROGRAM.replace("def page(ctx):", block)])
    wait_until(Path("in").exists)
    process.send_signal(number)
    said = process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert said.count("\n") == 1
    assert "To resume" in said
    assert project_status(site.host).summary.queued == 1


def test_a_second_crawl_of_a_project_is_told_so_and_touches_nothing(site):
    site["/"] = links("/7")
    reached = stalled(site)
    first = start("crawl", site.url, "--no-sitemaps")
    wait_until(reached)
    before = project_status(site.host)
    hits = len(site.hits)
    second = sitecomb("crawl", site.url, "--fresh", "-o", "out.csv")
    assert second.returncode == 1
    assert len(site.hits) == hits
    assert not Path("out.csv").exists()
    assert "another crawl of the project" in second.stderr
    assert project_status(site.host) == before
    assert before.running
    kill(first)
    assert not project_status(site.host).running


def test_a_full_disk_stops_the_crawl_with_a_message_and_leaves_the_store_whole(site):
    site.update({"/": links(*range(300)), "*": lambda hit: f"<p>{random.Random(hit.path).randbytes(8000).hex()}"})
    site["/robots.txt"] = None

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000))

    full = sitecomb("crawl", site.url, "-o", "out.jsonl", preexec_fn=fill_disk)
    assert full.returncode == 1, full.stderr
    assert not Path("out.jsonl").exists(), full.stderr
    assert full.stderr.count("\n") == 1, full.stderr
    assert "the disk is full" in full.stderr
    with closing(sqlite3.connect(next(Path().glob("sitecomb-data/*/store.sqlite3")))) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    assert "Resuming run 1" in sitecomb("crawl", site.url, "-o", "out.jsonl").stderr
    assert len(read_lines("out.jsonl")) == 301
    assert len(site.pages()) <= 301 + 15


def test_only_the_same_job_resumes_and_another_says_what_differed(site, caplog):
    site["/"] = links("/7")
    reached = stalled(site)
    process = start("crawl", site.url)
    wait_until(reached)
    kill(process)
    with pytest.raises(UsageError, match="differs in its filters"):
        crawl(site.url, exclude="/x", resume=True)
    assert crawl(site.url, exclude="/x").summary.run == 2
    assert "the unfinished run 1 differs in its filters" in caplog.text
    assert crawl(site.url, delay=0.01, concurrency=3).summary.run == 1
    assert crawl(site.url).summary.run == 3


def test_fresh_begins_a_new_run_beside_an_unfinished_one(site):
    site["/"] = links("/7")
    reached = stalled(site)
    process = start("crawl", site.url)
    wait_until(reached)
    kill(process)
    assert crawl(site.url, fresh=True).summary.run == 2
    assert project_status(site.host, run=1).summary.queued == 1
