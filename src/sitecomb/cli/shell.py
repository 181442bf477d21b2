import code
from contextlib import suppress
from typing import Any

import click

from sitecomb.cli import options, terminal
from sitecomb.engine.crawl import run_blocking
from sitecomb.model.option_spec import Topic
from sitecomb.model.options import Options
from sitecomb.spiders.trying import fetch_context


@click.command()
@click.argument("url")
@options.requesting
@options.declared(Topic.RENDERING, Topic.BROWSER, Topic.ROBOTS)
def shell(url: str, **chosen: Any) -> None:
    """Fetch a page, and open a Python prompt with `ctx` and `page` ready."""
    ctx = run_blocking(fetch_context(url, Options(**chosen)))
    names = {"ctx": ctx, "page": ctx.page}
    with suppress(ImportError):  # Windows has none
        import readline
        import rlcompleter

        readline.set_completer(rlcompleter.Completer(names).complete)
        readline.parse_and_bind("tab: complete")
    terminal.say(f"{ctx.url} answered {ctx.response.status}, with {ctx.response.content_type or 'no type'}.")
    code.interact(
        'Try page.css("a") or ctx.response.headers. Nothing is stored, and Ctrl-D ends.', local=names, exitmsg=""
    )
