"""What a generated sitemap lists."""

import json
from pathlib import Path

import pytest

from sitecomb import LeftOut, SitemapRefusedError, UsageError
from tests.support.reports import NS, canonical, entries, hreflang, listed, make_sitemap, page, read_xml
from tests.support.running import sitecomb
from tests.support.server import Answer, redirect, robots, urlset

IMAGE = "{http://www.google.com/schemas/sitemap-image/1.1}"


def alternates(origin):
    return {
        entry.findtext(f"{NS}loc").removeprefix(origin): {
            link.get("hreflang"): link.get("href") for link in entry.iter("{http://www.w3.org/1999/xhtml}link")
        }
        for entry in read_xml("sitemap.xml")
    }


def test_addresses_are_escaped_once_for_a_uri_and_once_for_xml(site):
    site["/"] = page("Home", "/é", "/%C3%A9", "/%c3%a9", "/a b", "/s?x=1&amp;y=2", "/f?a[]=1|2", "/50%")
    site["*"] = lambda hit: page(hit.path)
    make_sitemap(site.url)
    assert listed(site.origin) == ["/", "/%C3%A9", "/50%25", "/a%20b", "/f?a%5B%5D=1%7C2", "/s?x=1&y=2"]
    assert "/s?x=1&amp;y=2<" in Path("sitemap.xml").read_text()


def test_a_pages_own_images_are_listed_by_address_alone(site):
    images = (
        '<img src="/i.png?a=1&amp;b=2" alt="A &amp;\x0b 😀\x01"><img src="data:,x"><img src=x.gif data-src=/late.jpg>'
    )
    site["/"] = page("Home", text=images) + '<footer><img src="/logo.png"></footer>'
    make_sitemap(site.url, images=True)
    found = [[field.text for field in image] for image in read_xml("sitemap.xml").iter(f"{IMAGE}image")]
    assert found == [[site("/i.png?a=1&b=2")], [site("/late.jpg")]]
    make_sitemap(site.url, crawl=False)
    assert "image" not in Path("sitemap.xml").read_text()


def test_noindex_pages_are_left_out_however_they_say_it(site):
    site["/"] = page("Home", "/a", "/b", "/c", "/d")
    site["/a"] = page("A", head='<meta content="NOINDEX" name="Robots">')
    site["/b"] = Answer(page("B"), headers={"X-Robots-Tag": "noindex"})
    site["/c"] = page("C", head='<meta name="robots" content="none">')
    site["/d"] = page("D", head='<meta name="description" content="about noindex">')
    assert make_sitemap(site.url).left_out == {LeftOut.NOINDEX: 3}
    assert listed(site.origin) == ["/", "/d"]


def test_variants_give_way_to_their_canonical_page_and_a_dead_one_is_reported(site):
    site["/"] = page("Home", "/p?c=1", "/p?c=2", "/q", "/by-header")
    site.update({path: page("P", head=canonical("/p")) for path in ("/p", "/p?c=1", "/p?c=2")})
    site["/q"] = page("Q", head=canonical("/dead"))
    site["/by-header"] = Answer(page("H"), headers={"Link": '</x,y>; rel=preload, </h>; rel="canonical"'})
    site["/h"] = page("H")
    result = make_sitemap(site.url)
    assert listed(site.origin) == ["/", "/h", "/p", "/q"]
    assert result.left_out == {LeftOut.NOT_CANONICAL: 3, LeftOut.ERROR_STATUS: 1}
    assert result.canonical_faults == [
        f"{site('/q')}: its canonical link, {site('/dead')}, is dead: the server answered 404"
    ]


def test_a_canonical_link_that_cannot_be_meant_is_ignored(site):
    site["/"] = page("Home", "/file", "/a", "/back")
    site["/file"] = page("F", head=canonical("file:///usr/share/doc/f.html"))
    site.update({"/a": page("A", head=canonical("/b")), "/b": page("B", head=canonical("/a"))})
    site.update({"/back": page("Back", head=canonical("/back/")), "/back/": redirect("/back", 301)})
    assert make_sitemap(site.url).ignored_canonicals == 4
    assert listed(site.origin) == ["/", "/a", "/b", "/back", "/file"]


