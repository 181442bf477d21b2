"""`sitecomb diff --dataset`: compare the keyed items of two runs."""

from sitecomb.cli import terminal
from sitecomb.cli.summaries import list_counts, name_run
from sitecomb.reports.item_diff import ItemDiff


def show_item_diff(found: ItemDiff, output: str | None, force: bool, quiet: bool) -> None:
    """Print the changes, or write them to the output."""
    with terminal.stopping_at_closed_pipe():
        tell = terminal.say if output else terminal.show
        if doubt := found.summary.doubt:
            tell(f"Warning: {doubt}.")
        if output:
            found.write(output, force=force)
        elif found.changes:
            terminal.show("\n".join(" ".join(str(change).splitlines()) for change in found.changes))

    if not quiet:
        counts = list_counts(found.counts) or "no changes"
        terminal.say(f"From {name_run(found.old)} to {name_run(found.new)} of {found.project}: {counts}.")
