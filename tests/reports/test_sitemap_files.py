"""Parts, the index, and when an old sitemap is replaced."""

import signal
import threading
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecomb import SitecombError, SitemapEntry, SitemapRefusedError, UsageError, parse_sitemap, write_sitemap
from sitecomb.formats.sitemap import writer
from sitecomb.model.entries import Image
from sitecomb.model.urls import resolve
from tests.support.reports import MARCH, entries, listed, make_sitemap, page, read_xml, write_files
from tests.support.running import sitecomb, start, wait_until
from tests.support.server import OPEN_ENDED, Answer, held, redirect, robots, urlset

H = "https://example.test"


def names(folder="."):
    return sorted(path.name for path in Path(folder).iterdir() if path.name != "sitecomb-data")


@pytest.mark.parametrize(
    ("count", "length", "sizes"), [(50_000, 1, [50_000]), (50_001, 1, [50_000, 1]), (30_000, 1_870, None)]
)
def test_a_sitemap_is_split_at_50000_urls_or_50_mb(count, length, sizes):
    first, *parts = write_sitemap((f"{H}/{'x' * length}{number}" for number in range(count)), "sitemap.xml")
    counts = [len(read_xml(part)) for part in parts or [first]]
    if sizes:
        assert counts == sizes
    else:  # split by bytes, so the place depends on the markup
        assert len(counts) == 2
        assert sum(counts) == count
        assert all(counts)
    assert listed(H) == [f"/{part.name}" for part in parts] or not parts
    assert max(part.stat().st_size for part in parts or [first]) <= 52_428_800


@pytest.mark.parametrize("name", ["site map.xml", "sitemap.xml.gz", "sitemap.txt"])
@pytest.mark.parametrize("base", ["/maps", "/maps/"])
def test_the_index_names_the_parts_where_they_are_published(site, name, base):
    site["/"] = page("Home", "/1", "/2", "/3", "/4")
    site.update({f"/{number}": page(number) for number in range(1, 5)})
    Path("out/public/maps").mkdir(parents=True)
    index, *parts = make_sitemap(site.url, f"out/public/maps/{name}", base_url=site(base), part_size=2).files
    site.update({f"/maps/{path.name.replace(' ', '%20')}": path.read_bytes() for path in (index, *parts)})
    assert len(parts) == 3
    assert len(names("out/public/maps")) == 4
    assert sitecomb("urls", site(f"/maps/{index.name}")).stdout.count("\n") == 5
    make_sitemap(site.url, f"out/public/maps/{name}", crawl=False)
    assert names("out/public/maps") == [name]


def test_only_parts_that_the_old_index_named_are_deleted():
    write_sitemap([f"{H}/{number}" for number in range(3)], "sitemap.xml", part_size=1)
    Path("sitemap-9.xml").write_text("someone else's")
    write_sitemap([f"{H}/{number}" for number in range(2)], "sitemap.xml", part_size=1)
    assert names() == ["sitemap-1.xml", "sitemap-2.xml", "sitemap-9.xml", "sitemap.xml"]


def test_a_bad_entry_leaves_every_file_as_it_was():
    write_sitemap([f"{H}/a", f"{H}/b"], "sitemap.xml", part_size=1)
    before = {name: Path(name).read_bytes() for name in names()}
    with pytest.raises(UsageError, match="not a web address"):
        write_sitemap([f"{H}/c", f"{H}/d", "no url"], "sitemap.xml", part_size=1)
    assert {name: Path(name).read_bytes() for name in names()} == before


@given(st.text(), st.text())
def test_any_address_and_title_make_strict_xml_that_reads_back(path, title):
    url = writer.as_uri(resolve(f"{H}/x{path}"))
    data = writer.opening() + writer.url_element(SitemapEntry(url, images=(Image(url, title),))) + writer.CLOSING
    assert ElementTree.fromstring(data)[0][0].text == url == writer.as_uri(url)
    assert [entry.url for entry in parse_sitemap(data)] == [url]


@pytest.fixture
def hundred(site):
    """A good sitemap of a home page, a hub, and the 98 pages behind that."""
    site.update({"/": page("Home", "/hub"), "/hub": page("Hub", *(f"/p{number}" for number in range(98)))})
    site["*"] = lambda hit: Answer(page(hit.path), 200 if hit.path.startswith("/p") else 404, {"Last-Modified": MARCH})
    assert make_sitemap(site.url).urls == 100
    site.good = Path("sitemap.xml").read_bytes()
    return site


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_crawl_that_is_stopped_leaves_the_old_file_and_a_shorter_one_leaves_no_tail(hundred, how):
    release = threading.Event()
    hundred["/p50"] = held(release, OPEN_ENDED, b"late")
    process = start("sitemap", hundred.url)
    wait_until(lambda: len(hundred.times("/p50")) == 2)
    process.send_signal(how)
    process.communicate()
    release.set()
    assert process.returncode != 0
    assert Path("sitemap.xml").read_bytes() == hundred.good
    refused = sitecomb("sitemap", hundred.url, "--run", 2, "--force")
    assert refused.returncode == 1
    assert "run 2 is unfinished" in refused.stderr
    assert sitecomb("sitemap", hundred.url, "--fresh", "--max-pages", 2).returncode == 0
    assert listed(hundred.origin) == ["/", "/hub"]
    assert names() == ["sitemap.xml"]