def test_only_final_pages_of_the_site_itself_are_listed(site, sites):
    other = sites("127.0.0.2")
    twin = sites()
    twin["/x"] = page("On another port")
    site["/"] = page("Home", "/gone", "/old", "/new?utm_source=x", "/out", "/alias", "/private", twin("/x"), "/slow")
    site.update(
        {"/old": redirect("/new", 301), "/out": redirect(other.url), "/robots.txt": robots("Disallow: /private")}
    )
    site.update({"/new": page("New"), "/new?utm_source=x": page("New")})
    site["/alias"] = '<meta http-equiv="refresh" content="0; url=/new">'
    site["/slow"] = page("Slow", head='<meta http-equiv="refresh" content="900; url=/new">')
    result = make_sitemap(site.url, scope="same-domain")
    assert listed(site.origin) == ["/", "/new", "/slow"]
    assert result.left_out == {"redirect": 3, "error-status": 1, "robots": 1, "other-site": 1}
    assert other.hits == []


def test_the_site_is_where_its_start_url_ends_up(site):
    bare = f"http://example.test:{site.port}"
    www = f"http://www.example.test:{site.port}"
    site["*"] = lambda hit: page(hit.path, "/a") if hit.headers["host"].startswith("www") else redirect(www + hit.path)
    make_sitemap(bare)
    assert listed(www) == ["/", "/a"]


def test_the_old_sitemap_is_not_a_page_of_the_new_one(site):
    site.update(
        {"/": page("Home", "/sitemap.xml"), "/a": page("A"), "/robots.txt": robots(f"Sitemap: {site('/sitemap.xml')}")}
    )
    site["/sitemap.xml"] = Answer(urlset(site("/a")), type="text/xml")
    make_sitemap(site.url, documents=True)
    assert listed(site.origin) == ["/", "/a"]


def test_a_folders_page_is_listed_under_one_of_its_two_addresses(site):
    site.update(dict.fromkeys(["/", "/index.html"], page("Home", "/index.html", "/a/", "/a/index.html")))
    site.update({"/a/": page("A", text="one"), "/a/index.html": page("A", text="another")})
    assert make_sitemap(site.url).left_out == {LeftOut.DUPLICATE: 1}
    assert listed(site.origin) == ["/", "/a/", "/a/index.html"]


def test_documents_are_an_option(site):
    site["/"] = page("Home", "/a.pdf", "/b.pdf", "/c.zip")
    site.update({"/a.pdf": Answer("%PDF", type="application/pdf"), "/c.zip": Answer("PK", type="application/zip")})
    site["/b.pdf"] = Answer("%PDF", type="application/pdf", headers={"X-Robots-Tag": "noindex"})
    assert make_sitemap(site.url).left_out == {LeftOut.DOCUMENT: 2, LeftOut.NOT_A_PAGE: 1}
    make_sitemap(site.url, documents=True, crawl=False)
    assert listed(site.origin) == ["/", "/a.pdf"]


def test_translations_each_get_an_entry_that_names_them_all(site):
    site["/"] = page("Home", "/en")
    site.update({"/old-de": redirect("/de", 301), "/de": page("De", head=hreflang(en="/en"))})
    site["/en"] = page("En", head=hreflang(en="/en", de="/de", de_AT="/old-de", fr="/dead", it="http://other.test/it"))
    make_sitemap(site.url)
    both = {"en": site("/en"), "de": site("/de")}
    assert alternates(site.origin) == {
        "/": {},
        "/de": both,
        "/en": both | {"de-AT": site("/de"), "it": "http://other.test/it"},
    }


@pytest.fixture
def nested(site):
    site["/"] = page("Home", "/a", "/a/", "/blog/b", "/blog/b/c?x=/1/2", "/blog/b/c/d")
    site["*"] = lambda hit: page(hit.path)
    return site


