"""The geometry of the console's pictures. The templates draw them as SVG."""

from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from sitecomb.model.stats import Sample
from sitecomb.reports.structure import Section

_CHART_WIDTH = 300
_CHART_HEIGHT = 60
_SITE_HEIGHT = 360  # pixels that a picture of the structure shares out among the pages
_LEAST_HEIGHT = 46  # a block has room for two lines, however few its pages are


class Chart(Struct):
    """A line chart of a run's recent stats, with its highest value and the time that it spans."""

    points: str  # the points of an SVG polyline
    top: float
    seconds: float


class Block(Struct):
    """A section's place in the picture of a site. Each folder's parts are in the next column, beside it."""

    section: Section
    name: str
    column: int
    top: int
    height: int


def chart(samples: list[Sample], what: str) -> Chart | None:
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


def blocks(site: Section) -> list[Block]:
    """The blocks of a site's picture, the whole site first. A block's height grows with its pages."""

    def height_of(section: Section) -> int:
        own = max(_LEAST_HEIGHT, _SITE_HEIGHT * section.pages // (site.pages or 1))
        return sum(map(height_of, section.parts)) or own

    def place(section: Section, name: str, column: int, top: int) -> Iterator[Block]:
        yield Block(section, name, column, top, height_of(section))
        for part in section.parts:
            yield from place(part, part.url.removeprefix(section.url), column + 1, top)
            top += height_of(part)

    return list(place(site, site.url, 0, 0))


def _rates(samples: list[Sample]) -> list[tuple[float, float]]:
    """Each sample's time, with the pages a second since the sample before. The first takes the rate of the second."""
    rates = []
    for before, after in pairwise(samples):
        if after.at > before.at:
            pages = max(0, after.done + after.failed - before.done - before.failed)
            rates.append((after.at, pages / (after.at - before.at)))
    return [(samples[0].at, rates[0][1]), *rates]
