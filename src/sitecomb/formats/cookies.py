"""Cookies: one as a browser holds it, to and from a Set-Cookie header, and a user's file of them."""

import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sitecomb.formats.dates import parse_date
from sitecomb.model.errors import UsageError
from sitecomb.model.scope import domain_of
from sitecomb.model.urls import folder_of, hostname_of, resolve, target_of

# Values of `Cookie.expires`, which is in seconds since 1970.
_EXPIRED = 1
_SESSION = -1
_LATEST = 253402300799  # the last second that a date can name

_SAME_SITE = {"strict": "Strict", "lax": "Lax", "none": "None", "no_restriction": "None"}
_UNSENDABLE = re.compile(r"[\x00-\x1f\x7f;]")

# A line of cookies.txt: domain, with subdomains, path, secure, expiry, name and value.
_LINE = re.compile(r"(\S+)\s+(TRUE|FALSE)\s+(/\S*)\s+(TRUE|FALSE)\s+(?:(-?[\d.]+)\s+)?(\S+)(?:\s(.*))?", re.IGNORECASE)
_HTTP_ONLY = "#HttpOnly_"


class Cookie(Struct, frozen=True, rename="camel"):
    """A cookie, with the fields that Playwright gives it. A domain that starts with a dot takes in its subdomains."""

    name: str
    value: str
    domain: str
    path: str = "/"
    expires: float = _SESSION
    secure: bool = False
    http_only: bool = False
    same_site: str | None = None

    @classmethod
    def set_by(cls, header: str, url: str) -> Self | None:
        """Read a Set-Cookie header that came from `url`. None if the cookie has no name, or is for another host."""
        (name, equals, value), *rest = (part.strip().partition("=") for part in header.split(";"))
        attributes = {key.strip().lower(): text.strip() for key, _, text in rest}
        if not (name and equals):
            return None

        hostname = hostname_of(url)
        domain = attributes.get("domain", "").lower().removeprefix(".")
        if domain and not f".{hostname}".endswith(f".{domain}"):
            return None
        is_for_public_suffix = domain not in ("", hostname) and len(domain) < len(domain_of(url))

        path = attributes.get("path", "")
        if not path.startswith("/"):
            path = target_of(folder_of(url)).removesuffix("/") or "/"

        return cls(
            name=name.strip(),
            value=value.strip(),
            domain=f".{domain}" if domain else hostname,
            path=path,
            expires=_EXPIRED if is_for_public_suffix else min(_expiry(attributes), _LATEST),  # RFC 6265, 5.3
            secure="secure" in attributes,
            http_only="httponly" in attributes,
            same_site=_SAME_SITE.get(attributes.get("samesite", "").lower()),
        )

    @property
    def key(self) -> tuple[str, str, str]:
        """A later cookie with the same key replaces this one."""
        return self.name, self.domain.removeprefix("."), self.path

    @property
    def size(self) -> int:
        """The bytes of its name and value."""
        return len((self.name + self.value).encode(errors="replace"))

    @property
    def is_for_subdomains(self) -> bool:
        """Whether the subdomains of its domain get it too."""
        return self.domain.startswith(".")

    @property
    def url(self) -> str:
        """A URL that may set this cookie."""
        scheme = "https" if self.secure else "http"
        return f"{scheme}://{self.domain.removeprefix('.')}/"

    @property
    def header(self) -> str:
        """The value of a Set-Cookie header that sets this cookie."""
        parts = [f"{self.name}={self.value}"]
        if ";" not in self.path:  # a header cannot spell such a path, which comes from the URL that set the cookie
            parts.append(f"Path={self.path}")
        if self.is_for_subdomains:
            parts.append(f"Domain={self.domain}")
        if self.secure:
            parts.append("Secure")
        if self.http_only:
            parts.append("HttpOnly")
        if self.same_site:
            parts.append(f"SameSite={self.same_site}")
        if self.expires > 0:
            from email.utils import formatdate  # slow to import

            parts.append(f"Expires={formatdate(min(self.expires, _LATEST), usegmt=True)}")
        return "; ".join(parts)

    @property
    def is_expired(self) -> bool:
        """Whether the cookie has expired."""
        return 0 < self.expires <= time.time()

    def deleted(self) -> Self:
        """The cookie that deletes this one."""
        return replace(self, value="", expires=_EXPIRED)


class Login(Struct):
    """What a file of cookies holds."""

    cookies: list[Cookie] = []
    origins: list[dict[str, object]] = []  # each origin's local storage, which only a browser can use


def parse_cookies(text: str, name: str) -> Login:
    """Read a cookies.txt or a JSON file. No error quotes the file, since all of it may be secret."""
    is_json = text.lstrip().startswith(("{", "["))
    login = _from_json(text, name) if is_json else Login(list(_from_lines(text, name)))

    for number, cookie in enumerate(login.cookies, 1):
        if _UNSENDABLE.search(cookie.name + cookie.value + cookie.path) or not resolve(cookie.url):
            raise UsageError(f"cookie {number} of {name} has a name, value or domain that no site could set")
    if not (login.cookies or login.origins):
        raise UsageError(f"{name} holds no cookie")
    return login


def _expiry(attributes: Mapping[str, str]) -> float:
    """When a cookie with these attributes expires. Max-Age outranks Expires."""
    with suppress(KeyError, ValueError):
        seconds = int(attributes["max-age"])
        return math.ceil(time.time()) + seconds if seconds > 0 else _EXPIRED

    date = parse_date(attributes.get("expires", "").replace("-", " "))
    return max(_EXPIRED, date.timestamp()) if date else _SESSION


def _from_json(text: str, name: str) -> Login:
    """Read Playwright's storage state, or the bare list that its `cookies()` and browser extensions give."""
    try:
        found = msgspec.json.decode(text, type=Login | list[Cookie])
    except msgspec.MsgspecError as error:
        raise UsageError(f"{name} is no Playwright storage state: {error}") from None

    login = found if isinstance(found, Login) else Login(found)
    login.cookies = [
        replace(cookie, domain=cookie.domain.lower(), same_site=_SAME_SITE.get((cookie.same_site or "").lower()))
        for cookie in login.cookies
    ]
    return login


def _from_lines(text: str, name: str) -> Iterator[Cookie]:
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        is_http_only = line.startswith(_HTTP_ONLY)
        is_comment = line.startswith("#") and not is_http_only
        if not line or is_comment:
            continue

        fields = _LINE.fullmatch(line.removeprefix(_HTTP_ONLY))
        if not fields:
            raise UsageError(
                f"{name}, line {number}: a cookies.txt has seven fields. For name=value, use --header 'Cookie: ...'"
            )
        domain, with_subdomains, path, secure, expires, cookie_name, value = fields.groups("")
        domain = re.sub(r"^\.|:\d+$", "", domain.lower())
        yield Cookie(
            name=cookie_name,
            value=value.strip(),
            domain=f".{domain}" if with_subdomains.upper() == "TRUE" else domain,
            path=path,
            expires=int(expires.partition(".")[0] or 0) or _SESSION,
            secure=secure.upper() == "TRUE",
            http_only=is_http_only,
        )
