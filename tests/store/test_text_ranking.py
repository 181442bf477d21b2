"""The order and the cost of a search in a large index."""

import sqlite3

import pytest

from sitecomb.formats.searchable import Part, Searchable
from sitecomb.store import text_ranking
from sitecomb.store.text_index import _TABLES, NewEdition
from sitecomb.store.text_ranking import rank

PAGES = {
    10: ("Other", "the zebra and a long story of many other things"),
    20: ("Other", "the zebra zebra zebra"),
    30: ("Other", "a zebra"),
    40: ("The end", "the end"),
}


@pytest.fixture
def db():
    db = sqlite3.connect(":memory:")
    db.executescript(_TABLES)
    edition = NewEdition(db, run=1)
    for page in range(1000):
        title, text = PAGES.get(page, ("Other", "the usual"))
        edition.add(page, b"%d" % page, f"https://h.test/{page}", Searchable(title, [Part("", None, text)]))
    edition.publish("stamp")
    yield db
    db.close()


@pytest.mark.parametrize("sample", [100, 10_000])
def test_a_common_word_must_be_there_and_leaves_the_order_to_the_others(db, monkeypatch, sample):
    monkeypatch.setattr(text_ranking, "_SAMPLE", sample)
    assert [page for _, page in rank(db, 1, ["the", "zebra"], most=50)] == [20, 10]


@pytest.mark.parametrize(("most", "count"), [(5, 5), (-1, 999)])
def test_a_common_word_alone_finds_titles_first(db, monkeypatch, most, count):
    monkeypatch.setattr(text_ranking, "_SAMPLE", 100)
    ranked = rank(db, 1, ["the"], most)
    assert (ranked[0][1], len(ranked)) == (40, count)


def test_a_match_is_looked_up_without_reading_the_list_of_pages(db):
    steps = []
    db.set_progress_handler(lambda: steps.append(1), 100)
    rank(db, 1, ["usual"], most=-1)
    assert len(steps) < 2000  # reading the list for each match takes over ten times as many
