"""What a crawl says of the shapes that it left, and what it never leaves."""

import json
from pathlib import Path

import pytest

from sitecomb import Crawler, explain_url
from tests.support.generated_sites import page, prose, wiki
from tests.support.running import crawl, crawl_summary, sitecomb
from tests.support.server import urlset

SHAPE = "/wiki/*?action=edit"


def serve(site, pages=wiki):
    site["*"] = lambda hit: pages(hit.path)


def edits(site):
    return {path for path in site.paths() if "edit" in path}


def test_the_commands_name_a_skipped_shape_with_its_count_and_an_example(site):
    serve(site)
    crawled = sitecomb("crawl", site.url, "--quiet")
    left = f"{100 - len(edits(site))} URLs like {site(SHAPE)}, such as {site.origin}/wiki/"
    assert crawled.returncode == 0
    assert left in crawled.stderr
    assert left in sitecomb("status", site.url).stdout

    [shape] = json.loads(sitecomb("status", site.url, "--json").stdout)["summary"]["skipped_shapes"]
    assert left in sitecomb("why", shape["example"]).stdout
    sitecomb("audit", site.url, "--no-crawl", "-o", "report.html")
    assert left in Path("report.html").read_text()


def test_the_console_names_a_skipped_shape(site, console):
    serve(site)
    summary = crawl_summary(site.url)
    assert site(SHAPE) in console.get(f"/projects/{summary.project}/runs/1").text


def test_what_a_sitemap_lists_is_never_skipped(site):
    serve(site)
    views = [f"{path}?action=edit" for path in crawl(site.url).ok if path.startswith("/wiki") and "?" not in path]
    site["/sitemap.xml"] = urlset(*map(site, views))
    assert crawl_summary(site.url).skipped_shapes == []


@pytest.mark.parametrize(("how", "is_all"), [({}, False), ({"selector": "a"}, True), ({"include": "/wiki/**"}, True)])
def test_a_handler_gets_all_the_links_that_it_picks(site, how, is_all):
    serve(site)
    crawler = Crawler()

    @crawler.handler
    def follow(ctx):
        ctx.enqueue_links(**how)

    crawler.run_sync(site.url)
    assert (len(edits(site)) == 100) is is_all


def test_a_sample_that_brought_nothing_new_is_no_real_page(site):
    def pages(target):
        if target == "/":
            return page("Home", prose("home"), ["/day?date=2027-01-01"])
        year = int(target[-10:-6]) if "date" in target else None
        return year and page(target[-10:], "No events.", [f"/day?date={year + 1}-01-01"])

    serve(site, pages)
    crawl_summary(site.url)
    assert explain_url(site("/day?date=2030-01-01")).left_out.reason == "nothing-new"
