"""Telling a page that has moved from one page that went and another that came."""

from collections import defaultdict

from sitecomb.formats.content import NO_CONTENT
from sitecomb.model.urls import identity
from sitecomb.reports import readers
from sitecomb.reports.diff.changes import Change, ChangeKind, moved
from sitecomb.reports.parsing import Parser
from sitecomb.reports.view import RunView


def with_moves(changes: list[Change], unlisted: list[str], old: RunView, new: RunView, parser: Parser) -> list[Change]:
    """Join a removed page and an added page into a move, if no other page that came or went has their content.

    A page may also have moved to one of the `unlisted` URLs, which are new and are no change in themselves.
    """
    changes = _without_redirect_targets(changes)
    removed = [change.url for change in changes if change.change is ChangeKind.REMOVED]
    added = [change.url for change in changes if change.change is ChangeKind.ADDED]
    if not (removed and (added or unlisted)):
        return changes

    sources = _by_fingerprint(removed, old, parser)
    destinations = _by_fingerprint(unlisted, new, parser) | _by_fingerprint(added, new, parser)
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


def _by_fingerprint(urls: list[str], view: RunView, parser: Parser) -> dict[int, list[str]]:
    """The URLs of the run's pages that have content, grouped by it."""
    wanted = {"fingerprint": readers.fingerprint}
    readings = ((url, view.reading(row, wanted)) for url in urls if (row := view.look_up(url)))
    groups = defaultdict(list)
    for url, results in parser.read(readings):
        groups[results.get("fingerprint", NO_CONTENT)].append(url)
    groups.pop(NO_CONTENT, None)
    return groups
