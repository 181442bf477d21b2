"""Keeping the spiders of a file or folder running. Each run is a process, so none can harm another."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from msgspec import Struct

from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.options import Options
from sitecomb.processes.interrupts import Interrupts
from sitecomb.spiders.files import spider_files
from sitecomb.spiders.processes.children import Child, stop_all
from sitecomb.spiders.processes.orders import Order, Report, as_values
from sitecomb.spiders.scheduling.scheduled import Scheduled

log = logging.getLogger("sitecomb")

_STEP = 0.05
_SCAN_INTERVAL = 0.5
_LOADS_AT_ONCE = 4
_LOAD_TIME = 120.0
_RELOAD_AFTER = 60.0  # a file may fail to load for a cause that passes


class _File(Struct):
    stamp: object = None  # of the version that was last looked at
    child: Child | None = None
    error: str | None = None
    retry_at: float = 0


class Scheduler:
    """What `sitecomb schedule` does. Call `run`, or `step` from a loop of your own, and then `close`."""

    def __init__(
        self, path: str | os.PathLike[str], options: Options | None = None, *, clock: Callable[[], float] = time.time
    ) -> None:
        self._path, self._options, self._clock = path, options or Options(), clock
        self._files = {file: _File() for file in spider_files(path)}
        self._spiders: dict[str, Scheduled] = {}
        self._next_scan = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def is_loading(self) -> bool:
        return any(file.child or file.stamp is None for file in self._files.values())

    @property
    def running(self) -> list[str]:
        """The projects that have a run going."""
        return [project for project, spider in self._spiders.items() if spider.child]

    @property
    def errors(self) -> dict[str, str]:
        """Why each file that is at fault could not be loaded, by its name."""
        return {path.name: file.error for path, file in list(self._files.items()) if file.error}

    def run(self) -> None:
        """Until Ctrl-C or SIGTERM, which raise Interrupted. Raises UsageError if there is no spider to begin with."""
        interrupts = Interrupts(lambda cause: None)
        interrupts.breaking_in = True
        with interrupts.catching(), self:
            while self.is_loading:
                self.step()
                time.sleep(_STEP)
            if not self._spiders:
                raise UsageError(f"{self._path} holds no spider that can be run")
            while True:
                self.step()
                time.sleep(_STEP)

    def step(self) -> None:
        """Note what has changed or ended, and start what is due. It never waits."""
        if time.monotonic() >= self._next_scan or self.is_loading:
            self._next_scan = time.monotonic() + _SCAN_INTERVAL
            try:
                self._scan()
            except OSError as error:  # such as no memory for a process
                log.error("Cannot look at %s: %s.", self._path, error.strerror)
        for project, spider in list(self._spiders.items()):
            try:
                spider.step(self._clock())
            except (SitecombError, OSError) as error:  # such as a full disk
                spider.rest(str(error))
            if spider.is_dropped and not spider.child:
                self._spiders.pop(project).close()

    def close(self) -> None:
        """Stop the runs in good order. The next scheduler resumes them."""
        holders: list[Scheduled | _File] = [*self._spiders.values(), *self._files.values()]
        stop_all([holder.child for holder in holders if holder.child])
        for spider in self._spiders.values():
            spider.close()
        self._spiders, self._files = {}, {}

    def _scan(self) -> None:
        stamps = {}
        with suppress(UsageError):
            place = Path(self._path).expanduser()
            shared = {_stamp(helper) for helper in (place if place.is_dir() else place.parent).glob("_*.py")}
            for path in spider_files(self._path):
                with suppress(OSError):
                    stamps[path] = _stamp(path), shared
        for path in self._files.keys() - stamps.keys():
            if child := self._files.pop(path).child:
                child.end(0)
            self._adopt(path, Report())
        for path, stamp in stamps.items():
            file = self._files.setdefault(path, _File())
            if file.child:
                self._hear(path, file, file.child)
            elif stamp != file.stamp or (file.error and time.monotonic() > file.retry_at):
                self._look(path, file, stamp)

    def _look(self, path: Path, file: _File, stamp: object) -> None:
        if sum(bool(each.child) for each in self._files.values()) < _LOADS_AT_ONCE:
            file.error = file.error if stamp == file.stamp else None
            file.stamp, file.child = stamp, Child(Order(str(path), as_values(self._options)))

    def _hear(self, path: Path, file: _File, child: Child) -> None:
        if (report := child.poll()) is None:
            if time.monotonic() < child.began + _LOAD_TIME:
                return
            child.end(0)
            report = Report(error=f"it was still loading after {_LOAD_TIME:g} s")
        error = report.error or self._adopt(path, report)
        if error and error != file.error:
            log.error("%s", error if error.startswith(str(path)) else f"{path}: {error}")
        for spider in self._spiders.values():
            if report.error and spider.path == path:
                with suppress(SitecombError):
                    spider.complain(report.error)
        file.child, file.error, file.retry_at = None, error, time.monotonic() + _RELOAD_AFTER

    def _adopt(self, path: Path, report: Report) -> str | None:
        """Bring the file's spiders into line with what it holds now. Returns what stood in the way."""
        held, problems = {(found.timetable.project, found.storage) for found in report.found}, []
        for spider in self._spiders.values():
            if spider.path == path and (spider.project, spider.storage) not in held:
                spider.is_dropped = True
        for found in report.found:
            known = self._spiders.get(project := found.timetable.project)
            try:
                if known is None:
                    self._spiders[project] = Scheduled(path, found, self._options, self._clock())
                elif known.storage == found.storage and (known.path == path or known.is_dropped):
                    known.path, known.is_dropped = path, False
                    known.update(found, self._clock())
                else:
                    problems.append(f"the project {project} is taken by a spider in {known.path}")
            except SitecombError as error:
                problems.append(str(error))
        return "; ".join(problems) or None


def _stamp(path: Path) -> tuple[int, int, int]:
    stat = path.stat()
    return stat.st_mtime_ns, stat.st_size, stat.st_ino
