"""Why a run has failed, or cannot go on. A healthy run costs a few rows to judge, so lists can ask for each run."""

import re
import time
from collections.abc import Iterator

from sitecomb.formats.dates import local_time
from sitecomb.model.phases import Diagnosis
from sitecomb.model.reasons import Reason
from sitecomb.model.request import MESSAGE_HANDLER, QueueType, State
from sitecomb.model.run import Run
from sitecomb.model.stats import Condition
from sitecomb.store.dataset_checks import DatasetChecks
from sitecomb.store.store import Store
from sitecomb.store.values import Row

_ENDED = (State.DONE, State.FAILED, State.SKIPPED)
_PAUSE_WORTH_REPORTING = 60.0  # seconds
_STATUS = re.compile(r"the server answered (\d{3})")

# Each is a title and a remedy.
_NO_PAGE = "No page could be fetched", "Check the address, and any filters"
_UNREACHABLE = "The site could not be reached", "Check the address and that the site is up, and then retry"
_NO_SUCH_NAME = "The site's name was not found", "Check its spelling, and this machine's connection"
_SERVER_ERROR = "The site answers with errors", "Retry once the site works again"
_NOT_FOUND = "The start page was not found", "Check the address"
_REFUSED = "The site refuses the crawl", "If it needs a login, give one with --header"
_TOO_MANY = "The site asks for fewer requests", "Retry later, or crawl it with a longer --delay"
_NO_ROBOTS = "The site's robots.txt gives an error", "Nothing may be fetched until it can be read: retry then"
_FAULTY_CODE = "The spider's code has failed", "Mend the code, and then retry"
_TOO_FEW = "The run saved too few items", "Check the spider's selectors against the site"
_BY_STATUS = {401: _REFUSED, 403: _REFUSED, 404: _NOT_FOUND, 410: _NOT_FOUND, 429: _TOO_MANY}
_BY_REASON = {
    Reason.ROBOTS: ("The site's robots.txt forbids this crawl", "If the site is yours, crawl it with --ignore-robots"),
    Reason.PRIVATE_ADDRESS: ("The site has a private address", "Crawl it from a machine or console that allows that"),
    Reason.CERTIFICATE: ("The site's certificate is not trusted", "Mend it, or name its authority with --ca-bundle"),
    Reason.BLOCKED: _REFUSED,
    Reason.NETWORK: _UNREACHABLE,
    Reason.TIMEOUT: _UNREACHABLE,
    Reason.ROBOTS_UNREACHABLE: _UNREACHABLE,
    Reason.HANDLER: _FAULTY_CODE,
}


def cause(row: Row) -> str | None:
    """Why a request was skipped or failed, in one line."""
    return (row.detail or row.reason or "").partition("\n")[0] or None


def failure_of(store: Store, run: Run) -> Diagnosis | None:
    """Why a finished run has failed as a whole: its start raised, it got no page, or it saved too few items."""
    if not run.finished_at:
        return None
    return _failed_start(store, run) or missing_pages(store, run) or _shortfall(store, run)


def missing_pages(store: Store, run: Run) -> Diagnosis | None:
    """Why a run got no page, if it wanted one. A spider may well have nothing to fetch."""
    if store.pages.has_page(run.id, takes_errors=run.job.is_spider):  # a spider's handler may take any status
        return None
    wanted_a_page = not run.job.is_spider or any(map(_is_withheld, store.pages.rows(run.id, _ENDED)))
    return _why_no_page(store, run) if wanted_a_page else None


def obstacles_of(store: Store, run: Run) -> Iterator[Diagnosis]:
    """What keeps an unfinished run from going on."""
    for trouble in store.health.troubles(run.id):
        if trouble.condition is not Condition.SLOWED:
            title = "A host is down" if trouble.condition is Condition.DOWN else "A host blocks the crawl"
            yield Diagnosis(title, str(trouble), trouble.remedy)
    for host in store.runs.lost_logins(run.id):
        remedy = "Log in again, and resume with the new cookies or header"
        yield Diagnosis("The login is lost", f"the login to {host} is lost", remedy)
    for host, until in pauses(store, _PAUSE_WORTH_REPORTING).items():
        asked = f"{host} has asked not to be crawled until {local_time(until)} (Retry-After)"
        yield Diagnosis("The site asks for a pause", asked, "Resume the run after that time")


def pauses(store: Store, seconds: float = 0) -> dict[str, float]:
    """When each host may be asked again, of those that want a pause of more than so many seconds."""
    paused = store.hosts.paused(time.time() + seconds)
    return {host: until for host, until in paused.items() if " " not in host}  # that would be a handler's own delay


def _failed_start(store: Store, run: Run) -> Diagnosis | None:
    """A message that fails does not fail its run."""
    if not run.trigger:
        return None
    for row in store.pages.rows(run.id, [State.FAILED], QueueType.CALL):
        if row.request.handler != MESSAGE_HANDLER:
            return _diagnosis(_FAULTY_CODE, f"{row.request.handler} failed: {cause(row)}")
    return None


def _shortfall(store: Store, run: Run) -> Diagnosis | None:
    if not run.job.is_program or run.is_only_for_messages:
        return None
    counts = {dataset: store.items.count(run.id, dataset) for dataset in run.settings.expect}
    shortfall = next(DatasetChecks(store, run, counts).shortfalls(), None)
    return _diagnosis(_TOO_FEW, shortfall) if shortfall else None


def _is_withheld(row: Row) -> bool:
    return row.state is State.FAILED or row.reason in (Reason.ROBOTS, Reason.PRIVATE_ADDRESS)


def _why_no_page(store: Store, run: Run) -> Diagnosis:
    """The first request that did not just redirect gives the reason."""
    why = "no sitemap listed one"
    for row in store.pages.rows(run.id, _ENDED):
        url = row.request.url
        if row.reason is Reason.HANDLER:
            return _diagnosis(_FAULTY_CODE, f"the handler failed on every page: {url}: {cause(row)}")

        has_final_answer = row.page and not row.page.location
        if row.reason or has_final_answer:
            detail = cause(row) or f"the server answered {row.page and row.page.status}"
            return _diagnosis(_advice(row.reason, detail), f"no page could be fetched: {url}: {detail}")
        why = "every one redirects"
    return _diagnosis(_NO_PAGE, f"no page could be fetched: {why}")


def _advice(reason: Reason | None, detail: str) -> tuple[str, str]:
    """A site that has answered was reached, even if only for its robots.txt, whose fault only the detail tells."""
    if answered := _STATUS.search(detail):
        status = int(answered[1])
        if status in _BY_STATUS:
            return _BY_STATUS[status]
        if reason is Reason.ROBOTS_UNREACHABLE:
            return _NO_ROBOTS
        return _SERVER_ERROR if status >= 500 else _NO_PAGE
    if "cannot find the host" in detail:
        return _NO_SUCH_NAME
    if reason is Reason.ROBOTS_UNREACHABLE and "certificate" in detail:
        reason = Reason.CERTIFICATE
    return _BY_REASON.get(reason, _NO_PAGE) if reason else _NO_PAGE


def _diagnosis(advice: tuple[str, str], why: str) -> Diagnosis:
    title, remedy = advice
    return Diagnosis(title, why, remedy)
