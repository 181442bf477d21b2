import json
from urllib.parse import quote, unquote

from tests.support.reports import page
from tests.support.running import crawl, wait_until
from tests.support.screens import csv_rows, link, shown, texts
from tests.support.server import Answer
from tests.support.spiders import spider


def saved_as(got):
    return unquote(got.headers["content-disposition"].rpartition("=")[2]).removeprefix("utf-8''").strip('"')


def test_long_lists_have_a_total_and_go_on_to_their_end(site, console):
    site["/"] = page("Home", *(f"/{number}" for number in range(130)))
    site["*"] = lambda hit: page(hit.path, "/")
    run = console.crawl(site.url)

    links = shown(console, run)
    assert texts(links, "#links h2") == ["Links found 130 on the start page"]
    assert len(shown(console, run + link(links, "Next").partition("#")[0]).css("#links tbody tr")) == 30
    everywhere = shown(console, link(links, "All pages").partition("#")[0])
    assert texts(everywhere, "#links h2") == ["Links found 260 on all pages"]

    tree = shown(console, f"{run}/tree")
    assert len(shown(console, f"{run}/tree{link(tree, 'Next')}").css("tbody tr")) == 31


def test_changes_go_from_old_to_new_with_the_words_marked(site, console):
    site["/"] = page("Home", text="The kettle costs 20 euros today")
    first = console.crawl(site.url)
    assert "Nothing to compare yet" in texts(shown(console, f"{first}/diff"), "#answer")[0]

    site["/"] = page("Home", text="The kettle costs 25 euros today")
    second = console.crawl(site.url)
    for path in (f"{second}/diff", f"{first}/diff", f"{first}/diff?old=2"):
        changes = shown(console, path)
        assert texts(changes, "#answer h2, del, ins") == ["From run 1 to run 2", "20", "25"]
    assert csv_rows(console.get(f"/api{first}/files/diff.csv?old=2"))[1][2].count("20") == 1


def test_a_spider_has_its_changed_items_and_its_dataset_keeps_its_name(site, console):
    def save(self, ctx):
        ctx.save({"sku": "kettle", "price": ctx.page.title}, "商品", key="sku")

    for price in ("20", "25"):
        site["/"] = page(price)
        spider(start=lambda self, ctx: ctx.dispatch(self.page, site.url), page=save).run_sync()

    changes = shown(console, "/projects/p/runs/2/diff")
    assert texts(changes, "#changes b, del, ins") == ["kettle", "20", "25"]
    assert csv_rows(console.get(link(changes, "As .csv")))[1] == ["changed", "kettle", "price", "20", "25"]
    assert "title" in texts(shown(console, "/projects/p/runs/2/diff?of=pages"), "#changes .badge")
    assert saved_as(console.get(f"/api/projects/p/items?format=csv&dataset={quote('商品')}")) == "p-商品.csv"


def test_why_takes_a_path_and_names_the_depth_limit(site, console):
    site.update({"/": page("Home", "/a.html"), "/a.html": page("A", "/b.html"), "/b.html": page("B", "/c.html")})
    run = console.crawl(site.url, max_depth=1)
    expected = {
        "/a.html": "fetched, with status 200",
        "a.html": "fetched, with status 200",
        "/b.html": "it is at depth 2, and the depth limit is 1",
        "/c.html": "the run ended at its depth limit of 1",
        "ftp://x/": "not a web address",
    }
    for path, words in expected.items():
        assert words in texts(shown(console, f"{run}/why?url={path}"), "#answer")[0]


def test_each_download_works_and_has_a_name_of_its_own(site, console):
    site["/"] = page("Home", "/a")
    site["/a"] = page("A")
    run = console.crawl(site.url)
    addresses = shown(console, f"{run}/downloads").css(".offers a::attr(href)").getall()
    files = {saved_as(got): got for got in map(console.get, addresses)}
    assert len(files) == len(addresses)

    prefix = f"127.0.0.1-{site.port}-run-1"
    assert {"sitemap.xml", "llms.txt", f"{prefix}-links.xlsx", f"{prefix}-markdown.zip"} <= files.keys()
    assert "All about A" in [json.loads(line)["text"] for line in files[f"{prefix}-chunks.jsonl"].text.splitlines()]


def test_a_sitemap_that_cannot_be_made_says_why_in_place(site, console):
    site["/"] = page("Home", head="<meta name=robots content=noindex>")
    crawl(site.url)
    refused = console.get(f"/projects/{site.host}/runs/1/downloads/sitemap.xml").headers["location"]
    assert "No page belongs in a sitemap" in texts(shown(console, refused.partition("#")[0]), "#sitemap .alert")[0]

    site["*"] = lambda hit: Answer(page(hit.path, f"/{len(site.hits)}"), delay=0.05)
    site["/"] = page("Home", "/0")
    run = f"/projects/{site.host}/runs/2"
    console.post("/api/crawls", {"url": site.url, "max_depth": None, "no_sitemaps": True})
    wait_until(lambda: "/0" in site.pages())
    console.post(f"/api{run}/stop")
    console.wait_for(run, "stopped")
    offer = shown(console, f"{run}/downloads").css("#sitemap")
    assert not offer.css("a")
    assert "The run is unfinished" in texts(offer, "button[disabled] + p")[0]


def test_the_views_read_postgresql_too(site, database, consoles):
    site["/"] = page("Home", "/gone", text="<p class=price>20</p>")
    console = consoles("--storage", database)
    run = console.crawl(site.url)
    assert console.json(f"{run}/pages?extract=price=.price::text")["pages"][0]["cells"] == {"price": "20"}
    [figures] = console.json(f"/projects/{site.host}/trend")["runs"]
    assert (figures["pages"], figures["errors"]) == (2, 1)

    assert console.json(f"{run}/structure")["errors"] == 2
    console.ask("PUT", f"/api{run}/ignored/broken-link", headers={"Authorization": f"Bearer {console.token}"})
    assert console.json(f"{run}/structure")["errors"] == 0
