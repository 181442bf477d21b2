import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.chromium import launched
from tests.support.reports import listed, page
from tests.support.running import wait_until
from tests.support.server import OPEN_ENDED, Answer, held, robots
from tests.support.spiders import write_spider

pytestmark = pytest.mark.xdist_group("console-in-browser")


@pytest.fixture(scope="module")
def browser(chromium_launcher):
    """One for all these tests, which is possible because none of them runs an event loop."""
    with launched(chromium_launcher) as running:
        yield running


def submit(tab, console, url, depth=None):
    tab.goto(console.link())
    if depth is not None:
        tab.get_by_label("Max depth").fill(depth)
    tab.get_by_label("URL", exact=True).fill(url)
    tab.keyboard.press("Enter")


def test_the_form_leads_to_results_that_fill_in_and_to_a_sitemap(site, console, tab):
    release = threading.Event()
    site.update(
        {
            "/": page("Home", "/a", "/slow", "/gone"),
            "/a": page("A", "/deep"),
            "/slow": held(release, OPEN_ENDED, b"late"),
        }
    )
    tab.goto(console.link())
    expect(tab.get_by_label("Max depth (0 is the page alone)")).to_have_value("1")
    expect(tab.locator("#projects")).to_contain_text("Nothing has been crawled yet")
    submit(tab, console, site.host)
    row = tab.locator("#links tbody tr")
    expect(row.filter(has_text="to /gone").locator("td")).to_have_text(["to /gone", site("/gone"), "404"])
    expect(row.filter(has_text="to /slow")).to_contain_text("queued")
    expect(tab.locator("#text")).to_contain_text("All about Home")
    release.set()
    expect(row.filter(has_text="to /slow")).to_contain_text("200")
    expect(tab.locator("h1")).to_contain_text("finished")
    tab.get_by_role("link", name="All pages").click()
    expect(row.filter(has_text="to /deep")).to_contain_text("past the depth")

    tab.get_by_role("link", name="Pages", exact=True).click()
    tab.get_by_role("searchbox").fill("GONE")
    tab.keyboard.press("Enter")
    expect(tab.locator("tbody tr")).to_have_count(1)
    tab.get_by_role("link", name="/gone").click()
    expect(tab.locator("main")).to_contain_text('the link "to /gone"')

    tab.get_by_role("link", name="Downloads").click()
    with tab.expect_download() as download:
        tab.get_by_role("link", name="sitemap.xml", exact=True).click()
    assert listed(site.origin, download.value.path()) == ["/", "/a", "/slow"]
    tab.get_by_role("link", name="Crawl another URL").click()
    expect(tab.locator("#projects")).to_contain_text(site.host)


def test_a_wrong_value_is_explained_beside_its_field_and_what_was_typed_is_kept(console, tab):
    tab.goto(console.link())
    tab.get_by_text("More options").click()
    typed = {"URL": "example.test", "Page limit": "many", "Seconds between requests": "-1", "Not these URLs": "*.pdf"}
    for label, text in typed.items():
        tab.get_by_label(label, exact=True).fill(text)
    tab.get_by_label("Ignore robots.txt").check()
    tab.get_by_role("button", name="Crawl").click()
    expect(tab.get_by_label("Page limit")).to_have_accessible_description("Give a whole number.")
    expect(tab.get_by_label("Page limit")).to_be_focused()
    expect(tab.locator("#delay-hint")).to_contain_text("at least 0")
    expect(tab.get_by_label("Ignore robots.txt")).to_be_checked()
    assert {label: tab.get_by_label(label, exact=True).input_value() for label in typed} == typed


@pytest.mark.parametrize("said", ["robots.txt forbids this crawl", "The site could not be reached"])
def test_a_site_that_cannot_be_crawled_gets_a_page_that_says_so(site, console, tab, said):
    site["/robots.txt"] = robots("Disallow: /")
    if "reached" in said:
        site.close()
    submit(tab, console, site.url)
    expect(tab.get_by_role("alert").filter(has_text=said)).to_contain_text(
        "disallowed by line 2" if "robots" in said else "refused"
    )


