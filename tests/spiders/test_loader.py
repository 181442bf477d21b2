import asyncio
import gzip
import re
import threading
from collections import Counter

import pytest

from sitecomb import (
    Crawler,
    EnqueueStrategy,
    RequestManagerTandem,
    RequestQueue,
    Sitemap,
    SitemapError,
    SitemapRequestLoader,
    UsageError,
)
from tests.support.running import Names
from tests.support.server import OPEN_ENDED, Answer, held, index, links, raw, redirect, urlset

pytestmark = pytest.mark.usefixtures("quick_retries")


async def drain(loader):
    urls = []
    async for request in loader:
        urls.append(request.url)
        await loader.mark_request_as_handled(request)
    return urls


async def test_the_loader_yields_while_files_still_load_and_stores_nothing(site, tmp_path):
    release = threading.Event()
    site.update({"/i": index(site("/1"), site("/2")), "/1": urlset(site("/a"))})
    site["/2"] = held(release, OPEN_ENDED, urlset(site("/b"), site("/a")).encode())
    loader = await SitemapRequestLoader.open([site("/i")])
    assert site.hits == []
    first = await loader.fetch_next_request()
    assert first.url == site("/a")
    assert first.sitemap_entry.url == site("/a")
    assert loader.is_sitemap_fully_loaded() is False
    await loader.mark_request_as_handled(first)
    release.set()
    assert await drain(loader) == [site("/b")]
    assert loader.is_sitemap_fully_loaded() is True
    assert await loader.fetch_next_request() is None
    assert list(tmp_path.iterdir()) == []


async def test_the_loop_ends_only_once_every_request_is_marked(site):
    site["/map"] = urlset("/a", "/b")
    loader = await SitemapRequestLoader.open(site("/map"))
    marked = []
    tasks = []

    async def handle(request):
        await asyncio.sleep(0.2)
        marked.append(request.url)
        await loader.mark_request_as_handled(request)

    async for request in loader:
        tasks.append(asyncio.create_task(handle(request)))
    assert len(marked) == len(tasks) == 2


async def test_a_loop_that_marks_nothing_is_told_so_and_does_not_hang(site, monkeypatch):
    monkeypatch.setattr("sitecomb.spiders.sitemaps.loader._LONELY_WAIT", 0.1)
    site["/map"] = urlset("/a")
    loader = await SitemapRequestLoader.open(site("/map"))
    with pytest.raises(UsageError, match="mark_request_as_handled"):
        _ = [request async for request in loader]


async def test_loading_does_not_wait_for_a_slow_consumer(site):
    paths = [f"/a-rather-long-path-to-a-page/{n}" for n in range(80_000)]
    site["/map"] = gzip.compress(urlset(*map(site, paths)).encode())
    loader = await SitemapRequestLoader.open(site("/map"))
    while not loader.is_sitemap_fully_loaded():
        await asyncio.sleep(0.02)
    assert await drain(loader) == list(map(site, paths))


async def test_a_failed_file_is_reported_and_its_siblings_are_read(site, caplog):
    site.update({"/i": index(*map(site, ["/1", "/2", "/3", "/4"])), "/3": Answer(status=500), "/4": urlset("/b")})
    site["/1"] = [raw(OPEN_ENDED + urlset("/a", "/c").encode()[:-20]), urlset("/a", "/c")]
    loader = await SitemapRequestLoader.open([site("/i")])
    assert sorted(await drain(loader)) == [site("/a"), site("/b"), site("/c")]
    assert loader.is_sitemap_fully_loaded() is False
    assert len(loader.errors) == 2
    assert "/2 could not be read: the server answered 404" in caplog.text
    sitemap = await Sitemap.load(site("/i"))
    assert len(sitemap.urls) == 3
    assert sitemap.errors == loader.errors


@pytest.mark.parametrize(
    ("answer", "said"), [("<!DOCTYPE html><html>", "crawl its links instead"), (None, "answered 404")]
)
async def test_a_sitemap_that_gives_nothing_but_an_error_raises_it(site, answer, said):
    site["/map"] = answer
    loader = await SitemapRequestLoader.open([site("/map")])
    with pytest.raises(SitemapError, match=said):
        await drain(loader)
    assert not loader.is_sitemap_fully_loaded()
    with pytest.raises(SitemapError, match=said):
        await Sitemap.load(site("/map"))


async def test_entries_are_kept_by_host_and_by_pattern(site, caplog):
    site["/map"] = urlset("/docs/a", "/docs/b1", "/c", "http://other.test/docs/x", "ftp://other.test/docs/y")
    options = {"include": ["/docs/**"], "exclude": [re.compile(r"\d$")]}
    assert await drain(await SitemapRequestLoader.open(site("/map"), **options)) == [site("/docs/a")]
    assert "skipped 1 of 4 entries, for being on other.test" in caplog.text
    wide = await SitemapRequestLoader.open(site("/map"), enqueue_strategy=EnqueueStrategy.ALL, **options)
    assert await drain(wide) == [site("/docs/a"), "http://other.test/docs/x"]


