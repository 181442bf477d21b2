"""The sizes past which input is refused. Bodies are measured after decompression."""

from sitecomb.model.errors import RequestError
from sitecomb.model.reasons import Reason

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB

DOWNLOAD_BYTES = 16 * GIB
MESSAGE_BYTES = 16 * MIB
PAGE_BYTES = 32 * MIB
PDF_BYTES = 128 * MIB
PDF_MEMORY = GIB  # of the process that reads one
PDF_SECONDS = 60
ROBOTS_BYTES = 512 * KIB
SITEMAP_BYTES = 512 * MIB
SITEMAP_ENTRY_BYTES = 4 * MIB
SITEMAP_TAGS_BETWEEN_ENTRIES = 200_000
SITEMAP_DEPTH = 10
URL_LENGTH = 8 * KIB
HOST_LENGTH = 260  # the longest name in the DNS, and a port
LINKS_A_PAGE = 250_000
UNCLOSED_TAGS = 250_000
REQUESTS_A_PAGE = 1_000  # the requests that a rendered page's scripts make while it settles
REDIRECT_HOPS = 10
COOKIE_BYTES = 4 * KIB  # of a name and its value, as in browsers
COOKIES_A_SITE = 180  # as in browsers
COOKIE_HEADER_BYTES = 6 * KIB  # common servers take 8 KiB, some of them for all of a request's headers

# The sitemap protocol's own limits, for files that search engines are to read.
SITEMAP_FILE_URLS = 50_000
SITEMAP_FILE_BYTES = 50 * MIB


def check_page_size(size: int, what: str = "it") -> None:
    """Raise RequestError if a page of this many bytes is too large. `what` names the page in the message."""
    if size > PAGE_BYTES:
        raise RequestError(f"{what} is larger than {PAGE_BYTES // MIB} MiB", Reason.TOO_LARGE)
