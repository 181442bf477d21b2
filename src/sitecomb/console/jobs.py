"""Work that may take minutes, such as an audit. It is done once, in the background, and its answer is kept."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from msgspec import Struct

T = TypeVar("T")

_KEPT = 32
_PATIENCE = 0.6
_AT_ONCE = 3
_REST = 5  # an answer about a run that goes on is made anew after this many times what it took


class NotReadyError(Exception):
    """Ask again in a moment."""


class _Job(Struct):
    stamp: str
    future: Future[Any]
    good_until: float = 0  # even if the stamp has changed
    last: Future[Any] | None = None


class Jobs:
    def __init__(self) -> None:
        self._jobs: OrderedDict[Hashable, _Job] = OrderedDict()
        self._lock, self._turns = threading.Lock(), threading.Semaphore(_AT_ONCE)

    def answer(self, key: Hashable, stamp: str, work: Callable[[], T], is_moving: bool = False) -> T:
        """While a run `is_moving`, an earlier answer will do. Raises NotReadyError if there is none yet."""
        with self._lock:
            job = self._jobs.get(key)
            if job is None or (
                job.future.done() and job.stamp != stamp and not (is_moving and time.monotonic() < job.good_until)
            ):
                job = self._jobs[key] = _Job(stamp, Future(), last=job.future if job else None)
                threading.Thread(target=self._do, args=(job, work), daemon=True).start()
            self._jobs.move_to_end(key)
            for old in [each for each, other in self._jobs.items() if other.future.done()][:-_KEPT]:
                del self._jobs[old]
        last = job.last if is_moving else None
        wait([job.future], 0.1 if last else _PATIENCE)
        future = job.future if job.future.done() and (is_moving or job.stamp == stamp) else last
        if future is None:
            raise NotReadyError
        if future.exception():
            job.stamp = ""  # what has failed is tried again
        result: T = future.result()
        return result

    def forget(self, key: Hashable) -> None:
        with self._lock:
            if (job := self._jobs.get(key)) and job.future.done():
                del self._jobs[key]

    def _do(self, job: _Job, work: Callable[[], Any]) -> None:
        with self._turns:
            began = time.monotonic()
            try:
                result = work()
                job.good_until = time.monotonic() + _REST * (time.monotonic() - began)
                job.future.set_result(result)
            except Exception as error:
                job.future.set_exception(error)
            job.last = None
