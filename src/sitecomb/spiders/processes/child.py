"""The process that carries out one order of a scheduler, the console or `--workers`."""

import logging
from pathlib import Path

from sitecomb.engine.crawl import run_blocking
from sitecomb.formats.printable import printable
from sitecomb.model.errors import ProjectBusyError, SitecombError, StoppedError, UsageError
from sitecomb.model.options import Options
from sitecomb.processes.supervised_child import serve
from sitecomb.spiders.files import check_arguments_are_taken, load_programs, run_loaded
from sitecomb.spiders.joining import join_crawl
from sitecomb.spiders.processes.orders import (
    CrawlSite,
    JoinRun,
    LoadedSpider,
    LoadFile,
    Order,
    Report,
    RunSpider,
    as_values,
)
from sitecomb.spiders.program import Program
from sitecomb.spiders.site import crawl_site, resume_crawl, retry_failed
from sitecomb.store.summary import Summary


def carry_out(order: Order) -> Report:
    """Do what the order says. An error of sitecomb's own goes into the report."""
    _set_up_logging(order)
    try:
        return _dispatch(order, Options(**order.options))
    except SitecombError as error:
        return Report(
            error=str(error),
            was_busy=isinstance(error, ProjectBusyError),
            was_stopped=isinstance(error, StoppedError),
        )


def _dispatch(order: Order, options: Options) -> Report:
    match order:
        case LoadFile():
            return Report(spiders=_describe(_load(order.path, options)))
        case RunSpider():
            return _run_spider(order, options)
        case CrawlSite():
            return Report(summary=run_blocking(_crawl_site(order, options)))
        case JoinRun():
            return Report(summary=join_crawl(order.path, options, wait=0, logins=order.logins))


def _load(path: str, options: Options) -> dict[str, Program]:
    programs = load_programs(Path(path), options)
    if programs:
        check_arguments_are_taken(programs, options)
    return {program.project: program for program in programs}


def _describe(programs: dict[str, Program]) -> list[LoadedSpider]:
    return [
        LoadedSpider(
            each.timetable, as_values(each.plan.options)["storage"], each.plan.arguments, each.plan.options.notify
        )
        for each in programs.values()
    ]


def _run_spider(order: RunSpider, options: Options) -> Report:
    programs = _load(order.path, options)
    spiders = _describe(programs)
    if order.project not in programs:
        raise UsageError(f"{order.path} no longer has a spider with the project {order.project}")

    program = programs[order.project]
    program.plan.is_unattended = True
    summary = run_loaded(program.run(trigger=order.trigger, until=order.until))
    return Report(spiders=spiders, summary=summary)


async def _crawl_site(order: CrawlSite, options: Options) -> Summary | None:
    if not order.run:
        return await crawl_site(order.urls, options)
    if order.retry:
        _, summary = await retry_failed(order.project, storage=options.storage, run=order.run, options=options)
        return summary
    return await resume_crawl(
        order.project, storage=options.storage, run=order.run, options=options, checks=order.checks, **order.changes
    )


def _set_up_logging(order: Order) -> None:
    """Begin each line with the project or the file, since all children share the parent's terminal."""
    prefix = order.path if isinstance(order, LoadFile) else order.project
    handler = logging.StreamHandler()
    handler.setFormatter(_PrintableFormatter(prefix.replace("%", "%%") + ": %(message)s"))

    log = logging.getLogger("sitecomb")
    log.handlers = [handler]
    log.propagate = False
    log.setLevel(order.log_level)


class _PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


if __name__ == "__main__":
    serve(Order, carry_out)
