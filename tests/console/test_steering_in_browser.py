from contextlib import closing

import pytest
from playwright.sync_api import expect

from benchmarks.postgres import Postgres, find_postgres
from tests.support.workers import tree


def test_a_double_click_starts_one_run_and_a_wrong_entry_is_explained_in_place(site, console, tab):
    tree(site, 12, delay=0.05)
    tab.goto(console.link())
    for label, text in {"URL": site.url, "Max depth (0 is the page alone)": "", "Page limit": "5"}.items():
        tab.get_by_label(label, exact=True).fill(text)
    tab.get_by_role("button", name="Crawl").dblclick(delay=30)
    expect(tab.locator("h1")).to_contain_text("page limit reached")
    assert len(console.json(f"/projects/{site.host}/runs")) == 1

    tab.get_by_label("New page limit").fill("3")
    tab.keyboard.press("Enter")
    expect(tab.locator("#going-on").get_by_role("alert")).to_contain_text("has tried 5 pages already")
    tab.get_by_label("New page limit").fill("")
    tab.get_by_role("button", name="Carry on").click()
    expect(tab.locator("h1")).to_contain_text("finished")
    expect(tab.locator("#done")).to_have_text("12")

    tab.locator("h1 a").click()
    tab.get_by_label("When").fill("each day")
    tab.keyboard.press("Enter")
    expect(tab.locator(".refusal")).to_contain_text("each day")
    tab.get_by_label("When").fill("0 0 29 2 *")
    tab.keyboard.press("Enter")
    expect(tab.locator("#next-crawl")).to_contain_text("-02-29")

    tab.get_by_label("to confirm").fill("another")
    tab.keyboard.press("Enter")
    expect(tab.locator(".refusal")).to_contain_text("Nothing was deleted")
    tab.get_by_label("to confirm").fill(site.host)
    tab.keyboard.press("Enter")
    expect(tab.locator("#projects")).to_contain_text("Nothing has been crawled yet")


@pytest.mark.skipif(not find_postgres(), reason="needs PostgreSQL")
def test_while_the_database_is_away_a_watched_run_gets_a_notice_and_then_live_figures(site, consoles, tab):
    tree(site, 3000, delay=0.1)
    with closing(Postgres("fsync=off")) as postgres:  # its own, since it is stopped
        console = consoles("--storage", postgres.url())
        tab.goto(console.link(console.submit(url=site.url, max_depth="").headers["location"]))
        expect(tab.locator("h1")).to_contain_text("running")

        postgres.stop("fast")
        expect(tab.locator("#offline")).to_contain_text("goes on by itself")
        assert console.get("/api/projects").status == 503
        before = tab.locator("#done").inner_text()
        postgres.start()
        expect(tab.locator("#offline")).to_be_hidden()
        expect(tab.locator("#done")).not_to_have_text(before)
        expect(tab.locator("h1")).to_contain_text("running")
