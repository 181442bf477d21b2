import gzip
import random
import sys
from datetime import UTC, datetime
from itertools import product
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzz.readers import SITEMAP_PIECES, read_in_chunks
from sitecomb import ChangeFreq, SitemapEntry, SitemapError, parse_sitemap
from sitecomb.formats.sitemap.reader import SitemapReader
from sitecomb.formats.sitemap.usual import read_usual
from sitecomb.formats.sitemap.values import UrlReader
from sitecomb.model.entries import Alternate, Image, News, Video
from sitecomb.model.urls import resolve
from tests.support.running import measured
from tests.support.server import index, urlset

H = "http://example.test"
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
A = urlset(f"{H}/a")


def entries(data):
    return parse_sitemap(data if isinstance(data, bytes) else data.encode(), f"{H}/maps/s.xml")


def paths(data):
    return [entry.url.removeprefix(H) for entry in entries(data)]


def entry_with(fields):
    [entry] = entries(f"<urlset><url><loc>{H}/a</loc>{fields}</url></urlset>")
    return entry


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(A.encode()),
        gzip.compress(gzip.compress(A.encode())),
        gzip.compress(A[:70].encode()) + gzip.compress(A[70:].encode()) + b"\n",
        "\r\n  " + DECLARATION + A.replace("<url>", "<!-- x --><url><!-- <loc>/no</loc> -->"),
        f"<!-- <html>\n{H}/no -->{A}<!-- cached -->\n<script>x < 1</script>",
        f'{DECLARATION}<?xml-stylesheet href="s.xsl"?><!DOCTYPE urlset SYSTEM "{H}/x.dtd">{A}',
        f"<br />\n<b>Warning</b>: in <b>/www/x.php</b><br />\n{DECLARATION}{A}",
        f"Notice: Undefined index in x.php\n{DECLARATION}{A}",
        b"\xff\xfe" + A.encode("utf-16-le"),
        b"\xfe\xff" + (DECLARATION + A).encode("utf-16-be"),
        b"\xef\xbb\xbf" + (DECLARATION + A).encode(),
        DECLARATION.replace("UTF-8", "utf-16") + A,
        DECLARATION.replace("UTF-8", "nonsense") + A,
        A.replace("http://www.s", "https://www.s"),
        A.replace("0.9", "0.9/"),
        A.replace(NAMESPACE, "http://www.google.com/schemas/sitemap/0.84"),
        A.replace(f' xmlns="{NAMESPACE}"', ""),
        A.replace("</", "\0").replace("<", "<s:").replace("\0", "</s:").replace("xmlns", "xmlns:s"),
        A.replace("url", "URL").replace("loc>", "Loc >"),
        urlset(f"\n\t {H}/a \n"),
        urlset(f"<![CDATA[ {H}/a ]]>"),
        urlset(f"{H}<!-- x -->/<![CDATA[a]]>"),
        urlset(f"{H}/&#97;#fragment"),
        f"<urlset><url id='1>2'>{H}/a</url></urlset>",
        f"{H}/a",
        f"\ufeff# pages\r\n\r\n  {H}/a  \r\n",
        f"{H}/a\r".encode("utf-16"),
    ],
)
def test_each_way_of_writing_one_url_gives_that_url(data):
    assert paths(data) == ["/a"]


@pytest.mark.parametrize("size", [7, 100, 10_000])
def test_passing_over_extensions_changes_no_url(size):
    more = [
        "",
        '<xhtml:link rel="alternate" hreflang="de" href="http://h/de"/>',
        "<image:image><image:loc>http://h/i</image:loc>",
    ]
    more += [more[2] + "</image:image>\n", "<image:image></image:image>"]
    entries = (f"<url><loc><![CDATA[http://h/{n}]]></loc>{a}{b}</url>" for n, (a, b) in enumerate(product(more, more)))
    data = f"<urlset>{''.join(entries)}</urlset>".encode()
    found = []
    for reader in (SitemapReader("s"), SitemapReader("s", is_bare=True)):
        batches = [batch for start in range(0, len(data), size) for batch in reader.feed(data[start : start + size])]
        found.append([entry.url for batch in (*batches, *reader.close()) for entry in batch])
    assert found[0] == found[1] == [f"http://h/{n}" for n in range(25)]


def link(language, href):
    return f'<xhtml:link rel="alternate" hreflang="{language}" href="{href}"/>'


def image(loc, **texts):
    inside = "".join(f"<image:{name}>{text}</image:{name}>" for name, text in {"loc": loc, **texts}.items())
    return f"<image:image>{inside}</image:image>"


