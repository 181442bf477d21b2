"""What a supervised child is told to do, and what it reports."""

import logging
import os
from dataclasses import fields
from typing import Any

from msgspec import Struct, field

from sitecomb.model.addresses import Address
from sitecomb.model.options import Options
from sitecomb.model.run import Arguments, Check, Trigger
from sitecomb.processes.supervised_child import ChildReport
from sitecomb.spiders.scheduling.timetable import Timetable
from sitecomb.store.summary import Summary

CHILD_MODULE = "sitecomb.spiders.processes.child"  # it carries the orders out


class _Order(Struct, tag=True, kw_only=True):
    options: dict[str, Any]  # from `as_values`
    log_level: int = field(default_factory=logging.getLogger("sitecomb").getEffectiveLevel)


class LoadFile(_Order):
    """Report which spiders a file holds."""

    path: str


class RunSpider(_Order):
    """Do one run of a file's spider."""

    path: str
    project: str
    trigger: Trigger
    until: float  # after this time, the run ends as soon as it holds only retries


class CrawlSite(_Order):
    """Do the built-in crawl: a new one from `urls`, or else the rest of a stored run."""

    project: str
    urls: list[str] = field(default_factory=list)
    run: int | None = None
    retry: bool = False  # whether to retry what has failed in the stored run
    changes: dict[str, Any] = field(default_factory=dict)  # of the stored run's settings
    checks: tuple[Check, ...] = ()  # to add to the stored run's


class JoinRun(_Order):
    """Work on the project's run, with the file's handlers if there is a file."""

    path: str | None
    project: str
    logins: list[Address]


Order = LoadFile | RunSpider | CrawlSite | JoinRun


class LoadedSpider(Struct):
    """All that a scheduler knows of a spider, whose code it never imports."""

    timetable: Timetable
    storage: str | None
    arguments: Arguments = ()
    notify: str | None = None

    @property
    def project(self) -> str:
        """The name of the spider's project."""
        return self.timetable.project


class Report(ChildReport):
    """What came of an order."""

    spiders: list[LoadedSpider] = field(default_factory=list)  # all that the file holds
    summary: Summary | None = None
    was_busy: bool = False
    was_stopped: bool = False

    @property
    def failure(self) -> str | None:
        """The error, unless it only says that the run was stopped on request."""
        return None if self.was_stopped else self.error


def as_values(options: Options) -> dict[str, Any]:
    """Return the options as keyword arguments that JSON can hold."""
    values = {option.name: getattr(options, option.name) for option in fields(Options)}
    return values | {"storage": options.storage and os.fspath(options.storage)}
