"""`sitecomb urls`: list what sitemaps hold."""

import asyncio
from collections.abc import Iterable, Iterator
from itertools import chain
from os.path import exists
from pathlib import Path
from typing import Any, BinaryIO

import click
from msgspec.structs import asdict

from sitecomb.cli import options, terminal
from sitecomb.cli.summaries import plural
from sitecomb.formats.records.writing import writer_for
from sitecomb.model.addresses import Address, looks_like_url
from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import ReplaceRefusedError, UsageError
from sitecomb.model.option_spec import Topic
from sitecomb.model.urls import target_of
from sitecomb.spiders.results import check_output
from sitecomb.spiders.sitemaps.listing import Listing, Reading
from sitecomb.spiders.sitemaps.stream import EntryStream
from sitecomb.store.files import check_writable, replacing
from sitecomb.store.outputs import holds_output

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
    urls_only = output is None or output.lower().endswith(".txt")
    target = "-" if output is None else output
    if urls_only:
        check_writable(target)
    else:
        check_output(target)

    listing = Listing.of(map(_source, sources), enqueue_strategy=scope, **chosen)
    listing.urls_only = urls_only
    listing.sites += [address for address in listing.sitemaps if _is_site(address)]
    listing.sitemaps = [address for address in listing.sitemaps if not _is_site(address)]

    async def begin() -> EntryStream:
        return EntryStream(listing)

    with asyncio.Runner() as runner, terminal.stopping_at_closed_pipe():
        stream = runner.run(begin())
        with replacing(target) as out:
            batches: Iterator[list[SitemapEntry]] = iter(lambda: runner.run(stream.next_batch()), [])
            count = _write_urls(out, batches) if urls_only else _write_fields(out, batches, target)
            reading = stream.reading
            assert reading
            if reading.errors and not count and holds_output(target):
                raise ReplaceRefusedError(f"no URL could be read ({reading.errors[0]}). Left {target} as it was")

        if quiet:
            terminal.say(*reading.errors)  # --quiet has kept them out of the log
        else:
            terminal.say(_describe(reading, count))
        return 1 if reading.errors else 0
    return 0


def _is_site(address: Address) -> bool:
    """Whether an address stands for a site whose sitemaps must be looked for, and not for a sitemap."""
    return target_of(address.url) in ("/", "/robots.txt")


def _describe(reading: Reading, count: int) -> str:
    if not reading.files and not reading.errors:
        why = f" ({reading.missing[0]})" if reading.missing else ", in robots.txt or at the usual paths"
        return f"No sitemap was found{why}. `sitecomb crawl` follows links."

    undated = f"; {reading.undated:,} with no lastmod left out" if reading.undated else ""
    return f"{plural(count, 'URL')} in {plural(reading.files, 'sitemap')}{undated}."


def _source(text: str) -> str | Path:
    # A folder such as ./example.com does not hide the site of that name.
    is_file = exists(text) and not Path(text).is_dir()  # noqa: PTH110 - Path.exists raises on long names
    if is_file or text == "-":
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
    records = map(_as_record, chain.from_iterable(batches))
    return writer_for(name)(out, records, lambda: _FIELDS)


def _as_record(entry: SitemapEntry) -> dict[str, Any]:
    record = asdict(entry)
    del record["is_sitemap"]
    return record
