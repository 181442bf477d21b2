"""Redirects: the request that follows one, and what to do when one leads back.

A redirect finishes its row and queues its target. Dropping a target that the run has already is right until one
leads back: a page that is sent to a cookie check, and from there to itself, must be fetched again. So must every other
page that the check turned away.
"""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from sitecomb.fetch.protocol import Reply
from sitecomb.formats.logins import is_login
from sitecomb.model import limits
from sitecomb.model.errors import RequestError
from sitecomb.model.options import HARMLESS_HEADERS
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Request, State, key_of
from sitecomb.model.routes import route_of
from sitecomb.model.urls import identity, origin_of, resolve_header, without_tls
from sitecomb.store.sql.redirects import RedirectRows

REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})
_PASSED_ON = HARMLESS_HEADERS | {"content-type"}
_CHECK_TIME = 1.0  # for a cookie check to hand out its cookie before the page is asked for again


def redirect_target(url: str, reply: Reply) -> str | None:
    """Where a redirect leads: a URL, or if that is no HTTP URL the empty string. None for other answers."""
    locations = reply.headers.get_all("location") if reply.status in REDIRECT_STATUSES else None
    if not locations:
        return None
    target = resolve_header(locations[0], url)
    return target + route_of(url) if target else ""  # a browser takes the route along


def redirected(request: Request, status: int, target: str) -> Request:
    """The next request, as a browser would make it (Fetch, 4.4). Raises RequestError if there can be none."""
    if not target:
        raise RequestError("it redirects to something that is not an HTTP URL", Reason.BAD_REDIRECT)
    if len(request.redirects) >= limits.REDIRECT_HOPS:
        raise RequestError(f"more than {limits.REDIRECT_HOPS} redirects in a row", Reason.BAD_REDIRECT)

    onward = replace(request, url=target, redirects=(*request.redirects, request.url), has_password=is_login(request))
    if _becomes_get(request.method, status):
        onward.method = "GET"
        onward.body = None
        onward.headers = {name: value for name, value in onward.headers.items() if not name.startswith("content-")}

    if origin_of(target) != origin_of(request.url):
        is_upgrade = without_tls(origin_of(target)) == origin_of(request.url)
        if onward.body and onward.has_password and not is_upgrade:
            raise RequestError(f"it would send a password on to {origin_of(target)}", Reason.BAD_REDIRECT)
        onward.headers = {name: value for name, value in onward.headers.items() if name in _PASSED_ON}
    return onward


def reopen_loops(rows: RedirectRows, outcomes: Sequence[Outcome]) -> int:
    """Queue again the rows that redirects lead back to, and return how many. The store calls this in a commit."""
    targets = (new.request for outcome in outcomes for new in outcome.new_requests if not new.reason)
    queued = sum(_reopen_for_target(rows, target) for target in targets if target.redirects)
    for outcome in outcomes:
        has_answered = outcome.state is State.DONE and not (outcome.page and outcome.page.location)
        if has_answered:
            queued += _note_cookie_checks(rows, outcome.lease.request)
    return queued


def _becomes_get(method: str, status: int) -> bool:
    if status == 303:
        return method != "HEAD"
    return status in (301, 302) and method == "POST"


def _reopen_for_target(rows: RedirectRows, target: Request) -> int:
    chain = target.redirects
    if rows.is_cookie_check(target, target.url):
        # The page's chain grows, so this cannot go on for ever.
        due = time.time() + _CHECK_TIME
        if rows.delay_if_redirected(target, chain[-1], (*chain, target.url), due):
            return 1 + rows.reopen(target, chain)
    loop = _loop(rows, target)
    return rows.reopen(target, loop) if loop else 0


def _loop(rows: RedirectRows, target: Request) -> tuple[str, ...] | None:
    """If the target's stored redirects lead back into its own chain, return the chain with those hops inserted."""
    chain = target.redirects
    places = {identity(hop): place for place, hop in enumerate(chain)}
    hops: list[str] = []
    url = target.url
    while identity(url) not in places:
        onward = rows.location(target, url)
        if not onward or len(hops) == limits.REDIRECT_HOPS:
            return None
        hops.append(url)
        url = onward
    place = places[identity(url)]
    return (*chain[:place], *hops, *chain[place:])


def _note_cookie_checks(rows: RedirectRows, answered: Request) -> int:
    """A page has answered at last. If it had redirected before, the hops in between are cookie checks."""
    hops = answered.redirects[::-1]
    keys = [key_of(answered, url) for url in hops]
    if key_of(answered) not in keys:
        return 0
    checks = hops[: keys.index(key_of(answered))]
    return sum(rows.reopen_redirected_to(url) for check in checks for url in rows.mark_cookie_check(answered, check))
