"""Judging from a page's markup how much of its content is left to its scripts."""

import re

import turbohtml

from sitecomb.formats.page import Page

_SCRIPT_TYPES = frozenset({"", "module", "text/javascript", "application/javascript"})  # that a browser runs
_CHANGES_THE_PAGE = re.compile(r"fetch|XMLHttpRequest|innerHTML|createElement|write|location")
_PLACEHOLDERS = ":is(div, main, section, ul, tbody)[id]:empty"
_MAX_PLACEHOLDERS = 50
_WAITING = re.compile("load|wait|javascript", re.IGNORECASE)
_FEW_WORDS = 12
_NUMBER = re.compile(r"\d+")
_WORD = re.compile(r"\w+")


def script_signs(page: Page) -> tuple[str, ...] | None:
    """A page's scripts and the empty elements that they might fill, which pages of one template share.

    None if the page has no script.
    """
    signs = {_sign_of(script) for script in page.node.iter_elements("script") if _is_run(script)}
    if not signs and not page.node.select_one("body[onload]"):
        return None

    for placeholder in page.node.select(_PLACEHOLDERS)[:_MAX_PLACEHOLDERS]:
        signs.add("#" + _NUMBER.sub("0", placeholder.attr("id") or ""))
    return tuple(sorted(signs))


def words_of(page: Page) -> list[str]:
    """The words of a page's main content."""
    from sitecomb.formats.main_content import main_content  # slow to import, and most crawls never get here

    return _WORD.findall(main_content(page.take_tree()).to_text())


def needs_scripts(page: Page) -> bool:
    """Whether a page shows next to nothing until its scripts have run."""
    if not script_signs(page) or page.node.select_one("a[href], img, frame, iframe, form, video"):
        return False
    if _WAITING.search(page.text[:300]):  # such as "Loading…"
        return len(words_of(page)) < _FEW_WORDS
    return not words_of(page)


def _is_run(script: turbohtml.Element) -> bool:
    return (script.attr("type") or "").strip().lower().partition(";")[0] in _SCRIPT_TYPES


def _sign_of(script: turbohtml.Element) -> str:
    """A script's file name without its numbers, or for an inline script the calls that may change the page."""
    if file_name := (script.attr("src") or "").partition("?")[0].rpartition("/")[2]:
        return _NUMBER.sub("0", file_name)
    return " ".join(sorted(set(_CHANGES_THE_PAGE.findall(script.text))))