FRENCH = f'<xhtml:link href="{H}" hreflang="fr" rel="alternate" />'
USUAL_LOCS = [f"{H}/a", f"\n {H}/b\n", f"{H}/c?d&amp;e", f"<![CDATA[{H}/f]]>", f"{H}/é", f"{H}/g/../h", "/i"]
USUAL_FIELDS = [
    [
        "",
        "<lastmod>2024-05-06</lastmod>",
        "<lastmod><![CDATA[2024-05-06T07:08+02:00]]></lastmod>",
        "<lastmod> </lastmod>",
    ],
    ["", "<changefreq>Daily</changefreq>"],
    ["", "<priority>0</priority>", "<priority>0,5</priority>"],
    ["", link("de", "/de") + link("x-default", f"{H}/?a&amp;b"), image(f"{H}/i", title="A &lt; B") + FRENCH],
]
ODD_PIECES = [
    *["<lastmod>soon</lastmod>", "<priority>2</priority>", "<priority>1</priority>", "<loc>/j</loc>", "<loc></loc>"],
    *[link("de", ""), link("de", "mailto:a"), image(""), image("/k", caption="&x;"), image("/l", license="/m")],
    *[link("", "/n"), FRENCH.replace("hreflang", "href"), FRENCH.replace("alternate", "next")],
    *["<!--", "-->", "<![CDATA[", "]]>", "<![CDATA[&amp;]]>", "<url>", "</url>", "</urlset>", "<", "text"],
]


def made_entries(dice, odd):
    """Twelve entries from one template, with so many odd pieces between their tags."""
    fields = dice.sample(USUAL_FIELDS, len(USUAL_FIELDS))
    pieces = []
    for number in range(12):
        has_all = number == 0  # the first entry shows the order
        values = [dice.choice(each[1:] if has_all else each) for each in fields]
        pieces += ["<url>", f"<loc>{dice.choice(USUAL_LOCS)}</loc>", *values, "</url>"]
    for _ in range(odd):
        pieces.insert(dice.randrange(len(pieces)), dice.choice(ODD_PIECES))
    return dice.choice(["", "\n  "]).join(pieces)


def test_usual_entries_are_read_in_bulk():
    texts = [made_entries(random.Random(seed), odd=0) for seed in range(30)]
    assert {len(read_usual(text, UrlReader(H), is_bare=False)) for text in texts} == {12}


@pytest.mark.parametrize("odd", [0, 1, 2])
def test_reading_in_bulk_gives_the_entries_and_warnings_that_scanning_gives(odd):
    for seed in range(80):
        first = "<url><loc>/first</loc></url>"
        data = f"<urlset>{first}{made_entries(random.Random(seed), odd)}<url><loc/></url></urlset>".encode()
        before_last = data.rindex(b"<url>") + 1
        assert read_in_chunks(data, [before_last]) == read_in_chunks(data, [40])


def test_a_declared_encoding_is_used():
    text = DECLARATION.replace("UTF-8", "ISO-8859-1") + urlset(f"{H}/é")
    assert paths(text.encode("latin-1")) == [entry.url.removeprefix(H) for entry in parse_sitemap(text)] == ["/%C3%A9"]


def test_a_bare_ampersand_or_an_html_entity_gives_the_url_that_was_meant():
    data = urlset(f"{H}/a?x=1&y=2&copy=3", f"{H}/caf&eacute;", f"{H}/b?x&amp;y", f"<![CDATA[{H}/c?x&amp;y]]>", f"{H}/z")
    assert paths(data) == ["/a?x=1&y=2&copy=3", "/caf%C3%A9", "/b?x&y", "/c?x&amp;y", "/z"]


