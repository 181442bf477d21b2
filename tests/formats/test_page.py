import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecomb import Link, Page
from sitecomb.model.urls import resolve
from tests.support.running import crawl
from tests.support.server import Answer, links

H = "http://example.test"


def paths(markup, **more):
    page = Page(markup, f"{H}/dir/page?q", **more)
    assert sorted({link.url for link in page.links}) == sorted(page.urls)
    return [url.removeprefix(H) for url in page.urls]


def test_every_kind_of_link_is_found_and_no_resource_is():
    markup = """<link rel="Canonical" href="/c"><link rel=alternate hreflang=de href=/de><link rel=stylesheet href=/no>
        <link rel=alternate type=application/rss+xml href=/no><script src=/no>"<a href=/no>"</script><img src=/no>
        <A HREF=/a></A><a name=x></a><map><area href=/area></map><iframe src=/iframe></iframe><iframe src=""></iframe>
        <!-- <a href=/no> --><template><a href=/no></a></template><noscript><a href=/noscript></a></noscript>
        <div><template shadowrootmode=open><a href=/shadow></a></template></div>"""
    assert paths(markup) == ["/c", "/de", "/a", "/area", "/iframe", "/noscript", "/shadow"]
    assert paths("<frameset><frame src=left></frameset>") == ["/dir/left"]


@pytest.mark.parametrize(
    ("base", "path"),
    [
        ("<base target=x><base href=/b/><base href=/c/>", "/b/x"),
        ("<base href='http://['>", "/dir/x"),
        ("<base href=''>", "/dir/x"),
    ],
)
def test_the_first_base_holds_for_the_whole_page(base, path):
    assert paths(f"<a href=x></a>{base}") == [path]


def test_padding_is_trimmed_and_an_inner_space_is_escaped():
    assert paths(links("\n\t /a \n", "/b\nc", "/d e.html")) == ["/a", "/bc", "/d%20e.html"]


def test_a_bad_link_costs_that_link_alone():
    bad = ["http://[name", "http://", f"{H}:99999/", "mailto:x@example.test", "tel:123", " JavaScript:void(0)"]
    assert paths(links(*bad, "/ok")) == ["/ok"]


@pytest.mark.parametrize(
    ("markup", "found"),
    [
        ("<meta content=\"0; URL=\n'/a'\" http-equiv=Refresh>", ["/a"]),
        ("<base href=/b/><meta http-equiv=refresh content='5,a'>", ["/b/a"]),
        ("<meta http-equiv=refresh content=30>", []),
        ("<noscript><meta http-equiv=refresh content='0;url=/nojs'></noscript><a href=/b>", ["/b"]),
    ],
)
def test_a_meta_refresh_is_a_link(markup, found):
    assert paths(markup) == found


def test_a_script_that_xhtml_closes_at_once_does_not_swallow_the_page():
    assert paths(b'<title/><script src="/a.js"/><a href="/a"/>', media_type="application/xhtml+xml") == ["/a"]


def test_a_page_takes_its_url_in_any_spelling():
    assert Page("<a href=a>", "HTTP://Example.test").urls == [f"{H}/a"]


def test_nothing_is_lost_after_a_nul_or_a_huge_text_node():
    assert paths(b'<p>x\x00y</p><a href="/a"></a><script>' + b"1" * 11_000_000 + b'</script><a href="/b">') == [
        "/a",
        "/b",
    ]


def test_a_query_is_sent_in_the_pages_encoding_and_a_path_in_utf_8():
    assert paths(b'<a href="/\xe9?q=\xe9&#26481;#\xe9">', charset="latin1") == ["/%C3%A9?q=%E9%26%2326481%3B"]
    assert paths('<a href="?q=ソ">'.encode("cp932"), charset="shift_jis") == ["/dir/page?q=%83\\"]


@given(
    st.lists(st.sampled_from([*"a/?#. \\\t:", "..", "http:", "https:", "//h", "~any~page~"]), max_size=5).map("".join),
    st.sampled_from(["http://h/", "http://h/a/b?c", "http://h/a/c", "http://h/a/?d/e", "https://i/a/b"]),
)
def test_the_cache_of_resolved_links_changes_no_result(href, base):
    assert Page(f'<a href="{html.escape(href)}">', base).urls == [url for url in [resolve(href, base)] if url]


def test_searching_and_reading():
    page = Page(
        "<svg><title>Icon</title></svg><title> A\n title </title><ul class='x  y'><li>"
        "<a href=/a rel='NoFollow me'> One <script>code()</script></a><li>Two</ul>",
        H + "/",
    )
    first = page.css_first("ul")
    assert page.title == "A title"
    assert first.attrs == {"class": "x  y"}
    assert page.css_first("table") is None
    assert [item.text for item in first.css("li")] == ["One", "Two"]
    assert first.css("li")[1].html == "<li>Two</li>"
    assert first.css_first("script").text == "code()"
    assert page.xpath("//a/@href") == ["/a"]
    assert page.xpath("count(//li)") == [2]
    assert page.xpath("//li")[1].text == "Two"
    assert page.links == [Link(f"{H}/a", "One", ("nofollow", "me"))]


def test_urls_go_on_the_wire_as_the_page_wrote_them(site):
    sent = [
        "/Ab",
        "/ab",
        "/s?iD=X",
        "/s?id=x",
        "/d/",
        "/s?z=1&a=2",
        "/n%231",
        "/50%25",
        "/s?flag",
        "/a%2fb",
        "/t?utm_id=1",
    ]
    site["/"] = links(*map(html.escape, sent), f"HTTP://EXAMPLE.TEST:{site.port}/ab")
    crawl(f"http://example.test:{site.port}/")
    assert sorted(site.pages()) == sorted(["/", *sent])


@pytest.mark.parametrize(
    ("charset", "body", "title"),
    [
        ("; charset=gb2312", b"<title>\xe9\x46</title>", "镕"),
        ("; charset=Shift_JIS", b"<title>\x87\x40</title>", "①"),
        ('; CHARSET="iso-8859-1"', b"<title>\x80</title>", "€"),
        ("", b'<meta charset="Shift_JIS"><title>\x93\x8c\x8b\x9e</title>', "東京"),
        ("", b'<meta http-equiv=content-type content="text/html; charset=Shift_JIS"><title>\x93\x8c</title>', "東"),
        ("; charset=utf-88", '<meta charset="utf-8"><title>é</title>'.encode(), "é"),
        ("; charset=latin1", "<title>é</title>".encode("utf-8-sig"), "é"),
    ],
)
def test_pages_are_decoded_as_a_browser_decodes_them(site, charset, body, title):
    site["/"] = Answer(body, type=f"text/html{charset}")
    assert crawl(site.url)["/"]["title"] == title
