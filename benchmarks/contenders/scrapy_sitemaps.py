"""Scrapy's sitemap parser alone, with plain urllib in place of its engine."""

import gzip
import sys
import warnings
from urllib.request import urlopen

with warnings.catch_warnings(action="ignore"):
    from scrapy.utils.sitemap import Sitemap


def read(url):
    with urlopen(url) as answer:
        body = answer.read()
    sitemap = Sitemap(gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body)
    locs = [entry["loc"] for entry in sitemap]
    if sitemap.type == "sitemapindex":
        for loc in locs:
            read(loc)
    else:
        sys.stdout.write("\n".join(locs) + "\n")


read(sys.argv[1] + "sitemap.xml")
