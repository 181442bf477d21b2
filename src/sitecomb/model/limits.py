"""The sizes past which input is refused. Bodies are measured after decompression."""

from sitecomb.model.errors import RequestError
from sitecomb.model.reasons import Reason

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB

DOWNLOAD_BYTES = 16 * GIB
MESSAGE_BYTES = 16 * MIB
PAGE_BYTES = 32 * MIB
ROBOTS_BYTES = 512 * KIB
SITEMAP_BYTES = 512 * MIB
SITEMAP_ENTRY_BYTES = 4 * MIB
SITEMAP_TAGS_BETWEEN_ENTRIES = 200_000
SITEMAP_DEPTH = 10
SITEMAP_FILE_URLS = 50_000  # this and the next are the protocol's, for files that search engines are to read
SITEMAP_FILE_BYTES = 50 * MIB
URL_LENGTH = 8 * KIB
HOST_LENGTH = 260  # the longest name in the DNS, and a port
LINKS_A_PAGE = 250_000
UNCLOSED_TAGS = 250_000
REQUESTS_A_PAGE = 1_000  # that its scripts make while it settles
REDIRECT_HOPS = 10


def check_page_size(size: int, what: str = "it") -> None:
    if size > PAGE_BYTES:
        raise RequestError(f"{what} is larger than {PAGE_BYTES // MIB} MiB", Reason.TOO_LARGE)
