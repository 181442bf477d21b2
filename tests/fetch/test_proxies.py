"""Through real proxies. Each connects from an address of its own, so the site knows who sent a request."""

import ssl
import time
from pathlib import Path

import pytest
import trustme

from sitecomb import ProxyDownError, UsageError
from sitecomb.model.proxies import parse_proxy_list
from tests.support.running import Names, crawl, sitecomb, wait_until
from tests.support.scripts import as_json, scripted
from tests.support.server import links
from tests.support.workers import standing, tree


def senders(site):
    return {hit.peer for hit in site.hits}


@pytest.mark.parametrize("kind", ["http", "socks5", "socks5h"])
def test_http_and_https_go_through_a_proxy_with_its_login(site, sites, proxies, kind):
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    secure = sites(tls=context)
    proxy = proxies("127.0.0.7", kind, ("me", "hush"))
    site["/"] = links(secure.url)
    secure["/"] = "ok"
    result = sitecomb("crawl", site.url, "--proxy", proxy.url, "--ca-bundle", "ca.pem", "--scope", "all")
    assert result.returncode == 0
    assert secure.pages() == ["/"]
    assert senders(site) | senders(secure) == {"127.0.0.7"}
    assert not any("proxy-authorization" in hit.headers for hit in site.hits + secure.hits)
    assert b"hush" not in next(Path().glob("sitecomb-data/*/store.sqlite3")).read_bytes()
    assert "not trusted" in sitecomb("crawl", secure.url, "--proxy", proxy.url).stderr


def test_the_environments_variables_are_used(site, sites, proxies, monkeypatch):
    exempt = sites("127.0.0.2")
    monkeypatch.setenv("HTTP_PROXY", proxies("127.0.0.7").url)
    monkeypatch.setenv("no_proxy", "example.test, 127.0.0.2")
    crawl([site.url, exempt.url])
    assert senders(site) == {"127.0.0.7"}
    assert senders(exempt) == {"127.0.0.1"}
    crawl(site.url, proxy="none")
    assert site.hits[-1].peer == "127.0.0.1"


def test_proxies_take_turns_and_one_that_dies_is_rested(site, proxies, forked):
    paths = tree(site, 200, delay=0.02)
    first = proxies("127.0.0.7")
    second = proxies("127.0.0.8", "socks5")
    Path("list.txt").write_text(f"# ours\n\n127.0.0.1:{first.port}\r\n{second.url}\n")
    crawling = forked.start("crawl", site.url, "--proxy-list", "list.txt", "--project", "p")
    wait_until(lambda: len(site.hits) > 60)
    assert senders(site) == {"127.0.0.7", "127.0.0.8"}
    first.kill()
    status, said = forked.ends(crawling)
    assert status == 0, said
    assert standing().summary.ok == 200, said
    assert sorted(set(site.pages())) == paths, said
    assert senders(site) == {"127.0.0.7", "127.0.0.8"}
    assert f"{first.port} is rested" in said


def test_the_only_proxy_is_waited_for_and_never_gone_around(site, proxies, forked):
    paths = tree(site, 100, delay=0.02)
    proxy = proxies("127.0.0.7")
    crawling = forked.start("crawl", site.url, "--proxy", proxy.url, "--project", "p", "--retries", 1)
    wait_until(lambda: len(site.hits) > 30)
    proxy.kill()
    time.sleep(3)  # the length of the outage
    proxy.start()
    forked.succeed(crawling)
    assert sorted(set(site.pages())) == paths
    assert senders(site) == {"127.0.0.7"}


def test_a_proxy_that_never_worked_ends_the_crawl_with_its_queue_kept(site, proxies):
    site["/"] = "ok"
    proxy = proxies("127.0.0.7", "socks5", ("me", "hush"))
    with pytest.raises(ProxyDownError, match="another user or password"):
        crawl(site.url, proxy=proxy.url.replace("hush", "wrong"), project="p")
    proxy.kill()
    result = sitecomb("crawl", site.url, "--proxy", proxy.url, "--project", "p")
    assert result.returncode == 1
    assert "connection refused" in result.stderr
    assert "hush" not in result.stderr
    assert site.hits == []
    assert standing().summary.queued == 1
    assert standing().summary.failed == 0


def test_a_retry_or_a_resume_of_a_proxied_run_does_not_go_directly(site, proxies):
    site["/"] = links("/a")
    site["/a"] = as_json(1, status=500)
    crawl(site.url, proxy=proxies("127.0.0.7").url, retries=0, project="p")
    assert "give --proxy again" in sitecomb("crawl", site.url, "--project", "p", "--resume").stderr
    assert "give --proxy again" in sitecomb("retry", "p").stderr
    assert senders(site) == {"127.0.0.7"}


def test_a_proxy_is_no_way_to_a_private_address(site, sites, proxies):
    inner = sites("127.0.0.2")
    site["/"] = links(inner.url, f"http://intranet:{inner.port}/")
    names = Names(public=["127.0.0.1"])
    crawled = crawl(site.url, names, proxy=proxies("127.0.0.7").url, scope="all", retries=0)
    assert crawled[inner.url]["reason"] == "private-address"
    assert crawled.ok == ["/"]
    assert inner.hits == []


@pytest.mark.usefixtures("chromium")
def test_a_rendered_pages_requests_take_the_proxy_too(site, proxies):
    site.update({"/": scripted("fetch('/api')"), "/api": as_json(1)})
    crawl(site.url, render=True, proxy=proxies("127.0.0.7").url)
    assert site.pages() == ["/", "/api"]
    assert senders(site) == {"127.0.0.7"}


def test_a_list_is_read_as_sellers_write_it_and_a_bad_line_is_named_by_its_number():
    text = "h:1\nSOCKS5://h\nme:p@ss@h:3\nh:4:me:p/w\n"
    assert parse_proxy_list(text, "f") == [
        "http://h:1",
        "socks5://h:1080",
        "http://me:p%40ss@h:3",
        "http://me:p%2Fw@h:4",
    ]
    with pytest.raises(UsageError, match=r"^line 2 of f must be like [^!]*$"):
        parse_proxy_list("h:1\nftp://me:hush!@h:2", "f")
