"""A run's pages, laid out for searching and sorting. The index is a cache, and can always be built again."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from sitecomb.model.errors import StoreError
from sitecomb.store.sql.columns import as_json
from sitecomb.store.sqlite.reading import file_uri

Cell = str | int | float | None
Test = Literal["contains", "empty", "filled", "at-least", "at-most"]

MOST_INBOUND = 200
# What every index can sort by, each with the SQL column that holds its sort key. Other columns are added on demand.
BUILT_IN_KEYS = {
    "url": "url",
    "title": "title_key",
    "status": "status",
    "depth": "depth",
    "elapsed_ms": "milliseconds",
    "size": "size",
}

_FEW = 20_000  # up to this many rows, sorting them is quicker than walking the index of the wanted order
_MOST_TRIGRAMS = 40
_FIELDS = "id, url, title, status, content_type, depth, milliseconds, size, state"
# SQLite sorts numbers before texts, so '' lies between the two.
_TESTS: dict[Test, str] = {
    "contains": "instr({key}, :value)",
    "empty": "{key} IS NULL",
    "filled": "{key} IS NOT NULL",
    "at-least": "{key} >= :value AND {key} < ''",
    "at-most": "{key} <= :value",
}


class Listed(Struct):
    """A page, as a list shows it."""

    id: int
    url: str
    title: str | None
    status: int | None
    content_type: str | None
    depth: int | None
    milliseconds: int | None
    size: int | None
    state: str


class Kind(Struct):
    """How many pages share a status, a content type and a depth, which are what most filters ask for."""

    number: int
    status: int | None
    content_type: str | None
    depth: int | None
    count: int


class Branch(Struct):
    """A folder of a site, with how many pages are beneath it and how many of those are broken."""

    url: str
    count: int
    broken: int


class Condition(Struct):
    """A test of one column's sort key."""

    column: str
    test: Test
    value: Cell = None


class Selection(Struct):
    """Which pages are wanted, and in what order."""

    kinds: Sequence[Kind]
    words: Sequence[str] = ()  # folded. The URL or the title must hold each
    among: Sequence[int] | None = None  # the ids of the only pages that may match
    condition: Condition | None = None
    sort: str | None = None  # a column. With none, the order is that of `among`, or else that of the crawl
    reverse: bool = False

    @property
    def candidates(self) -> int:
        """How many pages are of the wanted kinds."""
        return sum(kind.count for kind in self.kinds)

    @property
    def is_search(self) -> bool:
        """Whether pages must be tested one by one, and not just counted by their kinds."""
        return bool(self.words) or self.among is not None or self.condition is not None


