"""Both servers are on loopback. An injected resolver calls one of them public."""

from ipaddress import ip_address

import pytest

from sitecomb import Resolver
from tests.support.running import Names, crawl
from tests.support.server import index, links, raw, redirect, urlset

pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.fixture
def inside(sites):
    inside = sites("127.0.0.2")
    inside["*"] = "<p>"
    return inside


def names(**addresses):
    return Names({"inside.test": "127.0.0.2", **addresses}, public=["127.0.0.1"])


@pytest.mark.parametrize("host", ["127.0.0.2", "inside.test", "0x7f000002"])
@pytest.mark.parametrize(
    "lure",
    [
        lambda url: {"/": links(url)},
        lambda url: {"/": redirect(url)},
        lambda url: {"/": links("/go"), "/go": redirect(url)},
        lambda url: {"/robots.txt": redirect(url)},
        lambda url: {"/robots.txt": f"Sitemap: {url}"},
        lambda url: {"/sitemap.xml": urlset(url)},
        lambda url: {"/sitemap.xml": index(url)},
    ],
)
def test_a_public_site_cannot_send_the_crawl_to_a_private_address(site, inside, host, lure, caplog):
    site.update({"/": "<p>", **lure(f"http://{host}:{inside.port}/x")})
    crawled = crawl(site.url, names(), scope="all")
    assert inside.hits == []
    assert "private-address" in crawled.summary.skipped or "private address" in caplog.text


def test_a_crawl_that_starts_on_a_private_address_may_reach_others(site, inside):
    site["/"] = links(inside("/x"))
    assert inside("/x") in crawl(site.url, Names(), scope="all").ok


def test_naming_one_private_host_beside_a_public_one_opens_no_other(site, sites, inside):
    named = sites("127.0.0.3")
    site["/"] = links(inside("/x"))
    named["/"] = "<p>"
    assert crawl([site.url, named.url], names(), scope="all").ok == ["/", named.url]
    assert inside.hits == []


def test_a_name_that_moves_inside_is_not_followed(site, monkeypatch):
    monkeypatch.setattr("sitecomb.fetch.lookups._KEEP", 0)  # so that it is looked up again
    resolver = names()

    def move(hit):
        resolver.addresses["example.test"] = "127.0.0.2"
        return links(f"http://example.test:{site.port}/again")

    site.update({"/": links(f"http://other.test:{site.port}/move"), "/move": move, "/again": raw(b"")})
    crawled = crawl(f"http://example.test:{site.port}/", resolver, scope="all", discover_sitemaps=False)
    assert crawled["/again"]["reason"] == "private-address"


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.0.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1",
     "::1", "::", "fe80::1", "fd00::1", "fec0::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"],
)  # fmt: skip
def test_addresses_that_count_as_private(address):
    assert Resolver().is_private(ip_address(address))


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_addresses_that_count_as_public(address):
    assert not Resolver().is_private(ip_address(address))
