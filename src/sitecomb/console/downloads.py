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

from starlette.responses import FileResponse
from starlette.types import Receive, Scope, Send

from sitecomb.console.answers import Answers
from sitecomb.console.jobs import NotReadyError
from sitecomb.model.errors import NotFoundError
from sitecomb.model.options import Options
from sitecomb.reports.audit.output import write_audit
from sitecomb.reports.diff import diff_runs, write_diff
from sitecomb.reports.exports.exporting import export_items, export_links, export_pages
from sitecomb.reports.sitemap.site import generate_sitemap
from sitecomb.store.projects import Storage

TABLES = ("csv", "xlsx", "json", "jsonl", "parquet")
FILES = {
    "pages": TABLES,
    "links": TABLES,
    "sitemap": ("xml", "xml.gz", "txt"),
    "audit": ("html", "csv", "xlsx", "json"),
    "diff": TABLES,
    "markdown": ("zip",),
    "llms": ("txt",),
    "llms-full": ("txt",),
}


class Downloads:
    """Writes the files that the console offers."""

    def __init__(self, storage: Storage, answers: Answers) -> None:
        self._storage = storage
        self._answers = answers

    def of_run(self, project: str, run: int, name: str, fields: str | None, old: int | None) -> FileResponse:
        """One of a run's `FILES`, such as `pages.csv`. `fields` is for an export, and `old` for a diff."""
        what, _, ending = name.partition(".")
        if ending not in FILES.get(what, ()):
            raise NotFoundError(f"there is no download {name[:40]!r}")

        site = self._answers.site_of(project, run)
        options = Options(storage=self._storage, project=project)
        export = partial(export_pages, project, storage=self._storage, run=run, fields=fields or None)
        writers: dict[str, Callable[[Path], object]] = {
            "pages": export,
            "links": partial(export_links, project, storage=self._storage, run=run, fields=fields or None),
            "llms": export,
            "llms-full": export,
            "markdown": lambda path: export(path.with_suffix(""), format="markdown"),
            "sitemap": lambda path: asyncio.run(generate_sitemap(site, path, options, run=run)),
            "audit": lambda path: self._write_audit(project, run, path),
            "diff": lambda path: write_diff(diff_runs(project, old, run, storage=self._storage), path),
        }
        return _sent(name, writers[what])

    def of_dataset(self, project: str, dataset: str, ending: str) -> FileResponse:
        """A dataset from all runs, in one of the `TABLES` formats."""
        if ending not in TABLES:
            raise NotFoundError(f"there is no format {ending[:40]!r}: choose from {', '.join(TABLES)}")
        name = f"{re.sub(r'[^A-Za-z0-9_-]+', '-', dataset)[:60]}.{ending}"
        return _sent(name, lambda path: export_items(project, path, dataset=dataset, storage=self._storage))

    def _write_audit(self, project: str, run: int, path: Path) -> None:
        while True:
            try:
                return write_audit(self._answers.whole_audit(project, run), path)
            except NotReadyError:
                time.sleep(0.1)


class _TemporaryFileResponse(FileResponse):
    """Deletes its file's folder however the response ends. A background task would not run after a refused Range."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            shutil.rmtree(Path(self.path).parent, ignore_errors=True)


def _sent(name: str, write: Callable[[Path], object]) -> FileResponse:
    """A response with what `write` writes: one file as it is, or several as a zip file."""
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
    return _TemporaryFileResponse(path, filename=path.name, media_type="application/octet-stream")
