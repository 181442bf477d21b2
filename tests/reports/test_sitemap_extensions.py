"""`write_sitemap` writes all that `parse_sitemap` reads, and says what it cannot keep."""

from datetime import UTC, date, datetime, timedelta, timezone
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from msgspec.structs import replace
from usp.tree import sitemap_from_str

from sitecomb import Alternate, ChangeFreq, Image, News, SitemapEntry, UsageError, Video, parse_sitemap, write_sitemap
from tests.support.reports import hreflang, make_sitemap, page
from tests.support.server import Answer
from tests.test_conformance import SUITES, schema

H = "https://example.test"
NOON = datetime(2024, 5, 6, 12, tzinfo=UTC)
IMAGE = Image(f"{H}/a.png")
VIDEO = Video("Q&A", "It's <good>", f"{H}/t.png", f"{H}/v.mp4", f"{H}/play?a&b", 60, NOON, NOON, ("a, b", "é"))
NEWS = News("Fish & chips", "The Times", "en", NOON, ("fish", "chips"), ("Blog", "OpEd"))
FULL = SitemapEntry(
    f"{H}/", lastmod=NOON, alternates=(Alternate("de", f"{H}/de"),), images=(IMAGE,), videos=(VIDEO,), news=NEWS
)


def read(path="sitemap.xml"):
    return list(parse_sitemap(Path(path).read_bytes()))


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]


def several(values):
    return st.lists(values, max_size=2).map(tuple)


def maybe(values):
    return st.none() | values


letters = st.sampled_from("&<>\"';#]") | st.characters(categories=["L", "N", "P", "S"])
texts = st.lists(st.text(letters, min_size=1, max_size=6), min_size=1, max_size=3).map(" ".join)
terms = texts.filter(lambda text: "," not in text)
urls = st.sampled_from(["/", "/a", "/%C3%A9", "/s?a=1&b=2", "/it's"]).map(lambda target: H + target)
zones = st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))
dates = st.builds(datetime.fromtimestamp, st.integers(0, 2**32), zones)
images = st.builds(Image, urls)
videos = st.builds(
    Video,
    title=maybe(texts),
    description=maybe(texts),
    thumbnail_url=maybe(urls),
    content_url=maybe(urls),
    player_url=maybe(urls),
    duration=maybe(st.integers(0, 10**6)),
    publication_date=maybe(dates),
    expiration_date=maybe(dates),
    tags=several(texts),
)
news = st.builds(News, maybe(texts), maybe(texts), maybe(texts), maybe(dates), several(terms), several(terms))
entries = st.builds(
    SitemapEntry,
    urls,
    lastmod=maybe(dates),
    changefreq=maybe(st.sampled_from(ChangeFreq)),
    priority=maybe(st.integers(0, 100).map(lambda hundredths: hundredths / 100)),
    alternates=several(st.builds(Alternate, st.sampled_from(["en", "de-AT", "x-default"]), urls)),
    images=several(images),
    videos=several(videos.filter(lambda video: video != Video())),
    news=maybe(news.filter(lambda article: article != News())),
)


@given(st.lists(entries, min_size=1, max_size=2))
def test_every_field_is_read_back(written):
    write_sitemap(written, "sitemap.xml")
    assert len(etree.parse("sitemap.xml").getroot()) == len(written)
    assert read() == written


@given(st.text(st.characters()))
def test_any_text_makes_well_formed_xml(text):
    video = Video(text, text, tags=(text,))
    article = News(text, text, text, keywords=(text,), genres=(text,))
    image = Image(H, text, text, text, text)
    write_sitemap([SitemapEntry(H, images=(image,), videos=(video,), news=article)], "sitemap.xml")
    assert len(etree.parse("sitemap.xml").getroot()) == 1


@pytest.mark.skipif(not SUITES.is_dir(), reason="the conformance suites are absent: see docs/testing.md")
def test_a_full_entry_is_valid_by_the_schemas(caplog):
    write_sitemap([FULL], "sitemap.xml")
    names = ("sitemap.xsd", "sitemap-image.xsd", "sitemap-video.xsd", "sitemap-news.xsd", "xhtml1-strict.xsd")
    schema(*names).assertValid(etree.parse("sitemap.xml"))
    assert warnings(caplog) == []


