"""The HTML report, in a real browser."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from playwright.sync_api import expect

from sitecomb import write_audit
from sitecomb.reports.audit import html_report
from tests.support.reports import make_audit, page
from tests.support.running import sitecomb

MARKUP = "</script></td><img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>"


def write_report(url):
    with ThreadPoolExecutor() as thread:  # the browser has this thread's event loop
        write_audit(thread.submit(make_audit, url, only="links").result(), "report.html")


def test_the_report_loads_nothing_shows_crawled_text_as_text_and_filters(site, tab):
    escaped = MARKUP.replace("&", "&amp;").replace("<", "&lt;")
    articles = [f"/blog/{number}" for number in range(120)]
    site["/"] = page(escaped, *articles, "/it's", text=f'<a href="/gone#x">{escaped}</a>')
    site.update({path: page(f"Post {path}") for path in articles} | {"/it's": page("")})
    assert sitecomb("audit", site.url, "-o", "report.html").returncode == 1
    requests = []
    complaints = []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.on("pageerror", complaints.append)
    tab.goto(address := Path("report.html").resolve().as_uri())

    assert tab.title() == f"Audit of {site.url}"
    assert tab.locator("img").count() == 0
    expect(tab.locator("#broken-link q")).to_have_text(MARKUP)
    assert tab.locator("figcaption").all_inner_texts() == ["Status", "Clicks from the start", "Response time"]
    assert tab.locator("figure").first.inner_text().split() == ["Status", "200", "122", "404", "1"]

    tab.get_by_label("Severity").select_option("warning")
    expect(tab.locator("#findings h3:visible")).to_have_text(["Missing titles"])
    rows = tab.locator("#pages tbody tr:visible")
    expect(rows).to_have_count(50)
    tab.get_by_role("button", name="Show more (73 left)").click()
    expect(rows).to_have_count(123)
    tab.get_by_label("Filter the pages").fill("POST blog/11")
    expect(rows).to_have_count(11)

    tab.locator("#tree summary", has_text="blog/").click()
    expect(tab.locator("#tree a:visible")).to_have_count(122)
    assert requests == [address]
    assert complaints == []


def test_the_filter_finds_pages_that_are_not_drawn_and_addresses_in_any_spelling(site, tab):
    paths = [*(f"/a{number}" for number in range(40)), "/z-caf%C3%A9"]
    site.update({path: page(path, "/gone") for path in paths} | {"/": page("Home", *paths)})
    write_report(site.url)
    tab.goto(Path("report.html").resolve().as_uri())

    for typed in ("Z-CAFÉ", "caf%c3%a9", site("/z-caf%C3%A9")):
        tab.get_by_label("Filter the findings").fill(typed)
        expect(tab.locator("#findings output")).to_have_text("1 match")
        expect(tab.locator(".found li")).to_have_text(["/z-café to /gone"])
    tab.get_by_label("Filter the pages").fill("café")
    expect(tab.locator("#pages tbody a:visible")).to_have_text(["/z-café"])


def test_the_filter_says_what_it_cannot_search(site, tab, monkeypatch):
    monkeypatch.setattr(html_report, "_MOST_FINDINGS", 1)
    site["/"] = page("Home", "/gone-1", "/gone-2")
    write_report(site.url)
    tab.goto(Path("report.html").resolve().as_uri())
    tab.get_by_label("Filter the findings").fill("gone-2")
    expect(tab.locator("#findings output")).to_contain_text("0 matches. Not searched: 1 more")
