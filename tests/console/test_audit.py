from urllib.parse import urlencode

import pytest

from tests.support.reports import page
from tests.support.running import crawl, wait_until
from tests.support.screens import link, shown, texts
from tests.support.server import Answer


@pytest.fixture
def blog(site):
    """Each of 120 posts links to a page that is gone."""
    site["/"] = page("Home", "/lost", "/about/a", "/about/b", *(f"/posts/{number}" for number in range(120)))
    site.update({f"/posts/{number}": page(f"Post {number}", "/gone") for number in range(120)})
    site.update({"/about/a": page("A"), "/about/b": page("B")})
    crawl(site.url)
    site.run = f"/projects/{site.host}/runs/1"
    return site


def press(console, path, **fields):
    got = console.ask("POST", path, urlencode(fields), {"Authorization": f"Bearer {console.token}"})
    assert got.status == 303, got.text


def broken_links(console, run):
    return {each["url"]: each for each in console.json(f"{run}/audit?code=broken-link")["findings"]}


def test_the_audit_opens_on_the_worst_and_a_finding_leads_to_all_its_pages(blog, console):
    audit = shown(console, f"{blog.run}/audit")
    assert texts(audit, "#findings h2") == ["Broken links broken-link"]

    path = link(audit, "List all 120")
    first = shown(console, path)
    rest = shown(console, path + link(first, "Next"))
    assert {*texts(first, ".row a"), *texts(rest, ".row a")} == {f"/posts/{number}" for number in range(120)}

    own_view = console.get(link(first, "/posts/0")).headers["location"]
    assert texts(shown(console, own_view), "#answer > h2")[0] == "Post 0 200"


def test_a_page_counts_once_in_a_finding(site, console):
    site["/"] = page("Home", "/a", text="<a href=/gone>one</a> <a href=/gone>two</a>")
    site["/a"] = page("A", "/gone")
    run = console.crawl(site.url, max_depth=None)
    finding = broken_links(console, run)[site("/gone")]
    assert (finding["page_count"], finding["pages"][0]["text"]) == (2, "one; two")
    assert texts(shown(console, f"{run}/audit"), ".codes a")[0] == "error Broken links on 2 pages 1"


def test_what_is_ignored_stays_out_of_later_runs_and_downloads_until_it_is_restored(blog, console):
    key = broken_links(console, blog.run)[blog("/gone")]["key"]
    for name in (key, key, "description-missing"):
        press(console, f"{blog.run}/audit/ignore", name=name)
    assert list(broken_links(console, blog.run)) == [blog("/lost")]
    assert "description-missing" not in console.json(f"{blog.run}/audit")["counts"]
    assert f"broken-link,error,{blog('/gone')}" not in console.get(f"/api{blog.run}/files/audit.csv").text

    blog["/posts/0"] = page("Post 0", "/new-fault")
    later = console.crawl(blog.url, max_depth=None)
    assert broken_links(console, later).keys() == {blog("/lost"), blog("/new-fault")}
    press(console, f"{later}/audit/restore", name=key)
    assert blog("/gone") in broken_links(console, later)


def test_a_finished_audit_is_kept_across_starts_and_a_damaged_one_is_made_again(site, consoles, tmp_path):
    site["/"] = page("Home", "/gone")
    path = f"{consoles().crawl(site.url)}/audit"
    before = consoles().json(path)
    [file] = tmp_path.glob("sitecomb-data/*/indexes/1.audit")
    written = file.stat().st_ino
    assert consoles().json(path) == before
    assert file.stat().st_ino == written

    file.write_bytes(file.read_bytes()[:-20])
    assert consoles().json(path) == before


@pytest.mark.parametrize("limit", [{}, {"max_pages": 1}], ids=["finished", "limited"])
def test_outside_links_are_checked_for_a_stored_run(site, sites, console, limit):
    other = sites("127.0.0.2")
    other["/alive"] = page("Alive")
    site["/"] = page("Home", "/a", other("/alive"), other("/dead"), text="<img src=/missing.png alt=x>")
    site["/a"] = page("A")
    run = console.crawl(site.url, **limit)
    assert "broken-external-link" not in console.json(f"{run}/audit")["counts"]
    assert other.hits == []

    fetched = site.pages()
    press(console, shown(console, f"{run}/audit").css("form[action$=check]::attr(action)").get(), external="on")
    wait_until(lambda: other.hits)
    console.wait_for(run, "finished", "limited")
    [finding] = console.json(f"{run}/audit?code=broken-external-link")["findings"]
    assert finding["url"] == other("/dead")
    assert "broken-resource" in console.json(f"{run}/audit")["counts"]
    assert site.pages() == [*fetched, "/missing.png"]

    own_view = console.get(f"{run}/page?{urlencode({'url': other('/dead')})}").headers["location"]
    assert "404" in texts(shown(console, own_view), "#answer > h2")[0]


def test_the_audit_and_the_changes_say_first_that_a_run_has_collapsed(blog, console):
    blog.routes = {"/": page("Home", "/about/a"), "/about/a": page("A")}
    run = console.crawl(blog.url, max_depth=None)
    for tab in ("audit", "diff"):
        assert "run 2 has collapsed" in texts(shown(console, f"{run}/{tab}"), "#answer > :first-child")[0]


def test_the_project_page_charts_the_runs_and_shows_where_the_faults_are(blog, console):
    blog["/about/b"] = Answer(status=404)
    blog["/gone"] = page("Back")
    console.crawl(blog.url, max_depth=None)
    overview = shown(console, f"/projects/{blog.host}/overview")
    assert texts(overview, ".bars.pages title") == ["Run 1: 125", "Run 2: 125"]
    assert texts(overview, ".bars.errors title") == ["Run 1: 2", "Run 2: 2"]
    assert len(overview.css(".bars.milliseconds rect")) == 2

    folders = [title.rpartition(",")[0] for title in texts(overview, ".structure title")]
    assert folders == [
        f"{blog.host}/: 125 pages, 3 with errors",
        "about/: 2 pages, 1 with errors",
        "posts/: 120 pages, 0 with errors",
        "the rest: 3 pages, 2 with errors",
    ]
