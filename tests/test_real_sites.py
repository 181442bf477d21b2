import os
import re
import shutil
import subprocess

import pytest

from benchmarks.nginx import MANUALS, find_nginx, pages_by_wget, serving
from tests.support.running import read_lines, sitecomb


@pytest.mark.parametrize("manual", MANUALS)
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
    assert sum(each["code"] == "canonical-invalid" and "file:" in each["detail"] for each in findings) > 500
    assert "Ignored 52" in sitecomb("sitemap", url, "--no-crawl").stderr
