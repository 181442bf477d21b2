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
from sitecomb.console.wording import plain, skip_remedy, skip_words
from sitecomb.formats.dates import local_time
from sitecomb.formats.printable import sentence
from sitecomb.formats.readable import readable
from sitecomb.model.stats import Sample
from sitecomb.model.urls import resolve
from sitecomb.reports.audit.checks import RULES
from sitecomb.reports.why import words

_CHART_WIDTH = 300
_CHART_HEIGHT = 60
_LONGEST_CELL = 200


class Chart(Struct):
    """A line chart of a run's recent stats, with its highest value and the time that it spans."""

    points: str  # the points of an SVG polyline
    top: float
    seconds: float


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
        parameters = {**request.query_params, **changes}
        return f"?{urlencode({key: value for key, value in parameters.items() if value})}"

    page = _environment.get_template(f"{name}.html").render(
        tab=name, asked=request.query_params, with_query=with_query, **values
    )
    return HTMLResponse(page.encode(errors="replace"), status)


def _chart(samples: list[Sample], what: str) -> Chart | None:
    """A chart of the pages a second if `what` is "rate", or else of the failures so far."""
    if len(samples) < 2:
        return None
    start = samples[0].at
    seconds = samples[-1].at - start
    if seconds <= 0:
        return None

    values = _rates(samples) if what == "rate" else [(sample.at, float(sample.failed)) for sample in samples]
    top = max(value for _, value in values)
    points = []
    for at, value in values:
        x = (at - start) / seconds * _CHART_WIDTH
        y = _CHART_HEIGHT - value / (top or 1) * (_CHART_HEIGHT - 2)
        points.append(f"{x:.1f},{y:.1f}")
    return Chart(" ".join(points), top, seconds)


def _rates(samples: list[Sample]) -> list[tuple[float, float]]:
    """Each sample's time, with the pages a second since the sample before. The first takes the rate of the second."""
    rates = []
    for before, after in pairwise(samples):
        if after.at > before.at:
            pages = max(0, after.done + after.failed - before.done - before.failed)
            rates.append((after.at, pages / (after.at - before.at)))
    return [(samples[0].at, rates[0][1]), *rates]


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
    "chart": _chart,
    "sentence": sentence,
    "readable": readable,
    "plain": plain,
    "skip_words": skip_words,
    "skip_remedy": skip_remedy,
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
