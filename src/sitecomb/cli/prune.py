"""`sitecomb prune`: drop old runs."""

import click

from sitecomb.cli import options, terminal
from sitecomb.store.pruning import prune_project

_RUNS_NAMED = 10


@click.command()
@options.project()
@click.option("--keep", type=int, default=1, metavar="N", show_default=True, help="How many finished runs to keep.")
@click.option("--dry-run", is_flag=True, help="Only say which runs would go.")
@options.storage
@options.quiet
def prune(project: str, keep: int, dry_run: bool, storage: str | None, quiet: bool) -> None:
    """Drop a project's old runs and give back the disk space. Saved items stay."""
    done = prune_project(project, keep=keep, storage=storage, dry_run=dry_run)
    dropped = _name_runs(done.dropped)
    kept = _name_runs(done.kept)

    if dry_run:
        terminal.say(f"Would drop {dropped} of {done.project}, and keep {kept}.")
    elif not quiet:
        sizes = f"{done.bytes_before / 1e6:,.1f} MB to {done.bytes_after / 1e6:,.1f} MB"
        terminal.say(f"Dropped {dropped} of {done.project}, and kept {kept}: {sizes}.")
    if len(done.kept) > keep and not quiet:
        terminal.say("An unfinished run is always kept, and so is the last good run that saw the whole site.")


def _name_runs(numbers: list[int]) -> str:
    if not numbers:
        return "no run"
    if len(numbers) == 1:
        return f"run {numbers[0]}"
    if len(numbers) > _RUNS_NAMED:
        return f"{len(numbers):,} runs"
    return f"runs {', '.join(map(str, numbers))}"
