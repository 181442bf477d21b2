"""The fields for search engines, the list of links, and the user's own columns."""

import openpyxl
import pytest

from sitecomb import Page, UsageError, export_links, export_pages, write_audit
from sitecomb.formats.page_figures import main_heading, word_count
from tests.support.reports import canonical, make_audit, page
from tests.support.running import crawl_summary, read_lines, sitecomb
from tests.support.server import redirect, robots


@pytest.fixture
def shop(site):
    site.update(
        {
            "/robots.txt": lambda hit: robots("Disallow:\n\nUser-agent: Googlebot\nDisallow: /secret"),
            "/": page("Home", "/tea", "/old", "/hidden", "/copy", "/secret", "/gone", "/loop", "/tea#top", "/"),
            "/tea": page("Tea", "/", text='<p class="price">\n 4.50 </p><i>a</i><i>b</i><a href="/gone#x">lost</a>'),
            "/old": redirect("/older", 301),
            "/older": redirect("/tea", 301),
            "/loop": redirect("/loop2"),
            "/loop2": redirect("/loop"),
            "/hidden": page("Hidden", "/tea", head='<meta name="robots" content="noindex">'),
            "/copy": page("Copy", head=canonical("/tea")),
            "/secret": page("Secret", "mailto:a@h.test"),
        }
    )
    return site


def exported(site, fields, **options):
    """The records of the site's pages, by path."""
    export_pages(crawl_summary(site("/")).project, "pages.jsonl", fields=f"url,{fields}", **options)
    return {record.pop("url").removeprefix(site("")): record for record in read_lines("pages.jsonl")}


def exported_links(site):
    export_links(crawl_summary(site("/")).project, "links.jsonl")
    return read_lines("links.jsonl")


def test_links_are_counted_once_for_each_page(shop):
    pages = exported(shop, "inlinks,outlinks,link_score")
    assert pages["/tea"]["inlinks"] == 4  # three pages and a redirect
    assert pages["/"]["outlinks"] == 7
    assert 100 >= pages["/tea"]["link_score"] > pages["/secret"]["link_score"] > 0
    assert max(each["link_score"] for each in pages.values()) == 100


@pytest.mark.parametrize(("head", "rel"), [("", "NoFollow"), ("", "ugc"), ("<meta name=robots content=nofollow>", "")])
def test_a_nofollow_link_passes_on_no_weight(site, head, rel):
    site.update({"/": page("Home", "/a", "/b", "/c"), "/a": page("A"), "/b": page("B")})
    site["/c"] = page("C", head=head, text=f"<a href=/a rel='{rel}'>a</a>")
    pages = exported(site, "inlinks,link_score")
    assert pages["/a"] == {"inlinks": 2, "link_score": pages["/b"]["link_score"]}


def test_a_plain_link_counts_beside_a_nofollow_one(site):
    site.update({"/": page("Home", "/a", "/b", "/c"), "/a": page("A"), "/b": page("B")})
    site["/c"] = page("C", "/a#part", text="<a href=/a rel=nofollow>a</a>")
    pages = exported(site, "link_score")
    assert pages["/a"]["link_score"] > pages["/b"]["link_score"]


def test_indexable_comes_with_its_reason(shop):
    pages = exported(shop, "indexable")
    assert pages["/tea"] == {"indexable": True, "indexable_reason": None}
    reasons = [pages[path]["indexable_reason"] for path in ("/old", "/hidden", "/copy", "/secret", "/gone")]
    assert reasons == ["redirect", "noindex", "not-canonical", "robots", "error-status"]


def test_redirects_are_followed_to_their_end(shop):
    pages = exported(shop, "final_url,redirects")
    assert pages["/old"] == {"final_url": shop("/tea"), "redirects": 2}
    assert pages["/tea"] == {"final_url": shop("/tea"), "redirects": 0}
    assert pages["/loop"]["final_url"] is None


@pytest.mark.parametrize(
    ("html", "heading"),
    [("<h1> </h1><h1>A\n<b>b</b><a href=#a>¶</a></h1>", "A b"), ("<h1><img alt=Logo></h1>", "Logo"), ("<p>x", None)],
)
def test_h1_is_the_first_that_says_something(html, heading):
    assert main_heading(Page(html, "https://h.test/")) == heading


@pytest.mark.parametrize(
    ("html", "count"),
    [
        ("<nav>a b</nav><p>It's one</p><p>two - <b>th</b>ree<script>x y</script><p hidden>z<footer>c</footer>", 4),
        ("<div>beside</div><main>日本語 text</main>", 4),
        ("", 0),
    ],
)
def test_word_count_is_of_the_pages_own_visible_words(html, count):
    assert word_count(Page(html, "https://h.test/")) == count


def test_every_link_is_written_with_its_status_and_place(shop):
    links = exported_links(shop)
    of_tea = [(each["text"], each["status"], each["place"]) for each in links if each["source"] == shop("/tea")]
    assert of_tea == [("lost", 404, "content"), ("to /", 200, "frame")]
    assert "mailto:a@h.test" in [link["target"] for link in links]


def test_a_menu_with_no_markup_is_frame_because_the_site_repeats_it(site):
    menu = "".join(f'<div><a href="/{name}">Menu {name}</a></div>' for name in "abcd")
    for name in ("", *"abcd"):
        site[f"/{name}"] = f'<div class="x">{menu}</div><h1>On {name}</h1><p>Text of {name}, and <a href="/">home</a>.'
    assert {(link["text"][:4], link["place"]) for link in exported_links(site)} == {
        ("Menu", "frame"),
        ("home", "content"),
    }


def test_extract_adds_columns_in_the_order_of_the_fields(shop, caplog):
    extract = {"first": "i::text", "all[]": "//i/text()", "Price": ".price::text", "none": "blink"}
    tea = exported(shop, "Price,status", extract=extract)["/tea"]
    assert list(tea.items()) == [
        ("Price", "4.50"),
        ("status", 200),
        ("first", "a"),
        ("all", ["a", "b"]),
        ("none", None),
    ]
    assert "first of several matches" in caplog.text
    assert "none is empty" in caplog.text


@pytest.mark.parametrize("extract", [".price", "a[rel=next]", "=p", "p=", "p=a[", "title=h1", ["p=a", "p=b"]])
def test_a_bad_extract_is_refused(site, extract):
    site["/"] = page("Home")
    with pytest.raises(UsageError):
        exported(site, "title", extract=extract)


def test_a_bad_selector_stops_a_crawl_before_its_first_request(site):
    assert sitecomb("crawl", site("/"), "--extract", "price=a[").returncode == 2
    assert not site.hits


def test_crawl_writes_a_workbook_with_an_extracted_column(shop):
    sitecomb("crawl", shop("/"), "-o", "pages.xlsx", "--fields", "title", "--extract", "price=.price::text")
    assert ("Tea", "4.50") in openpyxl.load_workbook("pages.xlsx").active.values


def test_findings_have_a_row_for_each_page_in_a_workbook(shop):
    write_audit(make_audit(shop("/"), only="broken-link"), "audit.xlsx")
    _, *rows = openpyxl.load_workbook("audit.xlsx").active.values
    assert [row[4] for row in rows] == [shop("/"), shop("/tea")]