@pytest.mark.parametrize(
    "damaged",
    [
        *(
            f"<url><loc>{loc}</loc></url>".encode("latin-1")
            for loc in [
                f"{H}/a&unknown;b", f"{H}/a<b", f"{H}/a<b>c</b>", f"{H}/a</b>c", f"{H}/caf\xe9", f"{H}/a\x00b",
                f"{H}/a&#xD800;", f"{H}/a\n{H}/b", f"{H}/a {H}/b", f"{H}/{'x' * 9000}",
                "", "None", "N/A", "not a url", "mailto:a@b.test", "http://[", "?x=1", "#",
            ]
        ),
        b"<url><loc><![CDATA[http://example.test/b</loc></url><url><loc><![CDATA[/c]]></loc></url>",
        b"<url>http://example.test/a<b</url>",
        b"<url>http://example.test/a<b>c</b></url>",
        b"<url></url>",
        b"<url/>",
        b"<url><lastmod>2020-01-01</lastmod></url>",
        b"<url><loc>http://example.test/cut</url>",
        b"<url><loc>http://example.test/cut",
        b"<url><image><loc>http://example.test/1.jpg</loc></url>",
        b"<loc>http://example.test/a</loc></url>",
    ],
)  # fmt: skip
def test_a_damaged_entry_costs_that_entry_alone_and_is_named_by_file_and_line(damaged, caplog):
    before, after = urlset(f"{H}/first", f"{H}/last").encode().split(b"</url><url>")
    found = entries(before + b"</url>\n\n" + damaged + b"\n<url>" + after)
    assert found == [SitemapEntry(f"{H}/first"), SitemapEntry(f"{H}/last")]
    assert f"{H}/maps/s.xml, line 3: skipped" in caplog.text


@pytest.mark.parametrize(
    "field",
    ["<lastmod>0000-00-00</lastmod>", "<lastmod>01/02/2024</lastmod>", "<lastmod>2024-05-06",
     "<lastmod>2024</changefreq>",
     "<priority>1.5</priority>", "<priority>nan</priority>", "<changefreq>often</changefreq>",
     "<image:image><image:loc>a b</image:loc></image:image>", "<image:image><image:loc>/1.jpg</image:loc>"],
)  # fmt: skip
def test_a_damaged_field_costs_that_field_alone_and_is_named_by_its_own_line(field, caplog):
    assert entries(f"<urlset><url>\n\n{field}\n<loc>{H}/a</loc></url></urlset>") == [SitemapEntry(f"{H}/a")]
    assert "s.xml, line 3: ignored <" in caplog.text


def test_an_entry_that_is_never_closed_keeps_its_whole_loc():
    assert paths("<urlset><url><loc>/a</loc><url><loc>/b</loc></urlset>") == ["/a", "/b"]


def test_two_entries_that_run_together_keep_their_urls_and_not_each_others_dates():
    found = entries("<urlset><url><loc>/a</loc><loc>/b</loc><lastmod>2024-05-06</lastmod></url></urlset>")
    assert found == [SitemapEntry(f"{H}/a"), SitemapEntry(f"{H}/b")]


def test_warnings_are_counted_once_there_are_many(caplog):
    assert paths(urlset(*["junk"] * 500, "/a")) == ["/a"]
    assert len(caplog.records) == 21
    assert "480 more warnings" in caplog.text


def test_relative_and_schemeless_addresses_are_resolved():
    data = urlset("//example.test/a", "/b", "example.test/c", "d.html", "../e", "www.other.test", "index.php/f")
    assert paths(data) == ["/a", "/b", "/c", "/maps/d.html", "/e", "http://www.other.test/", "/maps/index.php/f"]


def test_a_line_that_goes_on_after_its_url_is_not_taken_for_one():
    assert paths(f"{H}/a 2024-01-01\n{H}/b,{H}/c\n{H}/my file.pdf\n{H}/d?x&amp;y") == ["/my%20file.pdf", "/d?x&amp;y"]


def test_a_line_of_a_text_sitemap_that_is_no_url_is_named(caplog):
    assert paths(f"url\n{H}/a\n/relative\n{H}/b\tx\n{H}/{'x' * 200_000}\n{H}/c") == ["/a", "/c"]
    assert [record.getMessage().split(", ")[1][:6] for record in caplog.records] == [
        "line 1",
        "line 3",
        "line 4",
        "line 5",
    ]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("", None),
        ("0001-01-01T00:00:00Z", None),
        ("2024", "2024-01-01T00:00Z"),
        ("2024-05", "2024-05-01T00:00Z"),
        ("2024-05-06+02:00", "2024-05-05T22:00Z"),
        ("2024-05-06Z", "2024-05-06T00:00Z"),
        ("2024/5/6", "2024-05-06T00:00Z"),
        ("06.05.2024", "2024-05-06T00:00Z"),
        ("5/26/2024 7:08", "2024-05-26T07:08Z"),
        ("6 May 2024", "2024-05-06T00:00Z"),
        ("2024-05-06 07:08:09", "2024-05-06T07:08:09Z"),
        ("2024-05-06 07:08:09 UTC", "2024-05-06T07:08:09Z"),
        ("2024-05-06T07:08+0200", "2024-05-06T05:08Z"),
        ("2024-05-06t07:08:09.5z", "2024-05-06T07:08:09.5Z"),
        ("Mon, 06 May 2024 07:08:09 -0100", "2024-05-06T08:08:09Z"),
    ],
)
def test_dates(written, meant):
    assert entry_with(f"<lastmod>{written}</lastmod>").lastmod == (meant and datetime.fromisoformat(meant))


