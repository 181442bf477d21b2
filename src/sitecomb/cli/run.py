"""`sitecomb run`: run spiders once, or replay their stored pages."""

from collections.abc import Iterator
from typing import Any

import click

from sitecomb import system
from sitecomb.cli import options, terminal
from sitecomb.cli.summaries import conclude, describe, headline, name_project, plural, progress_shower
from sitecomb.model.errors import UsageError
from sitecomb.model.options import Options
from sitecomb.spiders.replay import Replayed, replay_spiders
from sitecomb.spiders.running import run_spiders
from sitecomb.store.summary import Summary


@click.command()
@click.argument("path", metavar="FILE_OR_DIR")
@click.option("--only", multiple=True, metavar="PROJECT", help="Run only the spider with this project.")
@click.option("--replay", is_flag=True, help="Call the handlers on the stored pages, with no request.")
@click.option("--run", "number", type=click.IntRange(min=1), metavar="N", help="With --replay: only this run's pages.")
@options.spidering
@options.resuming
@options.workers
def run(
    path: str, only: tuple[str, ...], replay: bool, number: int | None, workers: int | None, quiet: bool, **chosen: Any
) -> int:
    """Run the spiders of a file once. Run it again to resume after a stop or a crash."""
    if replay and workers:
        raise UsageError("--replay runs in one process: leave out --workers")
    if replay:
        return _replay(path, options.overriding(chosen), only, number, quiet)
    if number:
        raise UsageError("--run chooses the pages for --replay")

    statuses = [0]

    def show(summary: Summary) -> None:
        if not quiet:
            terminal.say(*_describe_run(summary, chosen["storage"]))
        statuses.append(conclude(summary))

    run_spiders(
        path,
        options.overriding(chosen),
        only=only,
        on_progress=progress_shower(quiet),
        on_summary=show,
        workers=workers,
    )
    return max(statuses)


def _describe_run(summary: Summary, storage: str | None) -> list[str]:
    lines = [headline(summary), *describe(summary)]
    if summary.items:
        project = name_project(summary.project, storage)
        dataset = system.shell_quote(next(iter(summary.datasets)))
        lines.append(f"To write a file: sitecomb export {project} --dataset {dataset} -o items.csv")
    return lines


def _replay(path: str, chosen: Options, only: tuple[str, ...], number: int | None, quiet: bool) -> int:
    status = 0
    for replay in replay_spiders(path, chosen, only=only, run=number):
        if not quiet:
            terminal.say(*_describe_replay(replay))
        if replay.failed:
            pages = plural(replay.failed, "page")
            terminal.say(f"sitecomb: {pages} of {replay.project} failed, and kept the earlier items")
            status = 1
    return status


def _describe_replay(replay: Replayed) -> Iterator[str]:
    yield f"Replayed {plural(replay.pages, 'page')} of {replay.project}, for {plural(replay.items, 'item')}."
    if replay.lost:
        yield f"That is {plural(replay.lost, 'item')} fewer than before. The pages are still stored."
    if replay.queued:
        yield f"The next run makes {plural(replay.queued, 'new request')}."
    if replay.unclaimed:
        yield f"Passed over {plural(replay.unclaimed, 'page')} of methods that are gone."
