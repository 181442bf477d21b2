"""The commands that work on what is stored: export, status and retry."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from sitecomb import Crawler
from tests.support.fork_server import COMMAND
from tests.support.running import crawl, read_lines, sitecomb
from tests.support.server import Answer, links


def exported(*arguments):
    result = sitecomb("export", *arguments)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_export_reads_the_latest_finished_run_and_names_its_limits(site):
    site["/"] = [
        links(1, 2, title="First"),
        links(1, 2, title="Second"),
        Answer(status=503, headers={"Retry-After": 9999}),
    ]
    for options in ({}, {"max_pages": 1}, {}):
        crawl(site.url, **options)
    hits = len(site.hits)
    result = sitecomb("export", site.url, "-o", "out.jsonl")
    assert [record["title"] for record in read_lines("out.jsonl")] == ["Second"]
    assert "1 record of run 2 (--max-pages 1)" in result.stderr
    assert len(exported(site.host, "--run", 1)) == 3
    assert len(site.hits) == hits


def test_queued_and_skipped_urls_are_exported_on_request_with_their_reasons(site):
    site["/"] = links("/a", "/a?gclid=1", "/x", "http://other.test/")
    crawl(site.url, max_pages=1, exclude="/x")
    assert [record["state"] for record in exported(site.host, "--queued")] == ["done", "queued"]
    assert [(record["reason"], record["error"]) for record in exported(site.host, "--skipped")[1:]] == [
        ("filtered", "excluded by /x"),
        ("out-of-scope", "out-of-scope"),
        ("merged", f"the same page as {site('/a')}"),
    ]


def test_a_dataset_is_exported_from_all_runs(site):
    site["/"] = [links(title="One"), links(title="Two")]
    crawler = Crawler()
    crawler.handler(lambda ctx: ctx.save({"title": ctx.page.title}))
    crawler.run_sync(site.url)
    crawler.run_sync(site.url)
    assert exported(site.host, "--dataset", "default") == [{"title": "One"}, {"title": "Two"}]
    assert exported(site.host, "--dataset", "default", "--run", 2) == [{"title": "Two"}]
    assert sitecomb("export", site.host, "--dataset", "typo").returncode == 2


def test_fields_choose_and_order_the_keys_of_a_dataset(site):
    site["/"] = "<p>"
    crawler = Crawler(project="p")
    crawler.handler(lambda ctx: [ctx.save(item) for item in ({"Name": "a", "net price": 1, "x": 0}, {"Name": "b"})])
    crawler.run_sync(site.url)
    assert sitecomb("export", "p", "--dataset", "default", "--fields", "net price, Name", "-o", "o.csv").returncode == 0
    wrong = sitecomb("export", "p", "--dataset", "default", "--fields", "name", "-o", "o.csv")
    assert wrong.returncode == 2
    assert "choose from Name, net price, x" in wrong.stderr
    assert "add --dataset default" in sitecomb("export", "p", "--fields", "Name").stderr
    assert Path("o.csv").read_text() == "net price,Name\n1,a\n,b\n"


def test_a_shell_completes_the_names_of_projects(site):
    sitecomb("crawl", site.url, "--project", "shop", "--storage", "data")
    words = {"COMP_WORDS": "sitecomb export --storage data s", "COMP_CWORD": "4", "_SITECOMB_COMPLETE": "bash_complete"}
    assert sitecomb(env=os.environ | words).stdout == "plain,shop\n"


@pytest.mark.parametrize("command", ["export", "status", "retry"])
def test_a_project_or_run_that_is_not_there_is_a_usage_error(site, command):
    site["/"] = "<p>"
    crawl(site.url)
    for arguments, said in ((["absent"], f"it holds {site.host}"), ([site.host, "--run", 9], "its latest is 1")):
        result = sitecomb(command, *arguments)
        assert result.returncode == 2
        assert said in result.stderr


def test_status_lists_projects_and_shows_failures(site):
    assert "no project here yet" in sitecomb("status").stderr
    site.update({"/": links("/a"), "/a": Answer(status=500)})
    crawl(site.url, retries=0)
    assert f"{site.host}: run 1, finished" in sitecomb("status").stdout
    assert f"Failed: {site('/a')}: the server answered 500" in sitecomb("status", site.host).stdout
    assert json.loads(sitecomb("status", site.host, "--json").stdout)["summary"]["failed"] == 1


def test_retry_fetches_only_what_failed_and_what_that_leads_to_with_the_runs_own_settings(site):
    site.update({"/": links("/a", "/b"), "/a": [Answer(status=500), links("/c", "/x")], "/b": "<p>", "/c": "<p>"})
    first = sitecomb("crawl", site.url, "--retries", 0, "--exclude", "/x", "--user-agent", "mybot/1", "-H", "X-Key: k")
    assert first.returncode == 1
    assert f"sitecomb retry {site.host}" in first.stderr
    assert "give x-key again" in sitecomb("retry", site.host).stderr
    site.hits.clear()
    assert sitecomb("retry", site.host, "-H", "X-Key: k").returncode == 0
    assert [(hit.path, hit.headers["user-agent"], hit.headers["x-key"]) for hit in site.page_hits()] == [
        ("/a", "mybot/1", "k"),
        ("/c", "mybot/1", "k"),
    ]
    assert [record["status"] for record in exported(site.host)] == [200] * 4
    assert "nothing to try again" in sitecomb("retry", site.host).stderr


def test_retry_brings_back_a_site_whose_robots_txt_was_down(site):
    site.update({"/robots.txt": [Answer(status=503), None], "/": "<p>", "/sitemap.xml": site("/a"), "/a": "<p>"})
    assert sitecomb("crawl", site.url, "--retries", 0).returncode == 1
    assert "Queued 2 requests again" in sitecomb("retry", site.host, "--no-crawl").stderr
    assert "Resuming run 1" in sitecomb("crawl", site.url).stderr
    assert sorted(site.pages()) == ["/", "/a"]


@pytest.mark.parametrize("command", ["export", "status"])
def test_standard_output_that_cannot_be_written_gets_one_line(site, command):
    site["/"] = "<p>"
    crawl(site.url)
    Path("read-only").touch()
    with Path("read-only").open() as output:
        result = subprocess.run([*COMMAND, command, site.host], stdout=output, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    assert "cannot write the output" in result.stderr


def test_a_report_names_the_page_limit_that_ended_its_crawl(site):
    site["*"] = links(*(f"/{number}" for number in range(10)))
    assert "(--max-pages 5)" in sitecomb("sitemap", site.url, "--max-pages", 5).stderr
