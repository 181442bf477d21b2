"""What a sitemap, an audit, Markdown and a re-crawl cost beside a plain crawl, and the same on a million pages."""

import subprocess
import sys
import tempfile
from pathlib import Path

from nginx import MANUALS, OTHER_MANUALS, serving
from suite_sitemaps import write_site
from timing import BIN, measure, race, script

PAGE = '<title>$uri</title><nav><a href="/">Home</a></nav><main><h1 id="name">$uri</h1><a href="#name">Top</a></main>'
PRODUCT = f"location /shop/ {{ default_type text/html; return 200 '{PAGE}'; }}"


def sitecomb(command, url, *more):
    return [BIN / "sitecomb", command, url, "--concurrency", "32", "-q", *more]


def urls_written(folder):
    return sum(path.read_bytes().count(b"<url>") for path in folder.glob("sitemap*.xml"))


def run(rounds):
    for manual, (_, root) in ({"JDK": MANUALS["JDK"]} | OTHER_MANUALS).items():
        with tempfile.TemporaryDirectory() as work, serving(root, log=Path(work, "log")) as url:
            beside_a_crawl(manual, url, Path(work), rounds)
    at_scale()


def beside_a_crawl(manual, url, work, rounds):
    recrawl = sitecomb("crawl", url, "-o", "out.jsonl", "--storage", work / "store")
    subprocess.run(recrawl, cwd=work, check=True)
    commands = {
        "sitecomb crawl": sitecomb("crawl", url, "-o", "out.jsonl"),
        "sitecomb sitemap": sitecomb("sitemap", url),
        "generate_sitemap()": script("sitecomb_reports", "sitemap", url, "sitemap.xml"),
        "sitecomb audit": sitecomb("audit", url, "-o", "report.html", "--fail-on", "never"),
        "audit_site()": script("sitecomb_reports", "audit", url, "report.html"),
        "a crawl to Markdown": sitecomb("crawl", url, "-o", "out/"),
        "an unchanged re-crawl": recrawl,
        # It exits with 8 when it has found broken links.
        "wget --spider -r": ["sh", "-c", f"wget --no-config --no-proxy --spider -r -l0 -q {url} || [ $? = 8 ]"],
    }
    results = race(commands, urls_written, rounds)
    print(f"\n{manual} manual: a sitemap of {results['sitecomb sitemap'].found:,} URLs")
    for name, result in results.items():
        ratio = result.seconds / results["sitecomb crawl"].seconds
        print(f"  {name:24}{result.seconds:8.2f} s{result.megabytes:6.0f} MB{ratio:7.2f} of the crawl's time")
    (work / "log").write_text("")
    subprocess.run(recrawl, cwd=work, check=True)
    statuses = [line.split()[-1] for line in (work / "log").read_text().splitlines() if "/robots.txt " not in line]
    print(f"  The re-crawl got {statuses.count('304'):,} answers of 304, and {statuses.count('200')} of 200")
    if "200" in statuses:
        sys.exit("the re-crawl downloaded a page again")


def at_scale():
    with tempfile.TemporaryDirectory() as work, serving(work, more=PRODUCT) as url:
        write_site(Path(work), url, 1_000_000)
        stored = ("--storage", Path(work, "store"))
        print("\nA million pages, run once")
        for name, command in {
            "crawl and sitemap": sitecomb("sitemap", url, *stored),
            "sitemap --no-crawl": sitecomb("sitemap", url, "--no-crawl", *stored),
        }.items():
            result = measure(command, urls_written)
            print(f"  {name:24}{result.seconds:8.1f} s{result.megabytes:6.0f} MB{result.found:12,} URLs")
