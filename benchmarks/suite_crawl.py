"""Crawl each manual from `/` with 32 requests at once, and write every page's URL and title."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from chart import write_chart
from nginx import MANUALS, OTHER_MANUALS, pages_by_wget, serving
from timing import BIN, HERE, race, script, whole_peak

OURS = ("sitecomb crawl", "sitecomb Crawler")
TUNED = ("Scrapy, tuned", "Scrapling, tuned")
PEERS = ("Scrapy", "Crawlee for Python", "Crawlee for JavaScript")
CERTIFY = """import trustme
(authority := trustme.CA()).cert_pem.write_to_path("ca.pem")
authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("site.pem")"""


def html_pages(folder):
    if not (folder / "out.jsonl").exists():  # wget2 saves files, and reads no titles
        return set(map(str, (path.relative_to(folder) for path in folder.rglob("*.html"))))
    records = map(json.loads, (folder / "out.jsonl").read_text().splitlines())
    return {
        record["url"].partition("#")[0]  # Crawlee keeps the fragment of the link that it followed
        for record in records
        if record.get("status", 200) == 200
        and record.get("content_type", "text/html") == "text/html"
        and record["title"]
    }


def crawl(url, *more):
    return [BIN / "sitecomb", "crawl", url, "-o", "out.jsonl", "--concurrency", "32", "-q", *more]


def contenders(url):
    return {
        "sitecomb crawl": crawl(url),
        "sitecomb Crawler": script("sitecomb_script", url, "out.jsonl"),
        "Scrapy": script("scrapy_spider", url, "out.jsonl", "follow"),
        "Crawlee for Python": script("crawlee_script", url, "out.jsonl"),
        "Crawlee for JavaScript": script("crawlee_script.mjs", url, "out.jsonl"),
        "Scrapy, tuned": script("scrapy_spider", url, "out.jsonl", "filter"),
        "Scrapling, tuned": script("scrapling_spider", url, "out.jsonl"),
        "spider-rs": script("spider_rs.mjs", url, "out.jsonl"),
        # It exits with 8 when it has found broken links.
        "wget2": ["sh", "-c", f"wget2 --no-config --no-proxy -r -l0 -q --max-threads 32 {url} || [ $? = 8 ]"],
    }


def show(title, results):
    tuned = min(results[name].seconds for name in TUNED)
    plain = min(results[name].seconds for name in PEERS if name in results)
    print(f"\n{title}")
    for name, result in results.items():
        ratios = f"{tuned / result.seconds:5.1f}x the fastest tuned, {plain / result.seconds:4.1f}x the fastest plain"
        figures = f"{len(result.found):7,} pages{result.seconds:8.2f} s{result.megabytes:6.0f} MB"
        print(f"  {name:26}{figures}  {ratios if name.startswith(OURS) else ''}")


def run(rounds):
    charted = {}
    with tempfile.TemporaryDirectory() as keys:
        subprocess.run([BIN / "python", "-c", CERTIFY], cwd=keys, check=True)
        for manual, (_, root) in MANUALS.items():
            with serving(root) as url, serving(root, tls=Path(keys, "site.pem")) as secure:
                expected = pages_by_wget(url)  # which also warms the file cache
                over_tls = {"sitecomb crawl, HTTP/2": crawl(secure, "--ca-bundle", Path(keys, "ca.pem"))}
                results = race(contenders(url) | over_tls, html_pages, rounds)
                peaks = {name: max(whole_peak(contenders(url)[name]) for _ in range(rounds)) for name in OURS}
            show(f"{manual} manual: wget finds {len(expected):,} pages", results)
            for name, peak in peaks.items():
                print(f"  {name} takes {peak:.0f} MB with its process pool")
            for name in (*OURS, *TUNED, *PEERS[:2]):
                if differing := results[name].found ^ expected:
                    sys.exit(f"{name} and wget differ in {len(differing)} pages, such as {min(differing)}")
            charted[manual] = {name: results[name].seconds for name in (OURS[0], *TUNED, *PEERS, "spider-rs", "wget2")}
    write_chart(HERE.parent / "docs" / "crawl.svg", {name: charted[name] for name in ("Python", "JDK")})
    for manual, (_, root) in OTHER_MANUALS.items():
        with serving(root) as url:
            names = (*OURS, *TUNED, PEERS[1], "spider-rs")
            chosen = {name: each for name, each in contenders(url).items() if name in names}
            show(f"{manual} manual", race(chosen, html_pages, rounds))
    with tempfile.TemporaryDirectory() as root, serving(root) as url:
        Path(root, "index.html").write_text('<title>One</title><a href="two.html">two</a>')
        Path(root, "two.html").write_text("<title>Two</title>")
        chosen = {name: each for name, each in contenders(url).items() if name in (*OURS, *TUNED, PEERS[1])}
        show("Two pages", race(chosen, html_pages, 3 * rounds))
