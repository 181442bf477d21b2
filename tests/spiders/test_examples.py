import csv
import sys
from pathlib import Path

import pytest

from tests.support.running import ROOT, start
from tests.support.server import links, urlset


def run(example, site):
    site.update({"/sitemap.xml": urlset(site("/a"), site("/tag/b")), "/a": links("/c"), "*": "<p>"})
    process = start(site("/sitemap.xml"), command=[sys.executable, ROOT / "examples" / example])
    printed, said = process.communicate()
    assert process.returncode == 0
    assert said == ""
    return printed


def test_the_loader_example_prints_the_urls(site):
    assert run("sitemap_loader.py", site) == f"{site('/a')}\n"


@pytest.mark.parametrize(
    ("example", "paths"), [("sitemap_list.py", ["/a", "/tag/b"]), ("sitemap_tandem.py", ["/a", "/tag/b", "/c"])]
)
def test_the_crawling_examples_write_their_pages(site, example, paths):
    run(example, site)
    assert [row["url"] for row in csv.DictReader(Path("pages.csv").read_text().splitlines())] == list(map(site, paths))
