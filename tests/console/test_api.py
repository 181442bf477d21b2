import io
import json
import shutil
import time
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from sitecomb import Options, SitecombError, crawl_site, steer_crawl
from sitecomb.console.downloads import _sent
from sitecomb.console.forms import CrawlRequest
from sitecomb.console.launcher import Launcher
from sitecomb.console.runs import Runs
from tests.support.reports import page
from tests.support.running import crawl, start, wait_until
from tests.support.server import Answer, redirect, urlset
from tests.support.spiders import write_spider


@pytest.fixture
def shop(site):
    site["/"] = page("Home", "/shop/a", "/shop/old", "/shop/50%_off", "/gone", "/doc.pdf", "http://other.test/")
    site.update(
        {"/shop/a": page("Äpfel", "/shop/deep/b"), "/shop/deep/b": page("Pears", "/shop/a"), "/lone": page("Lone")}
    )
    site.update(
        {"/shop/old": redirect("/shop/a"), "/shop/50%_off": page("Sale"), "/sitemap.xml": urlset(site("/lone"))}
    )
    site["/doc.pdf"] = Answer("%PDF", type="application/pdf")
    crawl(site.url)
    site.run = f"/projects/{site.host}/runs/1"
    return site


@pytest.fixture
def endless(site):
    """Each page leads to two more, until the test says that it is enough."""
    site.last = 10**9
    site["*"] = lambda hit: Answer(
        page(hit.path, *(f"/{n}" for n in onward(int(hit.path[1:] or 0), site.last))), delay=0.02
    )
    site["/robots.txt"] = ""
    return site


def onward(number, last):
    return [each for each in (2 * number + 1, 2 * number + 2) if each <= last]


def test_a_crawl_that_began_elsewhere_is_searched_filtered_and_sorted(shop, console):
    def found(query):
        return [each["url"].removeprefix(shop.origin) for each in console.json(f"{shop.run}/pages?{query}")["pages"]]

    assert [(each["project"], each["phase"], each["pulse"]["done"]) for each in console.json("/projects")] == [
        (shop.host, "finished", 8)
    ]
    assert found("q=%C3%A4PFEL") == ["/shop/a"]
    assert found("q=%25_") == ["/shop/50%_off"]
    assert found("q=%22'") == []
    assert found("status=4xx") == ["/gone"]
    assert found("depth=none") == ["/lone"]
    assert found("type=application/pdf") == ["/doc.pdf"]
    assert found("q=shop&status=200&sort=depth&reverse=1&count=1") == ["/shop/deep/b"]
    assert found("sort=url&start=6") == ["/shop/deep/b", "/shop/old"]
    assert console.json(f"{shop.run}/pages")["statuses"] == {"200": 6, "302": 1, "404": 1}


def test_a_page_has_its_links_in_and_out_its_attempts_and_its_why(shop, console):
    [listed] = console.json(f"{shop.run}/pages?q=pfel")["pages"]
    found = console.json(f"{shop.run}/pages/{listed['id']}")
    assert "All about Äpfel" in found["text"]
    assert ["content-type", "text/html"] in found["headers"]
    assert [link["status"] for link in found["links"]] == [200]
    assert [attempt["status"] for attempt in found["attempts"]] == [200]
    inbound = console.json(f"{shop.run}/pages/{listed['id']}/inbound")
    assert {each["url"] for each in inbound} == {shop.url, shop("/shop/old"), shop("/shop/deep/b")}
    assert [step["url"] for step in console.json(f"{shop.run}/why?url={shop('/shop/a')}")["route"]] == [
        shop.url,
        shop("/shop/a"),
    ]


def test_the_audit_the_tree_and_the_diff(shop, console):
    assert console.json(f"{shop.run}/audit")["findings"][0]["url"] == shop("/gone")
    assert [each["url"] for each in console.json(f"{shop.run}/audit?code=orphan")["findings"]] == [shop("/lone")]
    root = console.json(f"{shop.run}/tree")
    assert root["folders"] == [{"url": shop("/shop/"), "count": 4, "broken": 0}]
    assert len(root["pages"]) == 4
    shop["/lone"] = page("Lone", text="Other words")
    later = console.crawl(shop.url, max_depth=None)
    assert console.json(f"{later}/diff")["changes"] == [
        {"change": "content", "url": shop("/lone"), "before": "All about Lone", "after": "Other words", "text": None}
    ]
    assert "Other words" in console.get(f"{later}/diff").text
    for path in ("", "/pages", "/pages/1", "/audit", "/tree", "/diff", "/downloads", "/why", "/why?url=x"):
        assert console.get(shop.run + path).status == 200
        assert console.get(later + path).status == (404 if path == "/pages/1" else 200)


