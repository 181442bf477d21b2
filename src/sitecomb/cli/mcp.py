"""`sitecomb mcp`: serve the Model Context Protocol."""

import logging

import click

from sitecomb.cli import options


@click.command()
@click.option("--allow-private", is_flag=True, help="Let the model reach private addresses, such as localhost.")
@options.storage
def mcp(allow_private: bool, storage: str | None) -> None:
    """Give a model tools to read, crawl and search sites, over standard input and output."""
    from sitecomb.console.mcp_server import serve_mcp  # slow to import, and `--help` imports every command

    logging.getLogger("sitecomb").propagate = False  # the SDK's own handler would print each line again
    serve_mcp(storage=storage, allow_private=allow_private)
