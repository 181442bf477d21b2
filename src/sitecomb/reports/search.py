"""Searching the text of a run's pages."""

import hashlib
from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from sitecomb.formats.content_selectors import ContentSelectors
from sitecomb.formats.markdown.chunks import with_anchor
from sitecomb.formats.search_words import Finder, terms_of
from sitecomb.formats.searchable import Part, searchable
from sitecomb.model.errors import StoreDamagedError, UsageError
from sitecomb.model.run import Run
from sitecomb.model.urls import public_form
from sitecomb.reports.browsing import stamp_of
from sitecomb.reports.exports.editions import Edition
from sitecomb.reports.parsing import Parser
from sitecomb.reports.view import RunView
from sitecomb.store.profiles import site_frame
from sitecomb.store.projects import Storage, choose_run, open_store
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import stored_body
from sitecomb.store.text_index import MOST_RANKED, Match, NewEdition, TextIndex
from sitecomb.store.values import Row


class Hit(Struct):
    """A page that a search found, at its section that fits best. Each text is plain, with no markup."""

    url: str  # with the heading's anchor, if it has one
    title: str | None
    heading: str | None
    excerpt: str
    page_id: int  # in the console


class SearchResult(Struct):
    """Some of a search's `total` hits, best first. If it `is_capped`, more pages match than were ranked."""

    hits: list[Hit]
    total: int
    is_capped: bool


def search_project(
    project: str, words: str, *, limit: int = 10, start: int = 0, run: int | None = None, storage: Storage = None
) -> SearchResult:
    """Find the pages that hold all the words, in the latest finished run or in `run`.

        for hit in search_project("example.com", 'proxy "rate limit"').hits:
            print(hit.url, hit.excerpt)

    Quotes make a phrase, and case and accents do not matter. The first search of a run indexes its changed pages.
    """
    if limit < 1 or start < 0:
        raise UsageError("limit must be at least 1, and start at least 0")

    with open_store(storage, project) as store:
        chosen = choose_run(store, run)
        try:
            return search_index(updated_index(store, chosen), chosen.id, words, start, limit)
        except StoreDamagedError:  # a damaged index has deleted itself
            return search_index(updated_index(store, chosen), chosen.id, words, start, limit)


def search_index(index: TextIndex, run: int, words: str, start: int, count: int) -> SearchResult:
    """Search a run that has been indexed."""
    terms = terms_of(words)
    matches, total = index.search(run, terms, start, count)
    finder = Finder(terms)
    return SearchResult([hit_of(match, finder) for match in matches], total, is_capped=total == MOST_RANKED)


def updated_index(store: Store, run: Run) -> TextIndex:
    """The project's index, once it holds the run as it is now."""
    index = TextIndex(store)
    stamp = stamp_of(store, run)
    if index.stamp(run.id) != stamp:
        with index.updating(run.id, stamp) as new, Parser(store) as parser:
            _fill(new, Edition(RunView(store, run), parser, all_pages=False))
    return index


def _fill(new: NewEdition, edition: Edition) -> None:
    view = edition.view
    selectors = ContentSelectors.of(view.run.settings)
    readers = {"text": partial(searchable, selectors=selectors, frame=site_frame(view.store, view.run.id))}

    unknown = ((row, version) for row, version in _versions(edition, selectors) if not new.reuse(row.id, version))
    readings = (((row, version), view.reading(row, readers)) for row, version in unknown)
    for (row, version), results in edition.parser.read(readings):
        if results:
            new.add(row.id, version, public_form(row.request.url), results["text"])


def _versions(edition: Edition, selectors: ContentSelectors) -> Iterator[tuple[Row, bytes]]:
    """Each real page, with a hash of what its text is made from. A body's id would not do: ids are used again."""
    for row in edition.rows():
        assert row.page
        assert row.page.content
        url = row.request.url
        if body := stored_body(edition.view.store, url, row.page.content):
            recipe = f"{url} {row.page.charset} {selectors.content} {selectors.drop}\n"
            yield row, hashlib.sha256(recipe.encode(errors="replace") + body).digest()


def hit_of(match: Match, finder: Finder) -> Hit:
    """The page at its section that fits the query best."""

    def fitness(part: Part) -> tuple[int, int]:
        terms = finder.count(f"{part.heading} {part.text}")
        return terms, terms and finder.count(part.heading)

    best = max(match.text.parts, key=fitness, default=Part("", None, ""))
    url = with_anchor(match.url, best.anchor)
    return Hit(url, match.text.title or None, best.heading or None, finder.excerpt(best.text), match.page)
