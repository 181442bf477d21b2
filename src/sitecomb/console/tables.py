"""The answers that come from a run's indexes: the table of pages, the tree, and the search of the text."""

import threading
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from sitecomb.console.jobs import NotReadyError
from sitecomb.console.runs import Runs
from sitecomb.formats.search_words import Finder, terms_of
from sitecomb.reports.browsing import Column, Folder, open_folder, updated_page_index
from sitecomb.reports.page_table import PageList, PageQuery, PageTable
from sitecomb.reports.search import SearchResult, hit_of, search_index, updated_index
from sitecomb.store.page_index import Listed, PageIndex
from sitecomb.store.text_index import MOST_RANKED, TextIndex


class Tables:
    """Each answer raises NotReadyError until its index has been built."""

    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        # Two jobs that add columns to one index must take turns, or the later would undo the earlier.
        self._writing: defaultdict[tuple[str, int], threading.Lock] = defaultdict(threading.Lock)

    def pages(self, project: str, run: int, query: PageQuery) -> PageList:
        """A part of the table of pages."""
        table = PageTable(query)
        index = self._index(project, run, table.added_columns)
        if not query.searches_text:
            return table.read(index)

        terms = terms_of(query.q)
        finder = Finder(terms)
        with self._text_index(project, run).ranking(run, terms) as ranking:
            found = table.read(index, ranking.pages)
            found.is_capped = len(ranking.pages) == MOST_RANKED
            for line in found.pages:
                line.excerpt = hit_of(ranking.match(line.id), finder).excerpt
        return found

    def write(self, project: str, run: int, query: PageQuery, path: Path) -> None:
        """Write the whole table of pages, with every match of a search."""
        table = PageTable(query)
        index = self._index(project, run, table.added_columns)
        ranked = None
        if query.searches_text:
            with self._text_index(project, run).ranking(run, terms_of(query.q), most=-1) as ranking:
                ranked = ranking.pages
        with self._runs.viewing(project, run) as view:
            table.write(view, index, path, ranked)

    def search(self, project: str, run: int, words: str, start: int = 0, count: int = 10) -> SearchResult:
        """The pages whose text holds the words."""
        return search_index(self._text_index(project, run), run, words, start, count)

    def inbound(self, project: str, run: int, number: int) -> list[Listed]:
        """The first pages that link or redirect to a page."""
        return self._index(project, run).inbound(number)

    def tree(self, project: str, run: int, folder: str = "", start: int = 0) -> Folder:
        """One folder of the site."""
        return open_folder(self._index(project, run), folder, start)

    def _index(self, project: str, run: int, columns: Mapping[str, Column] = {}) -> PageIndex:
        def work() -> PageIndex:
            with self._writing[project, run], self._runs.viewing(project, run) as view:
                return updated_page_index(view, columns)

        what = ("index", *sorted(columns))
        index = self._runs.answer(what, project, run, work)
        if index.stamp() and columns.keys() <= index.columns().keys():
            return index
        # The index has since been deleted, or built again for other columns.
        self._runs.forget(what, project, run)
        raise NotReadyError

    def _text_index(self, project: str, run: int) -> TextIndex:
        def work() -> TextIndex:
            with self._runs.viewing(project, run) as view:
                return updated_index(view.store, view.run)

        index = self._runs.answer("text", project, run, work)
        if index.stamp(run):
            return index
        # The index has since been deleted, or has made room for other runs.
        self._runs.forget("text", project, run)
        raise NotReadyError
