"""Telling a page that has moved from one page that went and another that came."""

from collections import defaultdict

from sitecomb.formats.content import NO_CONTENT
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import identity
from sitecomb.reports import readers
from sitecomb.reports.diff.changes import Change, ChangeKind, moved
from sitecomb.reports.parsing import Parser, Reading
from sitecomb.reports.view import RunView


def with_moves(changes: list[Change], old: RunView, new: RunView, parser: Parser) -> list[Change]:
    """Join a removed page and an added page into a move, if no other page that came or went has their content."""
    changes = _without_redirect_targets(changes)
    if not {ChangeKind.REMOVED, ChangeKind.ADDED} <= {change.change for change in changes}:
        return changes

    views = {ChangeKind.REMOVED: old, ChangeKind.ADDED: new}
    result = []
    readings = []
    for change in changes:
        if record := _stored_record(views.get(change.change), change.url):
            readings.append((change, Reading(change.url, record, {"fingerprint": readers.fingerprint})))
        else:
            result.append(change)

    duplicates: dict[int, list[Change]] = defaultdict(list)
    for change, results in parser.read(readings):
        duplicates[results.get("fingerprint", NO_CONTENT)].append(change)
    result += duplicates.pop(NO_CONTENT, [])

    for group in duplicates.values():
        urls = {change.change: change.url for change in group}
        if len(group) == len(urls) == 2:
            result.append(moved(urls[ChangeKind.REMOVED], urls[ChangeKind.ADDED]))
        else:
            result += group
    return result


def _without_redirect_targets(changes: list[Change]) -> list[Change]:
    """The page that another has moved to is not also an added page."""
    targets = {identity(str(change.after)) for change in changes if change.change is ChangeKind.MOVED}
    return [each for each in changes if each.change is not ChangeKind.ADDED or identity(each.url) not in targets]


def _stored_record(view: RunView | None, url: str) -> PageRecord | None:
    """The run's record of a page, if its body is stored."""
    row = view.look_up(url) if view else None
    return row.page if row and row.page and row.page.content else None
