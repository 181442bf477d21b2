"""An audit as a file, in the format that the file's name asks for."""

from collections.abc import Iterator
from pathlib import PurePath

from msgspec.structs import asdict

from sitecomb.formats.records.writing import Record, is_table, writer_for
from sitecomb.model.errors import UsageError
from sitecomb.reports.audit.ci_reports import write_junit, write_markdown
from sitecomb.reports.audit.findings import Finding, Mention, Severity
from sitecomb.reports.audit.html_report import write_html
from sitecomb.reports.audit.site import Audit
from sitecomb.spiders.results import Output
from sitecomb.store.files import check_writable, replacing
from sitecomb.store.outputs import check_replaceable

_COLUMNS = ("code", "severity", "url", "detail", "page", "text", "remedy")
_EXTENSIONS = (".html", ".json", ".jsonl", ".csv", ".xlsx", ".xml", ".md")


def check_audit_output(path: Output) -> None:
    """Raise UsageError now for what `write_audit` would refuse after a long crawl."""
    if path != "-" and PurePath(path).suffix.lower() not in (*_EXTENSIONS, ".htm", ".ndjson"):
        raise UsageError(f"cannot tell a format from the name {path}: end it in one of {', '.join(_EXTENSIONS)}")
    check_writable(path)


def write_audit(audit: Audit, path: Output, *, force: bool = False, fail_on: Severity | str = Severity.ERROR) -> None:
    """Write an audit as .html, .json, .jsonl, .csv, .xlsx, .xml (JUnit) or .md, by the extension of `path`.

    A table has a row for each page of each finding. `fail_on` says which findings are failures in JUnit.
    Raises ReplaceRefusedError if `path` exists and the run is unfinished, or has collapsed and `force` is not given.
    """
    check_audit_output(path)
    check_replaceable(audit.basis.summary, path, force)
    extension = PurePath(path).suffix.lower()
    with replacing(path) as out:
        if extension in (".html", ".htm"):
            write_html(audit, out)
        elif extension == ".xml":
            write_junit(audit, out, fail_on)
        elif extension == ".md":
            write_markdown(audit, out)
        else:
            records = _rows(audit) if is_table(path) else (_record(audit, finding) for finding in audit.findings)
            writer_for(path)(out, records, lambda: _columns(audit))


def _columns(audit: Audit) -> list[str]:
    columns = list(_COLUMNS)
    if any(finding.file for finding in audit.findings):
        columns += ["file", "line"]
    if audit.has_baseline:
        columns.append("is_new")
    return columns


def _record(audit: Audit, finding: Finding) -> Record:
    """A finding, without the fields that only a folder or a baseline gives if it has none."""
    record = _known_fields(finding) | {"pages": list(map(_known_fields, finding.pages))}
    if not audit.has_baseline:
        del record["is_new"]
    return record


def _known_fields(value: Finding | Mention) -> dict[str, object]:
    return {name: field for name, field in asdict(value).items() if field is not None}


def _rows(audit: Audit) -> Iterator[Record]:
    for finding in audit.findings:
        for page in finding.pages or [Mention("", "", finding.file, finding.line)]:
            yield asdict(finding) | {"page": page.url, "text": page.text, "file": page.file, "line": page.line}