@pytest.mark.parametrize("down", [["/robots.txt"], ["/", "/hub", "*"], ["*"]])
def test_a_site_that_is_down_never_replaces_a_good_sitemap(hundred, down):
    hundred.update(dict.fromkeys(down, Answer(status=503)) | ({} if "/robots.txt" in down else {"/robots.txt": ""}))
    result = sitecomb("sitemap", hundred.url, "--retries", 0, "--force")
    assert result.returncode == 1
    assert Path("sitemap.xml").read_bytes() == hundred.good
    assert "sitemap.xml was left as it was" in result.stderr


@pytest.mark.parametrize("failure", [Answer(status=503), Answer(delay=60)], ids=["503", "time-out"])
def test_a_page_that_fails_for_the_moment_keeps_its_entry_and_its_links(hundred, failure):
    hundred.update({"/hub": failure, "/p1": failure, "/p2": Answer(status=410)})
    for _ in range(2):
        result = make_sitemap(hundred.url, retries=0, timeout=3)
        assert result.urls == 99
        assert result.kept == 2
        assert result.basis.summary.complete is False
        assert entries(hundred.origin, "lastmod")["/p1"] == "2024-03-05T23:30:00+00:00"
    assert len(hundred.times("/p97")) == 3


def test_with_no_history_the_old_file_leads_to_what_lay_behind_a_page_that_fails(hundred):
    hundred.update({"/": page("Home", "/hub", "/p1", "/p2"), "/hub": Answer(status=502), "/p2": Answer(status=404)})
    hundred["/p3"] = Answer(status=404)
    result = make_sitemap(hundred.url, retries=0, storage="elsewhere", exclude="/admin/**")
    assert result.urls == 98
    assert result.kept == 1
    assert entries(hundred.origin, "lastmod")["/p4"] == "2024-03-05T23:30:00+00:00"


def test_pages_that_only_a_failing_sitemap_knows_are_kept(site):
    site.update({"/": page("Home"), "/lone": page("Lone"), "/sitemap.xml": [urlset(site("/lone")), Answer(status=500)]})
    make_sitemap(site.url)
    assert make_sitemap(site.url, retries=0).urls == 2
    assert listed(site.origin) == ["/", "/lone"]


@pytest.mark.parametrize(
    "accident",
    [
        {"/hub": page("Hub")},
        {"/robots.txt": robots("Disallow: /p")},
        {"*": page("Staging", head="<meta name=robots content=noindex>")},
    ],
)
@pytest.mark.parametrize("standing", [{}, {"exclude": "*.pdf"}, {"max_pages": 5000}])
def test_losing_over_half_needs_force(hundred, accident, standing):
    hundred.update(accident)
    with pytest.raises(SitemapRefusedError, match="would lose 98 of the old one's 100 URLs"):
        make_sitemap(hundred.url, **standing)
    assert Path("sitemap.xml").read_bytes() == hundred.good
    assert make_sitemap(hundred.url, force=True, crawl=False).urls == 2


def test_a_refused_crawl_is_over_so_the_next_one_sees_the_repair(hundred):
    hub = hundred.routes["/hub"]
    hundred["/hub"] = page("Hub")
    assert sitecomb("sitemap", hundred.url).returncode == 1
    hundred["/hub"] = hub
    assert sitecomb("sitemap", hundred.url).returncode == 0


@pytest.mark.parametrize("limit", [{"max_pages": 9}, {"max_depth": 1}, {"exclude": "/hub"}, {"include": "/hub"}])
def test_a_limit_or_a_filter_explains_a_loss(hundred, limit):
    assert make_sitemap(hundred.url, **limit).urls < 10
    Path("sitemap.xml").write_bytes(hundred.good)
    with pytest.raises(SitemapRefusedError):
        make_sitemap(hundred.url, crawl=False)


def test_the_old_entries_are_counted_through_their_index(hundred):
    make_sitemap(hundred.url, "map.xml.gz", part_size=30, crawl=False)
    hundred["/hub"] = page("Hub")
    with pytest.raises(SitemapRefusedError, match="98 of the old one's 100"):
        make_sitemap(hundred.url, "map.xml.gz")


def test_a_blocked_site_says_why_there_is_no_sitemap(site):
    site["/robots.txt"] = robots("Disallow: /")
    write_files(".", {"sitemap.xml": "not a sitemap"})
    with pytest.raises(SitecombError, match="disallowed by line 2"):
        make_sitemap(site.url)


def test_a_small_filter_does_not_explain_a_large_accident(hundred):
    hundred["/hub"] = Answer(status=404)
    with pytest.raises(SitemapRefusedError, match="would lose 98"):
        make_sitemap(hundred.url, exclude="/p1")


def test_a_page_that_is_sent_to_a_maintenance_page_keeps_its_entry(hundred):
    hundred.update({"/hub": redirect("/maintenance"), "/maintenance": Answer(status=503)})
    assert make_sitemap(hundred.url, retries=0).urls == 100
