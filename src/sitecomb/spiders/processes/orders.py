"""What a child process is told to do, and what it reports."""

import logging
import os
from dataclasses import fields
from typing import Any

import msgspec
from msgspec import Struct

from sitecomb.model.addresses import Address
from sitecomb.model.options import Options
from sitecomb.model.run import Trigger
from sitecomb.spiders.scheduling.timetable import Timetable
from sitecomb.store.summary import Summary


class SiteCrawl(Struct):
    """The built-in crawl: a new one from URLs, or a stored run carried on."""

    urls: list[str]
    run: int | None = None
    retry: bool = False


class Joining(Struct):
    """Work on the project's run, with the file's handlers if there is a file."""

    logins: list[Address]


class Order(Struct):
    """It comes on standard input, where no other process can read its headers."""

    path: str
    options: dict[str, Any]
    project: str | None = None  # None only asks what the file holds
    occasion: Trigger = msgspec.field(default_factory=Trigger)
    until: float | None = None
    crawl: SiteCrawl | None = None  # in place of a file's spider
    joining: Joining | None = None
    report_to: str = ""
    log_level: int = logging.WARNING


class Found(Struct):
    timetable: Timetable
    storage: str | None


class Report(Struct):
    found: list[Found] = []
    summary: Summary | None = None
    error: str | None = None
    was_busy: bool = False
    was_stopped: bool = False
    died: bool = False


def as_values(options: Options) -> dict[str, Any]:
    values = {field.name: getattr(options, field.name) for field in fields(Options)}
    return values | {"storage": options.storage and os.fspath(options.storage)}
