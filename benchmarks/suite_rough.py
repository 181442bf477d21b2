"""Crawl sites that ration, go down or block, with default settings, and count the pages kept and the requests sent."""

import json
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from nginx import serving
from timing import BIN, script

TIME_LIMIT = 75  # seconds for each contender on each site
OUTAGE = 15
PAGES_BEFORE_FAULT = 200
WALL = "<title>Just a moment...</title><p>Checking your browser. Ray $request_id"


@dataclass
class Rough:
    """A site of so many pages. `always` and `when_faulty` go into nginx's server block."""

    pages: int = 1000
    rate: int | None = None
    always: str = ""
    when_faulty: str | None = None  # or "refuse", or "silent"
    is_lasting: bool = False


def rationed(rate, status, pages):
    return Rough(pages, rate, f"limit_req zone=all; limit_req_status {status};")


SITES = {
    **{
        f"limit_req {rate}/s, {status}": rationed(rate, status, pages)
        for rate, pages in ((2, 100), (10, 400), (50, 1000))
        for status in (503, 429)
    },
    "refuses for 15 s": Rough(when_faulty="refuse"),
    "502 for 15 s": Rough(when_faulty="return 502;"),
    "silent for 15 s": Rough(when_faulty="silent"),
    "403 midway": Rough(when_faulty="return 403;", is_lasting=True),
    "200 wall midway": Rough(when_faulty=f"return 200 '{WALL}';", is_lasting=True),
    "members and 500s": Rough(
        always="location ~ ^/[89][0-9][0-9] { return 403; } location ~ ^/70[0-4] { return 500; }"
    ),
}


def contenders(url):
    return {
        "sitecomb": [BIN / "sitecomb", "crawl", url, "-o", "out.jsonl", "-q"],
        "Scrapy": script("scrapy_rough", url),
        "Scrapy, AutoThrottle": script("scrapy_rough", url, "autothrottle"),
        "Crawlee": script("crawlee_rough", url),
        "Scrapling": script("scrapling_rough", url),
        "Scrapling, AutoThrottle": script("scrapling_rough", url, "autothrottle"),
    }


def write_site(root, pages):
    """Each page links to ten more."""
    for number in range(pages):
        children = range(10 * number + 1, min(pages, 10 * number + 11))
        links = "".join(f'<a href="/{child}.html">more</a>' for child in children)
        Path(root, f"{number}.html" if number else "index.html").write_text(f"<title>Page {number}</title>{links}")


class Server:
    """nginx on one port, which can be stopped and started again."""

    def __init__(self, site, work):
        self.log = work / "log"
        self._site = site
        self._root = work / "site"
        self._flag = work / "faulty"
        self._port = 0
        self._running = ExitStack()
        self._root.mkdir()
        write_site(self._root, site.pages)

    def start(self):
        site = self._site
        zone = f"limit_req_zone $server_port zone=all:1m rate={site.rate}r/s;" if site.rate else ""
        fault = f"if (-f {self._flag}) {{ {site.when_faulty} }}" if (site.when_faulty or "").endswith(";") else ""
        more = f"default_type text/html; {site.always} {fault}"
        url = self._running.enter_context(serving(self._root, self.log, more, port=self._port, in_http=zone))
        self._port = int(url.rstrip("/").rpartition(":")[2])
        return url

    def stop(self):
        self._running.close()

    def begin_fault(self):
        self._flag.touch()
        if self._site.when_faulty in ("refuse", "silent"):
            self.stop()
        if self._site.when_faulty == "silent":  # connections are made, and never read
            self._running.enter_context(socket.create_server(("127.0.0.1", self._port), backlog=1024))

    def end_fault(self):
        self._flag.unlink()
        if self._site.when_faulty in ("refuse", "silent"):
            self.stop()
            self.start()

    def requests(self):
        """The time and the status of each request so far."""
        lines = (line.split() for line in self.log.read_text().splitlines())
        return [(float(line[0]), int(line[2])) for line in lines if len(line) == 3]


def kept_titles(work):
    if (work / "out.jsonl").exists():
        records = map(json.loads, (work / "out.jsonl").read_text().splitlines())
        return [record["title"] for record in records if record["status"] == 200]
    return (work / "stdout").read_text().splitlines()


def cause_fault(site, server, process, deadline):
    """Begin the fault once the crawl is under way. Returns when it began."""
    while process.poll() is None and time.time() < deadline and len(server.requests()) < PAGES_BEFORE_FAULT:
        time.sleep(0.002)
    began = time.time()
    server.begin_fault()
    if not site.is_lasting:
        with suppress(subprocess.TimeoutExpired):
            process.wait(OUTAGE)
        server.end_fault()
    return began


def measure(site, name):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        work = Path(folder)
        server = Server(site, work)
        stack.callback(server.stop)
        command = contenders(server.start())[name]
        started = time.time()
        stdout = stack.enter_context((work / "stdout").open("w"))
        process = stack.enter_context(subprocess.Popen(command, cwd=work, stdout=stdout, stderr=subprocess.DEVNULL))
        stack.callback(process.kill)

        began = cause_fault(site, server, process, started + TIME_LIMIT) if site.when_faulty else None
        try:
            ending = f"exit {process.wait(max(0, started + TIME_LIMIT - time.time()))}"
        except subprocess.TimeoutExpired:
            ending = "stopped"
        return describe(site, kept_titles(work), server.requests(), began, f"{time.time() - started:5.1f} s, {ending}")


def describe(site, titles, requests, began, ending):
    pages = {title for title in titles if title.startswith("Page ")}
    line = f"{len(pages):5,} kept{len(requests):7,} requests  {ending}"
    if false_pages := sum(not title.startswith("Page ") for title in titles):
        line += f", {false_pages:,} walls kept as pages"
    if site.rate and requests:
        rejected = sum(status in (429, 503) for _, status in requests)
        line += f", {rejected / len(requests):.1%} rejected"
        if len(pages) == site.pages:
            line += f", {(requests[-1][0] - requests[0][0]) / (site.pages / site.rate):.2f}x the least time"
    if began and site.when_faulty.endswith(";"):
        line += f", {sum(began <= at < began + OUTAGE for at, _ in requests):,} requests in the fault's first 15 s"
    return line


def run(rounds):
    """Each figure is from one round, since the waits are far longer than any noise."""
    for title, site in SITES.items():
        print(f"\n{title}: {site.pages:,} pages")
        for name in contenders(""):
            print(f"  {name:26}{measure(site, name)}", flush=True)
