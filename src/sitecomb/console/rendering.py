"""Filling the templates. Everything is escaped, and only an HTTP URL ever becomes a link."""

from importlib.util import find_spec
from typing import Any
from urllib.parse import quote, urlencode

import jinja2
import msgspec
from starlette.requests import Request
from starlette.responses import HTMLResponse

from sitecomb.console.charts import blocks, chart
from sitecomb.console.downloads import FILES, TABLES
from sitecomb.console.forms import INPUTS
from sitecomb.console.wording import limit_words, plain, skip_remedy, skip_words
from sitecomb.formats.changes.marking import marked
from sitecomb.formats.dates import local_time
from sitecomb.formats.printable import sentence
from sitecomb.formats.readable import readable
from sitecomb.formats.records.writing import as_text
from sitecomb.model.urls import resolve
from sitecomb.reports.audit.checks import RULES
from sitecomb.reports.exports.fields import FIELDS
from sitecomb.reports.why import words

_LONGEST_CELL = 200
# The headings of the columns whose names would not do.
_HEADINGS = {
    "url": "URL",
    "content_type": "Type",
    "elapsed_ms": "Time, ms",
    "size": "Bytes",
    "h1": "H1",
    "word_count": "Words",
    "inlinks": "Links in",
    "outlinks": "Links out",
    "final_url": "Final URL",
    "indexable_reason": "Why not indexable",
    "json_ld": "JSON-LD",
    "open_graph": "Open Graph",
    "location": "Redirects to",
}


def project_path(project: str) -> str:
    """The path that a project's pages are under."""
    return f"/projects/{quote(project, safe=':')}"


def run_path(project: str, run: int) -> str:
    """The path of a run's first tab."""
    return f"{project_path(project)}/runs/{run}"


def render(request: Request, name: str, status: int = 200, **values: Any) -> HTMLResponse:
    """A page, from the template of that name."""

    def with_query(**changes: object) -> str:
        """This page's address, with some parameters changed."""
        kept = [(key, value) for key, value in request.query_params.multi_items() if key not in changes]
        return f"?{urlencode([(key, value) for key, value in (*kept, *changes.items()) if value])}"

    page = _environment.get_template(f"{name}.html").render(
        tab=name, asked=request.query_params, with_query=with_query, **values
    )
    return HTMLResponse(page.encode(errors="replace"), status)


def _heading(column: str) -> str:
    return _HEADINGS.get(column) or (column.replace("_", " ").capitalize() if column in FIELDS else column)


def _duration(seconds: float) -> str:
    for size, unit in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    if seconds >= 10 or not seconds:
        return f"{seconds:.0f} s"
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{seconds * 1000:.0f} ms"


def _cell(value: Any) -> str:
    """A field of an item, as a table shows it."""
    if value is None:
        return ""
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    return f"{text[:_LONGEST_CELL]}…" if len(text) > _LONGEST_CELL else text


_environment = jinja2.Environment(
    loader=jinja2.PackageLoader("sitecomb.console"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters |= {
    "number": "{:,.0f}".format,
    "when": local_time,
    "duration": _duration,
    "web": lambda url: resolve(url) or "#",
    "cell": _cell,
    "chart": chart,
    "blocks": blocks,
    "heading": _heading,
    "marked": marked,
    "as_text": as_text,
    "sentence": sentence,
    "readable": readable,
    "plain": plain,
    "limit_words": limit_words,
    "skip_words": skip_words,
    "skip_remedy": skip_remedy,
}
_environment.globals |= {
    "project_path": project_path,
    "run_path": run_path,
    "rules": RULES,
    "inputs": INPUTS,
    "files": FILES,
    "fields": FIELDS,
    "tables": TABLES,
    "has_parquet": find_spec("pyarrow") is not None,
    "words": words,
}
