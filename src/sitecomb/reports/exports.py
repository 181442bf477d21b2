"""The pages and items of a project, as files."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from sitecomb.formats.lastmod import lastmod_of
from sitecomb.formats.page import Page
from sitecomb.formats.records import Record, writer_for
from sitecomb.model.errors import UsageError
from sitecomb.model.outcome import DEFAULT_DATASET
from sitecomb.model.request import State
from sitecomb.model.run import Run
from sitecomb.reports.depths import Depths
from sitecomb.reports.documents import write_folder, write_llms
from sitecomb.reports.view import WAITING, RunView
from sitecomb.spiders.results import Output, check_output, write_items
from sitecomb.store.files import check_folder, check_writable, replacing
from sitecomb.store.projects import Storage, choose_run, open_store
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import links_of, stored_page
from sitecomb.store.summary import cause
from sitecomb.store.values import Row

DEFAULT_FIELDS = ("url", "status", "content_type", "title", "depth", "location", "error")
FORMATS = ("markdown",)

_FRONT_MATTER = ("url", "title", "description", "language", "lastmod", "fetched_at")
_LLMS = {"llms.txt": False, "llms-full.txt": True}  # whether each holds the pages in full


class _Stored:
    """A row, and what can be derived for it."""

    def __init__(self, store: Store, row: Row, depths: Depths) -> None:
        self.store, self.row, self.depths = store, row, depths

    @cached_property
    def page(self) -> Page | None:
        return stored_page(self.store, self.row.request.url, self.row.page)


def _fact(name: str) -> Callable[[_Stored], Any]:
    return lambda stored: getattr(stored.row.page, name, None)


def _fetched_at(stored: _Stored) -> str | None:
    facts = stored.row.page
    return datetime.fromtimestamp(facts.fetched_at, UTC).isoformat(timespec="seconds") if facts else None


def _lastmod(stored: _Stored) -> str | None:
    facts = stored.row.page
    return lastmod_of(facts) if facts and facts.status == 200 else None


def _language(stored: _Stored) -> str | None:
    facts = stored.row.page
    return (stored.page and stored.page.language) or (facts.read_headers().get("content-language") if facts else None)


FIELDS: dict[str, Callable[[_Stored], Any]] = {
    "url": lambda stored: stored.row.request.url,
    "status": _fact("status"),
    "content_type": _fact("content_type"),
    "title": _fact("title"),
    "depth": lambda stored: stored.depths.of(stored.row.id),
    "location": _fact("location"),
    "error": lambda stored: cause(stored.row),
    "text": lambda stored: stored.page and stored.page.text,
    "markdown": lambda stored: stored.page and stored.page.markdown,
    "description": lambda stored: stored.page and stored.page.description,
    "language": _language,
    "open_graph": lambda stored: stored.page and stored.page.open_graph,
    "json_ld": lambda stored: stored.page and stored.page.json_ld,
    "rendered": lambda stored: stored.row.page and bool(stored.row.page.rendered),
    "file": _fact("file"),
    "links": lambda stored: links_of(stored.store, stored.row.id),
    "canonical": _fact("canonical"),
    "noindex": lambda stored: stored.row.page and bool(stored.row.page.noindex),
    "lastmod": _lastmod,
    "size": _fact("size"),
    "fetched_at": _fetched_at,
    "elapsed_ms": _fact("milliseconds"),
    "state": lambda stored: State.QUEUED if stored.row.state in WAITING else stored.row.state,
    "reason": lambda stored: stored.row.reason,
}


def checked_fields(fields: str | Iterable[str], hint: str = "") -> list[str]:
    given = fields.replace(",", " ").split() if isinstance(fields, str) else fields
    names = list(dict.fromkeys(name.lower() for name in given))
    for name in names or [""]:
        if name not in FIELDS:
            raise UsageError(f"there is no field {name!r}: choose from {', '.join(FIELDS)}{hint}")
    return names


def check_pages_output(
    path: Output, fields: str | Iterable[str] | None, format: str | None, has_more: bool = False
) -> None:
    """Raise UsageError now for what `write_pages` would refuse after a long crawl."""
    if format is not None and format.lower() not in FORMATS:
        raise UsageError(f"there is no format {format!r}: it is markdown, or else the file's extension says")
    if isinstance(fields, str):
        checked_fields(fields)
    is_llms = Path(path).name.lower() in _LLMS
    if (has_more and (is_llms or _is_folder(path, format))) or (is_llms and fields):
        raise UsageError(f"{path} holds the pages that were fetched, in a form of its own: leave out the other options")
    if _is_folder(path, format):
        check_folder(path)
    elif is_llms:
        check_writable(path)
    else:
        check_output(path)


def _is_folder(path: Output, format: str | None) -> bool:
    return Path(path).name.lower() not in _LLMS and (format is not None or os.fspath(path).endswith(("/", os.sep)))


def _front_matter(store: Store, run: Run, fields: str | Iterable[str] | None) -> Callable[[Row, Page], dict[str, Any]]:
    names = [name for name in checked_fields(fields or _FRONT_MATTER) if name not in ("url", "markdown")]
    depths = Depths(store, run)

    def facts(row: Row, page: Page) -> dict[str, Any]:
        stored = _Stored(store, row, depths)
        stored.page = page
        return {name: FIELDS[name](stored) for name in ("url", *names)}

    return facts


def write_pages(
    store: Store,
    run: Run,
    path: Output,
    fields: str | Iterable[str] | None = None,
    queued: bool = False,
    skipped: bool = False,
    format: str | None = None,
) -> int:
    """`export_pages`, for a store that is open."""
    check_pages_output(path, fields, format, queued or skipped)
    if _is_folder(path, format):
        return write_folder(RunView(store, run), path, _front_matter(store, run, fields))
    if (name := Path(path).name.lower()) in _LLMS:
        return write_llms(RunView(store, run), path, _LLMS[name])
    if fields is None:
        fields = DEFAULT_FIELDS + (("state", "reason") if queued or skipped else ())
    names = checked_fields(fields)
    states = [State.DONE, State.FAILED, *(WAITING if queued else ()), *([State.SKIPPED] if skipped else ())]
    with replacing(path) as out:
        return writer_for(path)(out, _records(store, run, names, states), lambda: names)


def _records(store: Store, run: Run, names: Sequence[str], states: Sequence[State]) -> Iterator[Record]:
    depths = Depths(store, run)
    readers = [(name, FIELDS[name]) for name in names]
    for row in chain(store.pages.rows(run.id, states), store.pages.merged(run.id) if State.SKIPPED in states else ()):
        stored = _Stored(store, row, depths)
        yield {name: read(stored) for name, read in readers}


def export_pages(
    project: str,
    path: Output,
    *,
    storage: Storage = None,
    run: int | None = None,
    fields: str | Iterable[str] | None = None,
    queued: bool = False,
    skipped: bool = False,
    format: str | None = None,
) -> tuple[int, Run]:
    """Write each page of a run, by default the latest finished. Returns the count and run.

    With the `format` markdown, `path` is a folder. The names llms.txt and llms-full.txt choose those conventions.
    """
    with open_store(storage, project) as store:
        chosen = choose_run(store, run)
        if isinstance(fields, str) and (datasets := store.items.datasets()):
            checked_fields(fields, f". For what handlers saved, add --dataset {datasets[0]}")
        return write_pages(store, chosen, path, fields, queued, skipped, format), chosen


def export_items(
    project: str,
    path: Output,
    *,
    dataset: str = DEFAULT_DATASET,
    storage: Storage = None,
    run: int | None = None,
    fields: str | Iterable[str] | None = None,
) -> int:
    """Write what handlers saved to a dataset, in one run or by default in all. Returns the count."""
    with open_store(storage, project) as store:
        if dataset not in (names := store.items.datasets()):
            hint = f"it has {', '.join(names)}" if names else "nothing has been saved in it"
            raise UsageError(f"the project {store.project} has no dataset {dataset!r}: {hint}")
        given = filter(None, map(str.strip, fields.split(","))) if isinstance(fields, str) else fields
        chosen = None if given is None else list(dict.fromkeys(given))
        return write_items(store, run and choose_run(store, run).id, dataset, path, chosen)
