import gzip
import ssl
import zlib

import brotli
import pytest
import trustme
import zstandard

from sitecomb import Crawler, UsageError
from tests.support.running import crawl, measured
from tests.support.server import Answer, links, raw, redirect

pytestmark = pytest.mark.usefixtures("quick_retries")

PAGE = b'<p>Some words. <a href="/a">link</a>'


@pytest.fixture
def site(site):
    site["/a"] = "<p>"
    return site


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        ("gzip", gzip.compress(PAGE)),
        ("X-GZIP", gzip.compress(PAGE) + b"\n\0\0"),
        ("gzip", gzip.compress(PAGE[:20]) + gzip.compress(PAGE[20:])),
        ("gzip, gzip", gzip.compress(gzip.compress(PAGE))),
        ("gzip, br", brotli.compress(gzip.compress(PAGE))),
        ("deflate", zlib.compress(PAGE)),
        ("deflate", zlib.compress(PAGE, wbits=-15)),
        ("br", brotli.compress(PAGE)),
        ("zstd", zstandard.compress(PAGE[:20]) + zstandard.compress(PAGE[20:])),
        ("utf-8", PAGE),
        ("identity", PAGE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_content_codings_are_undone(site, coding, body):
    site["/"] = Answer(body, headers={"Content-Encoding": coding})
    assert crawl(site.url).ok == ["/", "/a"]
    assert site.hits[0].headers["accept-encoding"] == "gzip, deflate, br, zstd"


@pytest.mark.parametrize(
    ("coding", "body"), [("gzip", PAGE), ("br", PAGE), ("gzip", gzip.compress(PAGE)[:-9]), ("compress", PAGE)]
)
def test_a_body_that_cannot_be_decoded_is_a_named_error(site, coding, body):
    site["/"] = Answer(body, headers={"Content-Encoding": coding})
    crawled = crawl(site.url, headers={"Accept-Encoding": coding})
    assert crawled["/"]["state"] == "failed"
    assert site.hits[0].headers["accept-encoding"] == coding
    assert coding in crawled["/"]["error"]


def test_a_decompression_bomb_is_refused_in_bounded_memory(site):
    bomb = gzip.compress(gzip.compress(b" " * (16 << 20)) * 100)
    site.update({"/": links("/bomb", "/a"), "/bomb": Answer(bomb, headers={"Content-Encoding": "gzip, gzip"})})
    result, megabytes = measured("crawl", site.url)
    assert "/bomb failed: it is larger than 32 MiB" in result.stderr
    assert "/a" in site.paths()
    assert megabytes < 130


def test_a_body_that_ends_early_is_never_taken_for_whole(site):
    chunked = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n<p>\r\n"
    packed = gzip.compress(PAGE)
    short = Answer(packed, headers={"Content-Encoding": "gzip", "Content-Length": len(packed) + 500}).encode()
    site.update({"/": links("/1", "/2"), "/1": raw(short), "/2": [raw(chunked), PAGE]})
    crawled = crawl(site.url)
    assert crawled.ok == ["/", "/2", "/a"]
    assert crawled["/1"]["error"] == "the connection closed before the whole body had come"


@pytest.mark.parametrize(
    "head",
    [
        b"Content-Security-Policy: " + b"a" * 40_000,
        b"\r\n".join(b"X-%d: y" % n for n in range(300)),
        b"X-Folded: one\r\n two",
        b"X-Spaced : one",
        b"not a header",
        b"X-Bytes: \xff\xfe",
    ],
    ids=lambda head: head[:8].decode(),
)
def test_sloppy_headers_do_not_cost_the_page(site, head):
    site["/"] = raw(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n" + head + b"\r\n\r\n" + PAGE)
    assert crawl(site.url).ok == ["/", "/a"]


def test_trailers_are_not_body(site):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\n"
    site["/"] = raw(head + b"%x\r\n%s\r\n0\r\nX-Sum: 1\r\n\r\n" % (len(PAGE), PAGE))
    assert crawl(site.url)["/"]["size"] == len(PAGE)


def test_connections_are_kept_alive(site):
    site.update({"/": links(*range(30)), "*": "<p>"})
    crawl(site.url, concurrency=1)
    assert len({hit.connection for hit in site.hits}) <= 5


def test_the_sites_cookies_are_sent_back_beside_the_users_own(site):
    site["/"] = Answer(links("/a"), headers={"Set-Cookie": "theirs=1"})
    crawl(site.url, headers={"Cookie": 'mine=a%20b==; quoted="x y"'})
    assert sorted(site.page_hits()[-1].headers["cookie"].split("; ")) == ["mine=a%20b==", 'quoted="x y"', "theirs=1"]


@pytest.mark.parametrize("kind", ["application/pdf", "image/svg+xml", "application/zip", None])
def test_a_linked_document_is_recorded_and_not_downloaded(site, kind):
    sent = []

    async def huge(writer):
        writer.write(Answer(type=kind, headers={"Content-Length": 1 << 30}).encode() + b"%PDF")
        for _ in range(1024):
            writer.write(bytes(1 << 20))
            await writer.drain()
            sent.append(1)

    site.update({"/": links("/file"), "/file": huge})
    crawler = Crawler()
    handled = []
    crawler.handler(lambda ctx: handled.append(ctx.url) or ctx.enqueue_links())
    assert crawler.run_sync(site.url).ok == 2
    assert handled == [site.url]
    record = crawl(site.url)["/file"]
    assert record["status"] == 200
    assert record["content_type"] == kind
    assert record["error"] is None
    assert len(sent) < 64


def test_html_that_is_sent_with_no_type_is_still_read(site):
    site["/"] = Answer(b"\n" + PAGE, type=None)
    assert crawl(site.url).ok == ["/", "/a"]


@pytest.fixture
def certificate(tmp_path, monkeypatch):
    trusted = trustme.CA()
    trusted.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))

    def context(name="example.test", authority=trusted):
        made = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(name).configure_cert(made)
        return made

    return context


def test_a_certificate_must_be_trusted_and_for_its_host(sites, certificate):
    for context in (certificate("other.test"), certificate(authority=trustme.CA())):
        site = sites(tls=context)
        summary = crawl(f"https://example.test:{site.port}/").summary
        assert "certificate is not trusted" in summary.problems[0]
        assert site.hits == []


def test_a_bare_host_is_https_where_that_works_and_else_http(sites, certificate, caplog):
    secure = sites(tls=certificate())
    plain = sites()
    secure["/"] = plain["/"] = "<p>"
    assert crawl(f"example.test:{secure.port}").records[0]["url"] == f"https://example.test:{secure.port}/"
    assert crawl(f"example.test:{plain.port}").records[0]["url"] == f"http://example.test:{plain.port}/"
    assert caplog.text.count("because https does not work there") == 1


@pytest.mark.parametrize("name", ["Authorization", "X-Api-Key"])
def test_credentials_do_not_fall_back_to_http_unasked(site, name):
    with pytest.raises(UsageError, match="unencrypted"):
        crawl(f"example.test:{site.port}", headers={name: "dummy"})
    assert "dummy" not in str(site.hits)


def test_credentials_do_not_follow_a_downgrade_to_http(site, sites, certificate):
    secure = sites(tls=certificate())
    secure["/"] = redirect(f"http://example.test:{site.port}/a")
    assert crawl(f"https://example.test:{secure.port}/", headers={"Authorization": "dummy"}).summary.ok == 1
    assert "dummy" not in str(site.hits)
