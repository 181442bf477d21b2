"""What becomes of a request that has gone wrong: a retry, a wait for its site, a skip or a failure."""

import logging
import time
from collections.abc import Mapping

from sitecomb.engine.link_filter import LinkFilter
from sitecomb.engine.pages import Pages
from sitecomb.engine.plan import Plan
from sitecomb.engine.retries import next_try
from sitecomb.engine.robots import RobotsCache
from sitecomb.engine.sitemaps import unread
from sitecomb.engine.throttle import Throttle
from sitecomb.model.errors import RequestError
from sitecomb.model.outcome import Outcome
from sitecomb.model.policy import Policy
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Lease, QueueType, State
from sitecomb.model.response import PageRecord
from sitecomb.model.run import Run
from sitecomb.model.urls import origin_of

log = logging.getLogger("sitecomb")

_FOR_GOOD = 24 * 3600.0


class Failures:
    def __init__(
        self,
        plan: Plan,
        run: Run,
        throttle: Throttle,
        gate: LinkFilter,
        robots: Mapping[bool, RobotsCache],
        pages: Pages,
    ) -> None:
        self._joins, self._retries = plan.joins, run.settings.retries
        self._throttle, self._robots, self._pages = throttle, robots, pages
        # A site that is down just when its run is resumed, or that one worker cannot reach, must not fail all the rest.
        resumed = plan.joins or (run.pages_tried and not plan.run)
        self._awaited = gate.site_origins() if resumed else set()

    def outcome(self, lease: Lease, policy: Policy, error: RequestError, record: PageRecord | None = None) -> Outcome:
        reason, detail = error.reason, str(error)
        if (
            lease.queue_type is QueueType.CHECK and record and record.status == 429
        ):  # a site that is not ours is not pressed
            error.transient = False
        # A handler that sets its own retries has them for a site that is down altogether, too.
        is_down = reason is Reason.ROBOTS_UNREACHABLE and policy.retries_errors
        if (error.transient or is_down) and (wait := next_try(policy, lease.attempts, self._retries)):
            if is_down:
                self._robots[policy.verify].look_again(lease.request.url, wait)
            return Outcome(lease, State.DELAYED, reason, detail, time.time() + wait, page=record)
        if reason is Reason.ROBOTS_UNREACHABLE and origin_of(lease.request.url) in self._awaited:
            if not self._throttle.pause_left(lease.host):
                then = "Its requests are left to others" if self._joins else "The run is left to be resumed"
                log.warning("%s: %s. %s.", lease.host, detail, then)
            self._throttle.pause(lease.host, _FOR_GOOD)
            return Outcome(lease, State.QUEUED, tried=False)
        if lease.queue_type is QueueType.SITEMAP:
            return unread(lease, error, record.status if record else None)
        if reason in (Reason.ROBOTS, Reason.PRIVATE_ADDRESS):
            return Outcome(lease, State.SKIPPED, reason, detail, tried=False)
        # A redirect that leads nowhere is the site's answer, as a 404 is.
        state = State.DONE if reason is Reason.BAD_REDIRECT and not policy.strict else State.FAILED
        outcome = Outcome(lease, state, reason, detail, tried=reason is not Reason.ROBOTS_UNREACHABLE, page=record)
        return self._pages.stale_fallback(outcome) if error.transient else outcome
