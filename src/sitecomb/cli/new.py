"""`sitecomb new`: write a first spider."""

import click

from sitecomb import system
from sitecomb.cli import terminal
from sitecomb.spiders.starter import write_starter


@click.command()
@click.argument("name")
@click.argument("url")
def new(name: str, url: str) -> None:
    """Write NAME.py, a spider that starts at URL."""
    path = system.shell_quote(str(write_starter(name, url)))
    terminal.say(f"Wrote {path}. Try it with `sitecomb run {path}`, and keep it going with `sitecomb schedule {path}`.")
