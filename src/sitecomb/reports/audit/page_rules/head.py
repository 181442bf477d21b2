"""Rules for what a page says about itself: its title, description, language, viewport and previews."""

from collections.abc import Iterator

from sitecomb.formats.languages import language_fault
from sitecomb.formats.page import Page
from sitecomb.reports.audit.page_rules.declaring import page_check

# Search engines state no limits. These are well past what their results show.
_LONGEST_TITLE = 80
_LONGEST_DESCRIPTION = 320
_CANONICAL_LINKS = "link[rel~=canonical i][href]:not([href=''], template *)"


@page_check(
    "warning",
    finds="A canonical link in the body, or two that conflict. sitecomb ignores them, as Google does",
    reason="Google ignores a canonical link outside the head, and all of them if they conflict.",
    remedy="Have one canonical link, in <head>, before any element that belongs in the body.",
    all_pages=True,
)
def canonical_ignored(page: Page) -> str | None:
    """Canonical links that are ignored."""
    if len(page.canonicals) > 1:
        return f"its canonical links conflict: {' and '.join(page.canonicals)}"
    if not page.canonicals and page.node.select_one(_CANONICAL_LINKS):
        return "its canonical link is in the body"
    return None


@page_check(
    "notice",
    finds=f"A title of over {_LONGEST_TITLE} characters",
    reason="Search results cut it short.",
    remedy="Put the words that matter first, or shorten it.",
)
def title_long(page: Page) -> str | None:
    """Long titles."""
    if len(page.title or "") > _LONGEST_TITLE:
        return f"its title has over {_LONGEST_TITLE} characters"
    return None


@page_check(
    "notice",
    finds="No meta description",
    reason="Search results then show whatever text the engine picks.",
    remedy='Sum the page up in <meta name="description">.',
)
def description_missing(page: Page) -> str | None:
    """Missing descriptions."""
    return None if page.meta("description") else "it has no meta description"


@page_check(
    "notice",
    finds=f"A meta description of over {_LONGEST_DESCRIPTION} characters",
    reason="Search results cut it short.",
    remedy="Say it in a sentence or two.",
)
def description_long(page: Page) -> str | None:
    """Long descriptions."""
    if len(page.meta("description")) > _LONGEST_DESCRIPTION:
        return f"its description has over {_LONGEST_DESCRIPTION} characters"
    return None


@page_check(
    "notice",
    finds="No `lang` on `<html>`",
    reason="Screen readers, translators and Bing go by the declared language.",
    remedy='Name the language, as in <html lang="en">.',
)
def language_missing(page: Page) -> str | None:
    """Missing languages."""
    return None if page.language else "its <html> has no lang"


@page_check(
    "notice",
    finds="A `lang` that is no language's code, such as `en_US`",
    reason="Screen readers and translators ignore a code that they do not know.",
    remedy="Write a language's code, with a country's if you like: en, or en-GB.",
)
def language_invalid(page: Page) -> str | None:
    """Wrong language codes."""
    fault = page.language and language_fault(page.language)
    return f"its lang is “{page.language}”: {fault}" if fault else None


@page_check(
    "notice",
    finds="No viewport that follows the device's width",
    reason="Phones show the page shrunk, and Google indexes what a phone gets.",
    remedy='Add <meta name="viewport" content="width=device-width, initial-scale=1">.',
)
def viewport_missing(page: Page) -> str | None:
    """Pages that are not set up for phones."""
    viewport = page.meta("viewport").lower()
    if not viewport:
        return "it has no viewport"
    if "device-width" not in viewport and "initial-scale" not in viewport:
        return "its viewport does not follow the device's width"
    return None


@page_check(
    "notice",
    finds="No `og:title`, or no `og:image` with a whole URL",
    reason="Chat apps and social sites make a link's preview from these tags.",
    remedy="Give og:title, and og:image with a whole URL.",
)
def open_graph_incomplete(page: Page) -> Iterator[str]:
    """Missing Open Graph tags."""
    if missing := [f"og:{name}" for name in ("title", "image") if not page.open_graph.get(name)]:
        yield f"it has no {' and no '.join(missing)}"
    for image in page.node.select("meta[property='og:image'][content]:not([content=''])"):
        if "://" not in (image.attr("content") or ""):
            yield "its og:image is not a whole URL"
