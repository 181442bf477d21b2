"""A run that is unfinished or has collapsed replaces nothing."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sitecomb import (
    Crawler,
    Options,
    ReplaceRefusedError,
    diff_runs,
    export_items,
    export_pages,
    project_status,
    prune_project,
    schedule,
    write_audit,
    write_diff,
)
from sitecomb.store.projects import open_store
from tests.support.reports import make_audit, make_sitemap, page
from tests.support.running import crawl_summary, sitecomb
from tests.support.server import Answer, redirect, robots
from tests.support.spiders import spider

LEAVES = [f"/hub/{number}" for number in range(8)]


@pytest.fixture
def healthy(site):
    """A site of ten pages, of which eight lie behind one, after its first run."""
    site.update({"/": page("Home", "/hub"), "/hub": page("Hub", *LEAVES), **{path: page(path) for path in LEAVES}})
    crawl_summary(site.url)
    return site


@pytest.fixture
def collapsed(healthy):
    healthy["/"] = page("Under construction")
    crawl_summary(healthy.url)
    return healthy


def old_file(name):
    path = Path(name)
    path.write_text("old")
    return path


WRITERS = {
    "pages.csv": lambda site, name, **given: export_pages(site.host, name, **given),
    "llms.txt": lambda site, name, **given: export_pages(site.host, name, **given),
    "map.txt": lambda site, name, **given: make_sitemap(site.url, name, crawl=False, **given),
    "audit.html": lambda site, name, **given: write_audit(make_audit(site.url, crawl=False), name, **given),
    "diff.csv": lambda site, name, **given: write_diff(diff_runs(site.host), name, **given),
}


@pytest.mark.parametrize("name", WRITERS)
def test_only_force_lets_a_collapsed_run_replace_an_output(collapsed, name):
    path = old_file(name)
    with pytest.raises(ReplaceRefusedError, match="lost 9 of the 10 pages of run 1"):
        WRITERS[name](collapsed, name)
    assert path.read_text() == "old"

    WRITERS[name](collapsed, name, force=True)
    assert path.read_text() != "old"


def test_only_force_lets_a_collapsed_run_change_a_folder(collapsed):
    export_pages(collapsed.host, "docs/", run=1)
    with pytest.raises(ReplaceRefusedError, match="lost 9 of the 10 pages of run 1"):
        export_pages(collapsed.host, "docs/")
    assert "Home" in Path("docs/index.md").read_text()

    export_pages(collapsed.host, "docs/", force=True)
    assert "Under construction" in Path("docs/index.md").read_text()


def test_a_collapsed_run_may_write_a_new_file_with_a_warning(collapsed, caplog):
    assert export_pages(collapsed.host, "new.csv")[0] == 1
    assert "run 2 has collapsed" in caplog.text


def test_not_even_force_lets_an_unfinished_run_replace_a_file(healthy):
    healthy["/hub"] = Answer(status=429, headers={"Retry-After": "86400"})
    crawl_summary(healthy.url)
    with pytest.raises(ReplaceRefusedError, match="run 2 is unfinished"):
        export_pages(healthy.host, old_file("pages.csv"), run=2, force=True)


def test_the_crawl_command_keeps_the_file_until_it_is_forced_once(collapsed):
    path = old_file("pages.csv")
    refused = sitecomb("crawl", collapsed.url, "-o", path, "--quiet")
    assert refused.returncode == 1
    assert "Left pages.csv as it was" in refused.stderr
    assert path.read_text() == "old"

    assert sitecomb("crawl", collapsed.url, "-o", path, "--force").returncode == 0
    assert sitecomb("crawl", collapsed.url, "-o", path).returncode == 0


def test_diff_and_audit_say_so_first(collapsed):
    for command in (["diff", collapsed.host], ["audit", collapsed.url, "--no-crawl"]):
        assert sitecomb(*command, "--quiet").stdout.startswith("Warning: run 2 has collapsed")


def test_an_audit_whose_report_is_kept_fails(collapsed):
    assert sitecomb("audit", collapsed.url, "--no-crawl", "--fail-on", "never", "-o", old_file("a.csv")).returncode == 1


def test_diff_passes_over_a_collapsed_run(collapsed):
    collapsed["/"] = page("Home", "/hub")
    crawl_summary(collapsed.url)
    assert diff_runs(collapsed.host).changes == []


def test_a_second_collapse_is_measured_by_the_last_good_run_which_prune_keeps(collapsed):
    assert crawl_summary(collapsed.url).collapse.earlier == 1
    assert prune_project(collapsed.host).kept == [1, 3]


def test_a_collapse_is_found_on_postgresql(database, healthy):
    healthy.update(dict.fromkeys(LEAVES, page("Back soon")) | {LEAVES[0]: None})
    crawl_summary(healthy.url)
    assert prune_project(healthy.host).kept == [1, 2]


def test_runs_with_no_stored_verdict_are_judged_when_they_are_read(collapsed):
    crawl_summary(collapsed.url)
    with closing(sqlite3.connect(next(Path("sitecomb-data").glob("*/*.sqlite*[!lm]")))) as database, database:
        database.execute("DELETE FROM notes")
    assert project_status(collapsed.host).summary.collapse.earlier == 1


def test_a_limited_run_does_not_hide_a_collapse(healthy):
    crawl_summary(healthy.url, max_pages=1)
    healthy["/hub"] = None
    assert crawl_summary(healthy.url).collapse.lost == 9


@pytest.mark.parametrize("options", [{"max_pages": 1}, {"max_depth": 0}, {"exclude": "/hub"}, {"include": "/"}])
def test_what_a_limit_or_a_filter_skips_is_not_lost(healthy, options):
    assert crawl_summary(healthy.url, **options).collapse is None


def test_what_lies_behind_a_page_that_robots_txt_forbids_is_not_lost(healthy):
    healthy["/robots.txt"] = robots("Disallow: /hub$")
    assert crawl_summary(healthy.url).collapse is None


def test_a_filter_does_not_excuse_other_losses(healthy):
    healthy.update(dict.fromkeys(LEAVES))
    assert crawl_summary(healthy.url, exclude="/hub/0").collapse.lost == 7


def test_losing_just_half_is_no_collapse(healthy):
    healthy.update(dict.fromkeys(LEAVES[:5]))
    assert crawl_summary(healthy.url).collapse is None


def test_pages_that_have_moved_are_not_lost(healthy):
    for path in LEAVES:
        healthy.update({path: redirect(f"/new{path}", 301), f"/new{path}": page(path)})
    assert crawl_summary(healthy.url).collapse is None


def test_pages_that_all_redirect_to_one_notice_are_lost(healthy):
    healthy.update({path: redirect(f"/closed?from={path}") for path in LEAVES})
    healthy.update({f"/closed?from={path}": page("Closed") for path in LEAVES})
    assert crawl_summary(healthy.url, fresh=True).doubt


@pytest.mark.parametrize("notice", [page("Back soon"), "<script>check()</script>", "Closed"])
def test_pages_that_all_answer_200_with_one_notice_are_lost(healthy, notice):
    healthy.update(dict.fromkeys(LEAVES, notice))
    assert crawl_summary(healthy.url).collapse.lost == 8


def test_pages_that_have_only_lost_their_titles_are_not_lost(healthy):
    healthy.update({path: page("Site", text=f"Number {path[-1]}") for path in LEAVES})
    assert crawl_summary(healthy.url).collapse is None


def test_copies_that_are_no_longer_linked_are_not_lost(site):
    copies = [f"/a?visit={number}" for number in range(4)]
    site.update({"/": page("Home", "/a", *copies), **dict.fromkeys(["/a", *copies], page("A"))})
    crawl_summary(site.url)
    site["/"] = page("Home", "/a")
    assert crawl_summary(site.url).collapse is None


def following(self, ctx):
    ctx.save({"url": ctx.url})
    ctx.enqueue_links()


def test_a_crawler_keeps_its_export(healthy):
    crawler = Crawler(project="p")
    crawler.handler(lambda ctx: following(None, ctx))
    crawler.run_sync([healthy.url])
    healthy["/hub"] = None
    crawler.run_sync([healthy.url])

    path = old_file("items.csv")
    with pytest.raises(ReplaceRefusedError):
        crawler.export(path)
    with pytest.raises(ReplaceRefusedError):
        export_items("p", path, run=2)
    assert crawler.export(path, force=True) == 1


def test_keep_runs_keeps_the_last_good_run(healthy):
    made = spider(healthy.url, page=following, keep_runs=1)
    made.run_sync()
    healthy["/hub"] = None
    made.run_sync()
    made.run_sync()
    with open_store(None, "p") as store:
        assert [run.id for run in store.runs.latest()] == [1, 3]


def test_a_run_that_the_next_one_took_over_is_not_good(healthy):
    made = spider(healthy.url, page=following, keep_runs=1)
    made.run_sync()
    healthy["/hub"] = Answer(status=429, headers={"Retry-After": "86400"})
    made.run_sync()
    made.run_sync(Options(max_depth=5))  # another job, which takes over as a tick does
    with pytest.raises(ReplaceRefusedError, match="run 2 was unfinished"):
        export_pages("p", old_file("pages.csv"))
    with open_store(None, "p") as store:
        assert store.runs.get(1)


def test_what_age_skips_is_not_lost(healthy):
    made = spider(healthy.url, page=schedule.age(hours=1)(lambda self, ctx: following(self, ctx)))
    made.run_sync()
    assert made.run_sync().warnings == []


def test_a_spider_whose_pages_come_and_go_has_not_collapsed(healthy):
    made = spider(healthy("/hub"), page=following)
    healthy["/hub"] = page("Hub", *LEAVES[:4])
    made.run_sync()
    healthy["/hub"] = page("Hub", *LEAVES[4:])
    assert made.run_sync().collapse is None
