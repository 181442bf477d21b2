"""The work that reports give to the process pool: a page's bytes in, plain values out.

Every process of the pool imports this module, so it imports only `formats` and `model`.
"""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from sitecomb.formats import content
from sitecomb.formats.links import references
from sitecomb.formats.page import Page
from sitecomb.model.urls import identity

# A reader is pickled, so it is a module-level function, a `partial` of one, or an `attrgetter`.
Reader = Callable[[Page], Any]

NAME_SEPARATOR = "\x1f"


class PageJob(Struct, gc=False):
    """A stored page, and the readers to run on it, by name."""

    html: bytes
    url: str
    charset: str | None
    content_type: str | None
    readers: Mapping[str, Reader]


def run_job(job: PageJob | None) -> dict[str, Any]:
    """Parse the page, and return the result of each reader under the reader's name."""
    if job is None:
        return {}
    page = Page(job.html, job.url, job.charset, job.content_type, _is_normal=True)
    return {name: read(page) for name, read in job.readers.items()}


def metas(page: Page) -> list[tuple[str, str]]:
    """The name and the content of each `<meta name>`."""
    return page.metas


def matches(page: Page, selector: str) -> list[str]:
    """The strings that a user's selector finds, trimmed and without the blank ones."""
    return [text for match in page.getall(selector) if (text := match.strip())]


def fingerprint(page: Page) -> int:
    """The fingerprint of the main content. It uses up the parsed tree, so run it after other readers."""
    return content.fingerprint(page.take_tree())


def distinctions(page: Page) -> tuple[str, ...]:
    """The headings and media that tell apart pages with one fingerprint."""
    return content.distinctions(page.take_tree())


def broken_place_links(page: Page, places: Mapping[str, set[str]]) -> list[references.FoundLink]:
    """Each link to one of these places."""
    return list(references.links_to_places(page, places))


class Fragments(Struct, gc=False):
    """A page's places, and its links to places. Names are joined by `NAME_SEPARATOR`, ready for a sorter."""

    places: str
    missing: set[str]  # the places that the page links to within itself, and does not have
    used: dict[str, str]  # the places that it links to in other pages, by URL


def fragments(page: Page) -> Fragments:
    """What the audit needs of one page to find broken #fragments."""
    places = references.places_in(page)
    found = Fragments(NAME_SEPARATOR.join(places), set(), {})
    own_key = identity(page.url)
    for url, names in references.fragments_used(page).items():
        if identity(url) == own_key:
            found.missing |= references.missing_places(names, places)
        else:
            found.used[url] = NAME_SEPARATOR.join(names)
    return found
