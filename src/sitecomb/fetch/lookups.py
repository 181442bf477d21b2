"""The name service's answers, which are kept for a minute and shared by the requests that need them."""

import asyncio
import concurrent.futures
import errno
import socket
import threading
import time
from collections.abc import Awaitable, Callable, Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address

from msgspec import Struct

from sitecomb.fetch.shortages import SocketBudget, shortage
from sitecomb.model.errors import LookupUnansweredError, RequestError
from sitecomb.model.reasons import Reason

IpAddress = IPv4Address | IPv6Address

_KEEP = 60.0
_KEEP_IN_DOUBT = 0.25
_KEEP_IN_SLIGHT_DOUBT = 5.0
_WAIT_FOR_RENEWAL = 2.0  # then the old addresses serve until the new ones come
_LONGEST_LOOKUP = 120.0
_MOST_NAMES = 10_000
_UNANSWERED = (socket.EAI_AGAIN, socket.EAI_FAIL)


class Answer(Struct):
    """What is known of a name. It stays the same object for as long as the addresses stay the same."""

    addresses: list[IpAddress] = []
    error: OSError | UnicodeError | None = None  # why there are none
    server: str | None = None  # what names that lead to one machine have in common
    given_at: float = 0.0
    expires: float = 0.0

    def found(self, hostname: str) -> list[IpAddress]:
        """The addresses. Raises RequestError or ShortageError if there are none."""
        if not self.error:
            return self.addresses
        if isinstance(self.error, OSError) and (short := shortage(self.error.errno)):
            raise short
        cause = getattr(self.error, "strerror", None) or self.error
        if self.is_unanswered:
            raise LookupUnansweredError(hostname, cause)
        raise RequestError(f"cannot find the host {hostname}: {cause}", Reason.NETWORK, transient=True)

    @property
    def is_unanswered(self) -> bool:
        """Whether the look-up itself has failed, so that the name may well exist."""
        if isinstance(self.error, socket.gaierror):
            return self.error.errno in _UNANSWERED
        if isinstance(self.error, TimeoutError | ConnectionError):
            return True
        return isinstance(self.error, OSError) and shortage(self.error.errno) is not None


class Lookups:
    """Looks up names with `resolve`. A name keeps its addresses while the name service gives no answer."""

    def __init__(self, resolve: Callable[[str], Awaitable[Iterable[IpAddress]]]) -> None:
        self._resolve = resolve
        self._answers: dict[str, Answer] = {}  # oldest first
        self._running: dict[str, asyncio.Task[Answer]] = {}
        self._turns = asyncio.Semaphore(SocketBudget.of_process().lookups)

    def latest(self, hostname: str) -> Answer | None:
        """The last answer for a name, however old."""
        return self._answers.get(hostname)

    async def current(self, hostname: str, timeout: float = _LONGEST_LOOKUP) -> Answer:
        """An answer that has not expired. A look-up that outlasts `timeout` goes on, and serves the next try."""
        known = self._answers.get(hostname)
        if known and known.expires > time.monotonic():
            return known
        if known and known.addresses:
            timeout = min(timeout, _WAIT_FOR_RENEWAL)

        async with self._turns:
            if hostname not in self._running:
                self._running[hostname] = asyncio.create_task(self._look_up(hostname))
            lookup = self._running[hostname]
            await asyncio.wait([lookup], timeout=timeout)
        if lookup.done():
            return lookup.result()
        return self._keep(hostname, Answer(error=TimeoutError(f"timed out after {timeout:g} s")))

    def doubt(self, hostname: str, is_slight: bool = False) -> None:
        """Look a name up again soon, because a request has failed and its host may have moved."""
        if known := self._answers.get(hostname):
            keep = _KEEP_IN_SLIGHT_DOUBT if is_slight else _KEEP_IN_DOUBT
            soon = known.given_at + keep if known.addresses else 0.0
            known.expires = min(known.expires, soon)

    async def _look_up(self, hostname: str) -> Answer:
        try:
            async with asyncio.timeout(_LONGEST_LOOKUP):
                addresses = await self._addresses(hostname)
            answer = Answer(addresses, server=min(map(str, addresses), default=None))
        except (OSError, UnicodeError) as error:
            answer = Answer(error=error.with_traceback(None))
        finally:
            del self._running[hostname]
        return self._keep(hostname, answer)

    async def _addresses(self, hostname: str) -> list[IpAddress]:
        try:
            return [ip_address(hostname.strip("[]"))]
        except ValueError:
            return [ip_address(each) for each in await self._resolve(hostname)]

    def _keep(self, hostname: str, answer: Answer) -> Answer:
        known = self._answers.pop(hostname, None)
        if known and known.addresses and (answer.is_unanswered or set(answer.addresses) == set(known.addresses)):
            answer = known
        answer.given_at = time.monotonic()
        answer.expires = answer.given_at + _KEEP

        self._answers[hostname] = answer
        if len(self._answers) > _MOST_NAMES:
            del self._answers[next(iter(self._answers))]
        return answer


async def ask_system(hostname: str) -> list[IpAddress]:
    """Look a name up with the system's resolver.

    Each look-up has a thread that nothing waits for. An event loop's own look-ups queue behind slow names, and those
    still queued at exit hold up or crash the process.
    """
    found: concurrent.futures.Future[list[IpAddress]] = concurrent.futures.Future()
    found.set_running_or_notify_cancel()  # so that a cancelled waiter cannot cancel the future

    def ask() -> None:
        try:
            entries = socket.getaddrinfo(hostname, None, type=socket.SOCK_STREAM)
            found.set_result(list(dict.fromkeys(ip_address(address[0]) for *_, address in entries)))
        except Exception as error:
            found.set_exception(_blamed(error))

    try:
        threading.Thread(target=ask, name="sitecomb-lookup", daemon=True).start()
    except RuntimeError:
        raise OSError(errno.ENOMEM, "no thread can be started") from None
    return await asyncio.wrap_future(found)


def _blamed(error: Exception) -> Exception:
    """The true cause of a failed look-up. A resolver that can open no socket may say that the name does not exist."""
    if isinstance(error, socket.gaierror) and error.errno == socket.EAI_MEMORY:
        return OSError(errno.ENOMEM, error.strerror)
    try:
        socket.socket().close()
    except OSError as local_error:
        return local_error
    return error
