"""Checking an entry's alternates, images, videos and news against Google's schemas."""

import re
from collections.abc import Iterator

from sitecomb.formats.sitemap.writer import LONGEST_TEXT, MOST_IMAGES, language_tag
from sitecomb.model.entries import Image, News, SitemapEntry, Video

_LONGEST_VIDEO_TITLE = 100
_LONGEST_DURATION = 28_800
_MOST_TAGS = 32
_NEWS_LANGUAGE = re.compile(r"zh-cn|zh-tw|[a-z]{2,3}")
_GENRES = ("PressRelease", "Satire", "Blog", "OpEd", "Opinion", "UserGenerated")


def losses(entry: SitemapEntry) -> Iterator[str]:
    """What the writer leaves out of this entry."""
    if not all(language_tag(alternate.hreflang) for alternate in entry.alternates):
        yield "left out an alternate whose hreflang is not a language tag, such as en-GB"
    if any(image != Image(image.url) for image in entry.images):
        yield "left out an image's title, caption, place and licence, which Google no longer reads"
    if len(entry.images) > MOST_IMAGES:
        yield f"left out the images past the {MOST_IMAGES:,} that an entry may have"
    if any(text and len(text) > LONGEST_TEXT for text in _texts(entry)):
        yield f"cut a text to {LONGEST_TEXT:,} characters"


def faults(entry: SitemapEntry) -> Iterator[str]:
    """What is written as it is given, though a search engine may refuse it."""
    for video in entry.videos:
        yield from video_faults(video)
    if entry.news:
        yield from news_faults(entry.news)


def video_faults(video: Video) -> Iterator[str]:
    """The rules of the video extension that this video breaks."""
    yield from _missing("a video", video, ("thumbnail_url", "title", "description"))
    if not (video.content_url or video.player_url):
        yield "a video needs a content_url or a player_url"
    if len(video.title or "") > _LONGEST_VIDEO_TITLE:
        yield f"a video's title may have {_LONGEST_VIDEO_TITLE} characters at most"
    if (video.duration or 0) > _LONGEST_DURATION:
        yield f"a video's duration may be {_LONGEST_DURATION:,} seconds at most"
    if len(video.tags) > _MOST_TAGS:
        yield f"a video may have {_MOST_TAGS} tags at most"


def news_faults(news: News) -> Iterator[str]:
    """The rules of the news extension that this article breaks."""
    yield from _missing("news", news, ("publication", "language", "publication_date", "title"))
    if news.language and not _NEWS_LANGUAGE.fullmatch(news.language):
        yield "the language of news must be two or three small letters, zh-cn or zh-tw"
    if any(genre not in _GENRES for genre in news.genres):
        yield f"the genres of news must be among {', '.join(_GENRES)}"


def _missing(what: str, value: Video | News, required: tuple[str, ...]) -> Iterator[str]:
    for name in required:
        if not str(getattr(value, name) or "").strip():
            yield f"{what} needs a {name}"


def _texts(entry: SitemapEntry) -> Iterator[str | None]:
    for video in entry.videos:
        yield from (video.title, video.description, *video.tags)
    if news := entry.news:
        yield from (news.title, news.publication, *news.keywords)