def test_another_parser_reads_the_news_and_the_images():
    write_sitemap([FULL], "sitemap.xml")
    [theirs] = sitemap_from_str(Path("sitemap.xml").read_text("utf-8")).all_pages()
    assert theirs.news_story.title == NEWS.title
    assert theirs.news_story.publish_date == NOON
    assert theirs.news_story.keywords == list(NEWS.keywords)
    assert theirs.images[0].loc == IMAGE.url


def test_each_part_declares_only_the_namespaces_that_it_uses():
    written = [H, SitemapEntry(H, videos=(VIDEO,)), SitemapEntry(H, news=NEWS)]
    _, *parts = write_sitemap(written, "sitemap.xml", part_size=1)
    assert [set(etree.parse(part).getroot().nsmap) for part in parts] == [{None}, {None, "video"}, {None, "news"}]


def test_a_part_holds_1000_entries_with_news():
    articles = [SitemapEntry(f"{H}/{number}", news=NEWS) for number in range(1001)]
    _, *parts = write_sitemap([H, *articles], "sitemap.xml")
    assert [len(read(part)) for part in parts] == [1001, 1]


def test_a_text_sitemap_warns_once_and_is_not_split_for_news(caplog):
    assert write_sitemap([FULL] * 1001, "sitemap.txt") == [Path("sitemap.txt")]
    [warning] = warnings(caplog)
    assert "extensions cannot be kept" in warning


def test_plain_urls_in_a_text_sitemap_need_no_warning(caplog):
    write_sitemap([H, SitemapEntry(f"{H}/a")], "sitemap.txt")
    assert warnings(caplog) == []


def test_a_crawl_warns_that_a_text_sitemap_has_no_images(site, caplog):
    site["/"] = page("Home")
    make_sitemap(site.url, "sitemap.txt", images=True)
    assert "images cannot be kept" in caplog.text


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"videos": [replace(VIDEO, thumbnail_url=None)]}, "needs a thumbnail_url"),
        ({"videos": [replace(VIDEO, content_url=None, player_url=None)]}, "content_url or a player_url"),
        ({"videos": [replace(VIDEO, title="x" * 101)]}, "100 characters"),
        ({"videos": [replace(VIDEO, duration=28_801)]}, "28,800 seconds"),
        ({"videos": [replace(VIDEO, tags=["x"] * 33)]}, "32 tags"),
        ({"videos": [replace(VIDEO, description="x" * 2049)]}, "cut a text"),
        ({"news": replace(NEWS, publication_date=None)}, "needs a publication_date"),
        ({"news": replace(NEWS, language="en-GB")}, "the language of news"),
        ({"news": replace(NEWS, genres=["Gossip"])}, "the genres of news"),
        ({"images": [Image(IMAGE.url, caption="A caption")]}, "which Google no longer reads"),
        ({"images": [IMAGE] * 1001}, "images past the 1,000"),
        ({"alternates": [Alternate("no good", H)]}, "not a language tag"),
    ],
)
def test_what_breaks_a_schema_gets_one_warning(caplog, fields, said):
    write_sitemap([SitemapEntry(f"{H}/a", **fields), SitemapEntry(f"{H}/b", **fields)], "sitemap.xml")
    [warning] = warnings(caplog)
    assert said in warning
    assert f"{H}/a" in warning


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"videos": [replace(VIDEO, player_url="javascript:play()")]}, "not a web address"),
        ({"videos": [replace(VIDEO, expiration_date="soon")]}, "expiration_date must be a date"),
        ({"videos": [replace(VIDEO, duration=-1)]}, "whole number of seconds"),
        ({"videos": [replace(VIDEO, duration="1:30")]}, "whole number of seconds"),
        ({"videos": [replace(VIDEO, tags="steak")]}, "tags must be a list"),
        ({"videos": [{"title": "A"}]}, "of the type Video"),
        ({"videos": VIDEO}, "videos must be a list"),
        ({"news": replace(NEWS, title=7)}, "title must be of the type str"),
        ({"news": [NEWS]}, "of the type News"),
    ],
)
def test_a_value_that_cannot_be_written_is_refused_with_its_entry(fields, said):
    with pytest.raises(UsageError, match=f"{said}.*{H}/a"):
        write_sitemap([SitemapEntry(f"{H}/a", **fields)], "sitemap.xml")
    assert not Path("sitemap.xml").exists()


