"""The library's messages in the console's words. A message names an option by its flag, and the form by its label."""

import re

from sitecomb.console.forms import INPUTS, Input
from sitecomb.model.reasons import Reason

_FLAG = re.compile(r"(?<![^\s(])--[a-z-]+(?![^\s,.:;)])")  # a whole word, and so no part of an address

_LIMITS = {"--max-pages": "page limit {}", "--max-depth": "max depth {}", "--include": "only {}", "--exclude": "not {}"}
_NOT_FROM_THE_FORM = "Only a command or a program can be told to follow them"

# What a count of skipped URLs is called, and how to have them fetched. No words here need a plural.
_SKIPS = {
    Reason.OUT_OF_SCOPE: ("Outside the site", "A wider --scope takes in more"),
    Reason.FILTERED: ("Left out by a pattern", "See --include and --exclude"),
    Reason.ROBOTS: ("Forbidden by robots.txt", "If the site is yours, tick --ignore-robots"),
    Reason.NOFOLLOW: ("Linked only from nofollow pages", "If the site is yours, tick --ignore-nofollow"),
    Reason.TOO_DEEP: ("Past the depth limit", "Raise --max-depth, or leave it empty"),
    Reason.URL_TOO_LONG: ("With too long an address", ""),
    Reason.BAD_URL: ("Not a valid address", "The audit shows the pages that link to them"),
    Reason.REPEATING_PATH: ("With a path that repeats itself", "A relative link is probably wrong"),
    Reason.NO_NEW_TEXT: ("Behind pages that bring no new text", "Tick --exhaustive"),
    Reason.LOW_YIELD: ("Of a kind that brings no new pages", "Tick --exhaustive"),
    Reason.MERGED: ("Another spelling of a page that was fetched", ""),
    Reason.NOT_A_PAGE: ("Not a page, such as an image", ""),
    Reason.PRIVATE_ADDRESS: ("At a private address", ""),
    Reason.FRESH: ("Fetched recently enough", ""),
    Reason.LOG_OUT: ("Would log out", _NOT_FROM_THE_FORM),
    Reason.ACTION: ("May change something on the site", _NOT_FROM_THE_FORM),
    Reason.HANDED_ON: ("Handed on to the next run", ""),
    Reason.RUN_FINISHED: ("Left when the spider ended the run", ""),
    Reason.BLOCKED: ("Linked only from a page that blocked the crawl", ""),
    Reason.LOGGED_OUT: ("Met only after the login was lost", ""),
}


def plain(message: str) -> str:
    """A message with each flag replaced by its field's label. A flag that only the commands have stays."""
    return _FLAG.sub(lambda flag: _LABELS.get(flag[0], flag[0]), message)


def limit_words(limit: str) -> str:
    """One of a run's limits, such as `--max-depth 1`."""
    flag, _, value = limit.partition(" ")
    return _LIMITS[flag].format(value) if flag in _LIMITS else limit


def skip_words(reason: Reason) -> str:
    """Why URLs were skipped."""
    return _SKIPS[reason][0] if reason in _SKIPS else reason.replace("-", " ").capitalize()


def skip_remedy(reason: Reason) -> str:
    """What to do about URLs that were skipped, if there is anything."""
    return plain(_SKIPS[reason][1]) if reason in _SKIPS else ""


def _flags_of(field: Input) -> list[str]:
    usual = f"--{field.option.replace('_', '-')}"
    return [name for flag in field.spec.flags for name in (flag.names or usual).split()]


_LABELS = {flag: f"“{field.form.label.partition(' (')[0]}”" for field in INPUTS for flag in _flags_of(field)}
_LABELS["--fresh"] = "“Crawl again”"
