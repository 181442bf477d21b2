import os
import re
import shutil
import subprocess

import pytest

from benchmarks.nginx import MANUALS, find_nginx, pages_by_wget, serving
from sitecomb import Page
from tests.support.running import read_lines, sitecomb


@pytest.mark.parametrize("manual", ["PostgreSQL", "Python"])
def test_the_crawl_finds_every_page_that_wget_finds(manual):
    package, root = MANUALS[manual]
    if not (find_nginx() and shutil.which("wget") and root.exists()):
        pytest.skip(f"needs nginx, wget and Debian's {package}")
    with serving(root) as url:
        assert sitecomb("crawl", url, "-o", "pages.jsonl").returncode == 0
        expected = pages_by_wget(url)
    found = [record["url"] for record in read_lines("pages.jsonl") if record["status"] == 200]
    assert len(expected) > 500
    assert expected - set(found) == set()
    assert len(found) == len(set(found))


def test_the_crawl_finds_every_linked_file_of_the_jdk_manual():
    """The folder is the reference here, since wget needs minutes for it on a busy machine."""
    package, root = MANUALS["JDK"]
    if not (find_nginx() and root.exists()):
        pytest.skip(f"needs nginx and Debian's {package}")
    with serving(root) as url:
        assert sitecomb("crawl", url, "-o", "pages.jsonl").returncode == 0
    files = {url + path.relative_to(root).as_posix() for path in root.rglob("*.html")}
    found = [record["url"] for record in read_lines("pages.jsonl") if record["status"] == 200]
    assert len(files) > 10_000
    assert files - set(found) == {f"{url}overview-summary.html"}  # a redirect that nothing links to
    assert len(found) == len(set(found))


def test_the_audit_finds_the_broken_links_that_wget_finds():
    package, root = MANUALS["Python"]
    if not (find_nginx() and shutil.which("wget") and root.exists()):
        pytest.skip(f"needs nginx, wget and Debian's {package}")
    with serving(root) as url:
        assert sitecomb("audit", url, "-o", "findings.jsonl").returncode == 1
        command = ["wget", "--no-config", "--no-proxy", "--spider", "-r", "-l0", "-nv", url]
        log = subprocess.run(
            command, capture_output=True, text=True, timeout=150, env=os.environ | {"LC_ALL": "C"}
        ).stderr
    expected = set(re.search(r"Found \d+ broken links?\.(.*)FINISHED", log, re.DOTALL)[1].split())
    findings = read_lines("findings.jsonl")
    assert {each["url"] for each in findings if each["code"] == "broken-link"} == expected != set()
    [on_disk] = [each for each in findings if each["code"] == "canonical-invalid" and "file:" in each["detail"]]
    assert len(on_disk["pages"]) > 500
    assert "Ignored 52" in sitecomb("sitemap", url, "--no-crawl").stderr


def test_the_markdown_of_the_python_manual_keeps_each_code_block_and_table_and_none_of_the_sidebar():
    if not (root := MANUALS["Python"][1]).exists():
        pytest.skip("needs python3.11-doc")
    for path in root.rglob("*.html"):
        page = Page(path.read_bytes(), "https://h.test/")
        fences = len(re.findall(r"(?m)^[ >]*(?:[-*] |\d+\. )?```", page.markdown))
        assert fences >= 2 * sum(bool(each.text) for each in page.css("[role=main] pre")), path
        assert len(re.findall(r"(?m)^[ >]*\| --- ", page.markdown)) >= len(page.css("[role=main] table")), path
        assert not re.search(r"Previous topic|Report a Bug\]|Show Source|Quick search", page.markdown), path
