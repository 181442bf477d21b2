"""Proxies as people write them."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from sitecomb.model.errors import UsageError

DIRECT = "none"  # in place of a proxy: use none, whatever the environment says

_HOST_AND_PORT = r"(?P<host>\[[\da-f:.]+\]|[\w.-]+)(?::(?P<port>\d{1,5}))?"
_SCHEME = r"(?i)(?:(?P<scheme>\w+)://)?"
# These are compiled on first use, since most crawls have no proxy.
_AS_URL = rf"{_SCHEME}(?:(?P<user>[^:]*)(?::(?P<password>.*))?@)?{_HOST_AND_PORT}/?"
_AS_SELLERS_LIST_IT = rf"{_SCHEME}{_HOST_AND_PORT}:(?P<user>[^:]+):(?P<password>.+)"

_DEFAULT_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
_LAST_PORT = 65535


def proxy_url(text: str, where: str = "a proxy") -> str:
    """A proxy's URL, with its scheme and port. An error names it as `where`, since the text may hold a password."""
    text = str(text).strip()
    malformed = UsageError(f"{where} must be like http://host:3128 or socks5://user:password@host:1080")
    found = re.fullmatch(_AS_URL, text) or re.fullmatch(_AS_SELLERS_LIST_IT, text)
    if not found:
        raise malformed

    scheme = (found["scheme"] or "http").lower()
    if scheme not in _DEFAULT_PORTS or int(found["port"] or 0) > _LAST_PORT:
        raise malformed
    if not (found["scheme"] or found["port"]):
        raise UsageError(f"{where} needs its port or its scheme, as in http://host:3128. A file goes in --proxy-list")

    login = f"{_escaped(found['user'])}:{_escaped(found['password'] or '')}@" if found["user"] else ""
    return f"{scheme}://{login}{found['host']}:{found['port'] or _DEFAULT_PORTS[scheme]}"


def _escaped(text: str) -> str:
    """Percent-encode a text once, whether or not it was encoded already."""
    return quote(unquote(text), safe="")


def checked_proxies(given: str | Iterable[str] | None) -> tuple[str, ...]:
    """The URLs of some proxies without repeats, or `DIRECT` alone. Raises UsageError for a wrong one."""
    texts = [given] if isinstance(given, str) else list(given or ())
    if len(texts) == 1 and str(texts[0]).strip().lower() == DIRECT:
        return (DIRECT,)
    return tuple(dict.fromkeys(map(proxy_url, texts)))


def parse_proxy_list(text: str, name: str) -> list[str]:
    """Read the file `name`, which has one proxy a line. Empty lines and comments are skipped."""
    proxies = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line and not line.startswith("#"):
            proxies.append(proxy_url(line, f"line {number} of {name}"))

    if not proxies:
        raise UsageError(f"{name} lists no proxy")
    return proxies


def without_login(proxy: str) -> str:
    """A proxy's URL without its user and password, for messages."""
    return re.sub(r"//.*@", "//", proxy)