async def test_an_index_cannot_send_the_loader_to_another_host(site, sites):
    other = sites("127.0.0.2")
    site.update({"/i": index(other("/map"), "/own"), "/own": urlset("/a")})
    loader = await SitemapRequestLoader.open(site("/i"))
    assert await drain(loader) == [site("/a")]
    assert other.hits == []
    assert loader.is_sitemap_fully_loaded() is False
    assert "not on the host of its index" in loader.errors[0]


async def test_entries_are_compared_with_the_sitemaps_final_host(site):
    www = f"http://www.example.test:{site.port}"
    site.update({"/sitemap.xml": redirect(f"{www}/map", 301), "/map": urlset(f"{www}/a")})
    assert (await Sitemap.load(f"http://example.test:{site.port}/sitemap.xml", resolver=Names())).urls == [f"{www}/a"]


async def test_entries_come_in_the_order_of_their_files(site):
    site.update({"/i": index(site("/1"), site("/2")), "/1": Answer(urlset("/a"), delay=0.2), "/2": urlset("/b", "/a")})
    assert (await Sitemap.load(site("/i"))).urls == [site("/a"), site("/b")]


async def test_discovery_takes_a_sitemap_on_another_host_for_the_site_that_named_it(site, sites):
    cdn = sites("127.0.0.2")
    site["/robots.txt"] = f"Sitemap: {cdn('/map')}"
    cdn["/map"] = urlset(site("/a"))
    assert (await Sitemap.discover(site.origin)).urls == [site("/a")]
    assert site.paths() == ["/robots.txt"]


async def test_a_site_with_no_sitemap_has_no_urls_and_one_that_is_down_is_an_error(site):
    assert await Sitemap.discover(site.url) == Sitemap([], [], [])
    site.close()
    with pytest.raises(SitemapError, match="connection refused"):
        await Sitemap.discover(site.url)


async def test_closing_a_loader_stops_it(site):
    site["/map"] = held(threading.Event())
    loader = await SitemapRequestLoader.open(site("/map"))
    while "/map" not in site.paths():
        await asyncio.sleep(0.01)
    await loader.close()
    assert await drain(loader) == []
    assert loader.is_sitemap_fully_loaded() is False


@pytest.mark.parametrize("by_hand", [False, True])
async def test_in_a_tandem_entries_links_and_retries_share_one_queue(site, by_hand):
    site["/map"] = (
        f"<urlset><url><loc>{site('/docs/a')}</loc><priority>0.9</priority></url>{urlset('/docs/b', '/no')[60:]}"
    )
    site.update(
        {"/docs/a": links("/docs/b", "/linked"), "/docs/b": [Answer(status=503), links("/docs/a")], "/linked": "<p>"}
    )
    loader = await SitemapRequestLoader.open([site("/map")], include=["/docs/**"])
    tandem = RequestManagerTandem(loader, await RequestQueue.open()) if by_hand else await loader.to_tandem()
    crawler = Crawler(request_manager=tandem)
    entries = {}

    @crawler.handler
    def page(ctx):
        entries[ctx.url] = ctx.request.sitemap_entry
        ctx.enqueue_links()

    assert not loader.is_sitemap_fully_loaded()
    summary = await crawler.run()
    assert Counter(site.paths()) == {"/robots.txt": 1, "/map": 1, "/docs/a": 1, "/docs/b": 2, "/linked": 1}
    assert entries[site("/docs/a")].priority == 0.9
    assert entries[site("/linked")] is None
    assert summary.project == site.host
    assert summary.complete is True
    assert loader.is_sitemap_fully_loaded() is True


async def test_a_tandem_reports_a_sitemap_that_failed(site, caplog):
    site.update({"/1": urlset("/a"), "/a": "<p>"})
    loader = await SitemapRequestLoader.open([site("/1"), site("/2")])
    crawler = Crawler(request_manager=await loader.to_tandem())
    crawler.handler(lambda ctx: None)
    summary = await crawler.run()
    assert summary.ok == 1
    assert summary.complete is False
    assert loader.is_sitemap_fully_loaded() is False
    assert len(loader.errors) == 1
    assert "incomplete" in caplog.text


async def test_a_tandem_keeps_the_pace_and_the_name_that_its_loader_was_given(site):
    site.update({"/map": urlset("/a"), "/a": "<p>"})
    loader = await SitemapRequestLoader.open(site("/map"), user_agent="mybot/1", delay=0.2, headers={"X-Key": "k"})
    crawler = Crawler(request_manager=await loader.to_tandem(), headers={"X-More": "m"})
    crawler.handler(lambda ctx: None)
    await crawler.run()
    assert {(hit.headers["user-agent"], hit.headers["x-key"], hit.headers["x-more"]) for hit in site.hits} == {
        ("mybot/1", "k", "m")
    }
    assert site.hits[-1].time - site.hits[0].time >= 0.36


async def test_urls_added_to_a_tandem_are_start_urls_too_and_get_none_of_the_loaders_secrets(site, sites):
    other = sites("127.0.0.2")
    site.update({"/map": urlset("/a"), "/a": "<p>"})
    other["/"] = "<p>"
    loader = await SitemapRequestLoader.open(site("/map"), headers={"Authorization": "dummy"})
    crawler = Crawler(request_manager=await loader.to_tandem())
    crawler.handler(lambda ctx: None)
    summary = await crawler.run(other.url)
    assert summary.ok == 2
    assert summary.project == site.host
    assert "dummy" not in str(other.hits)