def test_priority_falls_with_the_depth_of_the_path(nested):
    make_sitemap(nested.url)
    assert list(entries(nested.origin, "priority").values()) == ["1.0", "0.8", "0.8", "0.6", "0.4", "0.4"]
    assert set(entries(nested.origin, "changefreq").values()) == {None}


def test_priority_and_changefreq_are_set_for_all_or_by_pattern(nested):
    hints = [
        "--changefreq",
        "Daily",
        "--changefreq",
        "/blog/**=never",
        "--priority",
        "/**?x=*=0,25",
        "--priority",
        "/a=none",
    ]
    assert sitecomb("sitemap", nested.url, *hints).returncode == 0
    assert list(entries(nested.origin, "changefreq").values()) == ["daily"] * 3 + ["never"] * 3
    assert list(entries(nested.origin, "priority").values()) == ["1.0", None, "0.8", "0.6", "0.4", "0.25"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--priority", "2"], "not a number from 0 to 1"),
        (["--changefreq", "/a=often"], "choose from always"),
        (["-o", "map.html"], "end it in .xml, .xml.gz or .txt"),
        (["-o", "nowhere/map.xml"], "there is no folder"),
        (["--base-url", "maps"], "not a web address"),
        (["--part-size", "50001"], "from 1 to 50,000"),
        (["--all-files"], "is for a folder"),
        (["--no-crawl"], "there is no project"),
    ],
)
def test_wrong_usage_is_refused_before_any_request(site, arguments, said):
    result = sitecomb("sitemap", site.url, *arguments)
    assert result.returncode == 2
    assert site.hits == []
    assert said in result.stderr


def test_a_second_answer_costs_no_request_and_is_the_same(nested):
    assert "Wrote 6 URLs" in sitecomb("sitemap", nested.url, "-o", "first.xml.gz").stderr
    nested.hits.clear()
    assert sitecomb("sitemap", nested.host, "--no-crawl", "-o", "second.xml.gz").returncode == 0
    assert Path("first.xml.gz").read_bytes() == Path("second.xml.gz").read_bytes()
    sitecomb("sitemap", nested.url, "--no-crawl", "--exclude", "/blog/**", "-o", "sitemap.txt")
    assert Path("sitemap.txt").read_text().split() == [nested(path) for path in ("/", "/a", "/a/")]
    records = sitecomb("sitemap", nested.url, "--run", 1, "--max-pages", 1, "-o", "-").stdout
    assert json.loads(records) == {"url": nested.url, "priority": 1.0}
    assert nested.hits == []


def test_a_stored_run_of_another_part_of_the_site_is_not_taken_for_the_whole(nested):
    make_sitemap(nested("/a/"))
    with pytest.raises(UsageError, match=f"began at {nested('/a/')} with --run 1"):
        make_sitemap(nested.url, crawl=False)


def test_an_empty_result_names_its_cause(site):
    site["/"] = page("Preview", head=canonical("https://example.test/"))
    with pytest.raises(SitemapRefusedError, match=r"its canonical page is https://example\.test/"):
        make_sitemap(site.url)
    assert not Path("sitemap.xml").exists()
    make_sitemap(site.url, force=True, crawl=False)
    assert listed(site.origin) == []


def test_no_session_id_is_published(site):
    site["/"] = page("Home", "/cart?PHPSESSID=1&amp;x=2", "/a;jsessionid=AB?msclkid=3", "/b", "/b?osCsid=4")
    site["*"] = lambda hit: page(hit.path)
    assert make_sitemap(site.url).left_out == {}
    assert listed(site.origin) == ["/", "/a", "/b", "/cart?x=2"]


def test_a_sitemap_does_not_trust_the_dates_that_it_wrote_itself(site):
    paths = [f"/{number}" for number in range(30)]
    site.update({path: page(path, head='<meta name=last-modified content="2024-01-01">') for path in paths})
    site["/"] = page("Home", *paths)
    for _ in range(2):
        make_sitemap(site.url)
        site["/sitemap.xml"] = Path("sitemap.xml").read_bytes()
    assert make_sitemap(site.url, changed_only=True).basis.summary.unasked == 0
