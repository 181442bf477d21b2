"""Running sitecomb as users do, and reading what it made."""

import asyncio
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

from sitecomb import Options, Resolver, Summary, crawl_site, export_pages
from sitecomb.reports.exports.fields import FIELDS
from tests.support.fork_server import COMMAND, spawn

ROOT = Path(__file__).parents[2]

# A small parent for the command, since a child's peak starts at the size of the process that forked it.
_MEASURE = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(status)
"""
_COSTLY_FIELDS = [
    "text",
    "markdown",
    "h1",
    "word_count",
    "inlinks",
    "outlinks",
    "link_score",
    "indexable",
    "indexable_reason",
    "final_url",
    "redirects",
]


class Names(Resolver):
    """Every name ending in .test is 127.0.0.1 unless it is given another address, and no other resolves."""

    def __init__(self, addresses=(), public=()):
        self.addresses = dict(addresses)
        self.public = public

    async def resolve(self, hostname):
        """The name's one address."""
        if not hostname.endswith(".test") or self.addresses.get(hostname, "") is None:
            raise OSError("no such name")
        return [ip_address(self.addresses.get(hostname, "127.0.0.1"))]

    def is_private(self, address):
        """Whether the test has left the address out of `public`."""
        return str(address) not in self.public


@dataclass
class Crawled:
    """A crawl's summary and records. Index it by a URL or a path for that record."""

    summary: Summary
    records: list
    origin: str

    def __getitem__(self, url):
        [record] = [each for each in self.records if each["url"] in (url, self.origin + url)]
        return record

    def paths(self, **wanted):
        """The sorted paths of the records that have these values."""
        chosen = [each for each in self.records if wanted.items() <= each.items()]
        return sorted(each["url"].removeprefix(self.origin) for each in chosen)

    @property
    def ok(self):
        """The sorted paths of the pages that answered 200."""
        return self.paths(status=200, state="done")


def crawl_summary(urls, resolver=None, **options):
    """The summary of the built-in crawl."""
    return asyncio.run(crawl_site(urls, Options(**options), resolver=resolver or Names()))


def crawl(urls, resolver=None, **options):
    """The built-in crawl, with the quick fields of every URL that it met."""
    summary = crawl_summary(urls, resolver, **options)
    fields = [name for name in FIELDS if name not in _COSTLY_FIELDS]
    Path("all.jsonl").unlink(missing_ok=True)  # a run that is not sound replaces nothing
    export_pages(summary.project, "all.jsonl", run=summary.run, fields=fields, queued=True, skipped=True)
    first = urls if isinstance(urls, str) else (urls or options["sitemaps"])[0]
    return Crawled(summary, read_lines("all.jsonl"), "/".join(first.split("/")[:3]))


def read_lines(path):
    """The records of a JSON Lines file."""
    return [json.loads(line) for line in Path(path).read_text("utf-8").split("\n") if line]


def sitecomb(*arguments, **options):
    """Run a command to its end. It is forked, unless it has `options`, which are those of `subprocess.run`."""
    if options:
        command = [*COMMAND, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, **options)

    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(2))
        with _pipe(pool) as (stdout, printed), _pipe(pool) as (stderr, said):
            process = spawn(arguments, stdout, stderr)
        stack.callback(process.kill)
        status = process.wait(120)
    return subprocess.CompletedProcess(arguments, status, printed.result(), said.result())


@contextmanager
def _pipe(pool):
    """A pipe's writing end, and a future of all the text that goes into it."""
    reading, writing = os.pipe()

    def read():
        with os.fdopen(reading, encoding="utf-8") as file:
            return file.read()

    with os.fdopen(writing, "wb") as file:
        yield file, pool.submit(read)


def start(*arguments, command=COMMAND):
    """Start a command in a new interpreter, with pipes for its output."""
    pipe = subprocess.PIPE
    return subprocess.Popen([*command, *map(str, arguments)], stdout=pipe, stderr=pipe, encoding="utf-8")


def measured(*arguments, command=COMMAND):
    """The command's result, and its peak memory in MB."""
    measuring = [sys.executable, "-S", "-c", _MEASURE, *command, *map(str, arguments)]
    result = subprocess.run(measuring, capture_output=True, encoding="utf-8", timeout=150)
    units_a_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return result, int(result.stderr.split()[-1]) / units_a_megabyte


def wait_until(condition, seconds=60):
    """Return once the condition holds. A costly one is tried less often, to leave the processor to what it awaits."""
    deadline = time.monotonic() + seconds
    while True:
        began = time.monotonic()
        if condition():
            return
        assert began < deadline, "gave up waiting"

        cost = time.monotonic() - began
        time.sleep(min(0.005 + 10 * cost, 0.2))


def wait_until_steady(read, seconds=1):
    """Return once `read` has given the same value twice, that far apart."""

    def is_steady():
        before = read()
        time.sleep(seconds)
        return read() == before

    wait_until(is_steady)
