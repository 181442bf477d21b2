"""`sitecomb status`: show how projects stand."""

from collections.abc import Iterator

import click

from sitecomb.cli import options, terminal
from sitecomb.cli.summaries import describe, describe_left, plural
from sitecomb.formats.dates import local_time
from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.phases import Phase
from sitecomb.reports.standing import SpiderStatus
from sitecomb.reports.status import Status, project_status
from sitecomb.store.projects import project_names

_WARNINGS_SHOWN = 20
_FAILURES_IN_BRIEF = 3
_TROUBLES_SHOWN = 10


@click.command()
@options.project(required=False)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each project.")
@options.run
@options.storage
def status(project: str | None, as_json: bool, run: int | None, storage: str | None) -> int:
    """Show how a project's latest run stands, with its failures, or list all projects."""
    if run and not project:
        raise UsageError("--run needs a project")
    if project:
        _show(project_status(project, storage=storage, run=run), as_json, in_full=True)
        return 0

    names = project_names(storage)
    if not names:
        terminal.say("There is no project here yet: start one with `sitecomb crawl URL`.")

    exit_status = 0
    for name in names:
        try:
            found = project_status(name, storage=storage)
        except SitecombError as error:
            terminal.say(f"sitecomb: {error}")  # one bad store must not hide the others
            if not isinstance(error, UsageError):
                exit_status = 1
        else:
            _show(found, as_json, in_full=False)
    return exit_status


def _show(status: Status, as_json: bool, in_full: bool) -> None:
    if as_json:
        terminal.show_json(status)
        return
    details = [f"  {line}" for line in _describe(status, in_full)]
    terminal.show("\n".join([f"{status.project}: {_headline(status)}", *details]))


def _headline(status: Status) -> str:
    run = status.run
    if not run or not status.summary:
        return "no run yet"

    line = f"run {run.id}, {status.phase}, begun {local_time(run.started_at)}"
    if run.trigger and run.trigger.missed:
        line += f", with {plural(run.trigger.missed, 'missed tick')} merged into it"
    return line


def _describe(status: Status, in_full: bool) -> Iterator[str]:
    yield from _describe_run(status, in_full)
    for trouble in status.troubles[:_TROUBLES_SHOWN]:
        yield f"{trouble.condition.capitalize()} since {local_time(trouble.since)}: {trouble.host}: {trouble.cause}"
    for worker in status.workers:
        role = ", which leads" if worker.is_leader else ""
        yield f"Worker {worker.name}{role}: {plural(worker.pages, 'page')}, {worker.rate:,.1f} pages/s"
    for slow in status.slow_handlers:
        yield f"The handler {slow.handler} has been on {slow.url} for {slow.seconds:,} s"
    if status.spider:
        yield from _describe_spider(status.spider)
    if schedule := status.schedule:
        yield f"Next crawl: {local_time(schedule.next_run)}, if `sitecomb serve` is running ({schedule.cron})"
    if status.unread_messages:
        yield f"{plural(status.unread_messages, 'message')} waiting for a spider with on_message"

    if in_full or status.spider:
        if status.datasets:
            yield "Datasets: " + ", ".join(f"{name} ({count:,})" for name, count in status.datasets.items())
        yield from _describe_failures(status, None if in_full else _FAILURES_IN_BRIEF)
    if in_full:
        yield from (f"Warning: {warning}" for warning in status.warnings[:_WARNINGS_SHOWN])


def _describe_run(status: Status, in_full: bool) -> Iterator[str]:
    run = status.run
    if not run or not status.summary:
        return

    start = run.job.start_urls.first
    if in_full and start:
        yield f"From {start}"
    yield from describe(status.summary)
    if diagnosis := status.diagnosis:
        yield f"{diagnosis.title}: {diagnosis.cause}"
        yield f"{diagnosis.remedy}."
    if status.next_step:
        yield f"{status.next_step}."
    elif status.phase is Phase.STOPPED:
        yield "The run is unfinished. To resume, run the same command or program again."
    if in_full:
        yield from describe_left(status.summary)
        others = [each for each in status.summary.problems if not (diagnosis and each.startswith(diagnosis.cause))]
        yield from (f"Problem: {problem}" for problem in others)
    yield from (f"Warning: {warning}" for warning in status.summary.warnings)


def _describe_spider(spider: SpiderStatus) -> Iterator[str]:
    if spider.trouble and spider.trouble.is_dropped and not spider.is_scheduled:
        yield f"Not scheduled: {spider.trouble.message}"
        return
    if spider.is_paused:
        yield "Paused from the console: it runs at no tick."
    elif spider.next_run:
        idle = "" if spider.is_scheduled else ", if `sitecomb schedule` is started"
        yield f"Next run: {local_time(spider.next_run)}{idle} ({'; '.join(spider.crons)})"
    if spider.trouble:
        yield f"Could not run at {local_time(spider.trouble.at)}: {spider.trouble.message}"


def _describe_failures(status: Status, most: int | None) -> Iterator[str]:
    shown = set()
    for failure in status.failures[:most]:
        earlier = f" in run {failure.run}" if status.run and failure.run != status.run.id else ""
        waiting = ", and waits for the next run" if failure.is_waiting else ""
        yield f"Failed{earlier}{waiting}: {failure.url}: {failure.error}"
        if failure.traceback and failure.traceback not in shown:  # a broken selector fails every page alike
            shown.add(failure.traceback)
            yield from (f"  {line}" for line in failure.traceback.splitlines())
    if most and len(status.failures) > most:
        yield f"More: sitecomb status {status.project}"
