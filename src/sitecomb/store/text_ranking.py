"""Ranking the documents of an edition in the text index."""

import sqlite3
from collections.abc import Sequence

_SAMPLE = 10_000  # documents. In a smaller edition, every term is quick to weigh

_MATCHES = "FROM words CROSS JOIN members ON edition = ? AND document = words.rowid WHERE words MATCH ?"
_SCORE = "bm25(words, 8, 4, 1)"  # lower is better


def rank(db: sqlite3.Connection, edition: int, terms: Sequence[str], most: int) -> list[tuple[int, int]]:
    """The ids of up to `most` documents that hold all of these folded terms, best first, each with its page's id."""
    query = _query(terms)
    weighed = _uncommon(db, edition, terms)
    if len(weighed) == len(terms):
        ranked = _by_score(db, edition, query, most)
    else:
        ranked = db.execute(f"SELECT document, page {_MATCHES} LIMIT ?", (edition, query, most)).fetchall()
        if ranked and weighed:
            scores = _scores(db, _query(weighed), [document for document, _ in ranked])
            ranked.sort(key=lambda match: scores[match[0]])

    if len(ranked) == most or not weighed:  # the best may be anywhere, and titles are quick to search
        titled = _by_score(db, edition, f"title: ({query})", most)
        ranked = list(dict.fromkeys(titled + ranked))[: len(ranked)]
    return ranked


def _query(terms: Sequence[str]) -> str:
    return " ".join(f'"{term}"' for term in terms)  # a folded term holds no quote


def _uncommon(db: sqlite3.Connection, edition: int, terms: Sequence[str]) -> Sequence[str]:
    """The terms that at most half of the first documents hold.

    BM25 gives next to no weight to a term such as "the", but reads all of its matches to learn that.
    """
    sql = "SELECT document FROM members WHERE edition = ? ORDER BY document LIMIT 1 OFFSET ?"
    last = db.execute(sql, (edition, _SAMPLE - 1)).fetchone()
    if last is None:
        return terms

    first = db.execute(sql, (edition, 0)).fetchone()
    past_half = "SELECT 1 FROM words WHERE words MATCH ? AND rowid BETWEEN ? AND ? LIMIT 1 OFFSET ?"
    return [
        term for term in terms if not db.execute(past_half, (_query([term]), *first, *last, _SAMPLE // 2)).fetchone()
    ]


def _by_score(db: sqlite3.Connection, edition: int, query: str, most: int) -> list[tuple[int, int]]:
    scored = f"SELECT document, page, {_SCORE} AS score {_MATCHES} LIMIT ?"
    sql = f"SELECT document, page FROM ({scored}) ORDER BY score, document"
    return db.execute(sql, (edition, query, most)).fetchall()


def _scores(db: sqlite3.Connection, query: str, documents: list[int]) -> dict[int, float]:
    # The plus keeps FTS5 from running the query anew for each document.
    sql = f"SELECT rowid, {_SCORE} FROM words WHERE words MATCH ? AND +rowid IN (SELECT value FROM json_each(?))"
    return dict(db.execute(sql, (query, str(documents))))
