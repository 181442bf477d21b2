import shutil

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
