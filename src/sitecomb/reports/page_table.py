"""A run's pages as a table: chosen columns, filters, a search and an order, for a screen or for a file."""

from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import asdict, astuple

from sitecomb.formats.records.writing import writer_for
from sitecomb.formats.sort_keys import address_key, amount_in
from sitecomb.model.errors import UsageError
from sitecomb.reports.browsing import Column
from sitecomb.reports.exports.fields import choose_fields, read_fields
from sitecomb.reports.parsing import Parser
from sitecomb.reports.view import RunView
from sitecomb.store.files import replacing
from sitecomb.store.page_index import BUILT_IN_KEYS, Cell, Condition, Kind, Listed, PageIndex, Selection, Test

NONE = "none"  # as a filter: no status, no type, or no link that leads there
FOUND = "found"  # as an order: that of the crawl, or the best first in a search of the text
DEFAULT_COLUMNS = ("url", "title", "status", "content_type", "depth", "elapsed_ms", "size")
MOST_MATCHES = 10_000  # a search for a screen counts no more pages than this

# The fields that a `Listed` holds, each with its attribute.
_LISTED = {name: name for name in DEFAULT_COLUMNS} | {"elapsed_ms": "milliseconds"}


class PageQuery(Struct):
    """A view of a run's pages: words, filters, columns, an order, and the part that is wanted."""

    q: str = ""
    status: str = ""  # such as 404, 4xx or none
    depth: str = ""
    type: str = ""
    sort: str = FOUND  # or a column
    reverse: bool = False
    start: int = 0
    count: int = 50
    in_text: bool = False  # whether `q` is looked for in the pages' text, and not in their URLs and titles
    fields: Sequence[str] = DEFAULT_COLUMNS
    extract: Sequence[str] = ()  # each as `name=selector`
    column: str = ""  # the column that must pass `test`, with `value`
    test: Test = "contains"
    value: str = ""

    @property
    def searches_text(self) -> bool:
        """Whether there are words to look for in the text."""
        return self.in_text and bool(self.q.strip())


class PageLine(Listed, omit_defaults=True):
    """A row of the table."""

    cells: dict[str, Cell] = field(default_factory=dict)  # of the further columns, by name. A long text is cut short
    excerpt: str | None = None  # in a search of the text

    def cell(self, column: str) -> Cell:
        """The value in any of the table's columns."""
        value: Cell = self.cells[column] if column in self.cells else getattr(self, _LISTED[column])
        return value


class PageList(Struct):
    """The pages that a search found, and the counts that its filters offer."""

    pages: list[PageLine]
    total: int
    is_capped: bool  # whether the search has more matches than were counted
    statuses: dict[str, int]  # of the whole run, as are the next two
    depths: dict[str, int]
    types: dict[str, int]
    columns: list[str]


class PageTable:
    """A query, ready to be put to an index. Raises UsageError for an unknown column or a bad selector."""

    def __init__(self, query: PageQuery) -> None:
        self.query = query
        self.shown = choose_fields(query.fields, query.extract)
        self._sort = {FOUND: None, "milliseconds": "elapsed_ms"}.get(query.sort, query.sort)

        keyed = [name for name in (self._sort, query.column) if name]
        self._fields = choose_fields([*query.fields, *keyed], query.extract)
        if unknown := set(keyed).difference(self._fields):
            raise UsageError(f"there is no column {min(unknown)!r}: column names are case-sensitive")
        self._unlisted = [name for name in self.shown if not self._is_listed(name)]
        self._condition = self._read_condition()

    @property
    def added_columns(self) -> dict[str, Column]:
        """The columns that the index needs beside its own, by their names in the index."""
        columns = {self._index_name(name): Column(name, self._fields[name]) for name in self._unlisted}
        if self._sort and self._index_name(self._sort) not in BUILT_IN_KEYS:
            columns[self._index_name(self._sort)] = Column(self._sort, self._fields[self._sort])

        if self._condition and self._condition.column not in BUILT_IN_KEYS:
            name = self.query.column
            columns[self._condition.column] = Column(name, self._fields[name], self.query.test == "contains")
        return columns

    def read(self, index: PageIndex, ranked: list[int] | None = None) -> PageList:
        """The wanted part of the table. `ranked` are the ids of the pages that a search of the text has found."""
        kinds = index.kinds()
        selection = self._selection(kinds, ranked)
        ids, total = index.select(selection, self.query.start, self.query.count, MOST_MATCHES)
        rows = index.listed(ids, [self._index_name(name) for name in self._unlisted])
        return PageList(
            [self._line(listed, cells) for listed, cells in rows],
            total,
            is_capped=selection.is_search and total >= MOST_MATCHES,
            statuses=_facet(kinds, "status"),
            depths=_facet(kinds, "depth"),
            types=_facet(kinds, "content_type"),
            columns=list(self.shown),
        )

    def write(self, view: RunView, index: PageIndex, path: Path, ranked: list[int] | None = None) -> int:
        """Write every row in the table's order, with its cells whole, as an export does. Returns the count."""
        ids, _ = index.select(self._selection(index.kinds(), ranked))
        with Parser(view.store) as parser, replacing(path) as out:
            records = read_fields(view, parser, map(view.store.pages.row, ids), self.shown)
            return writer_for(path)(out, records, lambda: list(self.shown))

    def _is_listed(self, name: str) -> bool:
        return name in _LISTED and not self._fields[name].extraction

    def _index_name(self, name: str) -> str:
        """An extracted column is known by its selector too, since the user may change that."""
        extraction = self._fields[name].extraction
        return repr(astuple(extraction)) if extraction else name

    def _line(self, listed: Listed, added: list[Cell]) -> PageLine:
        return PageLine(**asdict(listed), cells=dict(zip(self._unlisted, added, strict=True)))

    def _selection(self, kinds: list[Kind], ranked: list[int] | None) -> Selection:
        query = self.query
        return Selection(
            kinds=[kind for kind in kinds if _fits(kind, query)],
            words=() if query.in_text else address_key(query.q).split(),
            among=ranked,
            condition=self._condition,
            sort=self._index_name(self._sort) if self._sort else None,
            reverse=query.reverse,
        )

    def _read_condition(self) -> Condition | None:
        query = self.query
        if not query.column:
            return None
        column = self._index_name(query.column)
        if query.test in ("empty", "filled"):
            return Condition(column, query.test)
        if query.test == "contains":
            return Condition(f"text of {column}", query.test, address_key(query.value))

        amount = amount_in(query.value)
        if amount is None:
            raise UsageError(f"{query.value[:40]!r} is not a number, so {query.column} cannot be compared with it")
        return Condition(column, query.test, amount)


def _fits(kind: Kind, query: PageQuery) -> bool:
    status = _label(kind.status)
    fits_status = query.status.lower() in ("", status, f"{status[0]}xx")
    fits_depth = query.depth in ("", _label(kind.depth))
    fits_type = query.type in ("", _label(kind.content_type))
    return fits_status and fits_depth and fits_type


def _facet(kinds: list[Kind], name: str) -> dict[str, int]:
    """How many pages have each value of an attribute, in order, with `NONE` last."""
    value_of = attrgetter(name)
    counts = Counter[str]()
    for kind in sorted(kinds, key=lambda kind: (value_of(kind) is None, value_of(kind))):
        counts[_label(value_of(kind))] += kind.count
    return dict(counts)


def _label(value: object) -> str:
    return NONE if value is None else str(value)
