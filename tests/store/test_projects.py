import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from sitecomb import ProjectBusyError, StoreError, UsageError, project_names
from sitecomb.store.files import replacing
from sitecomb.store.projects import open_store
from sitecomb.store.sql import schema
from tests.support.running import crawl

FILE = Path("sitecomb-data/p/store.sqlite3")


def make(name="p"):
    with open_store(None, name, create=True) as store:
        return store.project


def test_a_store_from_a_newer_release_is_refused_and_left_alone():
    make()
    with closing(sqlite3.connect(FILE)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (schema.VERSION,)
        db.execute(f"PRAGMA user_version = {schema.VERSION + 1}")
    before = FILE.read_bytes()
    with pytest.raises(StoreError, match=r"newer sitecomb.*upgrade"):
        make()
    assert FILE.read_bytes() == before


def test_a_file_that_is_no_store_is_refused():
    FILE.parent.mkdir(parents=True)
    with closing(sqlite3.connect(FILE)) as db:
        db.execute("CREATE TABLE mine (x)")
    with pytest.raises(StoreError, match="not a sitecomb store"):
        make()
    FILE.write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match="not a database"):
        make()


def test_one_crawler_holds_a_project_while_others_read():
    with open_store(None, "p", create=True) as first, open_store(None, "p") as second:
        first.lock()
        with pytest.raises(ProjectBusyError):
            second.lock()
        assert second.is_locked() is True
        assert second.runs.latest() == []
        first.close()
        second.lock()


def test_those_who_ask_at_once_all_find_an_idle_project_idle():
    with open_store(None, "p", create=True) as store:
        store.lock()
    with open_store(None, "p") as store, ThreadPoolExecutor(4) as pool:
        assert not any(pool.map(lambda _: store.is_locked(), range(400)))


@pytest.mark.parametrize("name", ["../out", "/etc/x", "a:80", "é/\\", "50%25"])
def test_no_name_leaves_the_storage_folder(name, tmp_path):
    make(name)
    assert project_names(None) == [name]
    assert [path.name for path in tmp_path.iterdir()] == ["sitecomb-data"]


@pytest.mark.parametrize("name", ["", "..", "x" * 300])
def test_a_name_that_cannot_be_a_folder_is_refused(name):
    with pytest.raises(UsageError):
        make(name)


def test_reading_a_project_that_is_not_there_makes_nothing_and_names_those_that_are(monkeypatch):
    monkeypatch.setenv("SITECOMB_STORAGE", "elsewhere")
    make("there")
    with pytest.raises(UsageError, match="it holds there"), open_store(None, "absent"):
        pass
    assert [path.name for path in Path("elsewhere").iterdir()] == ["there"]


def test_a_write_that_fails_leaves_the_old_file_and_no_other(tmp_path):
    Path("out").write_text("old")

    def write():
        with replacing("out") as out:
            out.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


def test_a_replaced_file_keeps_its_permissions_and_the_links_to_it():
    Path("real").touch(0o600)
    Path("link").symlink_to("real")
    with replacing("link") as out:
        out.write(b"new")
    assert Path("real").read_text() == "new"
    assert stat.S_IMODE(Path("real").stat().st_mode) == 0o600


def test_an_sqlite_that_is_too_old_is_named(monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    with pytest.raises(StoreError, match=r"3\.35 is needed"), open_store("data", "p", create=True):
        pass


def test_a_zstandard_without_batches_stores_the_same_pages(site, monkeypatch):
    monkeypatch.setattr("zstandard.backend_features", {"buffer_types"})
    site.update({"/": "<a href=/a></a>", "/a": "end"})
    assert crawl(site.url)["/"]["links"] == [site("/a")]
