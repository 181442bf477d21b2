"""PostgreSQL with its default settings: one worker beside SQLite, four beside one, a long queue, and a page's cost."""

import json
import os
import statistics
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from nginx import MANUALS, serving
from postgres import Postgres
from suite_crawl import html_pages
from timing import BIN, measure, script

HOSTS, PAGES_A_HOST, AT_ONCE = 40, 200, 16
QUEUES = (50_000, 5_000_000)


def cpu_seconds(server):
    """Of all its processes, those that have ended included."""
    head = (server.folder / "data" / "postmaster.pid").read_text().split()[0]
    while True:
        with suppress(FileNotFoundError, ProcessLookupError):  # one has just ended, and its time has gone to the head
            processes = head, *Path(f"/proc/{head}/task/{head}/children").read_text().split()
            stats = [Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split() for process in processes]
            return sum(int(ticks) for stat in stats for ticks in stat[11:15]) / os.sysconf("SC_CLK_TCK")
        if not Path(f"/proc/{head}").exists():
            sys.exit("the database has stopped")


def crawl(server, rounds, variants):
    """For each variant: the median seconds, the pages, and the database's CPU seconds and bytes for a page."""
    runs = {name: [] for name in variants}
    for _ in range(rounds):
        for name, arguments in variants.items():
            storage = "data" if name == "SQLite" else server.new_database()
            before = cpu_seconds(server)
            result = measure(
                [BIN / "sitecomb", "crawl", *arguments, "-o", "out.jsonl", "-q", "--storage", storage], html_pages
            )
            spent, size = cpu_seconds(server) - before, 0 if name == "SQLite" else server.size(storage)
            runs[name].append((result.seconds, len(result.found), spent / len(result.found), size / len(result.found)))
    if len({each[1] for figures in runs.values() for each in figures}) > 1:
        sys.exit(f"the crawls found different numbers of pages: {runs}")
    return {name: [*map(statistics.median, zip(*figures, strict=True))] for name, figures in runs.items()}


def show(name, figures, ratio=""):
    seconds, pages, cpu, size = figures
    cost = f"; the database: {cpu * 1000:.2f} ms of CPU and {size / 1024:.1f} KiB a page" if size else ""
    print(f"  {name:12}{pages:8,.0f} pages{seconds:7.2f} s  {ratio}{cost}")


@contextmanager
def slow_hosts(count, pages, *more):
    with subprocess.Popen(
        script("slow_hosts", str(count), str(pages), *more), stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            port = int(server.stdout.readline())
            yield [f"http://127.0.0.{number}:{port}/" for number in range(1, count + 1)]
        finally:
            server.terminate()


def run(rounds):
    with closing(Postgres()) as server:
        for manual, (_, root) in MANUALS.items():
            with serving(root) as url:
                results = crawl(server, rounds, dict.fromkeys(("SQLite", "PostgreSQL"), (url, "--concurrency", "32")))
            print(f"\n{manual} manual, one process")
            show("SQLite", results["SQLite"])
            show(
                "PostgreSQL",
                results["PostgreSQL"],
                f"{results['SQLite'][0] / results['PostgreSQL'][0]:.0%} of its rate",
            )
        with slow_hosts(HOSTS, PAGES_A_HOST) as urls:
            common = *urls, "--total-concurrency", str(AT_ONCE), "--workers"
            results = crawl(server, rounds, {"1 worker": (*common, "1"), "4 workers": (*common, "4")})
        print(f"\n{HOSTS} hosts that answer in 100 ms, {AT_ONCE} requests at once for each worker")
        show("1 worker", results["1 worker"])
        show("4 workers", results["4 workers"], f"{results['1 worker'][0] / results['4 workers'][0]:.2f}x")
        print("\nA claim and a commit of 32 requests, in ms, by the length of the queue")
        costs = [json.loads(subprocess.check_output(script("sitecomb_claims", server.url(), str(n)))) for n in QUEUES]
        for size, (claim, commit) in zip(QUEUES, costs, strict=True):
            print(f"  {size:9,}{claim:7.2f} ({claim / costs[0][0]:.2f}x){commit:7.2f} ({commit / costs[0][1]:.2f}x)")
