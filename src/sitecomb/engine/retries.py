"""What becomes of a request that has gone wrong: a retry, a skip or a failure."""

import random
import time
import traceback
from pathlib import Path

from sitecomb.engine.exchange import Exchange
from sitecomb.formats.dates import parse_date
from sitecomb.model.errors import RequestError
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Policy, QueueType, State
from sitecomb.model.response import Headers

ANSWERED = "the server answered"
REJECTIONS = (429, 503)  # what a host answers if it gets too many requests
FIRST_PATIENCE = 7.0  # seconds of nothing but errors, after which a host that has given no page is given up
_FIRST_DELAY = 0.5
_LONGEST_DELAY = 60.0
_LONGEST_RETRY_AFTER = 24 * 3600.0
_PACKAGE = str(Path(__file__).parents[1])


class HostNotReadyError(Exception):
    """The host is resting. The request goes back to the queue, and no attempt is counted."""


def is_transient(status: int) -> bool:
    """Whether an answer with this status is worth another try."""
    return status in (408, 421, 429) or 500 <= status < 600


def is_hosts_fault(status: int) -> bool:
    """Whether an answer with this status may mean that the host is in trouble. A 421 is about one connection."""
    return is_transient(status) and status != 421


def is_no_answer(error: RequestError) -> bool:
    """Whether the host could not be reached, broke off or took too long."""
    return error.transient and error.reason in (Reason.NETWORK, Reason.TIMEOUT)


def status_error(status: int) -> RequestError:
    """The error for an answer that is of no use."""
    return RequestError(f"{ANSWERED} {status}", Reason.HTTP_STATUS, is_transient(status))


def challenge_error(header: str) -> RequestError:
    """The error for an answer that this header marks as a firewall's challenge."""
    return RequestError(f"it answers with a challenge ({header})", Reason.BLOCKED)


def check_status(exchange: Exchange, status: int, retries: int) -> None:
    """Raise RequestError if an answer with this status is to be tried again, or fails its request."""
    policy = exchange.policy
    lease = exchange.lease
    if status in policy.statuses:
        return
    if policy.any_status:  # the handler gets the final one, after the retries
        is_failure = is_transient(status) and next_try(policy, lease.attempts, retries) is not None
    else:
        is_failure = is_transient(status) or policy.strict or lease.queue_type is QueueType.SITEMAP
    if is_failure:
        raise status_error(status)


def retry_delay(failures: int) -> float:
    """Seconds to wait after that many failures. The jitter keeps retries from coming in a burst."""
    return min(_LONGEST_DELAY, _FIRST_DELAY * 2.0 ** min(failures - 1, 16)) * random.uniform(1, 1.25)


def next_try(policy: Policy, attempts: int, retries: int) -> float | None:
    """Seconds until the retry of a request that had `attempts` earlier attempts, or None if no retry is left."""
    allowed = retries if policy.retries is None else policy.retries
    if attempts >= allowed:
        return None
    if policy.failed_delay is None:
        return retry_delay(attempts + 1)
    return max(policy.failed_delay, 1e-6)


def retry_after(headers: Headers) -> float | None:
    """The seconds that Retry-After asks for, a day at most. None if it is absent or junk."""
    value = next(iter(headers.get_all("retry-after")), "").strip()
    if value.isascii() and value.replace(".", "", 1).isdigit():
        seconds = float(value)
    elif until := parse_date(value):
        sent = parse_date(headers.get("date", ""))  # the server's clock may differ from ours
        seconds = until.timestamp() - (sent.timestamp() if sent else time.time())
    else:
        return None
    return min(seconds, _LONGEST_RETRY_AFTER) if seconds > 0 else None


def outcome_of_error(exchange: Exchange, error: RequestError, retries: int) -> Outcome:
    """The outcome of an error: a retry if the error is transient and a retry is left, or else the request's end."""
    outcome = Outcome(exchange.lease, State.FAILED, error.reason, str(error), page=exchange.record)
    if error.transient and schedule_retry(outcome, exchange.policy, retries):
        return outcome

    if error.reason in (Reason.ROBOTS, Reason.PRIVATE_ADDRESS):
        outcome.state = State.SKIPPED
        outcome.tried = False
    elif error.reason is Reason.ROBOTS_UNREACHABLE:
        outcome.tried = False
    elif error.reason is Reason.BAD_REDIRECT and not exchange.policy.strict:
        outcome.state = State.DONE  # a redirect that leads nowhere is the site's answer, as a 404 is
    return outcome


def fail_by_program(exchange: Exchange, error: Exception, retries: int) -> None:
    """Fail an exchange for an error in the program's own code. It is retried only if its handler asks for retries."""
    exchange.error = error
    outcome = exchange.outcome
    outcome.state = State.FAILED
    outcome.reason = Reason.HANDLER
    outcome.detail = explain(error)
    if exchange.policy.retries_errors:
        schedule_retry(outcome, exchange.policy, retries)


def schedule_retry(outcome: Outcome, policy: Policy, retries: int) -> bool:
    """Turn a failure into a retry, if the request has a retry left. Returns whether it did."""
    wait = next_try(policy, outcome.lease.attempts, retries)
    if wait is not None:
        outcome.state = State.DELAYED
        outcome.due = time.time() + wait
    return wait is not None


def explain(error: BaseException) -> str:
    """One line that names the error, then its traceback from the first frame that is not ours."""
    message = str(error).strip().partition("\n")[0][:300]
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_PACKAGE):
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames or error.__traceback__)
    return f"{type(error).__name__}: {message}\n{''.join(lines)}".encode(errors="replace").decode()
