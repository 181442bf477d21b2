"""Claiming and committing run for every page, so they stay in a few files."""

import sys
from pathlib import Path

import sitecomb
from sitecomb import Request
from sitecomb.model.outcome import Outcome
from sitecomb.model.request import NewRequest, QueueType, State
from sitecomb.model.response import PageRecord
from sitecomb.store.projects import open_scratch_store
from sitecomb.store.values import Want
from tests.store.test_contract import new_run

SOURCE = Path(sitecomb.__file__).parent


def crawl_a_page(store, link):
    store.backlog(1, now=0)
    [[lease]] = store.claim(1, [Want("h", QueueType.NEW, 1, {"": 1})], page_limit=10)
    record = PageRecord(200, "text/html", 1.0, 0.1, "[]")
    found = [NewRequest(Request(link))]
    store.commit(1, [Outcome(lease, State.DONE, page=record, body=b"<p>", links=[link], new_requests=found)])


def test_a_plain_page_is_claimed_and_committed_in_five_files():
    entered = set()
    with open_scratch_store() as store:
        new_run(store)
        store.add(1, [NewRequest(Request("http://h/"))])
        crawl_a_page(store, "http://h/a")  # this builds the statements

        sys.setprofile(lambda frame, event, _: entered.add(Path(frame.f_code.co_filename)))
        try:
            crawl_a_page(store, "http://h/b")
        finally:
            sys.setprofile(None)

    ours = {path.relative_to(SOURCE).as_posix() for path in entered if path.is_relative_to(SOURCE)}
    assert {name for name in ours if not name.startswith("model/")} == {
        "store/store.py",
        "store/sql/queue.py",
        "store/sql/results.py",
        "store/sql/columns.py",
        "store/sqlite/database.py",
    }
