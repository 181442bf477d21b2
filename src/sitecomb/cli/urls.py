import asyncio
from collections.abc import Iterable, Iterator
from itertools import chain
from os.path import exists
from pathlib import Path
from typing import Any, BinaryIO

import click

from sitecomb.cli import options, terminal
from sitecomb.cli.summaries import plural
from sitecomb.formats.records import writer_for
from sitecomb.model.addresses import looks_like_url
from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import UsageError
from sitecomb.model.option_spec import Topic
from sitecomb.model.urls import target_of
from sitecomb.spiders.results import check_output
from sitecomb.spiders.sitemaps.listing import Listing
from sitecomb.spiders.sitemaps.stream import EntryStream
from sitecomb.store.files import check_writable, replacing

_FIELDS = [name for name in SitemapEntry.__struct_fields__ if name != "is_sitemap"]


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SITE_OR_SITEMAP...")
@click.option(
    "-o", "--output", metavar="FILE", help="Every field, as .jsonl, .json, .csv or -. A .txt file gets the URLs."
)
@click.option("--since", metavar="DATE", help="Only entries with a lastmod of this date or later.")
@options.declared(Topic.SELECTION, Topic.PACE)
@options.requesting
@options.declared(Topic.ROBOTS)
@options.quiet
def urls(sources: tuple[str, ...], output: str | None, scope: str | None, quiet: bool, **chosen: Any) -> int:
    """Print the URLs that sitemaps list. Give a site, a sitemap's URL, a local file, or - for standard input."""
    plain = output is None or output.lower().endswith(".txt")
    (check_writable if plain else check_output)("-" if output is None else output)
    listing = Listing.of(map(_source, sources), enqueue_strategy=scope, **chosen)
    addresses, listing.sitemaps, listing.urls_only = listing.sitemaps, [], plain
    for address in addresses:
        (listing.sites if target_of(address.url) in ("/", "/robots.txt") else listing.sitemaps).append(address)

    async def begin() -> EntryStream:
        return EntryStream(listing)

    with asyncio.Runner() as runner, terminal.stopping_at_closed_pipe():
        stream = runner.run(begin())
        with replacing(output or "-") as out:
            batches: Iterator[list[SitemapEntry]] = iter(lambda: runner.run(stream.next_batch()), [])
            count = _write_urls(out, batches) if plain else _write_fields(out, batches, output or "-")
        reading = stream.reading
        assert reading
        if quiet:  # which has silenced the log of them
            for error in reading.errors:
                terminal.say(error)
        elif not reading.files and not reading.errors:
            why = f" ({reading.missing[0]})" if reading.missing else ", in robots.txt or at the usual paths"
            terminal.say(f"No sitemap was found{why}. `sitecomb crawl` follows links.")
        else:
            undated = f"; {reading.undated:,} with no lastmod left out" if reading.undated else ""
            terminal.say(f"{plural(count, 'URL')} in {plural(reading.files, 'sitemap')}{undated}.")
        return int(bool(reading.errors))
    return 0


def _source(text: str) -> str | Path:
    # A folder such as ./example.com does not hide the site of that name.
    if text == "-" or (exists(text) and not Path(text).is_dir()):  # noqa: PTH110 - Path.exists raises on long names
        return Path(text)
    if not looks_like_url(text) and "://" not in text:
        raise UsageError(f"{text!r} is neither a file nor a web address")
    return text


def _write_urls(out: BinaryIO, batches: Iterable[list[SitemapEntry]]) -> int:
    count = 0
    for batch in batches:
        out.write(("\n".join([entry.url for entry in batch]) + "\n").encode())
        out.flush()
        count += len(batch)
    return count


def _write_fields(out: BinaryIO, batches: Iterable[list[SitemapEntry]], name: str) -> int:
    records = ({field: getattr(entry, field) for field in _FIELDS} for entry in chain.from_iterable(batches))
    return writer_for(name)(out, records, lambda: _FIELDS)