def test_an_entry_that_no_file_can_hold_is_refused():
    video = replace(VIDEO, tags=("x" * 2000,) * 30)
    with pytest.raises(UsageError, match="larger than a sitemap may be"):
        write_sitemap([SitemapEntry(H, videos=(video,) * 900)], "sitemap.xml")


def test_a_video_url_is_encoded_and_loses_its_login():
    video = replace(VIDEO, content_url="https://me:secret@example.test/é [1].mp4")
    write_sitemap([SitemapEntry(H, videos=(video,))], "sitemap.xml")
    assert read()[0].videos[0].content_url == f"{H}/%C3%A9%20%5B1%5D.mp4"


def test_an_index_that_is_written_back_stays_an_index_and_keeps_its_parts():
    index, *parts = write_sitemap([f"{H}/a", f"{H}/b"], "sitemap.xml", part_size=1)
    dated = [replace(entry, lastmod=NOON) for entry in read(index)]
    write_sitemap(dated, index)
    assert read(index) == dated
    assert all(part.exists() for part in parts)


def test_pages_and_sitemaps_do_not_share_a_file():
    with pytest.raises(UsageError, match="either pages or sitemaps"):
        write_sitemap([H, SitemapEntry(f"{H}/more.xml", is_sitemap=True)], "sitemap.xml")


def test_an_index_cannot_be_text():
    with pytest.raises(UsageError, match="an index of sitemaps is XML"):
        write_sitemap([SitemapEntry(f"{H}/more.xml", is_sitemap=True)], "sitemap.txt")


@pytest.fixture
def failing(site):
    """The URL of a page that fails for the moment, so that its old entry is kept."""
    site.update({"/": page("Home", "/a", "/down"), "/a": page("A"), "/down": Answer(status=503)})
    return site("/down")


def test_a_kept_entry_stays_as_it_was_written(site, failing):
    day = date(2024, 5, 6)
    video = replace(VIDEO, publication_date=day)
    old = replace(FULL, url=failing, videos=(video,), news=replace(NEWS, publication_date=day))
    write_sitemap([old], "sitemap.xml")
    [line] = [line for line in Path("sitemap.xml").read_text("utf-8").splitlines() if failing in line]
    assert make_sitemap(site.url, retries=0).kept == 1
    assert line in Path("sitemap.xml").read_text("utf-8")
    assert len(etree.parse("sitemap.xml").getroot()) == 3


def test_a_kept_entry_loses_what_would_make_the_sitemap_invalid(site, failing, caplog):
    write_sitemap([SitemapEntry(failing, videos=(Video("Only a title"), VIDEO), news=News("No more"))], "sitemap.xml")
    make_sitemap(site.url, retries=0)
    assert read()[-1] == SitemapEntry(failing, videos=(VIDEO,))
    assert "left out of kept entries" in caplog.text


@pytest.mark.parametrize("code", ["en-UK", "jp", "english"])
def test_a_wrong_hreflang_is_reported_and_not_written(site, caplog, code):
    site.update({"/": page("Home", head=hreflang(**{code: "/a", "de": "/", "fr": "/a"})), "/a": page("A")})
    make_sitemap(site.url)
    assert f'"{code}"' not in Path("sitemap.xml").read_text()
    assert f"The hreflang '{code}' was left out" in caplog.text


@pytest.mark.parametrize(("folder", "is_warned"), [("maps/", True), ("blog/", False), ("", False)])
def test_a_sitemap_in_a_folder_below_its_urls_is_reported(caplog, folder, is_warned):
    write_sitemap(["https://h.test/blog/a", "https://h.test/blog/b"], "s.xml", base_url=f"https://h.test/{folder}")
    assert ("counts only for the URLs in that folder" in caplog.text) == is_warned
