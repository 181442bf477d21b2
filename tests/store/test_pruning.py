import os
from pathlib import Path

import pytest

from sitecomb import Crawler, ProjectBusyError, export_items, prune_project
from sitecomb.store.projects import open_store
from tests.support.reports import listed, make_sitemap, page, tagged
from tests.support.running import crawl, sitecomb
from tests.support.server import Answer


def disk():
    return sum(path.stat().st_size for path in Path("sitecomb-data").rglob("*") if path.is_file())


def test_old_runs_go_with_their_disk_space_and_shared_bodies_stay(site):
    site["/"] = tagged(page("Home", "/big"))
    site["/big"] = lambda hit: page("Big", text=os.urandom(500_000).hex())
    for _ in range(4):
        crawl(site.url)
    before = disk()
    assert "Would drop runs 1, 2 of" in sitecomb("prune", site.host, "--keep", 2, "--dry-run").stderr
    assert "Dropped runs 1, 2, 3 of" in sitecomb("prune", site.url).stderr
    assert disk() < before / 2
    assert "All about Home" in sitecomb("export", site.host, "--fields", "text").stdout
    assert "has no run 3" in sitecomb("export", site.host, "--run", 3).stderr
    again = crawl(site.url).summary
    assert again.run == 5
    assert again.unchanged == 1


def test_what_later_runs_need_is_kept(site):
    site.update({"/": page("Home", "/a"), "/a": page("A", "/b"), "/b": page("B")})
    crawl(site.url)
    site["/a"] = Answer(status=503)
    crawl(site.url, retries=0)
    crawl(site.url, max_pages=1)
    assert prune_project(site.host).kept == [2, 3]
    make_sitemap(site.url, retries=0)
    assert listed(site.origin) == ["/", "/a", "/b"]


def test_a_run_that_can_be_resumed_and_all_items_are_kept(site):
    site["/"] = page("Home")
    crawler = Crawler()
    crawler.handler(lambda ctx: ctx.save({"at": ctx.fetched_at}))
    for _ in range(3):
        crawler.run_sync([site.url])
    site["/"] = Answer(status=429, headers={"Retry-After": "86400"})
    assert crawl(site.url).summary.state == "unfinished"
    assert prune_project(site.host).kept == [3, 4]
    assert export_items(site.host, "items.csv") == 3


def test_a_project_is_not_pruned_under_a_crawl_or_to_nothing(site):
    site["/"] = page("Home")
    crawl(site.url)
    with open_store(None, site.host) as store, pytest.raises(ProjectBusyError):  # noqa: PT012
        store.lock()
        prune_project(site.host)
    assert sitecomb("prune", site.host, "--keep", 0).returncode == 2
