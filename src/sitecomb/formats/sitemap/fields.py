"""From an element of a url set, an index or a feed to an entry."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from sitecomb.formats.sitemap.markup import Node, local_name
from sitecomb.formats.sitemap.usual import read_usual
from sitecomb.formats.sitemap.values import (
    UrlReader,
    read_attributes,
    read_date,
    read_frequency,
    read_list,
    read_priority,
    read_seconds,
    read_text,
)
from sitecomb.model.addresses import has_more_than_a_url
from sitecomb.model.entries import Alternate, Image, News, SitemapEntry, Video
from sitecomb.model.urls import resolve

T = TypeVar("T")
_Extensions = tuple[tuple[Alternate, ...], tuple[Image, ...], tuple[Video, ...], News | None]

_CORE = frozenset({"loc", "lastmod", "changefreq", "priority"})
_IMAGE_FIELDS = ("loc", "title", "caption", "geo_location", "license")
_MAX_CACHED = 200


class _ValueCache(dict[str | Node, T | None]):
    """Reads a field that has only a few values. A bad value is not cached, so that each use gets its warning."""

    def __init__(self, read: Callable[[str | Node], T | None]) -> None:
        super().__init__({"": None})
        self._read = read

    def __missing__(self, written: str | Node) -> T | None:
        value = self._read(written)
        is_cacheable = value is not None and isinstance(written, str)
        if is_cacheable and len(self) < _MAX_CACHED:
            self[written] = value
        return value


class EntryReader:
    """Makes the entries of one file. A bad field is left out with a warning, and so is an entry with no good URL."""

    def __init__(self, base: str | None, warn: Callable[[str, str], None], is_bare: bool) -> None:
        """`warn` gets the name of the field at fault, if any, and a message. `is_bare` leaves out extensions."""
        self._base = base
        self._warn = warn
        self._is_bare = is_bare
        self._url_reader = UrlReader(base)
        self._url = self._url_reader.resolve
        self._frequencies = _ValueCache(partial(self._read, "changefreq", read=read_frequency))
        self._priorities = _ValueCache(partial(self._read, "priority", read=read_priority))

    @property
    def first_partial_url(self) -> str | None:
        """The first URL that was not absolute, as it was written."""
        return self._url_reader.first_partial

    def from_line(self, text: str) -> SitemapEntry | None:
        """The entry of a line in a text sitemap. No tag marks the line as a URL, so it has to be an absolute one."""
        try:
            if not text.lower().startswith(("http://", "https://")):
                raise ValueError(f"{text[:100]!r} is not an HTTP URL")
            if has_more_than_a_url(text):
                raise ValueError(f"{text[:100]!r} holds more than a URL")
            return SitemapEntry(self._url(text))
        except ValueError as error:
            self._warn("", f"skipped a line: {error}")
            return None

    def from_usual(self, text: str) -> list[SitemapEntry] | None:
        """The entries of some whole `<url>` elements. None if they must be scanned, and given to `from_xml`."""
        return read_usual(text, self._url_reader, self._is_bare)

    def from_xml(self, nodes: Iterable[Node]) -> Iterator[SitemapEntry]:
        """The entry of each `<url>` or `<sitemap>`."""
        # This loop runs millions of times, so what it needs is looked up once.
        address = self._address
        read = self._read
        frequencies = self._frequencies
        priorities = self._priorities
        for node in nodes:
            core = node.children
            fields = dict(core)
            has_extensions = not _CORE.issuperset(fields)
            if has_extensions:
                core = [child for child in core if child[0] in _CORE]
                fields = dict(core)
            if len(fields) != len(core) or ":" in node.name:
                yield from self.from_xml(self._simplify(node))
                continue

            loc = fields.get("loc")
            if not loc:  # the entry's own text will do, but beside other elements it may be only part of a URL
                loc = "" if node.damaged or has_extensions else node.text
            if url := address("loc", loc):
                yield SitemapEntry(
                    url,
                    node.name == "sitemap",
                    read("lastmod", fields["lastmod"], read_date) if "lastmod" in fields else None,
                    frequencies[fields.get("changefreq", "")],
                    priorities[fields.get("priority", "")],
                    *(self._extensions(node) if has_extensions and not self._is_bare else ()),
                )

    def from_rss(self, node: Node) -> SitemapEntry | None:
        """The entry of an RSS `<item>`."""
        fields = dict(reversed(node.children))  # the first of each name
        address = fields.get("link")
        guid = fields.get("guid")
        if _is_blank(address) and guid is not None:
            is_permalink = read_attributes(guid).get("ispermalink", "true").lower() != "false"
            if is_permalink or (self._read("guid", guid, str) or "").startswith(("http://", "https://")):
                address = guid
        return self._feed_entry(node, address, ("updated", "pubdate", "date"))

    def from_atom(self, node: Node, feed: Node) -> SitemapEntry | None:
        """The entry of an Atom `<entry>`."""
        links = map(read_attributes, _named(node, "link"))
        link = next((link for link in links if link.get("rel", "alternate") == "alternate"), {})
        address = link.get("href")

        levels = (read_attributes(feed), read_attributes(node), link)
        bases = [attributes["xml:base"] for attributes in levels if "xml:base" in attributes]
        if address and bases:  # each is relative to the one before
            url = self._base
            for href in (*bases, address):
                url = resolve(href, url)
            address = url
        return self._feed_entry(node, address, ("updated", "modified", "published"))

    def _feed_entry(self, node: Node, address: str | Node | None, date_fields: tuple[str, ...]) -> SitemapEntry | None:
        url = self._address("link", address or "")
        if url is None:
            return None
        dates = (self._field(node, name, read_date) for name in date_fields)
        return SitemapEntry(url, lastmod=next(filter(None, dates), None))

    def _simplify(self, node: Node) -> list[Node]:
        """An entry without its prefix and with the first of each repeated field, or one entry for each `<loc>`."""
        prefix = node.name[: node.name.find(":") + 1]
        name = local_name(node.name)
        fields = [(full_name.removeprefix(prefix), value) for full_name, value in node.children]

        locs = [field for field in fields if field[0] == "loc"]
        if len(locs) > 1:
            self._warn("", "kept only the addresses of an entry with more than one <loc>")
            return [Node(name, children=[loc]) for loc in locs]

        core = dict(field for field in reversed(fields) if field[0] in _CORE)
        others = [child for child, field in zip(node.children, fields, strict=True) if field[0] not in _CORE]
        is_text_cut = node.damaged or len(core) < len(fields)
        return [Node(name, text="" if is_text_cut else node.text, children=[*core.items(), *others])]

    def _extensions(self, node: Node) -> _Extensions:
        alternates = []
        images = []
        videos = []
        news = []
        for full_name, value in node.children:
            if isinstance(value, str):
                continue
            name = local_name(full_name)
            if name in _CORE:
                continue

            if value.damaged:
                self._warn(full_name, f"ignored <{full_name}>: its markup is broken")
            elif name == "link":
                if alternate := self._alternate(value):
                    alternates.append(alternate)
            elif name == "image":
                if image := self._image(value):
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
        fields = {}
        for full_name, value in node.children:
            name = local_name(full_name)
            if name in _IMAGE_FIELDS:
                fields[name] = self._read(full_name, value, self._url if name == "loc" else str)
        url = fields.pop("loc", None)
        return Image(url, **fields) if url else None

    def _video(self, node: Node) -> Video:
        return Video(
            title=self._field(node, "title", str),
            description=self._field(node, "description", str),
            thumbnail_url=self._field(node, "thumbnail_loc", self._url),
            content_url=self._field(node, "content_loc", self._url),
            player_url=self._field(node, "player_loc", self._url),
            duration=self._field(node, "duration", read_seconds),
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
            keywords=self._field(node, "keywords", read_list) or (),
            genres=self._field(node, "genres", read_list) or (),
        )

    def _address(self, name: str, value: str | Node) -> str | None:
        """An entry's own URL, or None after a warning that the entry is skipped."""
        try:
            # Plain text is spared the call, here and in `_read`.
            text = value.strip() if isinstance(value, str) and "&" not in value else read_text(value)
            if text:
                return self._url(text)
            self._warn("", f"skipped an entry with no <{name}>")
        except ValueError as error:
            self._warn(name, f"skipped an entry for its <{name}>: {error}")
        return None

    def _field(self, node: Node, name: str, read: Callable[[str], T]) -> T | None:
        """The value of the first child with this name, whatever its prefix."""
        for full_name, value in node.children:
            if full_name.endswith(name) and local_name(full_name) == name:
                return self._read(full_name, value, read)
        return None

    def _read(self, name: str, value: str | Node, read: Callable[[str], T]) -> T | None:
        """A field's value. None if it is empty, or after a warning if it is bad."""
        try:
            text = value.strip() if isinstance(value, str) and "&" not in value else read_text(value)
            return read(text) if text else None
        except ValueError as error:
            self._warn(name, f"ignored <{name}>: {error}")
            return None


def _named(node: Node, name: str) -> Iterator[str | Node]:
    return (value for full_name, value in node.children if local_name(full_name) == name)


def _is_blank(value: str | Node | None) -> bool:
    text = value.text if isinstance(value, Node) else value
    return not text or text.isspace()
