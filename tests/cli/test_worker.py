import asyncio
import sys
import threading
from pathlib import Path

import pytest

from benchmarks.postgres import PASSWORD
from sitecomb import Options, crawl_site, join_crawl, steer_crawl
from tests.support.running import read_lines, sitecomb, start, wait_until
from tests.support.server import Answer, held, links, redirect
from tests.support.spiders import items, write_spider
from tests.support.workers import standing, tree, wait_for_workers

SHOP = """
    import os
    class Shop(Spider):
        project = "p"
        def start(self, ctx):
            ctx.dispatch(self.index, "$url")
        def index(self, ctx):
            ctx.enqueue_links(handler="$detail")
        def $detail(self, ctx):
            ctx.save({"url": ctx.url, "process": os.getpid()})
"""


def abandoned(site, processes, *command):
    """Begins a run, and kills it at its first page."""
    site["/"] = [held(threading.Event()), site.routes["/"]]
    leader = processes.start(*command)
    wait_until(site.pages)
    leader.kill()
    leader.wait()
    site.hits.clear()


@pytest.mark.parametrize(
    "arguments", [("worker", "--project", "p"), ("crawl", "$url", "--workers", 2), ("run", "shop.py", "--workers", 2)]
)
def test_workers_need_postgresql_and_say_so(site, arguments):
    write_spider("shop.py", SHOP, url=site.url, detail="detail")
    result = sitecomb(*(site.url if each == "$url" else each for each in arguments))
    assert result.returncode == 2
    assert "needs PostgreSQL" in result.stderr
    assert site.hits == []
    assert not Path("sitecomb-data").exists()


@pytest.mark.usefixtures("database")
def test_a_worker_takes_its_settings_from_the_store_and_finishes_the_run_alone(site, processes):
    tree(site, 40)
    options = "--max-pages", 9, "--exclude", "/2", "--user-agent", "mine", "-H", "Accept-Language: de", "-H", "X-Key: 1"
    abandoned(site, processes, "crawl", site.url, "--project", "p", *options)
    assert "give x-key again" in sitecomb("worker", "--project", "p").stderr
    result = sitecomb("worker", "--project", "p", "-H", "X-Key: 1")
    assert result.returncode == 0
    assert "Run 1 of p: limited" in result.stderr
    assert standing().run.state == "limited"
    assert len(site.pages()) == 9
    assert "/2" not in site.pages()
    sent = {tuple(map(hit.headers.get, ("user-agent", "accept-language", "x-key"))) for hit in site.hits}
    assert sent == {("mine", "de", "1")}
    result = sitecomb("worker", "--project", "p", "--wait", 0)
    assert result.returncode == 0
    assert result.stderr == "There is no unfinished run to join.\n"


@pytest.mark.usefixtures("database")
def test_a_worker_that_lacks_a_handler_says_so_and_leaves_its_requests(site, processes):
    site.update({"/": links("/a", "/b"), "/a": held(threading.Event()), "/b": held(threading.Event())})
    leader = processes.start("run", write_spider("shop.py", SHOP, url=site.url, detail="detail"))
    wait_until(lambda: len(site.pages()) == 3)
    leader.kill()
    site.update({"/a": "a", "/b": "b"})
    result = sitecomb("worker", "--project", "p")
    assert result.returncode == 2
    assert "give it their file" in result.stderr
    result = sitecomb("worker", write_spider("old.py", SHOP, url=site.url, detail="other"))
    assert result.returncode == 1
    assert "no handler detail" in result.stderr
    assert len(site.pages()) == 3
    assert standing().summary.queued == 2
    assert standing().summary.failed == 0
    assert sitecomb("worker", "shop.py").returncode == 0
    assert len(items()) == 2


@pytest.mark.usefixtures("database")
def test_a_crawlers_script_is_a_workers_file_too(site, processes):
    site.update({"/": links("/a"), "/a": "a"})
    Path("script.py").write_text(
        "from sitecomb import Crawler\ncrawler = Crawler(project='p')\n@crawler.handler\n"
        "def page(ctx):\n    ctx.save({'url': ctx.url})\n    ctx.enqueue_links()\n"
        f"if __name__ == '__main__':\n    crawler.run_sync(['{site.url}'])\n"
    )
    site["/"] = [held(threading.Event()), site.routes["/"]]
    leader = start("script.py", command=[sys.executable])
    wait_until(site.pages)
    leader.kill()
    leader.communicate()
    assert sitecomb("worker", "script.py").returncode == 0
    assert len(items()) == 2


@pytest.mark.usefixtures("database")
def test_local_workers_share_the_work_and_get_the_commands_login(site):
    paths = tree(site, 200, delay=0.02)
    result = sitecomb("crawl", f"http://me:word@{site.host}/", "--workers", 2, "-o", "out.jsonl")
    assert result.returncode == 0, result.stderr
    assert len(read_lines("out.jsonl")) == 200, result.stderr
    assert sorted(site.pages()) == paths, result.stderr
    assert all("authorization" in hit.headers for hit in site.hits)


def test_status_and_the_console_list_the_workers_and_steer_them_all(database, site, forked, consoles):
    tree(site, 2000, delay=0.05)
    everyone = [forked.start("crawl", site.url, "--project", "p", "--storage", database), *forked.workers(1)]
    wait_for_workers(2)
    wait_until(lambda: any(worker.rate for worker in standing().workers))
    console = consoles("--storage", database)
    said = sitecomb("status", "p").stdout
    page = console.get("/projects/p/runs/1").text
    assert said.count("pages/s") == 2
    assert len(console.json("/projects/p/runs/1")["workers"]) == 2
    assert all(f":{each.pid}" in text for each in everyone for text in (said, page))
    steer_crawl("p", "stop")
    assert all("told to stop" in forked.ends(each)[1] for each in everyone)
    assert standing().workers == []
    assert PASSWORD not in page + console.get("/").text


def test_a_hint_names_the_database_without_its_password(database, site):
    site["/"] = Answer("ok")
    said = sitecomb("crawl", site.url, "--storage", database).stderr
    assert f"--storage {database.replace(f':{PASSWORD}', '')} -o" in said


@pytest.mark.usefixtures("database")
def test_a_start_url_that_has_moved_ties_the_scope_in_a_worker_that_did_not_dispatch_it(site, sites, processes):
    moved = sites("127.0.0.2")
    site["/old"] = [held(threading.Event()), redirect(moved("/new"))]
    moved.update({"/new": links("/a"), "/a": "a"})
    leader = processes.start("run", write_spider("shop.py", SHOP, url=site("/old"), detail="detail"))
    wait_until(site.pages)
    leader.kill()
    assert sitecomb("worker", "shop.py").returncode == 0
    assert moved.pages() == ["/new", "/a"]


@pytest.mark.usefixtures("database")
def test_a_program_can_start_workers_and_be_one(site, processes):
    tree(site, 40)
    shared = asyncio.run(crawl_site(site.url, Options(project="q"), workers=2))
    site.hits.clear()
    abandoned(site, processes, "crawl", site.url, "--project", "p")
    joined = join_crawl(options=Options(project="p"))
    for summary in (shared, joined):
        assert summary.complete is True
        assert summary.ok == len(site.pages())
