"""Every link of a run's pages, as records."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

from sitecomb.formats.frame.links import placed_links
from sitecomb.model.request import State
from sitecomb.reports.parsing import Parser
from sitecomb.reports.view import RunView
from sitecomb.store.profiles import site_frame
from sitecomb.store.summary import cause

# What each field holds, in Markdown, for the manual's table.
LINK_FIELDS = {
    "source": "The page that holds the link",
    "target": "The absolute URL, without its fragment. A target such as `mailto:` stays as written",
    "text": "The first 200 characters of the link's text, or else of its label or alt text",
    "rel": "The words of the link's `rel`",
    "status": "What the target answered. Other sites have a status after `audit --external`",
    "place": "`content`, or `frame` for a link in a menu, a footer or another block that the site repeats",
    "fragment": "What follows the `#`",
    "error": "Why the target failed or was not requested",
}

_TARGETS_REMEMBERED = 1 << 16
_NO_ANSWER = (None, None)


def read_links(view: RunView, parser: Parser, names: Sequence[str]) -> Iterator[dict[str, Any]]:
    """These of `LINK_FIELDS` for each link, lazily and in the order of the pages."""
    frame = site_frame(view.store, view.run.id) if "place" in names else None
    readers = {"links": partial(placed_links, frame=frame)}
    needs_answers = "status" in names or "error" in names
    answer_of = lru_cache(_TARGETS_REMEMBERED)(partial(_answer_of, view))

    readings = ((row.request.url, view.reading(row, readers)) for row, _ in view.html_pages())
    for source, results in parser.read(readings):
        for link in results.get("links", ()):
            status, error = answer_of(link.target) if needs_answers and link.is_http else _NO_ANSWER
            values = {
                "source": source,
                "target": link.target,
                "text": link.text,
                "rel": link.rel,
                "status": status,
                "place": "content" if link.is_content else "frame",
                "fragment": link.fragment,
                "error": error,
            }
            yield {name: values[name] for name in names}


def _answer_of(view: RunView, url: str) -> tuple[int | None, str | None]:
    """The URL's status, and why it failed or was not requested."""
    row = view.look_up(url)
    if row is None:
        return _NO_ANSWER
    if row.state is State.SKIPPED:
        return None, f"not requested: {row.reason}"
    return (row.page.status if row.page else None), cause(row)