class PageIndex:
    """One run's index, in an SQLite file of its own. `page_indexing.py` writes it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def stamp(self) -> str | None:
        """The stamp that the index was built with, or None if there is no readable index."""
        try:
            return str(self._query("SELECT stamp FROM about")[0][0])
        except StoreError:
            return None

    def columns(self) -> dict[str, int]:
        """The number of each column that has been added, by its name."""
        return dict(self._query("SELECT name, number FROM columns"))

    def kinds(self) -> list[Kind]:
        """Every kind of page in the run."""
        return [Kind(*row) for row in self._query("SELECT * FROM kinds")]

    def select(
        self, selection: Selection, start: int = 0, count: int = -1, most_matches: int = -1
    ) -> tuple[list[int], int]:
        """The ids of some of the selected pages, and how many there are. A search counts up to `most_matches`."""
        if not selection.is_search:
            return self._in_order(selection, None, start, count), selection.candidates

        matches = self._matching(selection, most_matches)
        total = len(matches)
        if total == most_matches and selection.among is None:
            matches = self._matching_first(selection, start + count)
        return self._in_order(selection, matches, start, count), total

    def listed(self, ids: Sequence[int], columns: Sequence[str]) -> list[tuple[Listed, list[Cell]]]:
        """These pages in this order, each with its cells in these added columns."""
        numbers = self.columns()
        cells = "".join(f", cell_{numbers[name]}" for name in columns)
        sql = f"SELECT {_FIELDS}{cells} FROM pages WHERE id IN (SELECT value FROM json_each(?))"
        rows = {row[0]: row for row in self._query(sql, [as_json(ids)])}

        width = len(Listed.__struct_fields__)
        return [(Listed(*row[:width]), list(row[width:])) for row in filter(None, map(rows.get, ids))]

    def inbound(self, number: int) -> list[Listed]:
        """The pages that link or redirect to a page."""
        sql = f"SELECT {_FIELDS} FROM inbound JOIN pages ON id = source WHERE target = ? ORDER BY source"
        return [Listed(*row) for row in self._query(sql, [number])]

    def branches(self, folder: str, start: int, count: int) -> list[Branch]:
        """Some of a folder's subfolders, by URL."""
        sql = "SELECT url, count, broken FROM folders WHERE parent = ? ORDER BY url LIMIT ? OFFSET ?"
        return [Branch(*row) for row in self._query(sql, [folder, count, start])]

    def leaves(self, folder: str, start: int, count: int) -> list[Listed]:
        """Some of the pages directly in a folder, by URL."""
        sql = f"SELECT {_FIELDS} FROM pages INDEXED BY by_folder WHERE folder = ? ORDER BY url LIMIT ? OFFSET ?"
        return [Listed(*row) for row in self._query(sql, [folder, count, start])]

    def _key_of(self, column: str) -> str:
        return BUILT_IN_KEYS.get(column) or f"key_{self.columns()[column]}"

    def _in_order(self, selection: Selection, ids: Sequence[int] | None, start: int, count: int) -> list[int]:
        """Some of these pages in the selection's order.

        With no `ids`, they are the pages of its kinds, less those that the order's own index can rule out.
        """
        key = self._key_of(selection.sort) if selection.sort else "id"
        way = "DESC" if selection.reverse else "ASC"
        order = f"{key} {way} NULLS LAST, kind {way}, id {way}" if selection.sort else f"id {way}"
        parameters: dict[str, object] = {"start": start, "count": count}

        if ids is not None:
            parameters["ids"] = as_json(ids)
            source = "(SELECT value AS id, key AS rank FROM json_each(:ids)) CROSS JOIN pages USING (id)"
            if selection.among is not None and not selection.sort:
                order = f"rank {way}"
        elif selection.candidates <= _FEW:
            source = f"pages INDEXED BY by_kind WHERE {_of_kinds(selection)}"
        else:  # the + keeps SQLite from searching by kind
            source = f"pages INDEXED BY by_{key} WHERE +{_of_kinds(selection)}"
            if (condition := selection.condition) and condition.column == selection.sort:
                parameters["value"] = condition.value
                source += f" AND {_TESTS[condition.test].format(key=key)}"

        rows = self._query(f"SELECT id FROM {source} ORDER BY {order} LIMIT :count OFFSET :start", parameters)
        return [number for (number,) in rows]

    def _matching_first(self, selection: Selection, count: int) -> list[int]:
        """Matches that include the first `count` in the selection's order.

        Where many pages match, those are usually near the start of that order, and the rest need not be found.
        """
        near_start = self._in_order(selection, None, 0, _FEW)
        matches = self._matching(replace(selection, among=near_start), count)
        return matches if len(matches) == count else self._matching(selection)

    def _matching(self, selection: Selection, most: int = -1) -> list[int]:
        """The ids of the pages that pass a search."""
        parameters: dict[str, object] = {"most": most}
        tests = []
        for number, word in enumerate(selection.words):
            parameters[f"word{number}"] = word
            tests.append(f"instr(c0, :word{number})")

        key = "id"
        if condition := selection.condition:
            key = self._key_of(condition.column)
            parameters["value"] = condition.value
            tests.append(_TESTS[condition.test].format(key=key))

        # `words_content` is the plain table behind `words`, and `c0` is its text.
        texts = "CROSS JOIN words_content USING (id)" if selection.words else ""
        of_kinds = f"+{_of_kinds(selection)}"
        if selection.among is not None:
            parameters["among"] = as_json(selection.among)
            source = f"(SELECT value AS id FROM json_each(:among)) CROSS JOIN pages USING (id) {texts}"
        elif selection.candidates <= _FEW:
            source = f"pages INDEXED BY by_kind {texts}"
            of_kinds = _of_kinds(selection)
        elif trigrams := _trigrams(selection.words):
            parameters["trigrams"] = trigrams
            source = f"(SELECT rowid AS id FROM words(:trigrams)) {texts} CROSS JOIN pages USING (id)"
        elif selection.words:
            source = "words_content CROSS JOIN pages USING (id)"
        else:
            source = f"pages INDEXED BY by_{key}"

        sql = f"SELECT id FROM {source} WHERE {' AND '.join([*tests, of_kinds])} LIMIT :most"
        return [number for (number,) in self._query(sql, parameters)]

    def _query(self, sql: str, parameters: Sequence[object] | dict[str, object] = ()) -> list[Any]:
        with opened_index(self.path) as db:
            return db.execute(sql, parameters).fetchall()


@contextmanager
def opened_index(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection to an index's file, which must exist. Any fault becomes a StoreError."""
    try:
        with closing(sqlite3.connect(file_uri(path, "rw"), uri=True)) as db:
            yield db
    except sqlite3.Error as error:
        raise StoreError(f"cannot use the index {path}: {error}") from error


def _of_kinds(selection: Selection) -> str:
    return f"kind IN ({', '.join(str(kind.number) for kind in selection.kinds)})"


def _trigrams(words: Sequence[str]) -> str:
    """An FTS5 query for the texts that may hold all the words. It is empty if every word is too short for that."""
    trigrams = dict.fromkeys(word[start : start + 3] for word in words for start in range(len(word) - 2))
    quoted = ['"{}"'.format(trigram.replace('"', '""')) for trigram in trigrams if trigram.isprintable()]
    return " ".join(quoted[-_MOST_TRIGRAMS:])  # the end of an address tells more than its start
