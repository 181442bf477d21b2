"""Crawl each manual from `/` with 32 requests at once, and write every page's URL and title."""

import json
import sys

from nginx import MANUALS, pages_by_wget, serving
from timing import BIN, race, script

OURS = ("sitecomb crawl", "sitecomb Crawler")
PEERS = ("Scrapy", "Crawlee")


def html_pages(folder):
    records = map(json.loads, (folder / "out.jsonl").read_text().splitlines())
    return {
        record["url"].partition("#")[0]  # Crawlee keeps the fragment of the link that it followed
        for record in records
        if record.get("status", 200) == 200
        and record.get("content_type", "text/html") == "text/html"
        and record["title"]
    }


def run(rounds):
    for manual, (_, root) in MANUALS.items():
        with serving(root) as url:
            expected = pages_by_wget(url)  # which also warms the file cache
            commands = {
                "sitecomb crawl": [BIN / "sitecomb", "crawl", url, "-o", "out.jsonl", "--concurrency", "32", "-q"],
                "sitecomb Crawler": script("sitecomb_script", url, "out.jsonl"),
                "Scrapy": script("scrapy_spider", url, "out.jsonl", "follow"),
                "Crawlee": script("crawlee_script", url, "out.jsonl"),
                "Scrapy, own link filter": script("scrapy_spider", url, "out.jsonl", "filter"),
            }
            results = race(commands, html_pages, rounds)
        peer = min(results[name].seconds for name in PEERS)
        print(f"\n{manual} manual: wget finds {len(expected):,} pages")
        for name, result in results.items():
            ratio = f"{peer / result.seconds:5.1f}x the faster peer" if name in OURS else ""
            print(f"  {name:24}{len(result.found):7,} pages{result.seconds:8.2f} s{result.megabytes:6.0f} MB  {ratio}")
        for name, result in results.items():
            if differing := result.found ^ expected:
                sys.exit(f"{name} and wget differ in {len(differing)} pages, such as {min(differing)}")
