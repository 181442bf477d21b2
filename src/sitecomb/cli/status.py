import time

import click

from sitecomb.cli import options, terminal
from sitecomb.cli.summaries import describe
from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.run import RunState
from sitecomb.reports.status import Status, project_status
from sitecomb.store.projects import project_names

_WARNINGS_SHOWN = 20


@click.command()
@click.argument("project", required=False)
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
    run, summary = status.run, status.summary
    began = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.started_at))
    lines = describe(summary)
    if run.state is RunState.UNFINISHED and not status.running:
        lines.append("To resume, run the same command or program again.")
    if in_full:
        lines.insert(0, f"From {run.job.start_urls.first}")
        lines += [f"Problem: {problem}" for problem in summary.problems]
        lines += [f"Failed: {failure.url}: {failure.error}" for failure in status.failures]
        lines += [f"Warning: {warning}" for warning in status.warnings[:_WARNINGS_SHOWN]]
    state = "running" if status.running else run.state
    return [f"{summary.project}: run {run.id}, {state}, begun {began}", *(f"  {line}" for line in lines)]
