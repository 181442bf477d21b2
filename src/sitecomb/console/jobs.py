"""Work that may take minutes, such as an audit. It is done once, in the background, and its answer is kept."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from msgspec import Struct

T = TypeVar("T")

_ANSWERS_KEPT = 32
_JOBS_AT_ONCE = 3
_WAIT = 0.6  # seconds that a caller waits for a job
_WAIT_IF_STALE_WILL_DO = 0.1
_REST_FACTOR = 5  # an answer about a moving run is kept for this many times as long as it took


class NotReadyError(Exception):
    """The answer is being worked out. Ask again in a moment."""


class _Job(Struct):
    stamp: str  # the state of the run that the answer is about
    future: Future[Any]
    previous: Future[Any] | None = None  # the answer that this job is replacing
    good_until: float = 0  # while the run is moving, the answer is kept until then even if the stamp changes

    def is_outdated(self, stamp: str, is_moving: bool) -> bool:
        if not self.future.done() or self.stamp == stamp:
            return False
        return not is_moving or time.monotonic() >= self.good_until


class Jobs:
    """Background work, with the most recently used answers kept by key."""

    def __init__(self) -> None:
        self._jobs: OrderedDict[Hashable, _Job] = OrderedDict()
        self._lock = threading.Lock()
        self._slots = threading.Semaphore(_JOBS_AT_ONCE)

    def answer(self, key: Hashable, stamp: str, work: Callable[[], T], is_moving: bool = False) -> T:
        """The result of `work`, which is done again when the stamp changes. Raises NotReadyError until there is one.

        While a run `is_moving`, an earlier answer will do.
        """
        job = self._find_or_start(key, stamp, work, is_moving)
        stale = job.previous if is_moving else None
        wait([job.future], _WAIT_IF_STALE_WILL_DO if stale else _WAIT)

        is_usable = is_moving or job.stamp == stamp
        future = job.future if is_usable and job.future.done() else stale
        if future is None:
            raise NotReadyError
        if future.exception():
            job.stamp = ""  # so that the next call tries again
        result: T = future.result()
        return result

    def forget(self, key: Hashable) -> None:
        """Drop an answer, unless it is still being worked out."""
        with self._lock:
            job = self._jobs.get(key)
            if job and job.future.done():
                del self._jobs[key]

    def _find_or_start(self, key: Hashable, stamp: str, work: Callable[[], Any], is_moving: bool) -> _Job:
        with self._lock:
            job = self._jobs.get(key)
            if job is None or job.is_outdated(stamp, is_moving):
                job = _Job(stamp, Future(), previous=job.future if job else None)
                self._jobs[key] = job
                threading.Thread(target=self._do, args=(job, work), daemon=True).start()

            self._jobs.move_to_end(key)
            finished = [each for each, other in self._jobs.items() if other.future.done()]
            for old in finished[:-_ANSWERS_KEPT]:
                del self._jobs[old]
            return job

    def _do(self, job: _Job, work: Callable[[], Any]) -> None:
        with self._slots:
            began = time.monotonic()
            try:
                result = work()
                job.good_until = time.monotonic() + _REST_FACTOR * (time.monotonic() - began)
                job.future.set_result(result)
            except Exception as error:
                job.future.set_exception(error)
            job.previous = None
