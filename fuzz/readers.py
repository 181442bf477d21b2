"""Fuzz the sitemap and robots.txt readers for crashes, hangs and results that depend on chunking.

python fuzz/readers.py [--seconds 600] [--seed N]

An input that fails is left in fuzz-failure.bin.
"""

import argparse
import faulthandler
import gzip
import itertools
import random
import time
from pathlib import Path

import msgspec

from sitecomb import RequestError, Robots, SitemapEntry
from sitecomb.formats.sitemap.reader import SitemapReader
from sitecomb.model.urls import resolve

TAGS = """urlset sitemapindex url url url sitemap loc loc loc lastmod priority changefreq s:url s:loc URL
image:image image:loc
video:video video:duration news:news news:publication rss item link guid feed entry updated html""".split()  # noqa: SIM905
SITEMAP_PIECES = [
    *(form.format(tag).encode() for tag in TAGS for form in ("<{}>", "</{}>")),
    *[b"<url><loc>http://a.test/p</loc></url>", b"<loc>/q?a&amp;b</loc>", b"<item><link>/i</link></item>"] * 4,
    *[
        b"http://a.test/x",
        b"/y",
        b"a.test/z",
        b"2024-05-06",
        b"T07:08+02:00",
        b"1/13/2024",
        b"6 May 99",
        b"0.5",
        b"daily",
    ],
    *[b"<", b">", b"/>", b"&", b"&amp;", b"&#x110000;", b"&#10;", b"&eacute;", b"&x;", b"'", b'"', b" ", b"\n", b"\r"],
    *[b"<!--", b"-->", b"<![CDATA[", b"]]>", b"<?x ?>", b"<!DOCTYPE x [", b"<!ENTITY", b"\0", b"\xc3\xa9", b"\xff\xfe"],
    *[b'<link hreflang="de" href="/de"/>', b'<entry xml:base="/b/">', b"<url a='>'>", b'<?xml encoding="sjis"?>', b"#"],
]
ROBOTS_PIECES = [
    *[b"User-agent", b"user agent", b"Allow", b"Disallow", b"Crawl-delay", b"Sitemap", b"sitecomb", b"index.html"],
    *[
        b"\nUser-agent: *\n",
        b"\nDisallow: /",
        b"\nAllow: /",
        b":",
        b" ",
        b"\t",
        b"\n",
        b"\r",
        b"#",
        b"*",
        b"$",
        b"/",
        b"a",
    ],
    *[b"%", b"%2a", b"%E9", b"9", b".", b"\xe9", b"\xc3\xa9", b"\xef\xbb\xbf", b"\xff\xfe", b"\0", b"\xc2\x85"],
]
LONGEST_SECONDS = 5


def read_in_chunks(data, sizes):
    """The entries, the warnings and the error, if any."""
    reader, entries, start = SitemapReader("file", "http://a.test/file"), [], 0
    try:
        for size in itertools.cycle(sizes):
            if start >= len(data):
                break
            for batch in reader.feed(data[start : start + size]):
                entries += batch
            start += size
        for batch in reader.close():
            entries += batch
    except RequestError as error:
        return entries, reader.warnings, str(error)
    return entries, reader.warnings, None


def check_sitemap(data, dice):
    whole = read_in_chunks(data, [len(data) + 1])
    assert all(resolve(entry.url) == entry.url for entry in whole[0])
    assert msgspec.json.decode(msgspec.json.encode(whole[0]), type=list[SitemapEntry]) == whole[0]
    if len(data) < 5000:  # past a limit, the exact point of the refusal may differ
        assert read_in_chunks(data, [dice.randint(1, 40) for _ in range(5)]) == whole
    read_in_chunks(damaged(gzip.compress(data, 1), dice), [999])


def check_robots(data, dice):
    robots = Robots.parse(data)
    for _ in range(3):
        path = b"".join(dice.choices(ROBOTS_PIECES, k=4)).decode("latin-1") + "a" * dice.choice([0, 4000])
        assert str(robots.explain(f"/{path}")).isprintable()


def invent(pieces, dice):
    parts = dice.choices(pieces, k=dice.choice([3, 10, 40, 120]))
    if dice.random() < 0.02:  # long repeats are what turns a careless pattern quadratic
        parts.insert(dice.randrange(len(parts)), b"".join(dice.choices(pieces, k=dice.randint(1, 3))) * 20_000)
    return damaged(b"".join(parts), dice)


def damaged(data, dice):
    data = bytearray(data)
    for _ in range(dice.choice([0, 0, 1, 4])):
        at = dice.randrange(len(data) + 1)
        data[at : at + dice.randint(0, 3)] = dice.randbytes(dice.randint(0, 2))
    return bytes(data)


def fuzz(seconds, seed):
    dice, end, count = random.Random(seed), time.monotonic() + seconds, 0
    while time.monotonic() < end:
        start = dice.choice([b"<urlset>", b"<urlset><url>", b"<rss>", b"<feed>", b"http://a.test/\n", b""])
        for check, data in (
            (check_sitemap, start + invent(SITEMAP_PIECES, dice)),
            (check_robots, invent(ROBOTS_PIECES, dice)),
        ):
            faulthandler.dump_traceback_later(12 * LONGEST_SECONDS, exit=True)
            began = time.process_time()
            try:
                check(data, dice)
                assert time.process_time() - began < LONGEST_SECONDS, "too slow"
            except BaseException:
                Path("fuzz-failure.bin").write_bytes(data)
                raise
            count += 1
    faulthandler.cancel_dump_traceback_later()
    return count


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}", flush=True)
    print(f"{fuzz(arguments.seconds, arguments.seed):,} inputs, with no crash or hang.")
