"""Resolving URLs as a browser does, and telling when two are the same.

`resolve` yields absolute HTTP(S) URLs with a path and with no fragment or password. The other
functions take only such URLs, which lets them slice strings where they would have to parse.
"""

import re
from ipaddress import ip_address
from urllib.parse import quote_from_bytes

from ada_url import join_url

from sitecomb.model import limits

_LOWER_CASE_ESCAPE = re.compile(r"%(?:[a-f][0-9a-fA-F]|[0-9A-F][a-f])")
_TRACKING = re.compile(r"(?:utm_[^=]*|gclid|fbclid)(?:=|$)", re.IGNORECASE)
_CLICK = re.compile(r"(?:msclkid|[dy]clid|[gw]braid|mc_[ce]id|_g[al]|igshid)=", re.IGNORECASE)
# `sid=7` may name a story and `session_id=7` a talk, so such names count only with a value that looks random.
_SESSION = r"""(?:
    (?:(?:php|j|asp|cgi)sess(?:ion)?id\w*|asp\.net_sessionid|oscsid|zenid|cfid|cftoken)=[^&;/?]*
  | (?:sid|sess(?:ion)?_?id)=(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{24,}(?![^&;/?])
)"""
_QUERY_SESSION = re.compile(rf"(?:^|[&;]){_SESSION}", re.IGNORECASE | re.VERBOSE)
_PATH_SESSION = re.compile(rf";{_SESSION}", re.IGNORECASE | re.VERBOSE)
_ASCII = bytes(range(128))
_AFTER_SCHEME = len("https://")


def resolve(href: str, base: str | None = None) -> str | None:
    """The URL that `href` leads to from `base`, or None if it is broken or not HTTP."""
    try:
        url = join_url(base or "about:blank", href)
    except ValueError:
        return None
    if not url.startswith(("https://", "http://")):
        return None
    if "@" in url:
        scheme, _, authority, path = url.split("/", 3)
        url = f"{scheme}//{authority.rpartition('@')[2]}/{path}"
    return url.partition("#")[0]


def resolve_header(value: str, base: str) -> str | None:
    """`resolve` for a header's value."""
    return resolve(escape_header(value), base)


def escape_header(value: str) -> str:
    """A header's value, whose characters are bytes, with those outside ASCII escaped as they came."""
    return quote_from_bytes(value.encode("latin-1", "replace"), _ASCII)


def identity(url: str) -> str:
    """What two spellings of one page share. It is a key, and never goes on the wire."""
    if "%" in url:
        url = _LOWER_CASE_ESCAPE.sub(lambda escape: escape[0].upper(), url)
    if "=" not in url and "?" not in url:
        return url

    lower = url.lower()
    if "id" in lower or "cftoken" in lower:
        url = _without_session(url)
    if "?" in url and ("utm_" in lower or "clid" in lower):
        address, _, query = url.partition("?")
        kept = [pair for pair in query.split("&") if not _TRACKING.match(pair)]
        url = f"{address}?{'&'.join(kept)}" if kept else address
    return url


def public_form(url: str) -> str:
    """A URL's identity, without the further click ids that must never be published."""
    url = identity(url)
    if "=" not in url:
        return url
    address, _, query = url.partition("?")
    kept = "&".join(pair for pair in query.split("&") if not _CLICK.match(pair))
    return f"{address}?{kept}" if kept else address


def _without_session(url: str) -> str:
    address, mark, query = url.partition("?")
    if ";" in address:
        address = _PATH_SESSION.sub("", address)
    kept, removed = _QUERY_SESSION.subn("", query)
    if not removed:
        return address + mark + query
    kept = kept.lstrip("&;")
    return f"{address}?{kept}" if kept else address


def origin_of(url: str) -> str:
    """The scheme, host and port: `https://example.com:8443`."""
    return url[: url.index("/", _AFTER_SCHEME)]


def host_of(url: str) -> str:
    """The host with its port: `example.com:8443`."""
    return url.split("/", 3)[2]


def hostname_of(url: str) -> str:
    """The host without its port: `example.com`, or `[::1]`."""
    host = host_of(url)
    return host if host.endswith("]") else host.rsplit(":", 1)[0]


def target_of(url: str) -> str:
    """What follows the origin: `/path?query`."""
    return url[url.index("/", _AFTER_SCHEME) :]


def folder_of(url: str) -> str:
    """The URL up to the last slash of its path."""
    address = url.partition("?")[0]
    return address[: address.rindex("/") + 1]


def without_tls(origin: str) -> str:
    """The http form of an https origin or URL."""
    return "http" + origin.removeprefix("https")


def is_loopback(hostname: str) -> bool:
    """Whether a host name is `localhost` or a loopback address. No name is looked up."""
    try:
        return ip_address(hostname.strip("[]")).is_loopback
    except ValueError:
        return hostname.lower() == "localhost"


def is_too_long(url: str) -> bool:
    """Whether a URL, or its host, is longer than the limit."""
    if len(url) <= limits.HOST_LENGTH:  # nearly all are, which saves finding the host
        return False
    return len(url) > limits.URL_LENGTH or len(host_of(url)) > limits.HOST_LENGTH
