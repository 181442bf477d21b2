"""`sitecomb diff --dataset`: compare the keyed items of two runs."""

from typing import Any

from sitecomb.cli import terminal
from sitecomb.cli.summaries import list_counts, name_run
from sitecomb.model.errors import UsageError
from sitecomb.reports.diff import ChangeKind
from sitecomb.reports.item_diff import diff_items

_KIND_TO_FAIL_ON = {"added": ChangeKind.ADDED, "removed": ChangeKind.REMOVED, "changed": ChangeKind.CONTENT}


def diff_dataset(
    project: str, dataset: str, output: str | None, fail_on: set[ChangeKind], force: bool, quiet: bool, **chosen: Any
) -> int:
    """Print the changes, or write them to the output. Returns the exit status."""
    runs = {name: chosen.pop(name) for name in ("old", "new", "storage")}
    for name, value in chosen.items():
        if value:
            raise UsageError(f"--{name.replace('_', '-')} is for pages, not for a --dataset")

    found = diff_items(project, dataset, **runs)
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
    return 1 if any(_KIND_TO_FAIL_ON[kind] in fail_on for kind in found.counts) else 0
