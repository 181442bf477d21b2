"""Routes, scrolling, clicking, and what arrives by ways other than a request."""

import msgspec
import pytest

from sitecomb import Crawler, Options, UsageError, explain_url, export_pages, schedule
from sitecomb.model.run import Job
from tests.support.running import crawl, read_lines
from tests.support.scripts import as_json, scripted
from tests.support.server import Answer, redirect

pytestmark = pytest.mark.usefixtures("chromium")

APP = scripted("""
    const show = () => {
        document.title = location.hash || "home";
        app.innerHTML = `<h2 id=top>${document.title}</h2><a href="#/">Home</a> <a href="#/guide/usage">Usage</a>
            <a href="#!faq">FAQ</a> <a href="#/guide/usage?id=top">Top</a> <a href="#top">Top</a>
            <a href="#/items/5/delete">Delete</a>`;
    };
    onhashchange = show; show()""")


def texts(site, **options):
    """The text of each page of a rendered crawl, by its path."""
    summary = crawl(site.url, render=True, **options).summary
    export_pages(summary.project, "out.jsonl", fields=["url", "text"])
    return {each["url"].removeprefix(site.origin): each["text"] for each in read_lines("out.jsonl")}


def test_routes_are_pages_unless_they_act(site):
    site["/"] = APP
    found = crawl(site.url, render=True, tabs=1)
    titles = {path: found[path]["title"] for path in found.ok}
    assert titles == {"/": "home", "/#/guide/usage": "#/guide/usage", "/#!faq": "#!faq"}
    assert explain_url(site("/#/items/5/delete")).reason == "action"


def test_a_stored_job_with_clicks_is_the_same_job():
    job = Job.of(Options(click="button"), ["http://example.test/"])
    assert msgspec.json.decode(msgspec.json.encode(job), type=Job) == job


def test_a_start_url_keeps_its_route_through_a_redirect(site):
    site.update({"/old": redirect("/"), "/": APP})
    assert crawl(site("/old#/guide/usage"), render=True, max_depth=0)["/#/guide/usage"]["title"] == "#/guide/usage"


def test_without_a_browser_a_route_is_only_a_fragment(site):
    site["/"] = '<a href="#/a">a</a>'
    assert crawl(site("/#/guide")).ok == ["/"]


def test_a_handler_that_renders_can_be_dispatched_a_route(site):
    site.update({"/start": "plain", "/": APP})
    crawler = Crawler()
    titles = []

    @crawler.handler
    def start(ctx):
        ctx.dispatch(route, "/#/guide/usage")

    @crawler.handler
    @schedule.render
    def route(ctx):
        titles.append(ctx.page.title)

    crawler.run_sync([site("/start")])
    assert titles == ["#/guide/usage"]


def test_an_inner_scroller_is_scrolled_to_its_end(site):
    site["/"] = scripted(
        """let n = 0;
        const more = () => { for (let i = 0; i < 10 && n < 50; i++) app.innerHTML += `<p style="height:50px">${++n}` };
        app.onscroll = () => app.scrollTop + 210 > app.scrollHeight && setTimeout(more, 20); more()""",
        '<div id="app" style="height:200px; overflow:auto"></div>',
    )
    assert texts(site, scroll=True)["/"].split() == [str(number) for number in range(1, 51)]


def test_a_button_is_clicked_for_as_long_as_it_adds_and_a_switch_is_left_open(site):
    site["/"] = scripted(
        """let n = 0;
        more.onclick = async () => { await fetch('/api', {method: 'POST'}); if (n < 3) app.innerHTML += `<p>${++n}` };
        fold.onclick = () => { part.innerHTML = part.innerHTML ? '' : '<p>Unfolded' }""",
        "<div id=app></div><button id=more>More</button><p><button id=fold>Fold</button><div id=part></div>"
        "<a class=next href=/elsewhere>Next</a>",
    )
    site.update({"/api": as_json(1), "/elsewhere": "Elsewhere"})
    found = texts(site, click=["button", ".next"])
    assert found["/"].split() == ["1", "2", "3", "More", "Fold", "Unfolded", "Next"]


def test_a_click_changes_nothing_on_the_site(site, caplog):
    site["/"] = scripted(
        "onsubmit = event => { event.preventDefault(); fetch('/by-form', {method: 'POST'}) }",
        """<button onclick="fetch('/by-label', {method: 'POST'})">Delete</button>
        <button onclick="fetch('/by-method', {method: 'DELETE'})">More</button>
        <form method=post><button>Go</button></form>""",
    )
    crawl(site.url, click="button")
    assert site.pages() == ["/"]
    assert '"Delete" was not clicked' in caplog.text


def test_a_page_is_taken_once_the_selector_matches_or_else_with_a_warning(site, caplog):
    fade = "app.animate({opacity: 0}, 500).onfinish = () => app.innerHTML = '<a href=/other>Late</a>'"
    site.update({"/": scripted(fade), "/other": scripted("", "Other")})
    assert texts(site, wait_for="#app a", timeout=4) == {"/": "Late", "/other": "Other"}
    assert "#app a did not appear" in caplog.text


def test_what_workers_and_indexeddb_deliver_is_waited_for(site):
    site["/"] = scripted("""
        const worker = new Worker('/worker.js');
        worker.postMessage('go');
        worker.onmessage = ({data}) => {
            worker.terminate();
            const opening = indexedDB.open('db');
            opening.onupgradeneeded = () => {
                const store = opening.result.createObjectStore('s');
                for (let n = 0; n < 1000; n++) store.put(data, n);
            };
            opening.onsuccess = () => {
                opening.result.transaction('s').objectStore('s').get(999).onsuccess = e => app.append(e.target.result);
            };
        }""")
    script = "onmessage = () => setTimeout(async () => postMessage(await (await fetch('/api')).json()), 400)"
    site.update({"/worker.js": Answer(script, type="text/javascript"), "/api": as_json("Delivered")})
    assert texts(site) == {"/": "Delivered"}


def test_a_worker_that_never_answers_is_reported(site, caplog):
    site["/"] = scripted("new Worker(URL.createObjectURL(new Blob(['']))).postMessage('go')")
    crawl(site.url, render=True, timeout=3)
    assert "had not settled" in caplog.text


@pytest.mark.parametrize("option", ["click", "wait_for"])
def test_a_bad_selector_is_refused_at_once(option):
    with pytest.raises(UsageError, match="not a CSS selector"):
        Options(**{option: "a["})
