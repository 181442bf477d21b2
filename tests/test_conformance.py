"""Public test suites, which are kept beside the checkout and not in it."""

import base64
import gzip
import html
import json
import os
import re
from pathlib import Path

import pytest
import webencodings
from lxml import etree
from usp.tree import sitemap_tree_for_homepage

from sitecomb import Page, Robots, parse_sitemap
from sitecomb.model.urls import resolve
from tests.support.reports import MARCH, hreflang, listed, make_sitemap, page
from tests.support.running import ROOT
from tests.support.server import Answer, robots

SUITES = Path(os.environ.get("SITECOMB_CONFORMANCE", ROOT.parent / "shared" / "conformance"))

pytestmark = pytest.mark.skipif(not SUITES.is_dir(), reason="the conformance suites are absent: see docs/testing.md")


def test_googles_robots_txt_cases():
    cases = [json.loads(line) for line in (SUITES / "robots/cases.jsonl").read_text("utf-8").splitlines()]
    wrong = [
        case["id"]
        for case in cases
        if Robots.parse(base64.b64decode(case["robots_b64"]), case["agent"]).allows(case["url"]) != case["allowed"]
    ]
    assert len(cases) == 143
    assert wrong == []


def test_the_sitemap_samples_of_crawler_commons():
    folder = SUITES / "sitemaps"
    expectations = json.loads((folder / "expected.json").read_text("utf-8"))
    expectations |= {"samples/sitemap.txt": {"count": 2}, "samples/sitemap-with-bom.txt": {"count": 2}}
    expectations |= {"samples/extension/sitemap-mobile.xml": {"count": 3}}  # these three come with no expectation
    samples = {path.relative_to(folder).as_posix() for path in (folder / "samples").rglob("*") if path.is_file()}
    assert samples == set(expectations)
    for name, expected in expectations.items():
        entries = parse_sitemap((folder / name).read_bytes())
        urls = [entry.url for entry in entries]
        assert len(urls) == expected["count"], name
        assert {entry.is_sitemap for entry in entries} == {expected.get("index", False)}, name
        assert urls[0] == expected.get("first", urls[0]), name
        assert urls[-1] == expected.get("last", urls[-1]), name
        assert expected.get("contains", urls[0]) in urls, name


def test_the_web_platform_url_cases_directly_and_as_links_of_a_page():
    cases = json.loads((SUITES / "urls/urltestdata.json").read_text("utf-8"))
    wrong = []
    for case in cases:
        expected = None
        if case.get("protocol") in ("http:", "https:"):  # a crawl drops the password and the fragment
            expected = re.sub(r"^(https?://)[^/]*@", r"\1", case["href"].partition("#")[0])
        found = [resolve(case["input"], case["base"])]
        if (base := resolve(case["base"] or "")) and "\0" not in case["input"]:  # HTML cannot carry a NUL
            found += Page(f'<a href="{html.escape(case["input"])}">', base).urls or [None]
        wrong += [(case["input"], found)] if set(found) != {expected} else []
    assert len(cases) == 335
    assert wrong == []


def test_the_html5lib_encoding_cases():
    files = b"".join(path.read_bytes() for path in sorted((SUITES / "encoding").glob("*.dat")))
    cases = re.findall(rb"#data\n(.*?)\n#encoding\n(\S+)", files, re.DOTALL)
    wrong = [
        data
        for data, label in cases
        if webencodings.lookup(Page(data, "http://h/").node.encoding) != webencodings.lookup(label.decode())
    ]
    assert len(cases) == 82
    assert wrong == []


def schema(*names):
    """One that imports them all, since sitemap.xsd checks extensions strictly."""
    files = [(SUITES / "sitemaps/xsd" / name).resolve() for name in names]
    spaces = {etree.parse(file).getroot().get("targetNamespace"): file.as_uri() for file in files}
    imports = "".join(f'<import namespace="{space}" schemaLocation="{uri}"/>' for space, uri in spaces.items())
    return etree.XMLSchema(etree.fromstring(f'<schema xmlns="http://www.w3.org/2001/XMLSchema">{imports}</schema>'))


def test_written_sitemaps_are_valid_and_another_parser_reads_the_same_urls(site):
    hrefs = ["/é", "/a b", "/s?x=1&amp;y=[2]|%", "/it's", "/en", "/doc.pdf"]
    image = '<img src="/ü [1].png" alt="A &amp; 😀\x0b">'
    site["*"] = lambda hit: Answer(page(hit.path, text=image), headers={"Last-Modified": MARCH})
    site["/"] = page("Home", *hrefs, head='<meta name="last-modified" content="2024-06-01">')
    site["/en"] = page("En", head=hreflang(en_GB="/en", **{"x-default": "/", "no good": "/"}))
    site.update(
        {"/doc.pdf": Answer("%PDF", type="application/pdf"), "/robots.txt": robots(f"Sitemap: {site('/map.xml.gz')}")}
    )
    site["/map.xml.gz"] = Answer(status=404)
    chosen = {"images": True, "documents": True, "changefreq": "daily", "priority": {"/en": 0.00001}}
    index, *parts = make_sitemap(site.url, "map.xml.gz", part_size=3, **chosen).files
    schema("siteindex.xsd").assertValid(etree.fromstring(gzip.decompress(index.read_bytes())))
    for part in parts:
        schema("sitemap.xsd", "sitemap-image.xsd", "xhtml1-strict.xsd").assertValid(
            etree.fromstring(gzip.decompress(part.read_bytes()))
        )
    site.update({f"/{file.name}": Answer(file.read_bytes(), type="application/gzip") for file in (index, *parts)})
    read_back = [each.url for each in sitemap_tree_for_homepage(site.url, use_known_paths=False).all_pages()]
    assert read_back == [site(path) for part in parts for path in listed(site.origin, part)]
    assert len(read_back) == 7
