"""An audit as a file: JSON, JSON Lines, CSV, or one HTML page that needs nothing else."""

import hashlib
import time
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from importlib.resources import files
from pathlib import PurePath
from typing import BinaryIO

from msgspec import Struct
from msgspec.structs import asdict

from sitecomb.formats.records import Record, is_table, writer_for
from sitecomb.model.errors import UsageError
from sitecomb.model.urls import origin_of, target_of
from sitecomb.model.version import __version__
from sitecomb.reports.audit.findings import Mention, Severity
from sitecomb.reports.audit.overview import PageLine
from sitecomb.reports.audit.site import Audit
from sitecomb.spiders.results import Output
from sitecomb.store.files import check_writable, replacing
from sitecomb.store.outputs import check_replaceable

_COLUMNS = ("code", "severity", "url", "detail", "page", "text", "remedy")
_HTML = (".html", ".htm")
_DEEPEST_FOLDER = 12


class _Branch(Struct):
    """A site, folder or page in the report's tree."""

    name: str
    page: PageLine | None = None
    count: int = 0
    faulty: int = 0
    children: dict[str, "_Branch"] = {}


def check_audit_output(path: Output) -> None:
    """Raise UsageError now for what `write_audit` would refuse after a long crawl."""
    if path != "-" and PurePath(path).suffix.lower() not in (*_HTML, ".json", ".jsonl", ".ndjson", ".csv", ".xlsx"):
        raise UsageError(f"cannot tell a format from the name {path}: end it in .html, .json, .jsonl, .csv or .xlsx")
    check_writable(path)


def write_audit(audit: Audit, path: Output, *, force: bool = False) -> None:
    """Write an audit as .html, .json, .jsonl, .csv or .xlsx, by the extension of `path`.

    A table has a row for each page of each finding. Raises ReplaceRefusedError if `path` exists and the run is
    unfinished, or has collapsed and `force` is not given.
    """
    check_audit_output(path)
    check_replaceable(audit.basis.summary, path, force)
    extension = PurePath(path).suffix.lower()
    with replacing(path) as out:
        if extension in _HTML:
            _write_html(audit, out)
        else:
            records = _csv_rows(audit) if is_table(path) else map(asdict, audit.findings)
            writer_for(path)(out, records, lambda: _COLUMNS)


def _csv_rows(audit: Audit) -> Iterator[Record]:
    for finding in audit.findings:
        for page in finding.pages or [Mention("")]:
            yield asdict(finding) | {"page": page.url, "text": page.text}


def _write_html(audit: Audit, out: BinaryIO) -> None:
    import jinja2  # slow to import, and only this format needs it

    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    origins = Counter([origin_of(audit.basis.start), *(origin_of(page.url) for page in audit.overview.pages)])
    [(home, _)] = origins.most_common(1)
    environment.filters["short"] = lambda url: url.removeprefix(home) if url.startswith(f"{home}/") else url
    environment.filters["number"] = "{:,}".format

    script = _template("report.js")
    severities = Counter(finding.severity for finding in audit.findings)
    page = environment.from_string(_template("report.html")).stream(
        audit=audit,
        groups=audit.groups(audit.findings),
        totals={severity: severities[severity] for severity in Severity},
        tree=_tree(audit),
        style=_template("report.css"),
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        date=time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(audit.basis.began)),
        version=__version__,
    )
    page.enable_buffering(500)
    out.writelines(piece.encode(errors="replace") for piece in page)


def _template(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text("utf-8")


def _tree(audit: Audit) -> _Branch:
    faulty = {finding.url for finding in audit.findings if finding.severity is Severity.ERROR}
    root = _Branch("")
    for page in audit.overview.pages:
        branch = root
        for name in _branch_names(page.url):
            if name not in branch.children:
                branch.children[name] = _Branch(name)
            branch = branch.children[name]
            branch.count += 1
            if page.url in faulty:
                branch.faulty += 1
        branch.page = page
    return root


def _branch_names(url: str) -> list[str]:
    """The way from the top of the tree to a URL: its site, its folders, and its own name if it has one."""
    path, mark, query = target_of(url).partition("?")
    *folders, last = path.split("/", _DEEPEST_FOLDER)[1:]
    names = [f"{name}/" for name in (origin_of(url), *folders)]
    leaf = last + mark + query
    return [*names, leaf] if leaf else names
