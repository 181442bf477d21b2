"""A list-and-detail spider that takes five fields from 10,000 pages, and a scheduler over a thousand ticks."""

import json
import os
import random
import shlex
import sys
import tempfile
from pathlib import Path

from nginx import serving
from timing import BIN, HERE, measure, race, script

PRODUCTS, PER_LIST = 10_000, 50
WORDS = "steel oak linen small large garden kitchen travel light warm folding classic spare set of with for and".split()  # noqa: SIM905


def write_shop(root):
    """Product pages of about 13 KB, with a menu, reviews, related products and a footer: 86 links each."""
    dice = random.Random(0)

    def words(count):
        return " ".join(dice.choices(WORDS, k=count))

    def menu(kind, count):
        return "".join(f'<li class="item"><a class="link" href="/{kind}/{n}">{words(2)}</a></li>' for n in range(count))

    def card(number):
        return (
            f'<li class="card"><img src="/img/{number}.jpg" alt=""><h3><a href="/p/{number}.html">{words(3)}</a></h3>'
            f'<span class="price">{dice.randrange(999)}.90</span></li>'
        )

    top = '<link rel="stylesheet" href="/s.css"><script src="/s.js"></script></head>'
    top += f"<body><nav><ul>{menu('c', 50)}</ul></nav>"
    bottom = f"<footer><ul>{menu('about', 28)}</ul></footer></body></html>"

    def write(name, title, main):
        head = f'<!doctype html><html><head><meta charset="utf-8"><title>{title}</title>'
        (root / name).write_text(f"{head}{top}<main>{main}</main>{bottom}")

    (root / "p").mkdir()
    for number in range(PRODUCTS):
        record = "".join(f"<tr><th>{words(1)}</th><td>{words(2)}</td></tr>" for _ in range(10))
        reviews = "".join(f'<div class="review"><b>{words(2)}</b><p>{words(90)}</p></div>' for _ in range(10))
        related = "".join(card(dice.randrange(PRODUCTS)) for _ in range(8))
        main = (
            f'<div class="gallery"><img src="/img/{number}.jpg"></div><h1>{words(4)}</h1>'
            f'<div class="buy"><span class="price">{dice.randrange(999)}.90</span><button>Buy</button></div>'
            f'<div id="description"><p>{words(80)}</p></div><table class="facts">{record}'
            f'<tr><th>SKU</th><td class="sku">S{number}</td></tr></table>{reviews}<ul class="related">{related}</ul>'
        )
        write(f"p/{number}.html", f"Product {number}", main)
    for page in range(count := PRODUCTS // PER_LIST):
        cards = "".join(map(card, range(page * PER_LIST, (page + 1) * PER_LIST)))
        pager = "".join(f'<a href="list-{n}.html">{n}</a>' for n in range(page + 1, min(count, page + 6)))
        write(f"list-{page}.html", f"Page {page}", f'<ul class="products">{cards}</ul><div class="pager">{pager}</div>')


def products(folder):
    return sorted(json.dumps(json.loads(line)) for line in (folder / "out.jsonl").read_text().splitlines())


def run(rounds):
    with tempfile.TemporaryDirectory() as work, serving(work) as url:
        write_shop(Path(work))
        os.environ["SHOP"] = f"{url}list-0.html"
        command, spider = shlex.quote(str(BIN / "sitecomb")), shlex.quote(str(HERE / "contenders/sitecomb_shop.py"))
        both = f"{command} run {spider} -q && {command} export shop --dataset products -o out.jsonl -q"
        contenders = {"run, then export": ["sh", "-c", both], "run_sync()": script("sitecomb_shop")}
        results = race(contenders | {"Scrapy": script("scrapy_shop")}, products, rounds)
        print(f"\nFive fields from {PRODUCTS:,} product pages")
        for name, result in results.items():
            ratio = f"{results['Scrapy'].seconds / result.seconds:5.1f}x Scrapy" if name in contenders else ""
            print(f"  {name:24}{len(result.found):7,} items{result.seconds:8.2f} s{result.megabytes:6.0f} MB  {ratio}")
        if any(result.found != results["Scrapy"].found or len(result.found) != PRODUCTS for result in results.values()):
            sys.exit("they did not save the same items")

        result = measure(
            script("sitecomb_ticks", url, work), lambda folder: json.loads((folder / "stdout").read_text())
        )
        samples, articles = result.found
        print(f"1,000 ticks in {result.seconds:.0f} s, and {articles:,} articles")
        for tick, (resident, store, log) in samples.items():
            print(f"  after {tick:>4}: scheduler {resident / 1e6:.1f} MB, store {store >> 10} + {log >> 10} KiB of log")
