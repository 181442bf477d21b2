"""What a sitemap says about one URL."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct


class ChangeFreq(StrEnum):
    """How often a sitemap says that a page changes: the values of `<changefreq>`."""

    ALWAYS = "always"
    HOURLY = "hourly"
    DAILY = "daily"
    WEEKLY = "weekly"
    MONTHLY = "monthly"
    YEARLY = "yearly"
    NEVER = "never"


class Alternate(Struct, frozen=True, gc=False):
    """The same page in another language. `hreflang` is a code such as `de-CH`, or `x-default`."""

    hreflang: str
    url: str


class Image(Struct, frozen=True, omit_defaults=True, gc=False):
    """An image on a page, from a sitemap's `<image:image>`."""

    url: str
    title: str | None = None
    caption: str | None = None
    geo_location: str | None = None
    license: str | None = None


class Video(Struct, frozen=True, omit_defaults=True):
    """A video on a page, from a sitemap's `<video:video>`."""

    title: str | None = None
    description: str | None = None
    thumbnail_url: str | None = None
    content_url: str | None = None
    player_url: str | None = None
    duration: int | None = None  # seconds
    publication_date: datetime | None = None
    expiration_date: datetime | None = None
    tags: tuple[str, ...] = ()


class News(Struct, frozen=True, omit_defaults=True):
    """The news article that a page holds, from a sitemap's `<news:news>`."""

    title: str | None = None
    publication: str | None = None
    language: str | None = None
    publication_date: datetime | None = None
    keywords: tuple[str, ...] = ()
    genres: tuple[str, ...] = ()


class SitemapEntry(Struct, frozen=True, omit_defaults=True, gc=False):
    """One entry of a sitemap: a page, or another sitemap if `is_sitemap` is true. Every date has a time zone."""

    url: str
    is_sitemap: bool = False
    lastmod: datetime | None = None
    changefreq: ChangeFreq | None = None
    priority: float | None = None
    alternates: tuple[Alternate, ...] = ()
    images: tuple[Image, ...] = ()
    videos: tuple[Video, ...] = ()
    news: News | None = None
