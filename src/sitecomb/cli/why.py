"""`sitecomb why`: explain what became of one URL."""

import click

from sitecomb.cli import options, terminal
from sitecomb.cli.summaries import name_run
from sitecomb.reports.why.explanation import explain_url
from sitecomb.reports.why.words import sections


@click.command()
@click.argument("url")
@click.option("--project", metavar="NAME", help="The project's name.  [default: the URL's host]")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@options.run
@options.storage
def why(url: str, project: str | None, as_json: bool, run: int | None, storage: str | None) -> None:
    """Say what led to a URL, what it answered, and why it is in or out of the crawl and the sitemap."""
    found = explain_url(url, project=project, storage=storage, run=run)
    if as_json:
        terminal.show_json(found)
        return

    lines = [f"{found.url} in {name_run(found.run)} of {found.project}"]
    for heading, section in sections(found).items():
        for number, line in enumerate(section):
            margin = heading if number == 0 else ""
            lines.append(f"{margin:12}{line}")
    terminal.show("\n".join(lines))
