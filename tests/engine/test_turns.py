import asyncio
import errno
import resource

import pytest

from sitecomb import Options, ShortageError
from sitecomb.engine.plan import Plan, Start
from sitecomb.model.addresses import parse_address
from sitecomb.model.request import Request
from tests.support.running import Names, crawl, sitecomb
from tests.support.server import Answer, links


class ShortOfFiles(Names):
    def __init__(self, times):
        super().__init__()
        self.times = times

    async def resolve(self, hostname):
        self.times -= 1
        if self.times >= 0:
            raise OSError(errno.EMFILE, "Too many open files")
        return await super().resolve(hostname)


def at_once(site):
    return max(hit.at_once for hit in site.hits)


def test_many_names_on_one_address_share_a_cap(site):
    site["*"] = Answer("end", delay=0.05)
    crawled = crawl([f"http://host{number}.test:{site.port}/" for number in range(60)], discover_sitemaps=False)
    assert len(crawled.ok) == 60
    assert at_once(site) <= 16


def test_the_cap_gives_way_to_a_concurrency_that_the_user_has_raised(site):
    site.update({"/": links(*range(40)), "/robots.txt": None, "*": Answer("end", delay=1)})
    crawl(site.url, concurrency=40, discover_sitemaps=False)
    assert at_once(site) > 30


def test_many_hosts_stay_within_the_limit_on_open_files(sites):
    servers = [sites() for _ in range(70)]
    for server in servers:
        server.update({"/": links("/a", "/b"), "/a": "end", "/b": "end"})
    urls = [server.url for server in servers]
    result = sitecomb("crawl", *urls, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    assert "210 ok" in result.stderr


def test_a_socket_that_cannot_be_opened_is_no_fault_of_the_site(site):
    plan = Plan(options=Options(), starts=[Start(parse_address(site.url))])
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)

    async def fetch(fetcher):
        async with fetcher.fetch(Request(site.url), {}):
            pass

    async def fetch_with_no_descriptor():
        with plan.open_fetcher() as fetcher:
            await fetch(fetcher)  # the library opens some files of its own on first use
            fetcher.close()
            resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
            try:
                await fetch(fetcher)
            finally:
                resource.setrlimit(resource.RLIMIT_NOFILE, limits)

    with pytest.raises(ShortageError):
        asyncio.run(fetch_with_no_descriptor())


def test_a_local_shortage_costs_no_attempt(site, monkeypatch):
    monkeypatch.setattr("sitecomb.engine.downloader._SHORTAGE_WAIT", 0.01)
    site["/"] = "end"
    assert crawl(f"http://example.test:{site.port}/", ShortOfFiles(times=10), retries=0).ok == ["/"]


def test_a_shortage_that_lasts_leaves_the_run_to_resume(site, monkeypatch):
    monkeypatch.setattr("sitecomb.engine.turns._SHORTAGE_PATIENCE", 0)
    site["/"] = "end"
    url = f"http://example.test:{site.port}/"
    with pytest.raises(ShortageError, match="ulimit -n"):
        crawl(url, ShortOfFiles(times=1000))
    resumed = crawl(url)
    assert (resumed.summary.run, resumed.ok) == (1, ["/"])