def test_every_field_is_typed_and_an_images_loc_is_no_page():
    [entry] = entries(f"""<urlset xmlns:i="x"><url>
        <i:image><i:loc>/1.jpg</i:loc><i:title>A &amp; B</i:title></i:image> <loc>{H}/a</loc>
        <image xmlns="x"><loc>/2.jpg</loc></image> <changefreq> Daily </changefreq> <priority>0,8</priority>
        <xhtml:link rel="alternate" hreflang="de" href="/de?a&amp;b"/> <xhtml:link rel="canonical" href="/c"/>
        <v:video><v:title>V</v:title><v:duration>60</v:duration><v:player_loc embed="yes">/play</v:player_loc>
            <v:tag>x</v:tag><v:tag>y</v:tag></v:video>
        <n:news><n:publication><n:name>Times</n:name><n:language>en</n:language></n:publication>
            <n:title>N</n:title>
            <n:publication_date>2024-05-06</n:publication_date><n:keywords>k, l</n:keywords></n:news>
    </url></urlset>""")
    assert entry == SitemapEntry(
        f"{H}/a",
        changefreq=ChangeFreq.DAILY,
        priority=0.8,
        alternates=(Alternate("de", f"{H}/de?a&b"),),
        images=(Image(f"{H}/1.jpg", "A & B"), Image(f"{H}/2.jpg")),
        videos=(Video("V", player_url=f"{H}/play", duration=60, tags=("x", "y")),),
        news=News("N", "Times", "en", datetime(2024, 5, 6, tzinfo=UTC), ("k", "l")),
    )


def test_an_index_lists_sitemaps():
    assert entries(index("/1.xml")) == [SitemapEntry(f"{H}/1.xml", is_sitemap=True)]


def test_feeds_give_their_items_and_nothing_else():
    rss = f"""<rss><channel><link>/home</link><image><url>/logo</url></image>
        <item><atom:link href="/self"/><link>/a</link><pubDate>Mon, 06 May 2024 07:08:09 GMT</pubDate></item>
        <item><guid>{H}/b</guid><description><![CDATA[<item><link>/no</link></item>]]></description></item>
        <item><guid isPermaLink="false">77</guid></item></channel></rss>"""
    atom = f"""<feed><link href="/home"/><entry><link rel="edit" href="{H}/e"/><link href="{H}/c"/>
        <source><link href="/no"/></source><updated>2024-05-06T07:08:09Z</updated></entry></feed>"""
    rdf = '<rdf:RDF><channel><link>/home</link></channel><item rdf:about="x"><link>/d</link></item></rdf:RDF>'
    assert paths(rss) + paths(atom) + paths(rdf) == ["/a", "/b", "/c", "/d"]
    assert entries(rss)[0].lastmod == entries(atom)[0].lastmod == datetime(2024, 5, 6, 7, 8, 9, tzinfo=UTC)


def test_a_feeds_relative_links_follow_its_xml_base():
    assert paths(
        '<feed xml:base="/blog/"><entry><link href="a"/></entry><entry xml:base="2024/"><link href="b"/></entry></feed>'
    ) == [
        "/blog/a",
        "/blog/2024/b",
    ]


@pytest.mark.parametrize("data", [b"", b" \n", b"<urlset/>", urlset(), gzip.compress(b"")])
def test_an_empty_sitemap_has_no_entries(data, caplog):
    assert paths(data) == []
    assert "lists no URLs" in caplog.text


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (f"<!DOCTYPE html><html><body>\n{H}/a\n", "HTML page, not a sitemap: crawl its links"),
        (f"<p>See\n{H}/a\n</p>", "crawl its links"),
        (f"User-agent: *\nSitemap: {H}/a", "not a sitemap"),
        (b"\x89PNG\r\n\0\0", "not a sitemap"),
        (A[:-3], "ends before its closing tag"),
        (A.replace("</url>", "<!--"), "ends before its closing tag"),
        (DECLARATION + "<urls", "ends before"),
        (gzip.compress(A.encode())[:-9], "cut short"),
        (f'<!DOCTYPE u [<!ENTITY x SYSTEM "file:///nonexistent">]>{urlset("/&x;")}', "declares entities"),
        (f'<!DOCTYPE u [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]>{urlset("/&b;")}', "declares entities"),
    ],
)
def test_a_file_that_cannot_be_read_to_its_end_says_why(data, said):
    with pytest.raises(SitemapError, match=said):
        paths(data)


