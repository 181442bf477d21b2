import datetime
from contextlib import closing

import pytest
import trustme
from h2.errors import ErrorCodes

from tests.support.http2 import Http2Site, server_context, trusted_authority
from tests.support.running import crawl
from tests.support.server import Answer, links

pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.fixture
def site():
    context = server_context(trusted_authority().issue_cert("example.test"))
    with closing(Http2Site(context, over_http1=links("/a"))) as started:
        started.update({"/": links("/a"), "/a": "end"})
        yield started


def crawl_tls(site, **options):
    return crawl(f"https://example.test:{site.port}/", ca_bundle="ca.pem", discover_sitemaps=False, **options)


def test_http2_is_spoken_where_the_server_offers_it(site):
    site["/a"] = Answer("end", headers={"x-long": "a" * 40_000})
    assert crawl_tls(site).ok == ["/", "/a"]
    assert [hit.headers[":path"] for hit in site.hits] == ["/robots.txt", "/", "/a"]


def test_the_server_may_not_push(site):
    crawl_tls(site)
    assert set(site.allows_push) == {False}


def test_a_stalled_connection_is_replaced(site):
    site["/a"] = lambda hit: site.STALL if hit.connection == 1 else "end"
    assert crawl_tls(site, timeout=1).ok == ["/", "/a"]


def test_a_misdirected_request_is_sent_again_on_a_connection_of_its_own(site):
    def only_first_on_its_connection(hit):
        is_first = [each.connection for each in site.hits].count(hit.connection) == 1
        return "end" if is_first else Answer("misdirected", 421)

    site.update({"/": links(*range(12)), "*": only_first_on_its_connection, "/robots.txt": Answer("", 404)})
    assert len(crawl_tls(site, retries=1).ok) == 13


def test_a_server_that_requires_http1_gets_it_at_no_cost_of_a_retry(site):
    site["/"] = ErrorCodes.HTTP_1_1_REQUIRED
    assert crawl_tls(site, retries=0).ok == ["/", "/a"]


def test_large_bodies_that_wait_for_memory_do_not_stall_their_connection(site, monkeypatch):
    monkeypatch.setattr("sitecomb.plugins.large_bodies._BUDGET", 1 << 20)
    site.update({"/": links(*range(6)), "*": b"<p>" + b"x" * (5 << 20), "/robots.txt": Answer("", 404)})
    assert len(crawl_tls(site, concurrency=6, retries=0, timeout=8).ok) == 7


def without_intermediate(root):
    whole = root.create_child_ca().issue_cert("example.test")
    return trustme.LeafCert(whole.private_key_pem.bytes(), whole.cert_chain_pems[0].bytes(), [])


def expired(root):
    return root.issue_cert("example.test", not_after=datetime.datetime(2020, 1, 1))


def for_another_host(root):
    return root.issue_cert("other.test")


@pytest.mark.parametrize(
    ("issue", "cause"),
    [
        (without_intermediate, "an intermediate certificate is missing"),
        (expired, "it has expired"),
        (for_another_host, "it is for another host"),
    ],
)
def test_the_fault_of_a_certificate_is_named(sites, issue, cause):
    site = sites(tls=server_context(issue(trusted_authority())))
    assert cause in crawl_tls(site).summary.problems[0]
