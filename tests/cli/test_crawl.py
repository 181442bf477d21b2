import csv
import json
import os
import pty
import subprocess
from pathlib import Path

import pytest

from tests.support.fork_server import COMMAND
from tests.support.running import read_lines, sitecomb
from tests.support.server import Answer, links, redirect


def test_one_command_puts_every_page_in_a_file(site):
    site.update({"/": links("/old", "/gone", "http://other.test/", title="Home"), "/old": redirect("/", 301)})
    result = sitecomb("crawl", site.host, "-o", "out.jsonl")
    assert result.returncode == 0
    assert result.stdout == ""
    blank = {"content_type": "text/html", "title": None, "depth": 1, "location": None, "error": None}
    assert read_lines("out.jsonl") == [
        {**blank, "url": site.url, "status": 200, "title": "Home", "depth": 0},
        {**blank, "url": site("/old"), "status": 301, "location": site.url},
        {**blank, "url": site("/gone"), "status": 404},
    ]
    assert (
        "3 pages done (1 ok, 1 redirected, 1 not found or refused), 0 failed\nSkipped: 1 out-of-scope" in result.stderr
    )
    assert "\x1b" not in result.stderr


def test_data_goes_to_standard_output_and_quiet_says_nothing_else(site):
    site["/"] = '<h1>Café</h1><script>code()</script><a href="/">Home</a>'
    result = sitecomb("crawl", site.url, "-o", "-", "--fields", "text, Markdown,links", "--quiet")
    assert json.loads(result.stdout) == {
        "text": "Café\n\nHome",
        "markdown": f"# Café\n\n[Home]({site.url})",
        "links": [site.url],
    }
    assert result.stderr == ""


def test_a_title_that_is_a_formula_stays_text_in_a_spreadsheet(site):
    titles = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", 'a, "b"', "-5"]
    site.update({"/": links(*range(6))} | {f"/{n}": links(title=title) for n, title in enumerate(titles)})
    sitecomb("crawl", site.url, "-o", "OUT.CSV")
    rows = list(csv.DictReader(Path("OUT.CSV").read_text().splitlines()))
    assert [row["title"] for row in rows[1:]] == ["'=1+1", "'+SUM(A1)", "'-2+3", "'@cmd", 'a, "b"', "-5"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["htp://example.test"], "not a web address"),
        (["pages.csv"], "not a web address"),
        (["--sitemap", "sitemap.xml"], "not a web address"),
        (["--max-page", "3"], "--max-pages"),
        (["--max-pages", "many"], "--max-pages"),
        (["--max-pages", "0"], "max pages must be"),
        (["--scope", "planet"], "same-hostname"),
        (["--header", "no colon"], "Name: value"),
        (["--include", "re:("], "not a regular expression"),
        (["--fields", "url,titel"], "no field 'titel'"),
        (["--fresh", "--resume"], "exclude each other"),
        (["-o", "out.xls"], ".jsonl, .json, .csv, .xlsx or .parquet"),
        (["-o", "absent/out.csv"], "no folder absent"),
        (["--storage", "mysql://me:secret@db.test/x"], "must be a folder"),
        (["--project", ".."], "cannot be a project's name"),
    ],
)
def test_a_mistake_is_refused_in_one_line_before_anything_is_fetched(site, tmp_path, arguments, said):
    result = sitecomb("crawl", site.url, *arguments)
    assert result.returncode == 2
    assert result.stderr.count("\n") == 1
    assert site.hits == []
    assert list(tmp_path.iterdir()) == []
    assert said in result.stderr
    assert "secret" not in result.stderr


def test_a_start_url_that_ends_in_a_folder_keeps_the_crawl_beneath_it(site):
    site.update({"/docs/": links("a", "/blog"), "*": "<p>"})
    assert f"Staying beneath {site('/docs/')}" in sitecomb("crawl", site("/docs/")).stderr
    assert site.pages() == ["/docs/", "/docs/a"]
    sitecomb("crawl", site("/docs/"), "--scope", "same-hostname")
    assert "/blog" in site.pages()


def test_a_folder_that_redirects_keeps_the_crawl_beneath_its_target(site):
    site.update({"/docs/": redirect("/en/docs/index.html"), "/en/docs/index.html": links("a", "/en/blog"), "*": "<p>"})
    sitecomb("crawl", site("/docs/"))
    assert site.pages() == ["/docs/", "/en/docs/index.html", "/en/docs/a"]


def test_a_site_that_is_down_does_not_replace_a_good_file(site):
    site["/"] = ["<p>", Answer(status=500)]
    sitecomb("crawl", site.url, "-o", "out.jsonl")
    result = sitecomb("crawl", site.url, "-o", "out.jsonl", "--retries", 0)
    assert result.returncode == 1
    assert read_lines("out.jsonl")[0]["status"] == 200
    assert "Left out.jsonl as it was" in result.stderr


def test_a_home_page_that_says_nofollow_ends_the_crawl_and_the_summary_says_why(site):
    site["/"] = '<meta name="robots" content="noindex,nofollow">' + links("/a")
    result = sitecomb("crawl", site.url)
    assert result.returncode == 0
    assert site.pages() == ["/"]
    assert "Skipped: 1 nofollow" in result.stderr


def test_a_terminal_gets_live_progress_and_no_escape_sequence_from_the_site(site):
    site.update({"/robots.txt": "Sitemap: \x1b]0;owned\x07", "/": links(1, 2), "*": Answer("<p>", delay=2)})
    ours, theirs = pty.openpty()
    subprocess.run([*COMMAND, "crawl", site.url], stderr=theirs, env={**os.environ, "TERM": "xterm"}, timeout=60)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert "\r\x1b[K1 done, " in shown
    assert " queued, 0 failed, " in shown
    assert "3 pages done" in shown
    assert "\x1b]" not in shown


def test_output_into_a_closed_pipe_is_no_error(site):
    site["/"] = "<p>" + "word " * 100_000
    process = subprocess.Popen(
        [*COMMAND, "crawl", site.url, "-q", "-o", "-", "--fields", "text"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    process.stdout.read(10)
    process.stdout.close()
    with process.stderr:
        assert process.stderr.read() == b""
        assert process.wait() == 0


def test_start_urls_come_from_a_file_and_from_standard_input(site):
    site["*"] = "<p>"
    Path("list.csv").write_text(f"\ufeffMy pages\r\n\r\nName;URL\r\nOne;{site('/a')}\r\nTwo;{site.host}/b\r\n", "utf-8")
    assert sitecomb("crawl", "--from", "list.csv", "--from", "-", "--max-depth", 0, input=site("/c")).returncode == 0
    assert sorted(site.pages()) == ["/a", "/b", "/c"]


def test_a_row_that_is_no_url_is_named_before_anything_is_fetched(site):
    result = sitecomb("crawl", "--from", "-", input=f"{site.url}\n\nwhat?\n")
    assert result.returncode == 2
    assert "standard input, row 3: 'what?'" in result.stderr
    assert site.hits == []
