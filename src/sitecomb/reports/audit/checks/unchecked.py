"""Counting the site's links that nothing has tested, so that an audit never passes in silence."""

from sitecomb.model.reasons import Reason
from sitecomb.model.request import Source
from sitecomb.model.run import RunState
from sitecomb.reports.audit.check import AuditCheck
from sitecomb.reports.real_pages import Objection
from sitecomb.reports.view import TRIED, WAITING
from sitecomb.store.values import Row

NOFOLLOW = "on nofollow pages"
_OF_A_SHAPE = "of shapes that brought no new pages"
_CAUSES = {
    Reason.TOO_DEEP: "past the depth limit",
    Reason.FILTERED: "left out by your patterns",
    Reason.NOFOLLOW: NOFOLLOW,
    Reason.LOW_YIELD: _OF_A_SHAPE,
    Reason.NO_NEW_TEXT: _OF_A_SHAPE,
    Reason.REPEATING_PATH: _OF_A_SHAPE,
    Reason.OUT_OF_SCOPE: "outside the folder",
}


class UncheckedLinks(AuditCheck):
    """Has no rule, and always runs."""

    def see_row(self, row: Row, objection: Objection | None, depth: int | None) -> None:
        """Count a URL of the site that a limit, a filter or a stop has kept the crawl from."""
        url = row.request.url
        if row.state in WAITING:
            is_limited = self.view.run.state is RunState.LIMITED
            self.audit.unchecked["past the page limit" if is_limited else "still queued"] += 1
        elif row.reason in _CAUSES and row.request.source is Source.LINK and self.view.scope.folders(url):
            checked = self.view.look_up(url) if row.reason is Reason.OUT_OF_SCOPE else None
            if not (checked and checked.state in TRIED):
                self.audit.unchecked[_CAUSES[row.reason]] += 1
