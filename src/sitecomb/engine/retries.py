"""What is tried again, and when."""

import random
import time

from sitecomb.formats.dates import parse_date
from sitecomb.model.errors import RequestError
from sitecomb.model.policy import Policy
from sitecomb.model.reasons import Reason
from sitecomb.model.response import Headers

ANSWERED = "the server answered"

_FIRST_DELAY, _TOP_DELAY = 0.5, 60.0
_TOP_RETRY_AFTER = 24 * 3600.0


def is_transient(status: int) -> bool:
    return status in (408, 429) or 500 <= status < 600


def status_error(status: int) -> RequestError:
    return RequestError(f"{ANSWERED} {status}", Reason.HTTP_STATUS, is_transient(status))


def retry_delay(failures: int) -> float:
    """Seconds to wait after that many failures. The jitter keeps retries from coming in a burst."""
    return min(_TOP_DELAY, _FIRST_DELAY * 2.0 ** min(failures - 1, 16)) * random.uniform(1, 1.25)


def next_try(policy: Policy, attempts: int, retries: int) -> float | None:
    """Seconds until a request is tried again that had that many attempts before this one. None if it is not."""
    if attempts >= (retries if policy.retries is None else policy.retries):
        return None
    return retry_delay(attempts + 1) if policy.failed_delay is None else max(policy.failed_delay, 1e-6)


def retry_after(headers: Headers) -> float | None:
    """The seconds that Retry-After asks for, a day at most; None if it is absent or junk."""
    value = next(iter(headers.get_all("retry-after")), "").strip()
    if value.isascii() and value.replace(".", "", 1).isdigit():
        seconds = float(value)
    elif until := parse_date(value):
        sent = parse_date(headers.get("date", ""))  # the server's clock may differ from ours
        seconds = until.timestamp() - (sent.timestamp() if sent else time.time())
    else:
        return None
    return min(seconds, _TOP_RETRY_AFTER) if seconds > 0 else None
