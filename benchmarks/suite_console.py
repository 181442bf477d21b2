"""The console: how soon results show, what watching costs a crawl, and its lists on a million pages."""

import json
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from nginx import MANUALS, OTHER_MANUALS, serving
from suite_reports import PRODUCT, sitecomb
from suite_sitemaps import write_site
from timing import BIN, script

LISTS = (
    "",
    "/pages",
    "/pages?start=999000",
    "/pages?sort=title&reverse=1",
    "/pages?sort=url&start=900000",
    "/pages?status=200&depth=none&sort=elapsed_ms",
    "/pages?depth=0&sort=size",
    "/pages?q=product&sort=title",
    "/pages?q=product-19-49999",
    "/pages?q=nowhere",
    "/pages?q=zz",
    "/pages?q=category-4&sort=url",
    "/pages?column=elapsed_ms&test=at-least&value=5&sort=elapsed_ms",
    "/tree",
    "/tree?folder={url}shop/",
    "/tree?folder={url}shop/category-7/&start=1500",
    "/audit",
)

fetch = build_opener(ProxyHandler({}), HTTPCookieProcessor()).open


@contextmanager
def console(storage):
    """Yields the console's origin, which `fetch` may then use, and its address with the token, for a browser."""
    command = [BIN / "sitecomb", "serve", "--port", "0", "--storage", storage]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            link = server.stderr.readline().split()[-1]
            fetch(link).close()  # which sets the cookie
            yield link.partition("/?")[0], link
        finally:
            server.terminate()


def seconds_of_run(address):
    [project] = json.load(fetch(f"{address}/api/projects"))
    return project["ended"] - project["began"]


def run(rounds):
    for manual, (_, root) in ({"JDK": MANUALS["JDK"]} | OTHER_MANUALS).items():
        beside_the_command(manual, root, rounds)
    lists_at_scale(rounds)


def beside_the_command(manual, root, rounds):
    firsts, watched, plain = [], [], []
    with serving(root) as url:
        for _ in range(rounds):
            with tempfile.TemporaryDirectory() as work, console(work) as (address, link):
                firsts.append(json.loads(subprocess.check_output(script("sitecomb_console", link, url))))
                watched.append(seconds_of_run(address))
            with tempfile.TemporaryDirectory() as work:
                subprocess.run(sitecomb("crawl", url, "--storage", work), check=True)
                with console(work) as (address, _):
                    plain.append(seconds_of_run(address))
    first, ours, theirs = map(statistics.median, (firsts, watched, plain))
    print(f"\nThe console on the {manual} manual: first results after {first:.2f} s")
    print(f"  {ours:.2f} s watched, {theirs:.2f} s from the command line: {theirs / ours:.0%} of its speed")


def lists_at_scale(rounds):
    with tempfile.TemporaryDirectory() as work, serving(work, more=PRODUCT) as url:
        write_site(Path(work), url, 1_000_000)
        subprocess.run(sitecomb("crawl", url, "--storage", storage := Path(work, "store")), check=True)
        with console(storage) as (address, _):
            base = f"/projects/{url.split('/')[2]}/runs/1"
            print("On a million pages")
            for name in ("summary", "pages", "audit"):
                began = time.time()
                while fetch(f"{address}/api{base}/{name}").status == 202:
                    pass
                print(f"  {name}, the first time: {time.time() - began:.0f} s")
            for path in ("/", *(base + each.format(url=url) for each in LISTS)):
                times = []
                for _ in range(rounds):
                    began = time.perf_counter()
                    fetch(address + path).read()
                    times.append(time.perf_counter() - began)
                name = path.removeprefix(base).replace(url, "/") or "the results"
                print(f"  {statistics.median(times) * 1000:5.0f} ms  {name}")
