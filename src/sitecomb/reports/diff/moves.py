"""Telling a page that has moved from one page that went and another that came."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from sitecomb.formats.content import NO_CONTENT
from sitecomb.formats.sameness import fingerprint_of_body
from sitecomb.model.urls import identity
from sitecomb.reports import readers
from sitecomb.reports.diff.changes import Change, ChangeKind, moved
from sitecomb.reports.parsing import Parser
from sitecomb.reports.view import RunView

_Grouping = Callable[[list[str], RunView], dict[int, list[str]]]


def with_moves(changes: list[Change], unlisted: list[str], old: RunView, new: RunView, parser: Parser) -> list[Change]:
    """Join a removed page and an added page into a move, if no other page that came or went has their content.

    A page may also have moved to one of the `unlisted` URLs, which are new and are no change in themselves.
    """
    changes = _without_redirect_targets(changes)
    for reader in (readers.fingerprint, fingerprint_of_body):  # a new title is usually a new main heading too
        changes = _joined(changes, unlisted, old, new, partial(_by_fingerprint, parser=parser, reader=reader))
    return changes


def _joined(changes: list[Change], unlisted: list[str], old: RunView, new: RunView, group: _Grouping) -> list[Change]:
    taken = {change.after for change in changes if change.change is ChangeKind.MOVED}
    unlisted = [url for url in unlisted if url not in taken]
    removed = [change.url for change in changes if change.change is ChangeKind.REMOVED]
    added = [change.url for change in changes if change.change is ChangeKind.ADDED]
    if not (removed and (added or unlisted)):
        return changes

    sources = group(removed, old)
    destinations = group(unlisted, new) | group(added, new)
    moves = [
        moved(urls[0], destinations[fingerprint][0])
        for fingerprint, urls in sources.items()
        if len(urls) == len(destinations.get(fingerprint, ())) == 1
    ]
    joined = {url for move in moves for url in (move.before, move.after)}
    return [change for change in changes if change.url not in joined] + moves


def _without_redirect_targets(changes: list[Change]) -> list[Change]:
    """The page that another has moved to is not also an added page."""
    targets = {identity(str(change.after)) for change in changes if change.change is ChangeKind.MOVED}
    return [each for each in changes if each.change is not ChangeKind.ADDED or identity(each.url) not in targets]


def _by_fingerprint(urls: list[str], view: RunView, parser: Parser, reader: readers.Reader) -> dict[int, list[str]]:
    """The URLs of the run's pages that have content, grouped by it."""
    wanted = {"fingerprint": reader}
    readings = ((url, view.reading(row, wanted)) for url in urls if (row := view.look_up(url)))
    groups = defaultdict(list)
    for url, results in parser.read(readings):
        groups[results.get("fingerprint", NO_CONTENT)].append(url)
    groups.pop(NO_CONTENT, None)
    return groups
