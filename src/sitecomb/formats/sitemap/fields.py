"""From an element of a url set, an index or a feed to an entry."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from typing import TypeVar

from sitecomb.formats.sitemap.markup import Node, local_name
from sitecomb.formats.sitemap.values import (
    UrlReader,
    read_attributes,
    read_date,
    read_frequency,
    read_priority,
    read_text,
)
from sitecomb.model.addresses import has_more_than_a_url
from sitecomb.model.entries import Alternate, Image, News, SitemapEntry, Video
from sitecomb.model.urls import resolve

T = TypeVar("T")
_Extensions = tuple[tuple[Alternate, ...], tuple[Image, ...], tuple[Video, ...], News | None]

_CORE = frozenset({"loc", "lastmod", "changefreq", "priority"})
_IMAGE_FIELDS = ("loc", "title", "caption", "geo_location", "license")
_MAX_REMEMBERED = 200


class _Remembered(dict[str | Node, T | None]):
    """For fields that have only a few values. One that is refused is not kept, so each gets its warning."""

    def __init__(self, read: Callable[[str | Node], T | None]) -> None:
        super().__init__({"": None})
        self._read = read

    def __missing__(self, written: str | Node) -> T | None:
        value = self._read(written)
        if value is not None and isinstance(written, str) and len(self) < _MAX_REMEMBERED:
            self[written] = value
        return value


class EntryReader:
    """A field that cannot be read is left out with a warning, and so is an entry with no address."""

    def __init__(self, base: str | None, warn: Callable[[str, str], None]) -> None:
        self._base = base
        self.url_reader = UrlReader(base)
        self._url = self.url_reader.resolve
        self._frequencies = _Remembered(partial(self._read, "changefreq", read=read_frequency))
        self._priorities = _Remembered(partial(self._read, "priority", read=read_priority))
        self._warn = warn

    def line(self, text: str) -> SitemapEntry | None:
        """A line of a text sitemap. Nothing marks it as an address, so it has to be a whole one."""
        try:
            if not text.lower().startswith(("http://", "https://")):
                raise ValueError(f"{text[:100]!r} is not an HTTP URL")
            if has_more_than_a_url(text):
                raise ValueError(f"{text[:100]!r} holds more than a URL")
            return SitemapEntry(self._url(text))
        except ValueError as error:
            self._warn("", f"skipped a line: {error}")
            return None

    def urls(self, nodes: Iterable[Node]) -> Iterator[SitemapEntry | None]:
        """From each `<url>` or `<sitemap>`."""
        address, read, frequencies, priorities = self._address, self._read, self._frequencies, self._priorities
        for node in nodes:
            fields = dict(core := node.children)
            if has_more := not _CORE.issuperset(fields):
                fields = dict(core := [child for child in core if child[0] in _CORE])
            if len(fields) != len(core) or ":" in node.name:
                yield from self.urls(self._plainly(node))
            # Beside other elements, its own text may be only part of an address.
            elif url := address("loc", fields.get("loc") or ("" if node.damaged or has_more else node.text)):
                yield SitemapEntry(
                    url,
                    node.name == "sitemap",
                    read("lastmod", fields["lastmod"], read_date) if "lastmod" in fields else None,
                    frequencies[fields.get("changefreq", "")],
                    priorities[fields.get("priority", "")],
                    *(self._extensions(node) if has_more else ()),
                )

    def item(self, node: Node) -> SitemapEntry | None:
        """An RSS `<item>`."""
        fields = dict(reversed(node.children))
        address = fields.get("link")
        if _is_blank(address) and (guid := fields.get("guid")) is not None:
            permalink = read_attributes(guid).get("ispermalink", "true").lower() != "false"
            if permalink or (self._read("guid", guid, str) or "").startswith(("http://", "https://")):
                address = guid
        return self._dated(node, address, ("updated", "pubdate", "date"))

    def entry(self, node: Node, feed: Node) -> SitemapEntry | None:
        """An Atom `<entry>`."""
        links = map(read_attributes, _named(node, "link"))
        link = next((link for link in links if link.get("rel", "alternate") == "alternate"), {})
        bases = [
            each["xml:base"] for each in (read_attributes(feed), read_attributes(node), link) if "xml:base" in each
        ]
        address = link.get("href")
        if address and bases:
            address = reduce(lambda base, href: resolve(href, base), [*bases, address], self._base)
        return self._dated(node, address, ("updated", "modified", "published"))

    def _dated(self, node: Node, address: str | Node | None, names: tuple[str, ...]) -> SitemapEntry | None:
        if (url := self._address("link", address or "")) is None:
            return None
        dates = (self._field(node, name, read_date) for name in names)
        return SitemapEntry(url, lastmod=next(filter(None, dates), None))

    def _plainly(self, node: Node) -> list[Node]:
        """What an entry comes to without its prefix, and with the first of each repeated field."""
        prefix, name = node.name[: node.name.find(":") + 1], local_name(node.name)
        fields = [(full_name.removeprefix(prefix), value) for full_name, value in node.children]
        if len(locs := [field for field in fields if field[0] == "loc"]) > 1:
            self._warn("", "kept only the addresses of an entry with more than one <loc>")
            return [Node(name, children=[loc]) for loc in locs]
        core = dict(field for field in reversed(fields) if field[0] in _CORE)
        others = [child for child, field in zip(node.children, fields, strict=True) if field[0] not in _CORE]
        is_cut = node.damaged or len(core) < len(fields)
        return [Node(name, text="" if is_cut else node.text, children=[*core.items(), *others])]

    def _extensions(self, node: Node) -> _Extensions:
        alternates, images, videos, news = [], [], [], []
        for full_name, value in node.children:
            if isinstance(value, str) or (name := local_name(full_name)) in _CORE:
                continue
            if value.damaged:
                self._warn(full_name, f"ignored <{full_name}>: its markup is broken")
            elif name == "link" and (alternate := self._alternate(value)):
                alternates.append(alternate)
            elif name == "image" and (image := self._image(value)):
                images.append(image)
            elif name == "video":
                videos.append(self._video(value))
            elif name == "news":
                news.append(self._news(value))
        return tuple(alternates), tuple(images), tuple(videos), news[0] if news else None

    def _alternate(self, link: Node) -> Alternate | None:
        attributes = read_attributes(link)
        if "hreflang" not in attributes or attributes.get("rel", "alternate").lower() != "alternate":
            return None
        url = self._read("link", attributes.get("href", ""), self._url)
        return Alternate(attributes["hreflang"].strip(), url) if url else None

    def _image(self, node: Node) -> Image | None:
        fields = {
            name: self._read(full_name, value, self._url if name == "loc" else str)
            for full_name, value in node.children
            if (name := local_name(full_name)) in _IMAGE_FIELDS
        }
        return Image(url, **fields) if (url := fields.pop("loc", None)) else None

    def _video(self, node: Node) -> Video:
        return Video(
            title=self._field(node, "title", str),
            description=self._field(node, "description", str),
            thumbnail_url=self._field(node, "thumbnail_loc", self._url),
            content_url=self._field(node, "content_loc", self._url),
            player_url=self._field(node, "player_loc", self._url),
            duration=self._field(node, "duration", _read_seconds),
            publication_date=self._field(node, "publication_date", read_date),
            expiration_date=self._field(node, "expiration_date", read_date),
            tags=tuple(filter(None, (self._read("tag", tag, str) for tag in _named(node, "tag")))),
        )

    def _news(self, node: Node) -> News:
        publication = next((each for each in _named(node, "publication") if isinstance(each, Node)), Node(""))
        return News(
            title=self._field(node, "title", str),
            publication=self._field(publication, "name", str),
            language=self._field(publication, "language", str),
            publication_date=self._field(node, "publication_date", read_date),
            keywords=self._field(node, "keywords", _read_list) or (),
            genres=self._field(node, "genres", _read_list) or (),
        )

    def _address(self, name: str, value: str | Node) -> str | None:
        try:
            if text := value.strip() if isinstance(value, str) and "&" not in value else read_text(value):
                return self._url(text)
            self._warn("", f"skipped an entry with no <{name}>")
        except ValueError as error:
            self._warn(name, f"skipped an entry for its <{name}>: {error}")
        return None

    def _field(self, node: Node, name: str, read: Callable[[str], T]) -> T | None:
        for full_name, value in node.children:
            if full_name.endswith(name) and local_name(full_name) == name:
                return self._read(full_name, value, read)
        return None

    def _read(self, name: str, value: str | Node, read: Callable[[str], T]) -> T | None:
        try:
            text = value.strip() if isinstance(value, str) and "&" not in value else read_text(value)
            return read(text) if text else None
        except ValueError as error:
            self._warn(name, f"ignored <{name}>: {error}")
            return None


def _named(node: Node, name: str) -> Iterator[str | Node]:
    return (value for full_name, value in node.children if local_name(full_name) == name)


def _is_blank(value: str | Node | None) -> bool:
    return not (value.text if isinstance(value, Node) else value or "").strip()


def _read_list(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))


def _read_seconds(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise ValueError(f"{text[:60]!r} is not a number of seconds")
    return int(text)
