import csv
import gzip
import json
import threading
from pathlib import Path

import pytest

from tests.support.running import measured, sitecomb, start
from tests.support.server import OPEN_ENDED, Answer, held, index, urlset

DATED = """<urlset><url><loc>/old</loc><lastmod>2024-05-05T23:00Z</lastmod></url><url><loc>/undated</loc></url>
<url><loc>/new</loc><lastmod>2024-05-06</lastmod><changefreq>daily</changefreq><priority>0.5</priority>
<image:image><image:loc>/1.jpg</image:loc></image:image></url></urlset>"""


def listed(site, *arguments):
    result = sitecomb("urls", *arguments)
    assert result.returncode == 0, result.stderr
    return [line.removeprefix(site.origin) for line in result.stdout.splitlines()]


def test_a_bare_site_has_its_sitemaps_discovered_and_each_url_printed_once(site, tmp_path):
    site.update(
        {"/robots.txt": "Sitemap: /1\nSitemap: /2", "/1": urlset("/a", "/b"), "/2": urlset("/b?utm_id=1", "/c")}
    )
    assert sorted(url[:2] for url in listed(site, site.host)) == ["/a", "/b", "/c"]
    assert list(tmp_path.iterdir()) == []


def test_neither_the_name_nor_the_type_decides_how_a_file_is_read(site):
    def packed(path):
        return gzip.compress(urlset(path).encode())

    coded = {"Content-Encoding": "gzip"}
    site.update({"/1.xml.gz": urlset("/a"), "/2.xml.gz": Answer(packed("/b"), headers=coded), "/4.xml": packed("/d")})
    site.update(
        {"/3.xml.gz": Answer(gzip.compress(packed("/c")), headers=coded), "/m2": Answer(packed("/f"), type="gzip")}
    )
    site["/m.xml?from=1&to=9"] = Answer(urlset("/e"), type="text/html")
    assert sorted(listed(site, *map(site, site.routes))) == ["/a", "/b", "/c", "/d", "/e", "/f"]


def test_urls_are_printed_as_they_are_read_and_a_closed_pipe_ends_it_quietly(site):
    release = threading.Event()
    first, rest = urlset(*(f"/{n}" for n in range(50_000))).encode().split(b"<loc>/1<")
    site.update({"/i": index("/map", "/never"), "/never": held(threading.Event())})
    site["/map"] = held(release, OPEN_ENDED + first, b"<loc>/1<" + rest)
    process = start("urls", site("/i"))
    assert process.stdout.readline() == site("/0\n")
    process.stdout.close()
    release.set()
    with process.stderr:
        assert process.wait(timeout=20) == 0
        assert process.stderr.read() == ""


def test_filters(site):
    site["/map"] = DATED
    assert listed(site, site("/map"), "--include", "/*d*", "--exclude", "/o*") == ["/undated"]
    for date in ("2024-05-06", "6 May 2024", "06.05.2024", "2024-05-06T02:00+02:00"):
        assert listed(site, site("/map"), "--since", date) == ["/new"]
    assert "1 with no lastmod left out" in sitecomb("urls", site("/map"), "--since", "2020").stderr


def test_an_output_file_gets_every_field(site):
    site["/map"] = DATED
    for name in ("out.json", "out.csv", "out.txt"):
        assert listed(site, site("/map"), "-o", name) == []
    fields = {"url": site("/new"), "lastmod": "2024-05-06T00:00:00Z", "changefreq": "daily", "priority": 0.5}
    fields |= {"alternates": [], "images": [{"url": site("/1.jpg")}], "videos": [], "news": None}
    assert json.loads(Path("out.json").read_text())[2] == fields
    row = list(csv.DictReader(Path("out.csv").read_text().splitlines()))[2]
    assert list(row) == list(fields)
    assert row["lastmod"] == fields["lastmod"]
    assert json.loads(row["images"]) == fields["images"]
    assert Path("out.txt").read_text().split() == [site("/old"), site("/undated"), site("/new")]


@pytest.mark.parametrize("quiet", [[], ["--quiet"]])
def test_a_file_that_stays_unreadable_is_reported_with_status_1_and_its_siblings_are_read(site, quiet):
    site.update(
        {"/i": index("/1", "/2", "/3", "/4"), "/1": [Answer(status=503), urlset("/a")], "/3": "", "/4": urlset("/b")}
    )
    result = sitecomb("urls", site("/i"), *quiet)
    assert result.returncode == 1
    assert sorted(result.stdout.split()) == [site("/a"), site("/b")]
    assert result.stderr.count("/2 could not be read: the server answered 404") == 1


def test_a_sitemap_that_cannot_be_read_at_all_leaves_the_output_alone(site):
    Path("out.csv").write_text("earlier")
    site["/page"] = "<html>"
    result = sitecomb("urls", site("/page"), "-o", "out.csv")
    assert result.returncode == 1
    assert Path("out.csv").read_text() == "earlier"
    assert "crawl its links" in result.stderr


@pytest.mark.parametrize(
    ("routes", "said"),
    [
        ({}, "No sitemap was found"),
        ({"/robots.txt": "User-agent: *\nDisallow: /"}, "disallowed by line 2"),
        ({"*": Answer(status=403)}, "answered 403"),
        ({"*": "<html>"}, "No sitemap was found"),
        ({"/sitemap.xml": urlset()}, "lists no URLs"),
    ],
)
def test_a_site_with_no_urls_to_list_gets_a_plain_message(site, routes, said):
    site.update(routes)
    result = sitecomb("urls", site.url)
    assert result.returncode == 0
    assert result.stdout == ""
    assert said in result.stderr


def test_entries_on_another_host_need_the_scope_that_the_message_names(site):
    site["/map"] = urlset("http://other.test/x")
    assert "for being on other.test: to take them, use --scope all" in sitecomb("urls", site("/map")).stderr
    assert listed(site, site("/map"), "--scope", "all") == ["http://other.test/x"]


def test_local_files_and_standard_input_are_read(site):
    Path("index.xml").write_text(index(site("/index.xml?page=2"), site("/maps/part.xml.gz"), site("/remote.xml")))
    Path("maps").mkdir()
    Path("maps/part.xml.gz").write_bytes(gzip.compress(urlset("http://other.test/local").encode()))
    site.update({"/remote.xml": urlset("/a"), "/index.xml?page=2": ""})
    assert listed(site, "index.xml") == ["http://other.test/local", "/a"]
    assert sitecomb("urls", "-", input=urlset("http://other.test/x")).stdout == "http://other.test/x\n"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["absent.xml"], "neither a file nor"),
        (["--since", "01/02/2024"], "not a clear date"),
        (["-o", "x.xml"], ".csv"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_fetched(site, arguments, said):
    result = sitecomb("urls", site.url, *arguments)
    assert result.returncode == 2
    assert said in result.stderr
    assert site.hits == []


def test_a_million_urls_are_listed_in_little_memory(site):
    site["/i"] = index(*(f"/{part}" for part in range(20)))
    site["*"] = lambda hit: (
        "\n".join(site(f"{hit.path}/{n}") for n in range(50_000)) if hit.path[1:].isdigit() else None
    )
    result, megabytes = measured("urls", site("/i"))
    assert result.stdout.count("\n") == 1_000_000
    assert megabytes < 110
