"""Proxies as people write them."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from sitecomb.model.errors import UsageError

DIRECT = "none"

_PLACE = r"(?P<host>\[[\da-f:.]+\]|[\w.-]+)(?::(?P<port>\d{1,5}))?"
_FORMS = [
    re.compile(rf"(?:(?P<scheme>\w+)://)?{form}", re.IGNORECASE)
    for form in (
        rf"(?:(?P<user>[^:]*)(?::(?P<password>.*))?@)?{_PLACE}/?",
        rf"{_PLACE}:(?P<user>[^:]+):(?P<password>.+)",  # as sellers list them
    )
]
_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}


def proxy_url(text: str, where: str = "a proxy") -> str:
    """With its scheme and port. No message quotes it, since it may hold a password."""
    found = next(filter(None, (form.fullmatch(str(text).strip()) for form in _FORMS)), None)
    if not found or (scheme := (found["scheme"] or "http").lower()) not in _PORTS or int(found["port"] or 0) >> 16:
        raise UsageError(f"{where} must be like http://host:3128 or socks5://user:password@host:1080")
    if not (found["scheme"] or found["port"]):
        raise UsageError(f"{where} needs its port or its scheme, as in http://host:3128. A file goes in --proxy-list")
    login = ":".join(quote(unquote(found[part] or ""), safe="") for part in ("user", "password")) + "@"
    return f"{scheme}://{login * bool(found['user'])}{found['host']}:{found['port'] or _PORTS[scheme]}"


def checked_proxies(given: str | Iterable[str] | None) -> tuple[str, ...]:
    texts = [given] if isinstance(given, str) else list(given or ())
    if any(str(text).strip().lower() == DIRECT for text in texts) and len(texts) == 1:
        return (DIRECT,)
    return tuple(dict.fromkeys(map(proxy_url, texts)))


def parse_proxy_list(text: str, name: str) -> list[str]:
    """One a line. Empty lines and comments are passed over."""
    lines = [(number, line.strip()) for number, line in enumerate(text.splitlines(), 1)]
    found = [proxy_url(line, f"line {number} of {name}") for number, line in lines if line and not line.startswith("#")]
    if not found:
        raise UsageError(f"{name} lists no proxy")
    return found


def without_login(proxy: str) -> str:
    return re.sub(r"//.*@", "//", proxy)
