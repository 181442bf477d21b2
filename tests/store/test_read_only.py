"""Reports on a store that cannot be written."""

import os
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from sitecomb import StoreError, export_items, export_pages, project_status, prune_project
from sitecomb.store.projects import open_store
from tests.store.test_migrations import released  # noqa: F401
from tests.support.reports import page
from tests.support.running import crawl, read_lines, sitecomb

DATA = Path("sitecomb-data")


@pytest.fixture
def make_read_only(monkeypatch):
    """Returns a function that makes the test's storage read-only. Permissions do not bind root, so root mounts it."""
    undo = []

    def make():
        if server := os.environ.get("SITECOMB_STORAGE"):
            monkeypatch.setenv("PGOPTIONS", "-c default_transaction_read_only=on")
            return server
        data = DATA.absolute()
        is_root = os.geteuid() == 0
        command = ["mount", "-o", "bind,ro", data, data] if is_root else ["chmod", "-R", "a-w", data]
        if subprocess.run(command).returncode:
            pytest.skip("needs the right to mount, or a user who is not root")
        undo.append(["umount", "-l", data] if is_root else ["chmod", "-R", "u+w", data])
        return data

    yield make
    for command in undo:
        subprocess.run(command, check=True)


@pytest.fixture
def site(site):
    site.update({"/": page("Home", "/a"), "/a": page("A")})
    return site


def with_no_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


def test_status_and_export_read_a_read_only_store(site, make_read_only):
    crawl(site.url)
    make_read_only()
    assert project_status(site.host).run.state == "finished"
    assert export_pages(site.host, "pages.jsonl", fields="url,text")[0] == 2


def test_the_last_commits_of_a_killed_crawl_are_read(site, make_read_only):
    crawl(site.url)
    with open_store(None, site.host) as store:
        store.state.remember("last", "commit")
        shutil.copytree(store.folder, DATA / "killed", ignore=shutil.ignore_patterns("*-shm"))
    make_read_only()
    with open_store(None, "killed") as store:
        assert store.state.recall("last", str) == "commit"


def test_a_write_says_that_it_cannot_be_done(site, make_read_only):
    crawl(site.url)
    crawl(site.url)
    make_read_only()
    with pytest.raises(StoreError, match="read-only"):
        prune_project(site.host, keep=1)


@pytest.mark.usefixtures("released")
def test_a_read_only_store_of_an_older_format_is_read(make_read_only):
    make_read_only()
    assert project_status("shop").run.state == "unfinished"
    assert export_items("shop", "items.jsonl", dataset="keyed") == 3
    export_pages("shop", "pages.jsonl", run=1, fields="text")
    assert {"text": "b"} in read_lines("pages.jsonl")


@pytest.mark.parametrize(
    ("command", "printed"), [(["status"], "finished"), (["export", "--fields", "text"], "about A")]
)
def test_a_full_disk_stops_no_report(site, command, printed):
    crawl(site.url)
    assert printed in sitecomb(*command, site.host, preexec_fn=with_no_room).stdout