def test_a_crawl_is_paused_resumed_and_stopped_and_outlives_its_tab(site, console, tab):
    site["*"] = lambda hit: Answer(page(hit.path, f"/{len(site.hits)}", f"/{len(site.hits)}b"), delay=0.05)
    submit(tab, console, site.url, depth="")
    for button, phase in (("Pause", "paused"), ("Resume", "running"), ("Stop", "stopped"), ("Resume", "running")):
        tab.get_by_role("button", name=button).click()
        expect(tab.locator("h1")).to_contain_text(phase)
    expect(tab.locator(".chart.rate polyline")).to_be_attached()
    expect(tab.locator(".hosts")).to_contain_text(site.host)
    tab.close()
    asked = len(site.hits)
    wait_until(lambda: len(site.hits) > asked + 20)


def test_headers_are_asked_for_again_and_a_filter_is_applied_when_it_is_picked(site, console, tab):
    site.update({"/": page("Home", "/a", "/gone"), "/a": [Answer(status=503), page("A")]})
    tab.goto(console.link(console.crawl(site.url, retries=0, headers=["X-Key: 1"])))
    tab.get_by_label("give them again").fill("X-Key: 1")
    tab.get_by_role("button", name="Retry what failed").click()
    expect(tab.locator("#done")).to_have_text("3")
    tab.get_by_role("link", name="Pages", exact=True).click()
    tab.get_by_role("combobox", name="Status").click()
    tab.get_by_role("combobox", name="Status").select_option("404")
    expect(tab.locator("#answer tbody tr")).to_have_count(1)


def test_a_spider_is_run_now_and_paused_and_shows_its_items_and_tracebacks(site, consoles, tab):
    site.update({"/": page("<b>Home</b>".replace("<", "&lt;"), "/bad"), "/bad": "no title"})
    source = """
        class News(Spider):
            project = "news/daily"

            @schedule.cron("0 0 29 2 *")
            def start(self, ctx):
                ctx.dispatch(self.page, "$url")

            def page(self, ctx):
                ctx.save({"title": ctx.page.title.strip()}, "articles")
                ctx.enqueue_links()
    """
    console = consoles("--spiders", Path(write_spider("all/news.py", source, url=site.url)).parent)
    tab.goto(console.link("/spiders"))
    Path("all/broken.py").write_text("class")
    expect(tab.get_by_role("alert").filter(has_text="broken.py")).to_contain_text("could not be loaded")
    tab.get_by_role("link", name="news/daily").click()
    expect(tab.locator("#times")).to_contain_text("-02-29 00:00:00")
    tab.get_by_role("button", name="Pause schedule").click()
    expect(tab.locator("#times")).to_contain_text("Paused")
    tab.get_by_role("button", name="Run now").click()
    expect(tab.locator("#datasets td")).to_have_text(["<b>Home</b>"])
    tab.get_by_text("Traceback", exact=True).click()
    expect(tab.locator("#failures pre")).to_contain_text("ctx.page.title.strip()")
    with tab.expect_download() as download:
        tab.get_by_role("link", name="csv").click()
    assert Path(download.value.path()).read_text().split() == ["title", "<b>Home</b>"]
    assert console.json("/projects/news/daily/runs/1/audit")["counts"]
    assert site.url in console.get("/api/projects/news/daily/runs/1/files/sitemap.xml").text
    site["/bad"] = page("Mended")
    tab.get_by_role("button", name="Resume schedule").click()
    tab.get_by_role("link", name="Run 1").click()
    tab.get_by_role("button", name="Retry what failed").click()
    expect(tab.locator("#datasets td")).to_have_text(["Mended", "<b>Home</b>"])
    first = console.json("/projects/news/daily/runs/1")
    assert first["pulse"]["failed"] == 0
    assert first["pulse"]["queued"] == 0
    assert first["actions"] == []


def test_the_form_can_have_scripts_run(site, console, tab):
    site["/"] = "<title>App</title><script>document.write('<a href=/made>Made by a script</a>')</script>"
    site["/made"] = page("Made")
    tab.goto(console.link())
    tab.locator("form details").evaluate_all("all => all.forEach(each => each.open = true)")
    tab.get_by_label("Run scripts where pages need them").check()
    tab.get_by_label("URL", exact=True).fill(site.url)
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("Made by a script").first).to_be_visible()
    wait_until(lambda: "/made" in site.pages())
