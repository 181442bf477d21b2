import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitecomb import Crawler, Page
from tests.support.server import Answer

URL = "http://example.test/feed"
RSS = """<?xml version="1.0"?><rss xmlns:dc="urn:dc" xmlns:media="urn:media"><channel>
    <title><![CDATA[Tea & <co>]]></title>
    <item><title>One</title><media:title>Photo</media:title><link>/one?a=1&copy=2</link><pubDate>Monday</pubDate>
    <guid isPermaLink="false">1</guid><dc:creator>Ann</dc:creator><media:content url="/one.jpg"/>
    <description>&lt;p&gt;A &lt;a href="/b"&gt;link&lt;/a&gt;&lt;/p&gt;</description></item></channel></rss>"""


@pytest.mark.parametrize(
    ("selector", "found"),
    [
        ("//item/link/text()", ["/one?a=1&copy=2"]),
        ("//pubDate/text()", ["Monday"]),
        ("item > pubDate::text", ["Monday"]),
        ("title::text", ["Tea & <co>", "One"]),
        ("//dc:creator/text()", ["Ann"]),
        ("//creator/text()", ["Ann"]),
        ("dc|creator::text", ["Ann"]),
        (r"dc\:creator::text", ["Ann"]),
        ("creator::text", ["Ann"]),
        ("media|content::attr(url)", ["/one.jpg"]),
        ("guid[isPermaLink=false]::attr(isPermaLink)", ["false"]),
        ("//item[title = 'One' and guid mod 2 = 1]/*[1]/text()", ["One"]),
        ("//*[local-name() = 'creator']/text()", ["Ann"]),
        ("//other:name", []),
        ("link", ["<link>/one?a=1&amp;copy=2</link>"]),
    ],
)
def test_a_feed_is_searched_as_xml(selector, found):
    assert Page(RSS, URL).getall(selector) == found


@pytest.mark.parametrize("media_type", ["application/rss+xml", "text/xml", "text/html", "text/plain", None])
def test_a_feed_is_known_under_any_type(media_type):
    assert Page(RSS.encode(), URL, media_type=media_type).title == "Tea & <co>"


def test_xhtml_is_html_under_any_type():
    page = Page('<?xml version="1.0"?><html><p>a<br/>b</p></html>', URL, media_type="text/xml")
    assert page.css_first("body").text == "a\nb"


def test_a_default_namespace_is_not_in_the_way():
    page = Page('<feed xmlns="http://www.w3.org/2005/Atom"><entry xml:lang="de"><id>7</id></entry></feed>', URL)
    assert page.xpath("/feed/entry[@xml:lang='de']/id/text()") == ["7"]


def test_the_text_of_an_element_is_html_for_its_markdown():
    assert Page(RSS, URL).css_first("description").markdown == "A [link](http://example.test/b)"


def test_no_entity_is_loaded_or_expanded(tmp_path):
    (tmp_path / "secret").write_text("secret")
    dtd = f'<!DOCTYPE a [<!ENTITY file SYSTEM "file://{tmp_path}/secret"><!ENTITY many "<b>&file;&file;</b>">]>'
    assert Page(f'<?xml version="1.0"?>{dtd}<a>&file; &many;</a>', URL).text == "&file; &many;"


def test_faults_cost_nothing_else():
    page = Page("\n<rss><item><x:a>1 < 2&nbsp;<br></x:a></p><b c=d>\x0b</b></item><item><b>cut", URL)
    assert page.getall("item > *::text, item > b::attr(c)") == ["1 < 2\xa0", "d", "\x0b", "cut"]


@pytest.mark.parametrize(
    ("body", "charset"),
    [
        ('<?xml version="1.0" encoding="ISO-8859-1"?><a>é</a>'.encode("latin-1"), None),
        ('<?xml version="1.0" encoding="ISO-8859-1"?><a>é</a>'.encode(), "utf-8"),
        ('<?xml version="1.0" encoding="UTF-16"?><a>é</a>'.encode(), None),
        ("<a>é</a>".encode("utf-16"), None),
        ("<a>é</a>".encode(), None),
    ],
)
def test_the_encoding_comes_from_the_mark_the_header_or_the_declaration(body, charset):
    assert Page(body, URL, charset, "text/xml").get("a::text") == "é"


@settings(derandomize=True)
@given(st.lists(st.sampled_from([*"<>/&;'\"= aé²\0:", "<a>", "</a>", "<b ", "<![CDATA[", "]]>", "<!--", "<?", "&#0;"])))
def test_any_text_can_be_searched(pieces):
    page = Page("<r>" + "".join(pieces), URL, media_type="text/xml")
    assert "".join(page.getall("::text")) == page.get("string(/)")


def test_a_handler_follows_the_links_of_a_feed(site):
    site.update({"/feed": Answer(RSS.encode(), type="application/rss+xml"), "*": "<h1>Post</h1>"})
    crawler = Crawler()
    seen = []

    @crawler.handler
    def handle(ctx):
        seen.append(ctx.page.get("pubDate::text, h1::text"))
        for url in ctx.page.getall("item > link::text"):
            ctx.dispatch(handle, url)

    crawler.run_sync([site("/feed")])
    assert seen == ["Monday", "Post"]
