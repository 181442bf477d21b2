import shlex
from typing import Any

import click

from sitecomb.cli import options, terminal
from sitecomb.cli.summaries import conclude, describe, name_project, plural, progress_shower
from sitecomb.model.errors import UsageError
from sitecomb.model.options import Options
from sitecomb.spiders.replay import replay_spiders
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
        for line in () if quiet else [f"Run {summary.run} of {summary.project}: {summary.state}", *describe(summary)]:
            terminal.say(line)
        if summary.items and not quiet:
            project = name_project(summary.project, chosen["storage"])
            dataset = shlex.quote(next(iter(summary.datasets)))
            terminal.say(f"To write a file: sitecomb export {project} --dataset {dataset} -o items.csv")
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


def _replay(path: str, chosen: Options, only: tuple[str, ...], number: int | None, quiet: bool) -> int:
    results = replay_spiders(path, chosen, only=only, run=number)
    for each in results:
        lines = [f"Replayed {plural(each.pages, 'page')} of {each.project}, for {plural(each.items, 'item')}."]
        if each.lost:
            lines.append(f"That is {plural(each.lost, 'item')} fewer than before. The pages are still stored.")
        lines += [f"The next run makes {plural(each.queued, 'new request')}."] * bool(each.queued)
        lines += [f"Passed over {plural(each.unclaimed, 'page')} of methods that are gone."] * bool(each.unclaimed)
        for line in () if quiet else lines:
            terminal.say(line)
        if each.failed:
            terminal.say(
                f"sitecomb: {plural(each.failed, 'page')} of {each.project} failed, and kept the earlier items"
            )
    return int(any(each.failed for each in results))
