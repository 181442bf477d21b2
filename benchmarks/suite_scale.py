"""A million pages, each answer from a run of ten times the size, and many slow hosts. Only the last has rounds."""

import sqlite3
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from nginx import serving
from suite_workers import slow_hosts
from timing import BIN, measure

TEXT = "<p>Some words about the thing that this page is for, and some more of them.</p>" * 20
MENU = "".join(f'<a href="/p/{n}">Section {n}</a>' for n in range(1, 10))
PAGE = f"<title>Page $number</title><nav>{MENU}</nav><main><h1>$request_id</h1>{TEXT}{{}}</main>"
CHILDREN = "".join(f'<a href="/p/${{number}}{n}">Part {n}</a>' for n in range(10))
# Page N links to pages N0 to N9. There are 1.1 million.
SITE = f"""default_type text/html; location = / {{ return 200 '{MENU}'; }}
    location ~ "^/p/(?<number>\\d{{1,5}}|99\\d{{4}})$" {{ return 200 '{PAGE.format(CHILDREN)}'; }}
    location ~ "^/p/(?<number>\\d+)$" {{ return 200 '{PAGE.format("")}'; }}"""
HOSTS, STALLED, DELAYED, AT_ONCE, SECONDS = 200, 20, 20, 128, 20


def fetch_times(storage):
    with closing(sqlite3.connect(next(Path(storage).glob("*/store.sqlite3")))) as store:
        return [at for (at,) in store.execute("SELECT fetched_at FROM pages ORDER BY 1")]


def crawl(url, storage, *more):
    return [BIN / "sitecomb", "crawl", url, "--concurrency", "32", "--storage", storage, "-q", *more]


def for_a_while(command, seconds):
    """Returns when it was started. It is ended by `kill -9`."""
    began = time.time()
    with subprocess.Popen(command) as process:
        time.sleep(seconds)
        process.kill()
    return began


def a_million(url, storage):
    result = measure(crawl(url, storage, "--max-pages", "1000000"), lambda folder: None)
    times = fetch_times(storage)
    tenth = len(times) // 10
    first, last = tenth / (times[tenth] - times[0]), tenth / (times[-1] - times[-tenth])
    print(f"\n{len(times):,} pages in {result.seconds:.0f} s and {result.megabytes:.0f} MB")
    print(f"  The first tenth at {first:,.0f} a second, and the last at {last:,.0f}: {last / first:.0%}")
    for_a_while(crawl(url, storage, "--resume"), 3)
    began = for_a_while(crawl(url, storage), 4)
    first = min(at for at in fetch_times(storage) if at > began)
    print(f"  After kill -9, the next page came {first - began:.2f} s after the start")


def answers(url, work):
    jobs = {
        "export to JSON Lines": ("export", url, "-o", "out.jsonl"),
        "export of text to CSV": ("export", url, "-o", "out.csv", "--fields", "url,text,links"),
        "export to Parquet": ("export", url, "-o", "out.parquet"),
        "export to Markdown": ("export", url, "-o", "out/"),
        "export to llms.txt": ("export", url, "-o", "llms.txt"),
        "sitemap": ("sitemap", url, "--no-crawl"),
        "audit": ("audit", url, "--no-crawl", "-o", "out.html", "--fail-on", "never"),
        "diff": ("diff", url),
        "why": ("why", f"{url}p/9999"),
        "status": ("status", url),
    }
    sizes = 10_000, 100_000
    for size in sizes:
        for _ in range(2):
            subprocess.run(crawl(url, work / str(size), "--max-pages", str(size)), check=True)
    print(f"\nAnswers from a run of {sizes[0]:,} pages and of {sizes[1]:,}")
    for name, job in jobs.items():
        quiet = ["sh", "-c", '"$@" 2>/dev/null', "sh", BIN / "sitecomb", *job, "--storage"]
        small, large = (measure([*quiet, work / str(size)], lambda folder: None) for size in sizes)
        times = f"{small.seconds:6.2f} s{large.seconds:7.2f} s{large.seconds / small.seconds:6.1f}x"
        print(f"  {name:24}{times}{small.megabytes:6.0f} MB{large.megabytes:6.0f} MB")


def rate_on_many_hosts():
    with tempfile.TemporaryDirectory() as storage, slow_hosts(HOSTS, 100_000, "mixed") as urls:
        began = for_a_while([BIN / "sitecomb", "crawl", *urls, "--storage", storage, "-q"], SECONDS + 6)
        return sum(began + 5 < at < began + 5 + SECONDS for at in fetch_times(storage)) / SECONDS


def many_hosts(rounds):
    rates = [rate_on_many_hosts() for _ in range(rounds)]
    rate = statistics.median(rates)
    allowed = (AT_ONCE - STALLED) / 0.1  # a host that has not answered yet is owed one request
    print(f"\n{HOSTS} hosts that answer in 100 ms, {STALLED} of them never, and {DELAYED} with a Crawl-delay")
    print(f"  {rate:,.0f} pages a second, where the limits allow {allowed:,.0f}: {rate / allowed:.0%}")
    print(f"  Its rounds gave {min(rates) / allowed:.0%} to {max(rates) / allowed:.0%}")


def run(rounds):
    with tempfile.TemporaryDirectory() as work, serving(work, more=SITE) as url:
        many_hosts(rounds)
        answers(url, Path(work))
        a_million(url, Path(work, "million"))
