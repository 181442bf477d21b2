"""The process that a scheduler starts to look at a file or for one run, the console for one crawl, and `--workers`."""

import logging
import os
import shutil
import signal
import sys
import threading
from pathlib import Path
from typing import Any

import msgspec

from sitecomb.engine.crawl import run_blocking
from sitecomb.formats.printable import printable
from sitecomb.model.errors import ProjectBusyError, SitecombError, StoppedError, UsageError
from sitecomb.model.options import Options
from sitecomb.spiders.files import load_programs, run_loaded
from sitecomb.spiders.joining import join_crawl
from sitecomb.spiders.processes.orders import Found, Order, Report, SiteCrawl, as_values
from sitecomb.spiders.site import crawl_site, resume_crawl, retry_failed
from sitecomb.store.summary import Summary


class _Line(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


async def _crawl(crawl: SiteCrawl, options: Options) -> Summary | None:
    if crawl.urls:
        return await crawl_site(crawl.urls, options)
    project = options.project or ""
    chosen: dict[str, Any] = {"storage": options.storage, "run": crawl.run, "options": options}
    return (await retry_failed(project, **chosen))[1] if crawl.retry else await resume_crawl(project, **chosen)


def _carry_out(order: Order) -> Report:
    if order.joining:
        return Report(
            summary=join_crawl(order.path or None, Options(**order.options), wait=0, logins=order.joining.logins)
        )
    if order.crawl:
        return Report(summary=run_blocking(_crawl(order.crawl, Options(**order.options))))
    programs = {program.project: program for program in load_programs(Path(order.path), Options(**order.options))}
    found = [Found(each.timetable, as_values(each.plan.options)["storage"]) for each in programs.values()]
    if order.project is None:
        return Report(found)
    if (program := programs.get(order.project)) is None:
        raise UsageError(f"{order.path} no longer has a spider with the project {order.project}")
    program.plan.is_unattended = True
    return Report(found, run_loaded(program.run(occasion=order.occasion, until=order.until)))


def _end_with_parent(pipe: int, report: Path) -> None:
    """Its end closes when the scheduler dies, however that happens. The run is then resumed by the next one."""
    os.read(pipe, 1)
    shutil.rmtree(report.parent, ignore_errors=True)
    os._exit(128 + signal.SIGTERM)


def main() -> None:
    order = msgspec.json.decode(sys.stdin.buffer.readline(), type=Order)
    threading.Thread(target=_end_with_parent, args=(os.dup(0), Path(order.report_to)), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    handler, log = logging.StreamHandler(), logging.getLogger("sitecomb")
    handler.setFormatter(_Line(f"{(order.project or order.path).replace('%', '%%')}: %(message)s"))
    log.handlers, log.propagate = [handler], False
    log.setLevel(order.log_level)
    try:
        report = _carry_out(order)
    except SitecombError as error:
        report = Report(
            error=str(error), was_busy=isinstance(error, ProjectBusyError), was_stopped=isinstance(error, StoppedError)
        )
    Path(order.report_to).write_bytes(msgspec.json.encode(report))


if __name__ == "__main__":
    main()
