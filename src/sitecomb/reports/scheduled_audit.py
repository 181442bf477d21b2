"""Auditing a site on the cron of its `sitecomb.toml`, and posting the findings that are new."""

import logging
import os
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Self

from msgspec import Struct, structs

from sitecomb.engine.crawl import run_blocking
from sitecomb.model.errors import ProjectBusyError, SitecombError, UsageError
from sitecomb.model.options import Options
from sitecomb.processes.interrupts import Interrupts
from sitecomb.reports.audit.choosing import Choice
from sitecomb.reports.audit.findings import Finding
from sitecomb.reports.audit.output import check_audit_output, write_audit
from sitecomb.reports.audit.site import Audit, audit_site
from sitecomb.reports.project_file import ProjectFile
from sitecomb.spiders.scheduling.cron import Cron
from sitecomb.spiders.site import site_plan
from sitecomb.spiders.watching.alerts import first_few
from sitecomb.spiders.watching.courier import Courier
from sitecomb.spiders.watching.notifications import queue_notification
from sitecomb.store.projects import open_store

log = logging.getLogger("sitecomb")

_MEMO = "scheduled audit"
_STEP_INTERVAL = 0.25
_WAIT_IF_BUSY = 60.0
_MOST_FINDINGS = 100  # in a notification
_MOST_PAGES = 10  # of each of those


class _LastAudit(Struct):
    """What the project remembers between two audits."""

    at: float  # when the last audit ended, well or not
    findings: list[Finding] | None = None  # of the last sound audit


class ScheduledAudit:
    """Audits a site on the cron of a `sitecomb.toml`, as `sitecomb schedule` does. `options` override the file's.

    Call `run`. Or call `step` from a loop of your own, and then `close`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] = "sitecomb.toml",
        options: Options | None = None,
        *,
        clock: Callable[[], float] = time.time,
    ) -> None:
        file = ProjectFile(path)
        routine = file.values(["site", "cron", "timezone", "reports"])
        self._options = _joined(options or Options(), file)
        self._arguments = file.audit_arguments()
        self._reports = routine.get("reports", ())
        self._clock = clock
        self._not_before = 0.0

        with file.naming_file():  # a slip must show now, and not in a week
            if not routine.keys() >= {"site", "cron"}:
                raise UsageError('a schedule needs site and cron, such as "https://example.com/" and "@weekly"')
            self._site = routine["site"]
            self._cron = Cron.parse(routine["cron"], routine.get("timezone"))
            plan = site_plan(self._site, self._options, self._arguments.get("base_url"))
            Choice(*(self._arguments.get(name, ()) for name in ("only", "ignore", "checks")))
            for report in self._reports:
                check_audit_output(report)

        self._opened = ExitStack()
        storage = self._options.storage
        self._store = self._opened.enter_context(open_store(storage, self._options.project or plan.project, True))
        self._courier = Courier(self._store, storage, self._options)
        self._last = self._store.state.recall(_MEMO, _LastAudit)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def due_at(self) -> float:
        """When the next audit begins. The first begins at once, and all the missed ticks make one audit."""
        if self._last is None:
            return self._not_before
        return max(self._cron.after(min(self._last.at, self._clock())), self._not_before)

    def run(self) -> None:
        """Run until Ctrl-C or SIGTERM, which raise Interrupted."""
        interrupts = Interrupts(lambda cause: None)
        interrupts.raises_at_once = True
        with self:
            while True:
                self.step()  # a crawl handles the signals itself, and stops in good order
                due_at = self.due_at
                log.info("The next audit of %s is on %s.", self._store.project, time.ctime(due_at))
                with interrupts.catching():
                    while self._clock() < due_at:
                        time.sleep(_STEP_INTERVAL)
                        self._courier.step()

    def step(self) -> Audit | None:
        """Make the audit if it is due, and begin to send what waits. Returns the audit, if a sound one was made."""
        audit = self._try_audit() if self._clock() >= self.due_at else None
        self._courier.step()
        return audit

    def close(self) -> None:
        """Close the project. What has not been sent stays in its outbox."""
        self._opened.close()

    def _try_audit(self) -> Audit | None:
        """A failed audit is told of, and leaves the baseline as it was."""
        baseline = self._last.findings if self._last else None
        audit = None
        try:
            audit = self._audit(baseline)
        except ProjectBusyError as error:
            log.warning("The audit waits: %s.", error)
            self._not_before = self._clock() + _WAIT_IF_BUSY
            return None
        except (SitecombError, OSError) as error:
            log.error("The audit of %s has failed: %s.", self._store.project, error)
            self._courier.note_error(str(error))
        else:
            log.info("%s: %s", self._store.project, audit.totals)
            self._notify(audit)  # first, so that a crash repeats the news and does not lose it

        self._last = _LastAudit(self._clock(), audit.findings if audit else baseline)
        self._store.state.remember(_MEMO, self._last)
        return audit

    def _audit(self, baseline: list[Finding] | None) -> Audit:
        arguments = self._arguments if baseline is None else self._arguments | {"baseline": baseline}
        audit = run_blocking(audit_site(self._site, replace(self._options, notify=None), **arguments))
        if doubt := audit.basis.summary.doubt:
            raise SitecombError(doubt)
        for report in self._reports:
            write_audit(audit, report)
        return audit

    def _notify(self, audit: Audit) -> None:
        new = audit.new_findings
        if not (new and self._options.notify):
            return

        run = audit.basis.summary.run
        shown = [structs.replace(each, pages=each.pages[:_MOST_PAGES]) for each in new[:_MOST_FINDINGS]]
        lines = [f"{self._store.project}, run {run}: {audit.totals}", *filter(None, [audit.caveat])]
        lines += first_few([f"{each.severity} {each.code}: {each.url}: {each.detail}" for each in shown], len(new))
        details = {"event": "findings", "run": run, "counts": Counter(each.severity for each in new), "findings": shown}
        queue_notification(self._store, f"audit begun at {audit.basis.began:.3f}", lines, details)
        self._courier.hurry()


def _joined(given: Options, file: ProjectFile) -> Options:
    """The file's options under the given ones. Its secret headers are kept, since they are for this very site."""
    own = file.options()
    notify = given.notify or file.values(["notify"]).get("notify")
    with file.naming_file():
        return replace(given.over(own), headers={**own.headers, **given.headers}, notify=notify)
