"""List the URLs of generated sitemaps, and read a million of them into a crawl's queue."""

import gzip
import random
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from nginx import serving
from timing import BIN, measure, race, script

PER_PART = 50_000
OPEN = """<?xml version="1.0" encoding="UTF-8"?>
<{} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:xhtml="http://www.w3.org/1999/xhtml"
 xmlns:image="http://www.google.com/schemas/sitemap-image/1.1">
"""
VARIANTS = {
    "CDATA": {"loc": "<![CDATA[{}]]>"},
    "two images": {"more": "<image:image><image:loc>{url}{n}.jpg</image:loc></image:image>" * 2},
    "three hreflang links": {"more": '<xhtml:link rel="alternate" hreflang="de" href="{url}de/{n}"/>' * 3},
}


def write_site(root, url, count, more="", loc="{}"):
    """An index of gzipped parts, in which each entry has all four fields. Parts are kept between calls."""
    names = [f"part-{part}.xml.gz" for part in range(count // PER_PART)]
    for part, name in enumerate(names):
        if not (root / name).exists():
            dice = random.Random(part)
            entries = (
                f"<url><loc>{loc.format(f'{url}shop/category-{dice.randrange(500)}/product-{part}-{n}.html')}</loc>"
                f"<lastmod>2026-{dice.randint(1, 12):02}-{dice.randint(1, 28):02}T{dice.randrange(24):02}:"
                f"{dice.randrange(60):02}:00+00:00</lastmod><changefreq>{dice.choice(['daily', 'weekly'])}</changefreq>"
                f"<priority>0.{dice.randrange(10)}</priority>{more.format(url=url, n=n)}</url>\n"
                for n in range(PER_PART)
            )
            (root / name).write_bytes(gzip.compress(f"{OPEN.format('urlset')}{''.join(entries)}</urlset>".encode(), 6))
    listed = "".join(f"<sitemap><loc>{url}{name}</loc></sitemap>\n" for name in names)
    (root / "sitemap.xml").write_text(f"{OPEN.format('sitemapindex')}{listed}</sitemapindex>")
    (root / "robots.txt").write_text(f"Sitemap: {url}sitemap.xml\n")
    (root / "index.html").write_text("<title>Home</title>")


def printed(folder):
    """How many lines, and a sum that is the same in any order."""
    with (folder / "stdout").open() as lines:
        hashes = [hash(line) for line in lines]
    return len(hashes), sum(hashes)


def listed_rows(folder):
    with closing(sqlite3.connect(next(folder.glob("sitecomb-data/*/store.sqlite3")))) as store:
        return store.execute("SELECT count(*) FROM requests WHERE source = 'sitemap'").fetchone()[0]


def with_more(rounds):
    print("\n200,000 URLs: sitecomb beside Scrapy's parser")
    for name, variant in VARIANTS.items():
        with tempfile.TemporaryDirectory() as root, serving(root) as url:
            write_site(Path(root), url, 200_000, **variant)
            ours = [BIN / "sitecomb", "urls", url, "-q"]
            commands = {"urls": ours, "all fields": [*ours, "-o", "-"], "Scrapy": script("scrapy_sitemaps", url)}
            plain, full, peer = race(commands, lambda folder: printed(folder)[0], rounds).values()
        print(f"  {name:24}URLs {peer.seconds / plain.seconds:.1f}x, every field {peer.seconds / full.seconds:.1f}x")


def run(rounds):
    with_more(rounds)
    with tempfile.TemporaryDirectory() as work, serving(work, log=Path(work, "log")) as url:
        root, ours = Path(work), [BIN / "sitecomb", "urls", url, "-q"]
        write_site(root, url, 400_000)
        peers = {"Scrapy's parser": "scrapy_sitemaps", "ultimate-sitemap-parser": "usp_sitemaps"}
        results = race(
            {"sitecomb urls": ours} | {name: script(file, url) for name, file in peers.items()}, printed, rounds
        )
        print("\n400,000 URLs in gzipped parts")
        for name, result in results.items():
            ratio = f"sitecomb is {result.seconds / results['sitecomb urls'].seconds:.1f}x" if name in peers else ""
            print(f"  {name:24}{result.found[0]:10,} URLs{result.seconds:8.2f} s{result.megabytes:6.0f} MB  {ratio}")
        if len({result.found for result in results.values()}) > 1:
            sys.exit("they did not list the same URLs")

        write_site(root, url, 1_000_000)
        (root / "log").write_text("")
        result = measure(script("sitecomb_queue", url), listed_rows)
        first = next(line for line in (root / "log").read_text().splitlines() if "/shop/" in line)
        print(
            f"{result.found:,} URLs into a crawl's queue: {result.seconds:.1f} s, {result.megabytes:.0f} MB, "
            f"and the first of them fetched after {float(first.split()[0]) - result.started:.2f} s"
        )

        write_site(root, url, 5_000_000)
        result = measure(ours, printed)
        print(f"{result.found[0]:,} URLs listed: {result.seconds:.1f} s, {result.megabytes:.0f} MB")
