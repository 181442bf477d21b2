"""Filling the templates. Everything is escaped, and only an HTTP URL ever becomes a link."""

from importlib.util import find_spec
from itertools import pairwise
from typing import Any
from urllib.parse import quote, urlencode

import jinja2
import msgspec
from msgspec import Struct
from starlette.requests import Request
from starlette.responses import HTMLResponse

from sitecomb.console.downloads import FILES, TABLES
from sitecomb.console.forms import INPUTS
from sitecomb.formats.dates import local_time
from sitecomb.formats.printable import sentence
from sitecomb.model.stats import Sample
from sitecomb.model.urls import resolve
from sitecomb.reports.audit.checks import RULES
from sitecomb.reports.why import words

_WIDTH, _HEIGHT = 300, 60


class Chart(Struct):
    points: str  # of an SVG polyline
    top: float
    seconds: float


def project_path(project: str) -> str:
    return f"/projects/{quote(project, safe=':')}"


def run_path(project: str, run: int) -> str:
    return f"{project_path(project)}/runs/{run}"


def render(request: Request, name: str, status: int = 200, **values: Any) -> HTMLResponse:
    def with_query(**changes: object) -> str:
        """This page's address, with some parameters changed."""
        parameters = {**request.query_params, **changes}
        return f"?{urlencode({key: value for key, value in parameters.items() if value})}"

    page = _environment.get_template(f"{name}.html").render(
        tab=name, asked=request.query_params, with_query=with_query, **values
    )
    return HTMLResponse(page.encode(errors="replace"), status)


def _chart(samples: list[Sample], what: str) -> Chart | None:
    """Of the pages a second, or of the failures so far."""
    if len(samples) < 2 or (seconds := samples[-1].at - samples[0].at) <= 0:
        return None
    values = [(sample.at, float(sample.failed)) for sample in samples]
    if what == "rate":
        steps = [(one, two) for one, two in pairwise(samples) if two.at > one.at]
        values = [
            (two.at, max(0, two.done + two.failed - one.done - one.failed) / (two.at - one.at)) for one, two in steps
        ]
        values.insert(0, (samples[0].at, values[0][1]))
    top = max(value for _, value in values)
    points = (
        f"{(at - samples[0].at) / seconds * _WIDTH:.1f},{_HEIGHT - value / (top or 1) * (_HEIGHT - 2):.1f}"
        for at, value in values
    )
    return Chart(" ".join(points), top, seconds)


def _duration(seconds: float) -> str:
    for size, unit in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.{int(0 < seconds < 10)}f} s" if seconds >= 1 or not seconds else f"{seconds * 1000:.0f} ms"


def _cell(value: Any) -> str:
    text = value if isinstance(value, str) else "" if value is None else msgspec.json.encode(value).decode()
    return text[:200] + "…" * (len(text) > 200)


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
    "chart": _chart,
    "sentence": sentence,
}
_environment.globals |= {
    "project_path": project_path,
    "run_path": run_path,
    "rules": RULES,
    "inputs": INPUTS,
    "files": FILES,
    "tables": TABLES,
    "has_parquet": find_spec("pyarrow") is not None,
    "words": words,
}