def test_every_download_is_an_attachment_with_its_content(shop, console):
    names = [
        "sitemap.xml",
        "sitemap.txt",
        "pages.csv",
        "pages.json",
        "pages.jsonl",
        "audit.html",
        "audit.csv",
        "pages.csv?fields=url,text",
        "llms.txt",
        "llms-full.txt",
    ]
    for name in [*names, "sitemap.xml.gz", "pages.parquet"]:
        got = console.get(f"/api{shop.run}/files/{name}")
        assert got.status == 200
        assert got.headers["content-disposition"].startswith("attachment")
        assert name not in names or shop("/lone") in got.text


def test_the_markdown_of_a_run_comes_as_one_archive(shop, console):
    archive = zipfile.ZipFile(io.BytesIO(console.get(f"/api{shop.run}/files/markdown.zip").body))
    assert shop("/lone") in archive.read("markdown/lone.md").decode()


def test_a_sitemap_in_parts_comes_as_one_archive():
    sent = _sent(
        "sitemap.xml", lambda path: [path.with_name(name).write_text("x") for name in (path.name, "sitemap-1.xml")]
    )
    assert zipfile.ZipFile(io.BytesIO(sent.path.read_bytes())).namelist() == ["sitemap-1.xml", "sitemap.xml"]
    shutil.rmtree(sent.path.parent)


def test_the_links_found_are_given_once_across_their_pages(site, console):
    site["/"] = page("Home", *(f"/{number}" for number in range(130)), "/0")
    site["*"] = lambda hit: page(hit.path, "/")
    path = console.crawl(site.url)
    after = ""
    links = []
    while after is not None:
        part = console.json(f"{path}/links?after={after}")
        links = links + part["links"]
        after = part["after"]
    assert len(links) == 260
    assert len({(link["on"], link["url"]) for link in links}) == 260
    assert {link["status"] for link in links} == {200}


def test_a_crawl_in_another_process_is_paused_retried_and_stopped_and_then_resumed_here(endless, console):
    endless["/1"] = [Answer(status=500), page("Mended")]
    process = start("crawl", endless.url, "--retries", 0, "--no-sitemaps", "-o", "out.csv")
    path = f"/projects/{endless.host}/runs/1"
    wait_until(lambda: len(endless.hits) > 10 and console.json(path)["pulse"]["failed"])
    console.post(f"/api{path}/pause")
    console.wait_for(path, "paused")
    wait_until(lambda: console.json(path)["pulse"]["rate"] == 0)
    asked = len(endless.hits)
    assert console.json(path)["pulse"]["done"] == asked - 2  # less robots.txt and the failure
    assert console.post(f"/api{path}/retry").status == 200
    assert console.post(f"/api{path}/resume").status == 200
    wait_until(lambda: len(endless.times("/1")) == 2 and len(endless.hits) > asked + 5)
    console.post(f"/api{path}/stop")
    assert "told to stop" in process.communicate()[1]
    assert process.returncode == 1
    console.wait_for(path, "stopped")
    endless.last = 0
    assert console.post(f"/api{path}/pause").status == 422
    console.post(f"/api{path}/resume")
    console.wait_for(path, "finished")
    assert console.json(f"{path}/summary")["failed"] == 0
    assert console.json(path)["pulse"]["queued"] == 0


def test_a_crawl_is_resumed_after_its_server_was_killed(endless, consoles):
    first = consoles(is_forked=False)
    path = "/projects/{project}/runs/{run}".format(
        **first.post("/api/crawls", {"url": endless.url, "max_depth": None, "no_sitemaps": True}).json()
    )
    wait_until(lambda: len(endless.hits) > 20)
    assert "being crawled already" in first.post("/api/crawls", {"url": endless.url}).json()["fields"]["url"]
    first.process.kill()
    second = consoles()
    second.wait_for(path, "stopped")
    endless.last = 0
    second.post(f"/api{path}/resume")
    second.wait_for(path, "finished")
    urls = [json.loads(line)["url"] for line in second.get(f"/api{path}/files/pages.jsonl").text.splitlines()]
    assert len(urls) == len(set(endless.pages()))
    assert len(endless.times("/")) == 1


def test_the_death_of_a_crawl_is_shown_on_its_own_run_alone(endless):
    with closing(Launcher(None, public_only=False)) as launcher:
        runs = Runs(None, launcher, None)
        project, _ = launcher.start(CrawlRequest(endless.url, max_depth=None))
        wait_until(lambda: len(endless.hits) > 5)
        launcher._supervisor._children[project]._process.kill()
        wait_until(lambda: runs.standing(project, 1).error)
        crawl(endless.url, fresh=True, max_depth=0)
        assert runs.standing(project, 1).error
        assert not runs.standing(project, 2).error
        with pytest.raises(SitecombError, match="99"):
            runs.standing(project, 99)


