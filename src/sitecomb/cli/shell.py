"""`sitecomb shell`: try selectors on a page at a Python prompt."""

import code
from typing import Any

import click

from sitecomb import system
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
    system.complete_on_tab(names)

    response = ctx.response
    terminal.say(f"{ctx.url} answered {response.status}, with {response.content_type or 'no type'}.")
    banner = f'Try page.css("a") or ctx.response.headers. Nothing is stored, and {system.END_OF_INPUT} ends.'
    code.interact(banner, local=names, exitmsg="")
