"""A site whose pages all need their scripts, and one where a tenth do. Each writes every page's URL and text."""

import json
import random
import sys
import tempfile
from pathlib import Path

from nginx import serving
from suite_spiders import WORDS
from timing import BIN, race, script

TABS = "8"
MORE = 'location ~ "[.]js$" { default_type text/javascript; expires 1h; }'
FILLER = "".join(f"function part{n}(a) {{ return [a, {n}].join('-').split('-').length }}\n" for n in range(1500))
APP = "fetch(location.pathname.replace('.html', '.json')).then(r => r.json()).then(html => { app.innerHTML = html })"


def write_site(root, pages, one_in):
    """Every page has a style, a font, images and 100 KB of script. Their URLs do not tell which need it."""
    dice = random.Random(0)
    (root / "site.js").write_text(FILLER + "document.querySelector('nav').onclick = part1")
    (root / "app.js").write_text(APP)
    (root / "site.css").write_text("@font-face { font-family: f; src: url(/f.woff2) } body { font-family: f }")
    head = '<!doctype html><meta charset="utf-8"><title>Page</title><link rel="stylesheet" href="/site.css">'
    frame = '<nav><a href="/">Home</a></nav> {} <script src="/site.js"></script>'
    for number in range(pages):
        text = "".join(f'<p>{" ".join(dice.choices(WORDS, k=60))}</p><img src="/{number}-{n}.png">' for n in range(8))
        onward = range(number * 6 + 1, min(pages, number * 6 + 7))
        content = text + " ".join(f'<a href="/{n}.html">page {n}</a>' for n in onward)
        name = str(number or "index")
        if number and number % one_in == 0:
            (root / f"{name}.json").write_text(json.dumps(content))
            main = '<main id="app"></main><script src="/app.js"></script>'
        else:
            main = f"<main>{content}</main>"
        (root / f"{name}.html").write_text(head + frame.format(main))


def texts(folder):
    records = map(json.loads, (folder / "out.jsonl").read_text().splitlines())
    return {record["url"]: " ".join(record["text"].split()) for record in records}


def compare(title, pages, one_in, make_commands, rounds):
    with tempfile.TemporaryDirectory() as root:
        write_site(Path(root), pages, one_in)
        with serving(root, more=MORE) as url:
            results = race(make_commands(url), texts, rounds)
    ours, theirs = results.values()
    print(f"\n{title}")
    for name, result in results.items():
        print(f"  {name:24}{len(result.found):7,} pages{result.seconds:8.2f} s{theirs.seconds / result.seconds:6.1f}x")
    if ours.found != theirs.found or len(ours.found) != pages:
        sys.exit("they found different pages or text")


def crawl(url, way):
    options = "--tabs", TABS, "--concurrency", TABS, "--fields", "url,text"
    return [BIN / "sitecomb", "crawl", url, way, *options, "-o", "out.jsonl", "-q"]


def run(rounds):
    def with_crawlee(url):
        return {"--render": crawl(url, "--render"), "Crawlee": script("crawlee_browser", url, "out.jsonl", TABS)}

    def both_ways(url):
        return {way: crawl(url, way) for way in ("--render-auto", "--render")}

    compare(f"Every page needs its scripts, {TABS} tabs", 300, 1, with_crawlee, rounds)
    compare("A tenth of the pages need them", 1000, 10, both_ways, rounds)
