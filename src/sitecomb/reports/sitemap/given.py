"""The entries that a program gives to `write_sitemap`: their checks, and warnings about what is not kept."""

import logging
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import TypeVar

from msgspec.structs import replace

from sitecomb.formats.sitemap import extensions, writer
from sitecomb.model.addresses import parse_address
from sitecomb.model.entries import Alternate, Image, News, SitemapEntry, Video
from sitecomb.model.errors import UsageError
from sitecomb.reports.sitemap.hints import checked_frequency, checked_priority

log = logging.getLogger("sitecomb")

T = TypeVar("T")


def checked_entries(entries: Iterable[SitemapEntry | str], is_text: bool) -> Iterator[SitemapEntry]:
    """Yield each entry in its normal form, or raise UsageError. Each kind of warning is logged once."""
    warned: set[str] = set()
    for given in entries:
        entry = _checked(given)
        for warning in _warnings(entry, is_text):
            if warning not in warned:
                warned.add(warning)
                log.warning("%s (first at %s).", warning, entry.url)
        yield entry


def _warnings(entry: SitemapEntry, is_text: bool) -> Iterator[str]:
    if is_text:
        if entry != SitemapEntry(entry.url):
            yield "A .txt sitemap holds only URLs, so dates, hints and extensions cannot be kept: write .xml for those"
    elif entry.is_sitemap:
        if entry != SitemapEntry(entry.url, is_sitemap=True, lastmod=entry.lastmod):
            yield "An index holds only URLs and their lastmod, so hints and extensions cannot be kept"
    elif writer.extensions_of(entry):
        for loss in extensions.losses(entry):
            yield f"The sitemap is not all that was given: {loss}"
        for fault in extensions.faults(entry):
            yield f"Search engines may refuse a part of the sitemap: {fault}"


def _checked(given: SitemapEntry | str) -> SitemapEntry:
    entry = given if isinstance(given, SitemapEntry) else SitemapEntry(given)
    url = writer.as_uri(_url(entry.url))
    if len(url) >= writer.LONGEST_URL:
        raise UsageError(f"{url[:60]}... is too long: a sitemap's URLs must be under {writer.LONGEST_URL:,} characters")
    if entry is not given:
        return SitemapEntry(url)

    try:
        return replace(
            entry,
            url=url,
            lastmod=_date("lastmod", entry.lastmod),
            changefreq=entry.changefreq and checked_frequency(entry.changefreq),
            priority=None if entry.priority is None else checked_priority(entry.priority),
            alternates=_each("alternates", entry.alternates, Alternate, _alternate),
            images=_each("images", entry.images, Image, _image),
            videos=_each("videos", entry.videos, Video, _video),
            news=None if entry.news is None else _news(entry.news),
        )
    except UsageError as error:
        raise UsageError(f"{error} (in the entry for {url})") from None


def _alternate(alternate: Alternate) -> Alternate:
    _check_type("hreflang", alternate.hreflang, str)
    return replace(alternate, url=_url(alternate.url))


def _image(image: Image) -> Image:
    _check_texts(image, "title", "caption", "geo_location", "license")
    return replace(image, url=_url(image.url))


def _video(video: Video) -> Video:
    _check_texts(video, "title", "description")
    duration = video.duration
    if duration is not None and (type(duration) is not int or duration < 0):
        raise UsageError(f"a duration must be a whole number of seconds, not {duration!r}")
    return replace(
        video,
        thumbnail_url=video.thumbnail_url and _url(video.thumbnail_url),
        content_url=video.content_url and _url(video.content_url),
        player_url=video.player_url and _url(video.player_url),
        publication_date=_date("publication_date", video.publication_date),
        expiration_date=_date("expiration_date", video.expiration_date),
        tags=_each("tags", video.tags, str, str),
    )


def _news(news: News) -> News:
    _check_type("news", news, News)
    _check_texts(news, "title", "publication", "language")
    return replace(
        news,
        publication_date=_date("publication_date", news.publication_date),
        keywords=_each("keywords", news.keywords, str, str),
        genres=_each("genres", news.genres, str, str),
    )


def _url(given: str) -> str:
    return parse_address(given).url


def _date(name: str, given: object) -> datetime | None:
    if given is None or isinstance(given, datetime):
        return given
    try:
        return datetime.fromisoformat(str(given))
    except ValueError:
        raise UsageError(f"{name} must be a date or a datetime, not {given!r}") from None


def _each(name: str, given: Iterable[T], kind: type[T], check: Callable[[T], T]) -> tuple[T, ...]:
    if not given:
        return ()
    # A lone string is iterable too, and would be written letter by letter.
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise UsageError(f"{name} must be a list or a tuple, not a single {type(given).__name__}")
    values = tuple(given)
    for value in values:
        _check_type(f"each of {name}", value, kind)
    return tuple(map(check, values))


def _check_texts(owner: Image | Video | News, *names: str) -> None:
    for name in names:
        text = getattr(owner, name)
        if text is not None:
            _check_type(name, text, str)


def _check_type(name: str, given: object, kind: type) -> None:
    if not isinstance(given, kind):
        raise UsageError(f"{name} must be of the type {kind.__name__}, not {type(given).__name__}")
