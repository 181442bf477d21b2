import click

from sitecomb.cli import options, terminal
from sitecomb.store.pruning import prune_project


@click.command()
@options.project()
@click.option("--keep", type=int, default=1, metavar="N", show_default=True, help="How many finished runs to keep.")
@click.option("--dry-run", is_flag=True, help="Only say which runs would go.")
@options.storage
@options.quiet
def prune(project: str, keep: int, dry_run: bool, storage: str | None, quiet: bool) -> None:
    """Drop a project's old runs and give back the disk space. Saved items stay."""
    done = prune_project(project, keep=keep, storage=storage, dry_run=dry_run)
    if dry_run:
        terminal.say(f"Would drop {_runs(done.dropped)} of {done.project}, and keep {_runs(done.kept)}.")
    elif not quiet:
        sizes = f"{done.bytes_before / 1e6:,.1f} MB to {done.bytes_after / 1e6:,.1f} MB"
        terminal.say(f"Dropped {_runs(done.dropped)} of {done.project}, and kept {_runs(done.kept)}: {sizes}.")
    if len(done.kept) > keep and not quiet:
        terminal.say("An unfinished run is always kept, and so is the last that saw the whole site.")


def _runs(numbers: list[int]) -> str:
    if len(numbers) > 10:
        return f"{len(numbers):,} runs"
    return f"run{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}" if numbers else "no run"
