"""Running sitecomb as users do, and reading what it made."""

import asyncio
import json
import subprocess
import sys
import time
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

from sitecomb import Options, Resolver, Summary, crawl_site, export_pages
from sitecomb.reports.exports import FIELDS

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-P", "-m", "sitecomb"]


class Names(Resolver):
    """Every name ending in .test is 127.0.0.1 unless it is given another address, and no other resolves."""

    def __init__(self, addresses=(), public=()):
        self.addresses = dict(addresses)
        self.public = public

    async def resolve(self, hostname):
        if not hostname.endswith(".test") or self.addresses.get(hostname, "") is None:
            raise OSError("no such name")
        return [ip_address(self.addresses.get(hostname, "127.0.0.1"))]

    def is_private(self, address):
        return str(address) not in self.public


@dataclass
class Crawled:
    summary: Summary
    records: list
    origin: str

    def __getitem__(self, url):
        [record] = [each for each in self.records if each["url"] in (url, self.origin + url)]
        return record

    def paths(self, **wanted):
        chosen = [each for each in self.records if wanted.items() <= each.items()]
        return sorted(each["url"].removeprefix(self.origin) for each in chosen)

    @property
    def ok(self):
        return self.paths(status=200, state="done")


def crawl(urls, resolver=None, **options):
    """The built-in crawl, with every field of every URL that it met."""
    summary = asyncio.run(crawl_site(urls, Options(**options), resolver=resolver or Names()))
    fields = [name for name in FIELDS if name not in ("text", "markdown")]
    export_pages(summary.project, "all.jsonl", run=summary.run, fields=fields, queued=True, skipped=True)
    first = urls if isinstance(urls, str) else (urls or options["sitemaps"])[0]
    return Crawled(summary, read_lines("all.jsonl"), "/".join(first.split("/")[:3]))


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").split("\n") if line]


def sitecomb(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, **options)


def start(*arguments, command=COMMAND):
    pipe = subprocess.PIPE
    return subprocess.Popen([*command, *map(str, arguments)], stdout=pipe, stderr=pipe, encoding="utf-8")


def measured(*arguments):
    """The command's result, and its peak memory in MB."""
    # Through a small parent, since a child's peak starts at the size of the process that forked it.
    report = "import resource, subprocess, sys; status = subprocess.call(sys.argv[1:]); " + (
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr); sys.exit(status)"
    )
    command = [sys.executable, "-c", report, *COMMAND, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=150)
    return result, int(result.stderr.split()[-1]) / (2**20 if sys.platform == "darwin" else 2**10)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.002)
