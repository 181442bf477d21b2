import asyncio
import socket
import subprocess
import sys
import threading
from contextlib import closing
from ipaddress import ip_address

import pytest

from sitecomb import Resolver
from tests.support.reports import make_audit
from tests.support.running import Names, crawl
from tests.support.server import Answer, Site, links

pytestmark = pytest.mark.usefixtures("quick_retries")


class Flaky(Names):
    """Raises the error that `errors` has for a name, and answers a name in `slow` after that many seconds."""

    def __init__(self, errors=(), slow=()):
        super().__init__()
        self.errors = dict(errors)
        self.slow = dict(slow)

    async def resolve(self, hostname):
        await asyncio.sleep(self.slow.get(hostname, 0))
        if hostname in self.errors:
            raise self.errors[hostname]
        return await super().resolve(hostname)


def try_again():
    return socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")


def link_findings(site, resolver, **options):
    site.update({"/": links(f"http://outside.test:{site.port}/a"), "/a": "end"})
    url = f"http://example.test:{site.port}/"
    audit = make_audit(url, resolver, external=True, retries=1, **options)
    return [finding.code for finding in audit.findings if "link" in finding.code]


@pytest.mark.parametrize(("keep", "left_behind"), [(0, Answer("gone", 404)), (60, Answer("no backend", 502))])
def test_a_host_that_moves_is_followed(site, monkeypatch, keep, left_behind):
    monkeypatch.setattr("sitecomb.fetch.lookups._KEEP", keep)
    monkeypatch.setattr("sitecomb.fetch.lookups._KEEP_IN_DOUBT", 0)
    names = Names()

    def move(hit):
        names.addresses["example.test"] = "127.0.0.2"
        return links("/a")

    site.update({"/": move, "/a": left_behind})
    with closing(Site("127.0.0.2", port=site.port)) as new_home:
        new_home["/a"] = "end"
        assert crawl(f"http://example.test:{site.port}/", names).ok == ["/", "/a"]


def test_a_404_soon_brings_a_new_look_up(site, monkeypatch):
    monkeypatch.setattr("sitecomb.fetch.lookups._KEEP_IN_SLIGHT_DOUBT", 0)
    names = Names()
    site["/robots.txt"] = lambda hit: names.addresses.update({"example.test": "127.0.0.2"})
    with closing(Site("127.0.0.2", port=site.port)) as new_home:
        new_home["/"] = "end"
        assert crawl(f"http://example.test:{site.port}/", names).ok == ["/"]


def test_a_host_keeps_its_addresses_while_the_name_service_is_away(site, monkeypatch):
    monkeypatch.setattr("sitecomb.fetch.lookups._KEEP", 0)
    names = Flaky()
    site.update({"/": lambda hit: names.errors.update({"example.test": try_again()}) or links("/a"), "/a": "end"})
    assert crawl(f"http://example.test:{site.port}/", names, retries=0).ok == ["/", "/a"]


def test_a_look_up_is_not_part_of_the_time_out(site):
    site["/"] = Answer("end", delay=1.1)
    names = Flaky(slow={"example.test": 1.1})
    url = f"http://example.test:{site.port}/"
    assert crawl(url, names, timeout=2, retries=0, ignore_robots=True, discover_sitemaps=False).ok == ["/"]


@pytest.mark.parametrize(
    ("error", "code"),
    [(try_again(), "link-unchecked"), (socket.gaierror(socket.EAI_NONAME, "not known"), "broken-external-link")],
)
def test_only_a_name_that_does_not_exist_is_a_broken_link(site, error, code):
    assert link_findings(site, Flaky(errors={"outside.test": error})) == [code]


def test_a_name_that_is_never_answered_is_no_broken_link(site):
    assert link_findings(site, Flaky(slow={"outside.test": 100}), timeout=0.7) == ["link-unchecked"]


def test_slow_names_hold_up_no_other(monkeypatch):
    release = threading.Event()

    def getaddrinfo(hostname, port, **options):
        if hostname != "quick.test":
            release.wait(10)
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", 0))]

    async def look_up():
        slow = [asyncio.create_task(Resolver().resolve(f"slow{number}.test")) for number in range(50)]
        await asyncio.sleep(0)
        return await Resolver().resolve("quick.test"), any(task.done() for task in slow)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    try:
        assert asyncio.run(look_up()) == ([ip_address("127.0.0.1")], False)
    finally:
        release.set()


def test_a_process_ends_cleanly_while_look_ups_hang():
    program = """if True:
        import asyncio, socket, time
        from sitecomb import Resolver

        async def main():
            await asyncio.wait([asyncio.create_task(Resolver().resolve("slow.test")) for _ in range(9)], timeout=0.05)

        socket.getaddrinfo = lambda *arguments, **options: time.sleep(100)
        asyncio.run(main())
    """
    assert subprocess.run([sys.executable, "-c", program], timeout=10).returncode == 0