def test_what_failed_is_retried_after_the_run(site, console):
    site.update({"/": page("Home", "/a"), "/a": [Answer(status=503), page("A")]})
    path = console.crawl(site.url, retries=0)
    assert [each["url"] for each in console.json(f"/projects/{site.host}/failures")] == [site("/a")]
    console.post(f"/api{path}/retry")
    wait_until(lambda: console.json(path)["phase"] == "finished" and not console.json(path)["pulse"]["failed"])
    assert console.json(f"{path}/pages")["statuses"] == {"200": 2}


def test_a_run_with_headers_goes_on_only_once_they_are_given_again(site, console):
    site.update({"/": page("Home", "/a"), "/a": [Answer(status=503), page("A")]})
    path = console.crawl(site.url, retries=0, headers=["X-Key: 1"])
    assert console.json(path)["headers"] == ["x-key"]
    assert console.post(f"/api{path}/retry").status == 422
    console.post(f"/api{path}/retry", {"headers": ["X-Key: 1"]})
    wait_until(lambda: console.json(path)["phase"] == "finished" and not console.json(path)["pulse"]["failed"])
    assert len(site.times("/a")) == 2


def test_a_spider_that_was_asked_to_run_again_stays_stopped(endless, consoles):
    source = """
        class Walk(Spider):
            project = "walk"

            def start(self, ctx):
                ctx.dispatch(self.page, "$url")

            def page(self, ctx):
                ctx.enqueue_links()
    """
    console = consoles("--spiders", write_spider("walk.py", source, url=endless.url))
    wait_until(lambda: len(endless.hits) > 5)
    assert console.post("/api/projects/walk/spider/run").status == 200
    assert console.post("/api/projects/walk/runs/1/stop").status == 200
    console.wait_for("/projects/walk/runs/1", "stopped")
    asked = len(endless.hits)
    time.sleep(1.5)
    assert len(endless.hits) == asked


def test_an_index_that_was_deleted_is_made_again(shop, console):
    before = console.json(f"{shop.run}/pages")
    shutil.rmtree(next(Path().glob("sitecomb-data/*/indexes")))
    assert console.json(f"{shop.run}/pages") == before


def test_each_wrong_value_is_named_and_nothing_is_started(console):
    wrong = {
        "url": "no url",
        "max_depth": -1,
        "concurrency": 999,
        "exclude": ["re:("],
        "headers": ["A"],
        "scope": "near",
    }
    got = console.post("/api/crawls", wrong)
    assert got.status == 422
    assert got.json()["fields"].keys() == wrong.keys()
    assert console.json("/projects") == []
    for name, value in (("maxdepth", 5), ("include", ["\ud800"])):
        assert console.post("/api/crawls", {"url": "no url", name: value}).json()["fields"].keys() >= {name}
    assert console.post("/api/crawls", {"url": 7}).json()["fields"].keys() == {"url"}
    for path in ("/api/projects/x/runs/1", "/projects/x/runs/1", "/nowhere"):
        assert console.get(path).status == 404


def test_the_description_covers_every_route_and_resolves(console):
    description = console.json("/openapi.json")
    named = {part.rpartition("/")[2] for part in json.dumps(description).split('"') if part.startswith("#/components")}
    assert named <= description["components"]["schemas"].keys()
    assert {"Standing", "PageList", "CrawlRequest", "Explanation"} <= named
    answers = [route["responses"] for methods in description["paths"].values() for route in methods.values()]
    assert all("content" in each.get("200", each.get("201")) for each in answers if "202" in each)
    assert {"/api/crawls", "/api/projects/{project}/runs/{run}/search"} <= description["paths"].keys()


async def test_a_command_is_only_for_a_crawl_that_is_running(site):
    site["/"] = page("Home")
    await crawl_site(site.url, Options())
    with pytest.raises(SitecombError, match="no crawl of"):
        steer_crawl(site.host, "pause")


def test_a_download_leaves_no_file_even_if_its_range_is_refused(site, consoles, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    site["/"] = "<title>Home</title>"
    console = consoles()
    path = f"/api{console.crawl(site.url)}/files/pages.csv"
    assert console.get(path).status == 200
    assert console.get(path, Range="bytes=999999-").status == 416
    wait_until(lambda: not any(temporary.iterdir()))
