from collections.abc import Iterator

import click

from sitecomb.cli import options, terminal
from sitecomb.cli.summaries import describe, plural
from sitecomb.formats.dates import local_time
from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.run import RunState
from sitecomb.reports.status import SpiderStatus, Status, project_status
from sitecomb.store.projects import project_names

_WARNINGS_SHOWN = 20
_FAILURES_IN_BRIEF = 3


@click.command()
@options.project(required=False)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each project.")
@options.run
@options.storage
def status(project: str | None, as_json: bool, run: int | None, storage: str | None) -> int:
    """Show how a project's latest run stands, with its failures, or list all projects."""
    if run and not project:
        raise UsageError("--run needs a project")
    names, exit_status = [project] if project else project_names(storage), 0
    if not names:
        terminal.say("There is no project here yet: start one with `sitecomb crawl URL`.")
    for name in names:
        try:
            found = project_status(name, storage=storage, run=run)
        except SitecombError as error:
            if project:
                raise
            terminal.say(f"sitecomb: {error}")  # one bad store must not hide the others
            exit_status = exit_status or int(not isinstance(error, UsageError))
            continue
        if as_json:
            terminal.show_json(found)
        else:
            terminal.show("\n".join(_describe(found, in_full=bool(project))))
    return exit_status


def _describe(status: Status, in_full: bool) -> list[str]:
    run, summary, head, lines = status.run, status.summary, "no run yet", []
    if run and summary:
        head = f"run {run.id}, {'running' if status.running else run.state}, begun {local_time(run.started_at)}"
        if run.occasion and run.occasion.missed:
            head += f", with {plural(run.occasion.missed, 'missed tick')} merged into it"
        lines = [f"From {run.job.start_urls.first}"] * bool(in_full and run.job.start_urls.first) + describe(summary)
        if run.state is RunState.UNFINISHED and not status.running:
            lines.append("To resume, run the same command or program again.")
        lines += [f"Problem: {problem}" for problem in summary.problems if in_full]
    for worker in status.workers:
        role = ", which leads" if worker.is_leader else ""
        lines.append(f"Worker {worker.name}{role}: {plural(worker.pages, 'page')}, {worker.rate:,.1f} pages/s")
    if status.spider:
        lines += _describe_spider(status.spider)
    if status.unread_messages:
        lines.append(f"{plural(status.unread_messages, 'message')} waiting for a spider with on_message")
    if status.datasets and (in_full or status.spider):
        lines.append("Datasets: " + ", ".join(f"{name} ({count:,})" for name, count in status.datasets.items()))
    if in_full or status.spider:
        lines += _describe_failures(status, None if in_full else _FAILURES_IN_BRIEF)
    if in_full:
        lines += [f"Warning: {warning}" for warning in status.warnings[:_WARNINGS_SHOWN]]
    return [f"{status.project}: {head}", *(f"  {line}" for line in lines)]


def _describe_spider(spider: SpiderStatus) -> Iterator[str]:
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
        yield f"Failed{earlier}: {failure.url}: {failure.error}"
        if failure.traceback and failure.traceback not in shown:  # a broken selector fails every page alike
            shown.add(failure.traceback)
            yield from (f"  {line}" for line in failure.traceback.splitlines())
    if most and len(status.failures) > most:
        yield f"More: sitecomb status {status.project}"
