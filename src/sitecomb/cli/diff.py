"""`sitecomb diff`: compare two runs."""

import click

from sitecomb.cli import options, terminal
from sitecomb.cli.summaries import list_counts, name_run, plural
from sitecomb.reports.diff import Change, ChangeKind, diff_runs, write_diff
from sitecomb.spiders.results import check_output


@click.command()
@options.project()
@click.option(
    "--from", "old", type=click.IntRange(min=1), metavar="N", help="The earlier run.  [default: the one before]"
)
@click.option(
    "--to", "--run", "new", type=click.IntRange(min=1), metavar="N", help="The later run.  [default: the latest]"
)
@click.option("-o", "--output", metavar="FILE", help="A .jsonl, .json or .csv file, or - for JSON Lines.")
@options.force
@options.storage
@options.quiet
def diff(
    project: str, old: int | None, new: int | None, output: str | None, force: bool, storage: str | None, quiet: bool
) -> None:
    """List the pages that were added, removed, moved or changed between two runs."""
    if output is not None:
        check_output(output)

    found = diff_runs(project, old, new, storage=storage)
    with terminal.stopping_at_closed_pipe():
        tell = terminal.say if output else terminal.show
        for doubt in filter(None, (summary.doubt for summary in reversed(found.summaries))):
            tell(f"Warning: {doubt}.")
        if output:
            write_diff(found, output, force=force)
        elif found.changes:
            terminal.show("\n".join(map(_describe, found.changes)))

    if not quiet:
        counts = list_counts(found.counts) or "no changes"
        terminal.say(f"From {name_run(found.old)} to {name_run(found.new)} of {found.project}: {counts}.")
        if found.uncompared:
            terminal.say(f"Not compared: {plural(found.uncompared, 'page')} that one of the runs did not get to.")


def _describe(change: Change) -> str:
    line = f"{change.change:12}  {change.url}"
    if change.change is ChangeKind.MOVED:
        return f"{line} -> {change.after}"
    if change.change is ChangeKind.TITLE:
        return f'{line}  "{change.before or ""}" -> "{change.after or ""}"'
    if change.before and change.after:
        return f"{line}  {change.before} -> {change.after}"
    return line
