"""Files to download. Each is written to a temporary folder, sent as an attachment, and deleted."""

import asyncio
import re
import shutil
import tempfile
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec import Struct
from starlette.responses import FileResponse
from starlette.types import Receive, Scope, Send

from sitecomb.console.answers import Answers
from sitecomb.console.audits import site_of
from sitecomb.console.changes import in_order
from sitecomb.console.jobs import NotReadyError
from sitecomb.console.runs import Runs
from sitecomb.model.errors import NotFoundError
from sitecomb.model.options import Options
from sitecomb.reports.audit.output import write_audit
from sitecomb.reports.diff import diff_runs, write_diff
from sitecomb.reports.exports.exporting import export_items, export_links, export_pages
from sitecomb.reports.item_diff import diff_items
from sitecomb.reports.page_table import PageQuery
from sitecomb.reports.sitemap.site import generate_sitemap

TABLES = ("csv", "xlsx", "json", "jsonl", "parquet")
FILES = {
    **dict.fromkeys(("pages", "view", "seo", "texts", "chunks", "links", "diff", "item-diff"), TABLES),
    "sitemap": ("xml", "xml.gz", "txt"),
    "audit": ("html", "csv", "xlsx", "json"),
    "markdown": ("zip",),
    "llms": ("txt",),
    "llms-full": ("txt",),
}

_PUBLISHED = ("sitemap", "llms", "llms-full")  # these go on the site, under their usual names
_SEO_FIELDS = (
    *("url", "status", "indexable", "title", "description", "h1", "word_count", "depth"),
    *("inlinks", "outlinks", "link_score", "canonical", "final_url", "redirects"),
)
_TEXT_FIELDS = ("url", "status", "title", "text", "markdown")
_UNFIT_FOR_NAMES = re.compile(r'[\x00-\x1f\x7f\s\\/:*?"<>|]+')
_LONGEST_NAME = 40  # characters, which may take four bytes each
_POLL_INTERVAL = 0.1


class FileQuery(Struct):
    """What a download is to hold. Each kind of file heeds only what is for it."""

    table: PageQuery  # for the view
    fields: str | None  # for the pages and the links
    old: int | None  # for a diff
    dataset: str  # for the diff of items


class Downloads:
    """Writes the files that the console offers."""

    def __init__(self, runs: Runs, answers: Answers) -> None:
        self._runs = runs
        self._answers = answers

    def of_run(self, project: str, run: int, name: str, query: FileQuery) -> FileResponse:
        """One of a run's `FILES`, such as `pages.csv`. It is saved under a name that has the project and the run."""
        what, _, ending = name.partition(".")
        if ending not in FILES.get(what, ()):
            raise NotFoundError(f"there is no download {name[:40]!r}")

        with self._runs.viewing(project, run) as view:
            site = site_of(view)
        storage = self._runs.storage_of(project)
        options = Options(storage=storage, project=project)
        export = partial(export_pages, project, storage=storage, run=run)
        old, new = in_order(query.old, run)
        writers: dict[str, Callable[[Path], object]] = {
            "pages": partial(export, fields=query.fields, extract=query.table.extract),
            "view": partial(self._answers.tables.write, project, run, query.table),
            "seo": partial(export, fields=_SEO_FIELDS),
            "texts": partial(export, fields=_TEXT_FIELDS),
            "chunks": partial(export, chunks=True),
            "links": partial(export_links, project, storage=storage, run=run, fields=query.fields),
            "llms": export,
            "llms-full": export,
            "markdown": lambda path: export(path.with_suffix(""), format="markdown", fields=query.fields),
            "sitemap": lambda path: asyncio.run(generate_sitemap(site, path, options, run=run)),
            "audit": lambda path: write_audit(self._answers.audits.whole(project, run), path),
            "diff": lambda path: write_diff(diff_runs(project, old, new, storage=storage), path),
            "item-diff": lambda path: diff_items(project, query.dataset, old, new, storage=storage).write(path),
        }
        prefix = "" if what in _PUBLISHED else f"{_fit_for_name(project)}-run-{run}-"
        return _sent(name, partial(_when_ready, writers[what]), prefix)

    def of_dataset(self, project: str, dataset: str, ending: str) -> FileResponse:
        """A dataset from all runs, in one of the `TABLES` formats."""
        if ending not in TABLES:
            raise NotFoundError(f"there is no format {ending[:40]!r}: choose from {', '.join(TABLES)}")
        export = partial(export_items, project, dataset=dataset, storage=self._runs.storage_of(project))
        return _sent(f"{_fit_for_name(dataset)}.{ending}", export, f"{_fit_for_name(project)}-")


def _when_ready(write: Callable[[Path], object], path: Path) -> object:
    while True:
        try:
            return write(path)
        except NotReadyError:
            time.sleep(_POLL_INTERVAL)


def _fit_for_name(text: str) -> str:
    return _UNFIT_FOR_NAMES.sub("-", text).lstrip(".")[:_LONGEST_NAME] or "-"


class _TemporaryFileResponse(FileResponse):
    """Deletes its file's folder however the response ends. A background task would not run after a refused Range."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            shutil.rmtree(Path(self.path).parent, ignore_errors=True)


def _sent(name: str, write: Callable[[Path], object], prefix: str = "") -> FileResponse:
    """A response with what `write` writes under that `name`: one file as it is, or several as a zip file.

    The browser saves it with `prefix` before its name.
    """
    folder = Path(tempfile.mkdtemp(prefix="sitecomb-"))
    try:
        path = folder / name
        write(path)
        parts = sorted(folder.rglob("*"))
        if parts != [path]:  # a folder was written, or a sitemap in parts
            path = folder / f"{name.partition('.')[0]}.zip"
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for part in parts:
                    archive.write(part, part.relative_to(folder))
    except BaseException:
        shutil.rmtree(folder)
        raise
    return _TemporaryFileResponse(path, filename=prefix + path.name, media_type="application/octet-stream")
