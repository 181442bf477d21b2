"""`sitecomb serve`: run the web console."""

import click

from sitecomb.cli import options


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, metavar="N", show_default=True, help="0 takes a free one."
)
@click.option("--spiders", metavar="DIR", help="Keep the spiders of this folder or file running too.")
@click.option("--allow-private", is_flag=True, help="Off loopback, let visitors crawl private addresses.")
@click.option("--no-token", is_flag=True, help="On loopback, let in every account of this machine.")
@options.storage
def serve(host: str, port: int, spiders: str | None, allow_private: bool, no_token: bool, storage: str | None) -> None:
    """Open the web console: start crawls, watch them, and read their answers."""
    from sitecomb.console import app  # slow to import, and `--help` imports every command

    app.serve(host, port, storage=storage, spiders=spiders, allow_private=allow_private, require_token=not no_token)
