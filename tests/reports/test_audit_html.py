"""The HTML report, in a real browser."""

from pathlib import Path

from playwright.sync_api import expect

from tests.support.reports import page
from tests.support.running import sitecomb

MARKUP = "</script></td><img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>"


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
