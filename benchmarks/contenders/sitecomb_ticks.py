"""Drives a scheduler through a thousand ticks of an injected clock. Each tick finds one new article."""

import json
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

from sitecomb import Scheduler, project_status

URL, ROOT = sys.argv[1], Path(sys.argv[2])
SPIDER = f"""
from sitecomb import Spider, schedule

class News(Spider):
    project = "news"
    keep_runs = 10

    @schedule.cron("* * * * *")
    def start(self, ctx):
        ctx.dispatch(self.index, "{URL}news.html")

    def index(self, ctx):
        for link in ctx.page.css("a"):
            ctx.dispatch(self.detail, link.attrs["href"])

    @schedule.age(days=1000)
    @schedule.return_result("article")
    def detail(self, ctx):
        return {{"url": ctx.url, "title": ctx.page.css_first("h1").text}}
"""


def step_until(scheduler, condition):
    while not condition():
        scheduler.step()
        time.sleep(0.002)


Path("news.py").write_text(SPIDER)
now, samples = time.time(), {}
with Scheduler("news.py", clock=lambda: now) as scheduler:
    step_until(scheduler, lambda: not scheduler.is_loading)
    for tick in range(1, 1001):
        links = "".join(f'<a href="/p/{number}.html">{number}</a>' for number in range(max(0, tick - 30), tick))
        (ROOT / "news.html").write_text(links + " " * tick)  # nginx tells versions apart by their size
        now += 60
        step_until(scheduler, lambda: scheduler.running)
        step_until(scheduler, lambda: not scheduler.running)
        if tick in (100, 1000):
            resident = int(Path("/proc/self/statm").read_text().split()[1]) * 4096
            store = Path("sitecomb-data/news")
            with closing(sqlite3.connect(store / "store.sqlite3")) as db:
                [(size,)] = db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
            samples[tick] = resident, size, sum(file.stat().st_size for file in store.glob("*-wal"))
print(json.dumps([samples, project_status("news").datasets["article"]]))
