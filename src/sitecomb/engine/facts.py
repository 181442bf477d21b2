"""Filling in what is kept of an answer, from its headers and its markup."""

import time

from sitecomb.formats.directives import robots_directives
from sitecomb.formats.link_header import read_link_headers
from sitecomb.formats.page import Page
from sitecomb.model.facts import PageFacts
from sitecomb.model.response import Headers, Response
from sitecomb.model.urls import resolve


def page_facts(status: int, headers: Headers, elapsed: float) -> PageFacts:
    media_type, charset = headers.content_type()
    facts = PageFacts(status, media_type, time.time(), elapsed, "", None, charset)
    facts.keep_headers(headers)
    return facts


def note_markup(facts: PageFacts, page: Page, agent: str) -> None:
    facts.title, facts.canonical = page.title, page.canonical
    facts.refresh, facts.modified = page.refresh, page.modified
    facts.add_alternates(page.alternates)
    directives = robots_directives(page.metas, (), agent)
    facts.noindex, facts.nofollow = "noindex" in directives, "nofollow" in directives


def note_headers(facts: PageFacts, response: Response, agent: str) -> list[str]:
    """Add what they say to what the markup said. Returns the URLs that they name."""
    directives = robots_directives((), response.headers.get_all("x-robots-tag"), agent)
    facts.noindex |= "noindex" in directives
    facts.nofollow |= "nofollow" in directives
    canonical, alternates = read_link_headers(response.headers.get_all("link"), response.url)
    facts.canonical = facts.canonical or canonical
    facts.add_alternates(alternates)
    return [*filter(None, [canonical and resolve(canonical)]), *(alternate.url for alternate in alternates)]
