"""An audit of the manuals' folders beside lychee, and of 100,000 and a million generated pages."""

import json
import re
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote

from nginx import MANUALS, OTHER_MANUALS, serving
from timing import BIN, measure, race

BASE = "https://manual.test/"
WORDS = " ".join(f"word{number} $uri" for number in range(40))
PAGE = f'<title>$uri</title><nav><a href="/">Home</a></nav><main><h1 id="a">$uri</h1><a href="#a">Top</a><p>{WORDS}'
FOOTER = '</main><footer><a href="/gone">Terms</a></footer>'


def audit(site, *more):
    return [BIN / "sitecomb", "audit", site, "-q", "--fail-on", "never", *more]


def run(rounds):
    for manual, (_, root) in (MANUALS | OTHER_MANUALS).items():
        beside_lychee(manual, root, rounds)
    for digits in (5, 6):
        at_scale(digits)


def beside_lychee(manual, root, rounds):
    ours = audit(root, "--base-url", BASE, "--all-files", "--ignore-robots", "-o", "ours.json")
    lychee = f"{BIN}/lychee --offline --include-fragments --no-progress --root-dir {root} -f json '{root}/**/*.html'"
    commands = {
        "lychee": ["sh", "-c", f"{lychee} > lychee.json 2> /dev/null || [ $? = 2 ]"],  # 2 if it found broken links
        "sitecomb, links": [*ours, "--only", "links"],
        "sitecomb, every rule": ours,
    }
    results = race(commands, lambda folder: broken_in(folder, root), rounds)
    theirs = results["lychee"]
    print(f"\n{manual} manual")
    for name, result in results.items():
        figures = f"{result.seconds:8.2f} s{result.megabytes:6.0f} MB{theirs.seconds / result.seconds:6.2f} x lychee"
        print(f"  {name:24}{figures}{len(result.found):6,} broken")
    found = results["sitecomb, links"].found  # a missing page is one finding, whatever fragments its links have
    missed = sorted(url for url in theirs.found if found.isdisjoint([url, url.partition("#")[0]]))
    print(f"  Only lychee names {len(missed):,}: {' '.join(missed[:10])}")


def broken_in(folder, root):
    """The broken addresses that either tool wrote, from the manual's root."""
    if (folder / "ours.json").exists():
        findings = json.loads((folder / "ours.json").read_text())
        urls = [each["url"] for each in findings if each["code"].startswith(("broken-", "link-invalid"))]
    else:
        errors = json.loads((folder / "lychee.json").read_text())["error_map"]
        urls = [each["url"] for page in errors.values() for each in page]

    # lychee follows `../` out of the folder, where a browser stops at the site's root.
    starts = [BASE, f"file://{root}/", f"file://{root.parent}/"]
    start = re.compile("^(?:" + "|".join(map(re.escape, starts)) + ")")
    return {start.sub("", unquote(url)).rstrip("/") for url in urls}


def at_scale(digits):
    """A tree in which each page has ten children. Every page has a dead link, and the faults of a bare template."""
    children = "".join(f'<a href="${{uri}}{digit}">{digit}</a> ' for digit in range(10))
    locations = f"""default_type text/html;
        location = / {{ return 200 '{PAGE}{children}{FOOTER}'; }}
        location ~ "^/\\d{{1,{digits - 1}}}$" {{ return 200 '{PAGE}{children}{FOOTER}'; }}
        location ~ "^/\\d{{{digits}}}$" {{ return 200 '{PAGE}{FOOTER}'; }}"""
    with tempfile.TemporaryDirectory() as work, serving(work, more=locations) as url:
        stored = ("--storage", Path(work, "store"), "--exhaustive", "-o", "report.html")
        print(f"\n{int('1' * (digits + 1)):,} pages, run once")
        for name, more in {"crawl and audit": ("--concurrency", "32"), "audit --no-crawl": ("--no-crawl",)}.items():
            result = measure(audit(url, *stored, *more), lambda folder: (folder / "report.html").read_text())
            print(f"  {name:24}{result.seconds:8.1f} s{result.megabytes:6.0f} MB")
            if f"in the footer of {int('1' * (digits + 1)):,} pages" not in result.found:
                sys.exit("the audit did not find the dead link on every page")
