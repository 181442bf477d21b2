"""`sitecomb export`: write a stored run's pages or links, or a dataset, to a file."""

from typing import Any

import click

from sitecomb.cli import options, terminal
from sitecomb.cli.summaries import name_output, name_run, plural
from sitecomb.model.errors import UsageError
from sitecomb.reports.exports.exporting import export_items, export_links, export_pages
from sitecomb.reports.exports.feeds import Feed


@click.command()
@options.project()
@click.option("-o", "--output", default="-", metavar="FILE", help=f"{options.OUTPUTS}.  [default: -]")
@options.fields
@options.extract
@options.format
@options.all_pages
@options.content
@options.feeding
@click.option("--since-run", type=int, metavar="N", help="Write only what has changed or gone since this run.")
@click.option("--queued", is_flag=True, help="Add the URLs that are still queued.")
@click.option("--skipped", is_flag=True, help="Add the URLs that were skipped, each with its reason.")
@click.option("--links", is_flag=True, help="Write every link of the pages, in place of the pages.")
@click.option("--dataset", metavar="NAME", help="Write what handlers saved there, in all runs, in place of pages.")
@options.force
@options.run
@options.storage
@options.quiet
def export(
    project: str,
    output: str,
    fields: str | None,
    extract: tuple[str, ...],
    format: str | None,
    all_pages: bool,
    content: tuple[str, ...],
    drop: tuple[str, ...],
    queued: bool,
    skipped: bool,
    links: bool,
    dataset: str | None,
    force: bool,
    run: int | None,
    storage: str | None,
    quiet: bool,
    **feed: Any,
) -> None:
    """Write the pages of a project's latest finished run to a file."""
    if dataset and links:
        raise UsageError("a file holds either --links or a --dataset: export them one after the other")
    if (dataset or links) and (extract or format or all_pages or content or drop or queued or skipped):
        raise UsageError(
            "--extract, --format, --all-pages, --content, --drop, --queued and --skipped are for pages, "
            f"not for {'--links' if links else 'a --dataset'}"
        )
    if (dataset or links) and Feed(**feed) != Feed():
        raise UsageError("--chunks, --since-run, --relative-links and --base-url are for pages alone")

    with terminal.stopping_at_closed_pipe():
        if dataset:
            count = export_items(project, output, dataset=dataset, storage=storage, run=run, fields=fields, force=force)
            what = plural(count, "item")
        elif links:
            count, exported_run = export_links(project, output, storage=storage, run=run, fields=fields, force=force)
            what = f"{plural(count, 'link')} of {name_run(exported_run)}"
        else:
            count, exported_run = export_pages(
                project,
                output,
                storage=storage,
                run=run,
                fields=fields,
                extract=extract,
                queued=queued,
                skipped=skipped,
                format=format,
                all_pages=all_pages,
                content=content,
                drop=drop,
                force=force,
                **feed,
            )
            what = f"{plural(count, 'record')} of {name_run(exported_run)}"
            if exported_run.job.is_spider and not quiet:
                terminal.say("These are its pages. For what the spider saved, add --dataset NAME.")
        if not quiet:
            terminal.say(f"Wrote {what} to {name_output(output)}.")
