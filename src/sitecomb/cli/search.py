"""`sitecomb search`: find words in the text of a project's pages."""

import click

from sitecomb.cli import options, terminal
from sitecomb.reports.search import Hit, search_project


# A word may begin with a dash, and may then hold an h.
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("project")
@click.argument("words", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(min=1), default=10, show_default=True, help="Print so many hits at most.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each hit.")
@options.run
@options.storage
def search(
    project: str, words: tuple[str, ...], limit: int, as_json: bool, run: int | None, storage: str | None
) -> None:
    """Find the pages that hold all the words, best first. Quotes make a phrase: '"rate limit"'."""
    query = " ".join(words)
    found = search_project(project, query, limit=limit, run=run, storage=storage)
    with terminal.stopping_at_closed_pipe():
        for hit in found.hits:
            if as_json:
                terminal.show_json(hit)
            else:
                terminal.show(_described(hit))

    if not found.hits:
        terminal.say(f"No page holds all of these words: {query}")
    elif found.total > len(found.hits):
        at_least = "at least " if found.is_capped else ""
        terminal.say(f"These are the best {len(found.hits):,} of {at_least}{found.total:,} pages. --limit shows more.")


def _described(hit: Hit) -> str:
    place = " > ".join(dict.fromkeys(filter(None, (hit.title, hit.heading))))
    return "\n  ".join(filter(None, (hit.url, place, hit.excerpt))) + "\n"
