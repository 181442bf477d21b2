"""Every screen passes axe-core, fits a phone and can be walked with the keyboard, in light and in dark."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.chromium import launched
from tests.support.reports import page
from tests.support.running import crawl
from tests.support.server import Answer
from tests.support.spiders import spider

pytestmark = pytest.mark.xdist_group("console-screens")

PHONE = {"width": 390, "height": 700}
DESK = {"width": 1280, "height": 800}
LONG = "/" + "long" * 60

_UNFOLD = "document.querySelectorAll('details:not(.menu)').forEach((each) => { each.open = true; })"
# Lists the controls that are drawn, and that either cannot be tabbed to or do not show that they have the focus.
_BEYOND_THE_KEYBOARD = """() => [...document.querySelectorAll("a, button:enabled, input, select, textarea, summary")]
    .filter((control) => control.checkVisibility())
    .filter((control) => {
        control.focus({ focusVisible: true });
        const hasFocus = control.tabIndex >= 0 && document.activeElement === control;
        return !hasFocus || getComputedStyle(control).outlineStyle === "none";
    })
    .map((control) => control.outerHTML)"""


@pytest.fixture(scope="module")
def browser(chromium_launcher):
    """One for all these tests."""
    with launched(chromium_launcher) as running:
        yield running


@pytest.fixture
def run(site, console):
    """The path of a project's second run, which has faults and changes."""
    shop = [f"/shop/{number}" for number in range(4)]
    site.update({path: page(path, "/gone") for path in shop})
    site.update({"/": page("word" * 50, LONG, "/down", *shop), LONG: page("Long"), "/down": Answer(status=500)})
    console.crawl(site.url, max_depth=None, retries=0)
    site[LONG] = page("Long", text="Other words")
    return console.crawl(site.url, max_depth=None, retries=0)


def visit(tab, console, path):
    tab.goto(console.link().replace("/?", path + ("&" if "?" in path else "?")))
    expect(tab.get_by_text("This page fills in by itself")).to_have_count(0)


def faults_of(tab):
    """What is wrong with the page that the tab shows."""
    tab.evaluate(_UNFOLD)
    violations = Axe().run(tab).response["violations"]
    serious = [each for each in violations if each["impact"] in ("serious", "critical")]
    faults = [f"{each['id']}: {node['html']}" for each in serious for node in each["nodes"]]
    if tab.evaluate("document.documentElement.scrollWidth") > tab.viewport_size["width"]:
        faults.append("wider than the screen")
    tab.keyboard.press("Tab")
    return faults + tab.evaluate(_BEYOND_THE_KEYBOARD)


@pytest.fixture
def screens(site, console, run):
    """The path of each screen."""

    def save(self, ctx):
        ctx.save({"sku": "kettle", "price": len(site.hits)}, key="sku")
        ctx.dispatch(self.fail, site("/shop/0"))

    def fail(self, ctx):
        raise KeyError("price")

    for _ in range(2):
        in_thread(spider(start=lambda self, ctx: ctx.dispatch(self.page, site.url), page=save, fail=fail).run_sync)
    in_thread(lambda: crawl(site("/gone"), project="dead"))
    in_thread(lambda: crawl(site.url, project="limited", max_pages=1))

    first = console.json(f"{run}/pages")["pages"][0]["id"]
    key = console.json(f"{run}/audit")["findings"][0]["key"]
    tabs = ("", "/pages?q=shop", f"/pages/{first}", "/why?url=/gone", "/audit", f"/findings/{key}", "/tree", "/diff")
    return [
        *("/", "/spiders", "/projects/p/spider", "/projects/p/runs/2/diff", "/projects/dead/runs/1", "/nowhere"),
        "/projects/limited/runs/1",
        *(run + tab for tab in (*tabs, "/downloads")),
        f"/projects/{site.host}/overview",
    ]


def in_thread(function):
    """Playwright holds this thread's event loop, so a crawl needs another thread."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(function).result()


@pytest.mark.parametrize(("size", "scheme"), [(PHONE, "dark"), (DESK, "light")], ids=["dark-phone", "light-desk"])
def test_every_screen_is_accessible(console, screens, tab, size, scheme):
    tab.set_viewport_size(size)
    tab.emulate_media(color_scheme=scheme)
    faults = []
    for path in screens:
        visit(tab, console, path)
        faults += [f"{path}: {fault}" for fault in faults_of(tab)]
    assert not faults, "\n".join(faults)


def test_on_a_phone_the_chosen_findings_and_the_menu_of_runs_are_in_view(console, run, tab):
    tab.set_viewport_size(PHONE)
    visit(tab, console, f"{run}/audit")
    tab.locator(".codes a").last.click()
    expect(tab.locator("#findings .row").first).to_be_in_viewport()

    tab.get_by_text("Runs", exact=True).click()
    expect(tab.get_by_role("link", name="Run 1")).to_be_in_viewport(ratio=1)


def test_the_table_is_shaped_and_downloaded_with_the_keyboard_alone(console, run, tab):
    def go_to(control):
        for _ in range(100):
            tab.keyboard.press("Tab")
            if control.evaluate("control => control === document.activeElement"):
                return
        pytest.fail("Tab does not reach it")

    visit(tab, console, f"{run}/pages")
    go_to(tab.get_by_text("Columns, and a filter"))
    tab.keyboard.press("Enter")
    go_to(tab.get_by_label("A new column"))
    tab.keyboard.type("words=main::text\n")
    expect(tab.locator("tbody")).to_contain_text("Other words")

    go_to(tab.get_by_text("Download this view"))
    tab.keyboard.press("Enter")
    tab.keyboard.press("Tab")
    with tab.expect_download() as download:
        tab.keyboard.press("Enter")
    assert "Other words" in download.value.path().read_text()
