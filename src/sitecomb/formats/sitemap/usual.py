"""Reading a stretch of a url set a column at a time, where all of its entries have their usual form.

One pattern cuts the stretch into a list for each field, and each list is read in bulk. That is several times as quick
as an entry at a time. Whatever is unusual, or needs a warning, is left to the scanner.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice, repeat
from typing import TypeVar

from sitecomb.formats.sitemap.values import UrlReader, read_date, read_frequency, read_priority, read_text
from sitecomb.model.entries import Alternate, Image, SitemapEntry

T = TypeVar("T")

ENTRY_END = "</url>"

_EXTENSIONS = "extensions"
_OPTIONAL = ("lastmod", "changefreq", "priority", _EXTENSIONS)
_OPTIONAL_START = re.compile(r"<(lastmod|changefreq|priority)>|<xhtml:link|<image:image>")
_NEEDLESS_CDATA = re.compile(r"<!\[CDATA\[(?<=><!\[CDATA\[)([^<&\]]*+)\]\]>(?=</)")

# The groups capture where `mode` is empty, and do not where it is "?:".
_LINK = r"""<xhtml:link (?: \s++ (?: rel="alternate" | hreflang="({mode}[A-Za-z_0-9-]++)" | href="({mode}[^<>"]*+)" )
    ){{3}} \s*+ />"""
_IMAGE = r"""<image:image> \s*+ <image:loc> ({mode}[^<]*+) </image:loc> \s*+
    (?: <image:title> ({mode}[^<]*+) </image:title> \s*+ |)
    (?: <image:caption> ({mode}[^<]*+) </image:caption> \s*+ |) </image:image>"""


def read_usual(text: str, urls: UrlReader, is_bare: bool) -> list[SitemapEntry] | None:
    """The entries of a text that holds only whole ones. None if any of it is unusual or faulty.

    With `is_bare`, the entries lack their extensions.
    """
    text = "".join(_NEEDLESS_CDATA.split(text))
    fields = _columns(text)
    if fields is None:
        return None

    try:
        addresses = urls.resolve_all(fields["loc"])
        dates = _read_all(fields["lastmod"], read_date)
        frequencies = _read_all(fields["changefreq"], read_frequency)
        priorities = _read_all(fields["priority"], read_priority)
        alternates = repeat(()) if is_bare else _alternates(fields[_EXTENSIONS], urls)
        images = repeat(()) if is_bare else _images(fields[_EXTENSIONS], urls)
    except ValueError:
        return None
    return list(map(SitemapEntry, addresses, repeat(False), dates, frequencies, priorities, alternates, images))


def _columns(text: str) -> dict[str, list[str]] | None:
    """For each field, what each entry has written in it. None if anything else lies between the entries."""
    # One template has written all the entries, so the first shows the order of their fields.
    names = [name or _EXTENSIONS for name in _OPTIONAL_START.findall(text, 0, text.find(ENTRY_END))]
    pattern = _entry_pattern(tuple(dict.fromkeys([*names, *_OPTIONAL])))
    if not pattern.match(text.lstrip()):
        return None

    pieces = pattern.split(text)
    step = pattern.groups + 1
    if "".join(pieces[::step]).strip():
        return None
    return {name: pieces[number::step] for name, number in pattern.groupindex.items()}


@cache
def _entry_pattern(order: tuple[str, ...]) -> re.Pattern[str]:
    fields = {name: rf"(?: <{name}> (?P<{name}>[^<]*+) </{name}> \s*+ |)" for name in _OPTIONAL}
    fields[_EXTENSIONS] = rf"(?P<{_EXTENSIONS}> (?: {_LINK} \s*+ | {_IMAGE} \s*+ )*+ )".format(mode="?:")
    optional = "".join(fields[name] for name in order)
    return re.compile(rf"<url> \s*+ <loc> (?P<loc>[^<]*+) </loc> \s*+ {optional} {ENTRY_END}", re.VERBOSE)


def _read_all(column: Sequence[str | None], read: Callable[[str], T]) -> Iterator[T | None]:
    """The value of each text, or None for an empty one. A text that is repeated is read once."""
    values = {written: read(text) if (text := read_text(written or "")) else None for written in set(column)}
    return map(values.__getitem__, column)


def _alternates(extensions: list[str], urls: UrlReader) -> Iterator[tuple[Alternate, ...]]:
    found = _find_all(_LINK, extensions)
    if not found:
        return repeat(())
    languages, addresses = found
    if not all(languages):
        raise ValueError("a link names no language")
    return _share_out(map(Alternate, languages, urls.resolve_all(addresses)), "<xhtml:link", extensions)


def _images(extensions: list[str], urls: UrlReader) -> Iterator[tuple[Image, ...]]:
    found = _find_all(_IMAGE, extensions)
    if not found:
        return repeat(())
    addresses, titles, captions = found
    images = map(Image, urls.resolve_all(addresses), _read_all(titles, str), _read_all(captions, str))
    return _share_out(images, "<image:image>", extensions)


def _find_all(pattern: str, extensions: list[str]) -> list[tuple[str, ...]]:
    """A column for each group of the pattern, across all entries."""
    rows = re.findall(pattern.format(mode=""), "".join(extensions), re.VERBOSE)
    return list(zip(*rows, strict=True))


def _share_out(values: Iterator[T], tag: str, extensions: list[str]) -> Iterator[tuple[T, ...]]:
    """Give each entry as many of the values as it has of their tag."""
    return (tuple(islice(values, own.count(tag))) for own in extensions)
