import asyncio
import time

import pytest

from sitecomb import UsageError, project_status, resume_crawl, retry_failed
from sitecomb.formats.printable import sentence
from sitecomb.reports.standing import Launch, standing_of
from sitecomb.store.projects import open_store
from tests.support.reports import page
from tests.support.running import crawl_summary, sitecomb
from tests.support.server import Answer, robots
from tests.support.spiders import spider
from tests.support.workers import tree

pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.fixture(params=["sqlite", "postgres"])
def either_store(request):
    if request.param == "postgres":
        request.getfixturevalue("database")


def standing(project, number=None, launch=None):
    with open_store(None, project) as store:
        return standing_of(store, number, launch)


@pytest.mark.parametrize(
    ("routes", "title", "cause"),
    [
        (None, "could not be reached", "refused"),
        ({}, "start page was not found", "404"),
        ({"/": Answer(status=401)}, "refuses the crawl", "401"),
        ({"/": Answer(status=500)}, "answers with errors", "500"),
        ({"/robots.txt": robots("Disallow: /")}, "robots.txt forbids", "line 2"),
        ({"/robots.txt": Answer(status=500), "/": "Home"}, "robots.txt gives an error", "500"),
    ],
)
def test_a_run_with_no_page_has_failed_and_says_why(site, routes, title, cause):
    if routes is None:
        site.close()
    else:
        site.update(routes)
    summary = crawl_summary(site.url, retries=0)
    found = standing(site.host)
    assert found.phase == summary.phase == project_status(site.host).phase == "failed"
    assert title in found.diagnosis.title
    assert cause in found.diagnosis.cause


def test_the_commands_say_that_a_run_has_failed_and_what_to_do(site):
    site["/robots.txt"] = robots("Disallow: /")
    said = sitecomb("crawl", site.url).stderr
    assert f"Run 1 of {site.host}: failed" in said
    shown = sitecomb("status").stdout
    assert "run 1, failed" in shown
    assert "--ignore-robots" in said
    assert "--ignore-robots" in shown


@pytest.mark.parametrize("retries", [0, 2])
def test_a_site_that_asks_for_a_pause_is_not_called_unreachable(site, retries):
    site["/"] = Answer(status=429, headers={"Retry-After": 7200})
    crawl_summary(site.url, retries=retries)
    found = standing(site.host)
    assert "The site asks for" in found.diagnosis.title
    assert "not to be crawled until 20" in f"{found.diagnosis.cause} {found.next_step}"
    assert found.actions


def test_a_spider_fails_if_its_start_raises_but_not_if_it_has_nothing_to_fetch():
    def start(self, ctx):
        raise KeyError("token")

    asyncio.run(spider(start=start).run())
    assert standing("p").phase == "failed"
    assert standing("p").diagnosis.cause == "start failed: KeyError: 'token'"
    asyncio.run(spider(start=lambda self, ctx: None).run())
    assert standing("p").phase == "finished"
    assert project_status("p").failures == []


def test_a_failure_clears_once_a_later_run_has_mended_it_and_waits_once_it_is_retried(site, either_store):
    site.update({"/a": page("A"), "/b": page("B")})

    def failures():
        return [(each.url, each.is_waiting) for each in project_status("p").failures]

    asyncio.run(spider(site("/a"), site("/b"), page=lambda self, ctx: 1 / 0).run())
    asyncio.run(spider(site("/a"), page=lambda self, ctx: None).run())
    assert failures() == [(site("/b"), False)]

    assert asyncio.run(retry_failed("p")) == (1, None)
    assert failures() == [(site("/b"), True)]
    assert "waits for the next run" in sitecomb("status", "p").stdout

    asyncio.run(spider(site("/a"), page=lambda self, ctx: None).run())
    assert failures() == []


def test_a_limited_run_carries_on_with_a_higher_limit_and_then_with_none(site, either_store):
    paths = tree(site, 30)
    crawl_summary(site.url, max_pages=5)
    assert standing(site.host).actions == ["resume"]
    with pytest.raises(UsageError, match="tried 5 pages already"):
        asyncio.run(resume_crawl(site.host, max_pages=5))
    with pytest.raises(UsageError, match="another max_depth"):
        asyncio.run(resume_crawl(site.host, max_depth=3))

    assert asyncio.run(resume_crawl(site.host, max_pages=12)).done == 12
    summary = asyncio.run(resume_crawl(site.host, max_pages=None))
    assert (summary.run, summary.phase) == (1, "finished")
    assert sorted(site.pages()) == paths


def test_a_host_with_no_scheme_that_was_down_is_retried_on_the_scheme_that_answers(sites, either_store):
    down = sites()
    down.close()
    assert crawl_summary(down.host, retries=0).phase == "failed"

    site = sites(port=down.port)
    paths = tree(site, 5)
    _, summary = asyncio.run(retry_failed(site.host))
    assert (summary.phase, summary.ok, summary.failed) == ("finished", 5, 0)
    assert sorted(site.pages()) == paths
    assert standing(site.host).start == site.url


def test_a_host_that_was_typed_with_https_is_never_retried_without_it(sites):
    down = sites()
    down.close()
    crawl_summary(f"https://{down.host}/", retries=0)
    site = sites(port=down.port)
    assert asyncio.run(retry_failed(site.host))[1].phase == "failed"
    assert site.hits == []


def test_a_run_is_starting_until_its_process_has_reached_the_store_and_holds_up_the_others(site):
    tree(site, 10)
    crawl_summary(site.url, max_pages=2)
    launch = Launch(2, time.time())
    assert standing(site.host, launch=launch).phase == "starting"
    older = standing(site.host, 1, launch)
    assert (older.phase, older.other_run, older.actions) == ("limited", 2, [])


def test_a_run_number_that_no_database_could_hold_is_not_found(site):
    crawl_summary(site.url)
    with pytest.raises(UsageError, match="its latest is 1"):
        project_status(site.host, run=10**20)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("the host is down", "The host is down."),
        ("http://example.test/ is private", "http://example.test/ is private."),
        ("example.test is busy", "example.test is busy."),
        ("a.example.test is busy", "a.example.test is busy."),
        ("no page is at http://example.test/a", "No page is at http://example.test/a"),
        ("", ""),
    ],
)
def test_a_message_becomes_a_sentence_with_no_name_or_address_altered(message, shown):
    assert sentence(message) == shown
