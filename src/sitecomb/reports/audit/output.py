"""An audit as a file: JSON, JSON Lines, CSV, or one HTML page that needs nothing else."""

import hashlib
import time
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from importlib.resources import files
from itertools import groupby
from pathlib import PurePath
from typing import BinaryIO

from msgspec import Struct
from msgspec.structs import asdict

from sitecomb.formats.records import Record, writer_for
from sitecomb.model.errors import UsageError
from sitecomb.model.urls import origin_of, target_of
from sitecomb.model.version import __version__
from sitecomb.reports.audit.checks import RULES
from sitecomb.reports.audit.findings import Mention, Severity
from sitecomb.reports.audit.overview import PageLine
from sitecomb.reports.audit.site import Audit
from sitecomb.spiders.results import Output
from sitecomb.store.files import check_writable, replacing

_COLUMNS = ("code", "severity", "url", "detail", "page", "text", "remedy")
_HTML = (".html", ".htm")
_DEEPEST_FOLDER = 12


class _Branch(Struct):
    name: str
    page: PageLine | None = None
    count: int = 0
    faulty: int = 0
    children: dict[str, "_Branch"] = {}


def check_audit_output(path: Output) -> None:
    if path != "-" and PurePath(path).suffix.lower() not in (*_HTML, ".json", ".jsonl", ".ndjson", ".csv"):
        raise UsageError(f"cannot tell a format from the name {path}: end it in .html, .json, .jsonl or .csv")
    check_writable(path)


def write_audit(audit: Audit, path: Output) -> None:
    """The extension chooses the format. CSV has a row for each page of each finding."""
    check_audit_output(path)
    extension = PurePath(path).suffix.lower()
    with replacing(path) as out:
        if extension in _HTML:
            _write_html(audit, out)
        else:
            records = _flat(audit) if extension == ".csv" else map(asdict, audit.findings)
            writer_for(path)(out, records, lambda: _COLUMNS)


def _flat(audit: Audit) -> Iterator[Record]:
    for finding in audit.findings:
        for page in finding.pages or [Mention("")]:
            yield asdict(finding) | {"page": page.url, "text": page.text}


def _write_html(audit: Audit, out: BinaryIO) -> None:
    import jinja2  # slow to import, and only this format needs it

    folder = files(__package__) / "templates"
    style, script, markup = ((folder / f"report.{ending}").read_text("utf-8") for ending in ("css", "js", "html"))
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    [(home, _)] = Counter(origin_of(page.url) for page in audit.overview.pages).most_common(1)
    environment.filters["short"] = lambda url: url.removeprefix(home) if url.startswith(f"{home}/") else url
    environment.filters["number"] = "{:,}".format
    page = environment.from_string(markup).stream(
        audit=audit,
        groups=[(code, RULES[code], list(group)) for code, group in groupby(audit.findings, lambda each: each.code)],
        totals={level: sum(each.severity is level for each in audit.findings) for level in Severity},
        tree=_tree(audit),
        style=style,
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        date=time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(audit.basis.began)),
        version=__version__,
    )
    page.enable_buffering(500)
    out.writelines(piece.encode(errors="replace") for piece in page)


def _tree(audit: Audit) -> _Branch:
    faulty = {finding.url for finding in audit.findings if finding.severity is Severity.ERROR}
    root = _Branch("")
    for page in audit.overview.pages:
        path, mark, query = target_of(page.url).partition("?")
        *folders, last = path.split("/", _DEEPEST_FOLDER)[1:]
        branch = root
        for name in filter(None, [f"{origin_of(page.url)}/", *(f"{name}/" for name in folders), last + mark + query]):
            branch = branch.children.get(name) or branch.children.setdefault(name, _Branch(name))
            branch.count += 1
            branch.faulty += page.url in faulty
        branch.page = page
    return root
