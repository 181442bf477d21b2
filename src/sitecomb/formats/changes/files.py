"""Whether a file has changed. A crawl does not download a linked file, so it goes by the headers."""

import re

from sitecomb.model.response import PageRecord
from sitecomb.model.urls import host_of

_DRESSING = re.compile(r'^W/|"|-(?:gzip|br|zstd|deflate)(?="?$)')  # what a proxy adds as it compresses
_FEEDS = frozenset({"application/rss+xml", "application/atom+xml", "application/feed+json"})


def is_feed(record: PageRecord) -> bool:
    """Whether it is a feed. A feed changes with the pages that it lists, so it has no change of its own."""
    return record.content_type in _FEEDS


def etag_of(record: PageRecord) -> str:
    """The ETag without the marks of its encoding. Empty if there is none."""
    return _DRESSING.sub("", record.read_headers().get("etag", ""))


def is_resized(old: PageRecord, new: PageRecord) -> bool:
    """Whether both answers have a size, and not the same."""
    return old.size is not None and new.size is not None and old.size != new.size


def is_retagged(old: PageRecord, new: PageRecord) -> bool:
    """Whether both answers have an ETag, and not the same."""
    was = etag_of(old)
    now = etag_of(new)
    return bool(was and now) and was != now


def family_of(url: str, record: PageRecord) -> str:
    """What the files share whose ETags one program makes: their host and their type."""
    return f"{host_of(url)} {record.content_type}"
