"""What a released version stored opens whole, in both stores."""

import hashlib
from base64 import b64encode
from pathlib import Path

import pytest

from sitecomb import export_items, export_pages, project_status, prune_project
from sitecomb.store.postgres import schema as postgres_schema
from sitecomb.store.projects import open_store
from sitecomb.store.sql import schema
from sitecomb.store.sql.project_state import LAST_RUN_OF_FORMAT_1
from tests.support.released import restore, serve_shop, shop
from tests.support.running import read_lines

ROWS = Path(__file__).with_name("format_1.jsonl")


@pytest.fixture(params=["sqlite", "postgresql"])
def released(request, site):
    """The project in format 1, which nothing has opened since. Returns its site."""
    if request.param == "postgresql":
        request.getfixturevalue("database")
    restore("shop", ROWS, site.host)
    serve_shop(site)
    site["/b"] = "changed"
    return site


def texts(dataset, run=None):
    export_items("shop", "items.jsonl", dataset=dataset, run=run)
    return [item["text"] for item in read_lines("items.jsonl")]


def test_the_first_format_is_never_edited():
    scripts = schema.MIGRATIONS[0] + postgres_schema._OWN[0]
    assert hashlib.sha256(scripts.encode()).hexdigest()[:16] == "8bb71cc98403a0d6"


def test_every_page_and_item_is_there(released):
    assert texts("plain") == ["a", "b", "c", "a", "changed", "c", "a", "changed"]
    assert texts("keyed") == ["c", "a", "changed"]
    export_pages("shop", "pages.jsonl", run=1, fields="url,text")
    pages = {record["url"].removeprefix(released.origin): record["text"] for record in read_lines("pages.jsonl")}
    assert pages.keys() == {"/login", "/in", "/home", "/terms", "/Price.pdf", "/a", "/b", "/c"}
    assert pages["/b"] == "b"
    assert project_status("shop").run.state == "unfinished"


def test_an_unfinished_run_resumes_with_its_login_and_doubles_nothing(released):
    summary = shop(released.origin).run_sync()
    assert summary.run == 3
    assert summary.complete
    assert released.pages() == ["/c"]
    assert released.page_hits()[0].headers["cookie"] == "session=1"
    assert texts("plain", run=3) == ["a", "changed", "c"]


def test_the_next_run_builds_on_the_ages_and_items_that_were_stored(released):
    shop(released.origin).run_sync()
    before = texts("plain")
    shop(released.origin).run_sync()
    assert "/terms" not in released.pages()
    prune_project("shop")
    assert sorted(texts("plain")) == sorted(before)
    assert texts("keyed") == ["a", "changed", "c"]


def test_stored_passwords_are_erased(released):
    body = b64encode(b"user=me&pw=correct-horse-battery").decode()
    assert body in ROWS.read_text()
    with open_store(None, "shop") as store:
        assert not store._db.query("SELECT 1 FROM requests WHERE sending LIKE ?", f"%{body}%")
    assert not any(body.encode() in path.read_bytes() for path in Path().glob("sitecomb-data/shop/store*"))


def test_a_migration_that_is_cut_off_leaves_the_old_format_whole(released, monkeypatch):
    def fail(db):
        raise KeyboardInterrupt

    with monkeypatch.context() as broken:
        broken.setattr("sitecomb.store.sql.migrations._claim_file_names", fail)
        with pytest.raises(KeyboardInterrupt):
            project_status("shop")
    assert len(texts("plain")) == 8


def test_the_runs_of_the_first_format_are_known(released):
    with open_store(None, "shop") as store:
        assert store.state.recall(LAST_RUN_OF_FORMAT_1, int) == 3
