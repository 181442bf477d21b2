"""`sitecomb diff`: compare two runs."""

import textwrap
from typing import Any

import click

from sitecomb.cli import options, terminal
from sitecomb.cli.item_diff import diff_dataset
from sitecomb.cli.summaries import list_counts, name_run, plural
from sitecomb.model.errors import UsageError
from sitecomb.reports.diff import Change, ChangeKind, diff_runs, write_diff
from sitecomb.spiders.results import check_output

_ANY = "any"
_IN_WORDS = (ChangeKind.CONTENT, ChangeKind.FRAME, ChangeKind.TITLE)


def _read_kinds(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> set[ChangeKind]:
    """The kinds of `--fail-on`, which may be repeated or be a list with commas."""
    choice = click.Choice([*map(str, ChangeKind), _ANY], case_sensitive=False)
    names = {choice.convert(name.strip(), parameter, context) for text in given for name in text.split(",")}
    return {kind for kind in ChangeKind if kind in names or _ANY in names}


@click.command()
@options.project()
@click.option(
    "--from", "old", type=click.IntRange(min=1), metavar="N", help="The earlier run.  [default: the one before]"
)
@click.option(
    "--to", "--run", "new", type=click.IntRange(min=1), metavar="N", help="The later run.  [default: the latest]"
)
@click.option("--against", metavar="PROJECT", help="Compare by path with this project, such as production.")
@click.option("-o", "--output", metavar="FILE", help="A .jsonl, .json or .csv file, or - for JSON Lines.")
@click.option("--dataset", metavar="NAME", help="Compare the keyed items that were saved there, in place of pages.")
@click.option("--text", is_flag=True, help="Show the whole difference of each page.")
@click.option(
    "--fail-on",
    multiple=True,
    metavar="KIND",
    callback=_read_kinds,
    help=f"Exit with 1 on a change of this kind: {', '.join(ChangeKind)} or {_ANY}.",
)
@options.declared("include", "exclude")
@options.all_pages
@options.content
@options.force
@options.storage
@options.quiet
def diff(project: str, output: str | None, fail_on: set[ChangeKind], force: bool, quiet: bool, **chosen: Any) -> int:
    """List the pages that were added, removed, moved or changed between two runs."""
    if output is not None:
        check_output(output)
    against = chosen.pop("against")
    if dataset := chosen.pop("dataset"):
        if against:
            raise UsageError("--against compares pages, and not a --dataset")
        return diff_dataset(project, dataset, output, fail_on, force, quiet, **chosen)

    found = diff_runs(project, against=against, **chosen)
    with terminal.stopping_at_closed_pipe():
        tell = terminal.say if output else terminal.show
        doubts = [found.held_up, *(summary.doubt for summary in reversed(found.summaries))]
        for doubt in filter(None, doubts):
            tell(f"Warning: {doubt}.")
        if output:
            write_diff(found, output, force=force)
        elif found.changes:
            terminal.show("\n".join(map(_describe, found.changes)))

    if not quiet:
        counts = list_counts(found.counts) or ("too few pages to tell" if found.is_inconclusive else "no changes")
        if found.sites:
            old_site, new_site = found.sites
            runs = f"{old_site} ({name_run(found.old)}) to {new_site} ({name_run(found.new)}), by path"
        else:
            runs = f"{name_run(found.old)} to {name_run(found.new)} of {found.project}"
        terminal.say(f"From {runs}: {counts}.", *(f"Note: {note}." for note in found.notes))
        if found.uncompared:
            terminal.say(f"Not compared: {plural(found.uncompared, 'page')} that one of the runs did not get to.")
    if fail_on and found.held_up:
        terminal.say("sitecomb: the latest run could not be compared, so --fail-on cannot pass")
        return 1
    if fail_on and found.is_inconclusive:
        terminal.say("sitecomb: most pages could not be compared, so --fail-on cannot pass")
        return 1
    return 0 if fail_on.isdisjoint(found.counts) else 1


def _describe(change: Change) -> str:
    line = f"{change.change:12}  {change.url}"
    if change.text:
        return f"{line}\n{textwrap.indent(change.text, '    ')}"
    if change.change is ChangeKind.MOVED:
        return f"{line} -> {change.after}"
    if change.change in _IN_WORDS:
        return f'{line}  "{change.before or ""}" -> "{change.after or ""}"'
    if change.before and change.after:
        return f"{line}  {change.before} -> {change.after}"
    return line