def test_a_file_cut_at_any_byte_never_yields_part_of_a_url():
    data = urlset(f"{H}/first/page", f"{H}/second/page?x=1&amp;y=2").encode()
    whole = entries(data)
    for end in range(1, len(data)):
        found, _, error = read_in_chunks(data[:end], [end])
        assert found == whole[: len(found)]
        assert error


# Prints by how many bytes the peak memory has grown. tracemalloc would make the reading ten times as slow.
READ_BOMB = """
import gzip, resource, sys
from sitecomb import RequestError
from sitecomb.formats.sitemap.reader import SitemapReader

def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

before = peak()
start, filler = map(str.encode, sys.argv[1:])
block = gzip.compress(filler * ((1 << 20) // len(filler)))
reader = SitemapReader("bomb")
try:
    for chunk in [gzip.compress(start)] + [block] * 12:
        for _ in reader.feed(chunk):
            pass
except RequestError:
    print(peak() - before)
else:
    sys.exit("the bomb was not refused")
"""


@pytest.mark.parametrize(
    ("start", "filler"),
    [("", " "), ("<urlset><!--", "<a>"), ("<urlset><url>", "<a>"),
     ("<urlset><url><loc>", "<![CDATA[x]]>"), ("<urlset>", "<a/>"), ("<urlset>", "<url/>"), ("<urlset>", "<"),
     ("http://a.test/\n", "\n"), ("http://a.test/\n", "x\n")],
)  # fmt: skip
def test_a_bomb_is_refused_long_before_its_end_in_bounded_memory(start, filler):
    result, _ = measured(start, filler, command=[sys.executable, "-c", READ_BOMB])
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) < 60 << 20


@pytest.mark.parametrize("padding", ["{}", "<!--{}-->", "<!-- <a> -->{}", "<about><![CDATA[<{}]]></about>"])
def test_padding_of_any_length_is_passed_over_and_its_lines_are_counted(padding, caplog):
    first, rest = urlset("/a", "junk", "/b").split("</url>", 1)
    assert paths(f"{first}</url>{padding.format((' ' * 99 + chr(10)) * 100_000)}{rest}") == ["/a", "/b"]
    assert "line 100001: skipped" in caplog.text


def test_a_file_past_the_size_limit_is_refused(monkeypatch):
    data = urlset(*(f"/{n}" for n in range(9000))).encode()
    monkeypatch.setattr("sitecomb.model.limits.SITEMAP_BYTES", len(data))
    assert len(entries(gzip.compress(data))) == 9000
    with pytest.raises(SitemapError, match="larger than"):
        entries(gzip.compress(data + b" "))


@given(
    st.sampled_from([b"<urlset>", b"<rss>", b"<feed>", b"http://a.test/\n", b""]),
    st.lists(st.sampled_from(SITEMAP_PIECES), max_size=40),
    st.lists(st.integers(1, 30), min_size=1, max_size=8),
    st.booleans(),
)
def test_the_reader_gives_the_same_however_its_input_is_cut(start, pieces, sizes, packed):
    data = start + b"".join(pieces)
    assert read_in_chunks(gzip.compress(data) if packed else data, sizes) == read_in_chunks(data, [len(data) + 1])


@given(
    st.lists(
        st.text(st.characters(categories=("L", "N", "P", "S"), exclude_characters="\ufffd"), max_size=12), max_size=5
    )
)
def test_a_well_formed_file_gives_what_an_xml_parser_gives(targets):
    data = urlset(*(escape(f"{H}/{target}") for target in targets))
    expected = [resolve(loc.text) for loc in ElementTree.fromstring(data).iter(f"{{{NAMESPACE}}}loc")]
    assert [entry.url for entry in entries(data)] == expected


@given(st.lists(st.sampled_from([*"aZ/.%~?'|^\\@:;=&é ", "%2e", "%2E", "..", "//", "/", "/"]), max_size=8).map("".join))
def test_a_plain_url_skips_the_parser_only_where_that_changes_nothing(rest):
    read = UrlReader(None).resolve
    read(f"{H}/")
    if expected := resolve(H + rest):
        assert read(H + rest) == expected
