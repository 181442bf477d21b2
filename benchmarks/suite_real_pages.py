"""A crawl, a spider and Markdown on a site of real pages, which are far heavier than a manual's."""

import json
import subprocess
import sys
import tempfile

import suite_crawl
import suite_markdown
from nginx import serving
from timing import race, script

CRAWLERS = (*suite_crawl.OURS, *suite_crawl.TUNED, "Scrapy", "spider-rs")


def urls(folder):
    return {json.loads(line)["url"] for line in (folder / "out.jsonl").read_text().split("\n") if line}


def race_spiders(url, rounds):
    spiders = {"sitecomb": script("sitecomb_articles", url), "Scrapy": script("scrapy_articles", url)}
    results = race(spiders, urls, rounds)
    print("\nThree fields from each real page")
    for name, result in results.items():
        ratio = results["Scrapy"].seconds / result.seconds
        print(f"  {name:26}{len(result.found):7,} items{result.seconds:8.2f} s{result.megabytes:6.0f} MB{ratio:6.1f}x")
    if results["sitecomb"].found != results["Scrapy"].found:
        sys.exit("they did not save the same pages")


def run(rounds):
    with tempfile.TemporaryDirectory() as root, serving(root) as url:
        subprocess.run(script("real_pages_site", root), check=True)
        crawlers = {name: each for name, each in suite_crawl.contenders(url).items() if name in CRAWLERS}
        suite_crawl.show("Real pages", race(crawlers, urls, rounds))
        race_spiders(url, rounds)
        suite_markdown.beside_trafilatura("Real pages", root, url, rounds)
