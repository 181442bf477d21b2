import asyncio
from contextlib import closing
from pathlib import Path

import pytest

from sitecomb import SitecombError, UsageError, search_project
from sitecomb.console.launcher import Launcher
from sitecomb.console.timer import CrawlTimer
from sitecomb.spiders.scheduling.crawls import load_crawl_schedule, schedule_crawl
from sitecomb.store.projects import open_store, project_names
from sitecomb.store.pruning import delete_project, prune_project
from tests.support.running import crawl_summary, sitecomb, wait_until
from tests.support.spiders import move_clock, spider
from tests.support.workers import standing, tree


def test_a_scheduled_crawl_is_made_once_for_all_missed_ticks_by_one_of_two_consoles(site, monkeypatch):
    tree(site, 20)
    crawl_summary(site.url, max_depth=1, exclude=["/2"], user_agent="Mine/1")
    with monkeypatch.context() as earlier:
        move_clock(earlier, -5 * 366 * 86400)
        schedule_crawl(site.host, "0 0 1 1 *", tz="UTC")
    site.hits.clear()

    with (
        closing(Launcher(None, public_only=False)) as launcher,
        closing(Launcher(None, public_only=False)) as other_launcher,
        closing(CrawlTimer(None, launcher)) as first,
        closing(CrawlTimer(None, other_launcher)) as second,
    ):
        first.start()
        second.start()
        wait_until(lambda: (status := standing(site.host)).run.id == 2 and status.phase == "finished")
    assert sorted(site.pages()) == ["/", "/1", "/3"]
    assert {hit.headers["user-agent"] for hit in site.hits} == {"Mine/1"}
    assert "-01-01" in sitecomb("status").stdout.partition("Next crawl")[2]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_depth": 2, "scope": "same-domain"},
        {"include": ["/**"], "ignore_robots": True},
        {"discover_sitemaps": False, "max_pages": 9, "download": ["*.pdf"]},
    ],
    ids=str,
)
def test_a_schedule_repeats_the_same_job_also_after_its_run_was_pruned(site, options):
    tree(site, 2)
    crawl_summary([site.url, site("/1")], **options)
    schedule_crawl(site.host, "@daily")
    with open_store(None, site.host) as store:
        first = store.runs.get(1)
        schedule = load_crawl_schedule(store)
    crawl_summary(schedule.urls, **vars(schedule.options))
    prune_project(site.host)
    with open_store(None, site.host) as store:
        assert store.runs.get(2).job == first.job
        assert load_crawl_schedule(store) == schedule


def test_a_run_that_needs_a_secret_or_a_program_cannot_be_scheduled(site):
    tree(site, 1)
    crawl_summary(site.url, headers={"X-Key": "1"})
    with pytest.raises(UsageError, match="never stored"):
        schedule_crawl(site.host, "@daily")
    asyncio.run(spider(site.url, page=lambda self, ctx: None).run())
    with pytest.raises(UsageError, match="its own command or program"):
        schedule_crawl("p", "@daily")


def test_the_api_schedules_prunes_and_deletes(site, console):
    tree(site, 2)
    for _ in range(3):
        crawl_summary(site.url)
    project = f"/api/projects/{site.host}"
    assert console.post(f"{project}/schedule", {"cron": "every day"}).status == 422
    assert console.post(f"{project}/schedule", {"cron": "@daily", "zone": "Mars/Base"}).status == 422
    assert console.post(f"{project}/schedule", {"cron": "@yearly"}).json()["schedule"]["next_run"]
    assert console.post(f"{project}/schedule", {"cron": None}).json()["schedule"] is None

    assert console.post(f"{project}/prune", {"keep": 0}).status == 422
    assert console.post(f"{project}/prune", {"keep": 1}).json()["dropped"] == [1, 2]
    assert console.post(f"{project}/delete").status == 200
    assert console.json("/projects") == []

    site["/"] = "<title>Anew</title>"
    run = console.crawl(site.url)
    assert [each["title"] for each in console.json(f"{run}/pages")["pages"]] == ["Anew"]


@pytest.mark.parametrize("storage", ["sqlite", "database"])
def test_only_the_named_project_is_deleted_and_not_while_it_is_in_use(site, storage, request):
    if storage == "database":
        request.getfixturevalue(storage)
    tree(site, 1)
    for project in ("news", "news/daily"):
        asyncio.run(spider(site.url, project=project, page=lambda self, ctx: ctx.save_file("a.txt", b"a")).run())
    with open_store(None, "news") as store:
        store.lock()
        with pytest.raises(SitecombError, match="news"):
            delete_project("news")

    delete_project("news")
    assert project_names(None) == ["news/daily"]
    assert len(list(Path().rglob("a.txt"))) == 1
    assert not list(Path().rglob("news"))


def test_deleting_a_project_leaves_what_the_user_keeps_in_its_folder(site):
    tree(site, 1)
    Path("sites/blog").mkdir(parents=True)
    Path("sites/blog/index.html").write_text("Mine")
    crawl_summary(site.url, storage="sites", project="blog")
    assert search_project("blog", "word0x", storage="sites").total == 1
    delete_project("blog", storage="sites")
    assert [path.name for path in Path("sites/blog").iterdir()] == ["index.html"]
