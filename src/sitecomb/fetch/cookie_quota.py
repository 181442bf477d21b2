"""How many cookies one site may keep, and which must go first."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import Struct

from sitecomb.formats.cookies import Cookie
from sitecomb.model.limits import COOKIE_HEADER_BYTES, COOKIES_A_SITE

_MOST_LOGIN_NAMES = 12  # a site with more cookies that sound like a login is making names up
_LOGIN_NAME = re.compile(r"sess|auth|log(?:ged|_?in)|token|sid|jwt|[cx]srf|remember|identity|aspnet", re.IGNORECASE)
_SERIAL = re.compile(r"[a-f\d]*\d[a-f\d]*", re.IGNORECASE)


class KeptCookie(Struct):
    """A cookie that counts against its site's quota."""

    cookie: Cookie
    url: str  # the URL that set it
    slots: set[str]  # one for each origin that has set it
    is_login: bool  # whether the user gave it, or it answered a password
    size: int  # in a Cookie header. An expired cookie has none
    stem: str  # its name without serial numbers
    sounds_like_login: bool


class CookieQuota:
    """One site's cookies. It keeps their number within a browser's limit, and their header within a server's."""

    def __init__(self) -> None:
        self.reserved = 0  # the bytes of a Cookie header that the user gave
        self._kept: dict[tuple[str, str, str], KeptCookie] = {}  # oldest first

    def admit(self, cookie: Cookie, url: str, slot: str, is_login: bool) -> Iterator[KeptCookie]:
        """Count a cookie that has been set, and yield those that must make room for it."""
        before = self._kept.pop(cookie.key, None)
        new = self._kept[cookie.key] = KeptCookie(
            cookie=cookie,
            url=url,
            slots=before.slots | {slot} if before else {slot},
            is_login=is_login,
            size=0 if cookie.is_expired else cookie.size + len("=; "),
            stem=_SERIAL.sub("#", cookie.name),
            sounds_like_login=bool(_LOGIN_NAME.search(cookie.name)),
        )
        if before and new.size <= before.size:
            return

        while rivals := self._overfull_header(cookie) or self._overfull_site():
            evicted = _least_needed([kept for kept in rivals if kept is not new and not kept.is_login], new)
            if not evicted:
                return
            del self._kept[evicted.cookie.key]
            yield evicted

    def forget(self, cookie: Cookie) -> None:
        """Stop counting a cookie that has been evicted."""
        self._kept.pop(cookie.key, None)

    def _overfull_site(self) -> list[KeptCookie]:
        return list(self._kept.values()) if len(self._kept) > COOKIES_A_SITE else []

    def _overfull_header(self, new: Cookie) -> list[KeptCookie]:
        """The cookies of the longest header that the new cookie can be part of, if that header is too long."""
        live = [kept for kept in self._kept.values() if kept.size and _paths_overlap(kept.cookie.path, new.path)]
        shared_bytes = self.reserved
        host_bytes: Counter[str] = Counter()
        for kept in live:
            if kept.cookie.is_for_subdomains:
                shared_bytes += kept.size
            else:
                host_bytes[kept.cookie.domain] += kept.size

        host = max(host_bytes, key=host_bytes.__getitem__, default="") if new.is_for_subdomains else new.domain
        if shared_bytes + host_bytes[host] <= COOKIE_HEADER_BYTES:
            return []
        return [kept for kept in live if kept.cookie.is_for_subdomains or kept.cookie.domain == host]


def _paths_overlap(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def _least_needed(rivals: list[KeptCookie], new: KeptCookie) -> KeptCookie | None:
    """The cookie to evict, among rivals that are listed oldest first. None if each may be a login."""
    if expired := [kept for kept in rivals if not kept.size]:
        return expired[0]
    if series := _longest_series([*rivals, new]):
        return series[0]

    candidates = [kept for kept in rivals if kept.sounds_like_login]
    if len(candidates) <= _MOST_LOGIN_NAMES:
        candidates = [kept for kept in rivals if not kept.sounds_like_login]
    # A site's first cookies tend to say who the visitor is, and so do those that it hides from scripts.
    later = candidates[len(candidates) // 2 :]
    return min(later, key=lambda kept: kept.cookie.http_only, default=None)


def _longest_series(cookies: list[KeptCookie]) -> list[KeptCookie]:
    """The most cookies whose names differ only in a serial number, and that more than one URL has set."""
    by_stem = defaultdict(list)
    for kept in cookies:
        if "#" in kept.stem:
            by_stem[kept.stem].append(kept)
    series = [alike for alike in by_stem.values() if alike[0].url != alike[-1].url]
    return max(series, key=len, default=[])
