"""Ten million generated pages, once: the CPU time of a page in each million, and the peak memory. It needs 15 GB."""

import os
import re
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from nginx import serving
from suite_scale import SITE, crawl

MILLION = 1_000_000
LARGER_SITE = SITE.replace("{1,5}", "{1,6}").replace("99\\d{4}", "9[89]\\d{5}")


def pages_done(storage):
    with closing(sqlite3.connect(next(Path(storage).glob("*/store.sqlite3")))) as store:
        return store.execute("SELECT done FROM runs").fetchone()[0]


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def run(rounds):
    print("\nTen million pages")
    with (
        tempfile.TemporaryDirectory() as storage,
        serving(storage, more=LARGER_SITE) as url,
        subprocess.Popen(crawl(url, storage)) as process,
    ):
        pages_before = seconds_before = 0
        while pages_before < 10 * MILLION:
            time.sleep(2)
            if process.poll() is not None:
                raise SystemExit(f"the crawl ended after {pages_done(storage):,} pages")
            pages = pages_done(storage)
            if pages // MILLION > pages_before // MILLION:
                seconds = cpu_seconds(process.pid)
                each = (seconds - seconds_before) / (pages - pages_before) * 1e6
                print(f"  {pages:12,} pages{each:6.0f} µs a page{peak_megabytes(process.pid):6.0f} MB", flush=True)
                pages_before, seconds_before = pages, seconds
        process.terminate()
