"""Cookies as browsers and their files hold them, and as the headers that would set them."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sitecomb.formats.dates import parse_date
from sitecomb.model.errors import UsageError
from sitecomb.model.scope import domain_of
from sitecomb.model.urls import folder_of, hostname_of, resolve, target_of

SAME_SITE = {"strict": "Strict", "lax": "Lax", "none": "None", "no_restriction": "None"}
_LATEST = 253402300799  # the last second that a date can name


class Cookie(Struct, frozen=True, rename="camel"):
    """Its fields are Playwright's. A domain that starts with a dot takes in its subdomains."""

    name: str
    value: str
    domain: str
    path: str = "/"
    expires: float = -1  # for the session
    secure: bool = False
    http_only: bool = False
    same_site: str | None = None

    @classmethod
    def set_by(cls, header: str, url: str) -> Self | None:
        """None if it has no name, or names another host. One for a public suffix has expired (RFC 6265, 5.3)."""
        (name, equals, value), *rest = (part.strip().partition("=") for part in header.split(";"))
        given = {key.strip().lower(): text.strip() for key, _, text in rest}
        hostname, domain = hostname_of(url), given.get("domain", "").lower().removeprefix(".")
        if not (name and equals) or (domain and not f".{hostname}".endswith(f".{domain}")):
            return None
        expires = max(1, date.timestamp()) if (date := parse_date(given.get("expires", "").replace("-", " "))) else -1
        with suppress(KeyError, ValueError):
            expires = math.ceil(time.time()) + seconds if (seconds := int(given["max-age"])) > 0 else 1
        if domain not in ("", hostname) and len(domain) < len(domain_of(url)):
            expires = 1
        path = given.get("path", "")
        return cls(
            name.strip(),
            value.strip(),
            f".{domain}" if domain else hostname,
            path if path.startswith("/") else target_of(folder_of(url)).removesuffix("/") or "/",
            min(expires, _LATEST),
            "secure" in given,
            "httponly" in given,
            SAME_SITE.get(given.get("samesite", "").lower()),
        )

    @property
    def url(self) -> str:
        """One that may set it."""
        return f"http{'s' * self.secure}://{self.domain.removeprefix('.')}/"

    @property
    def header(self) -> str:
        parts = [f"{self.name}={self.value}"]
        parts += [f"Path={self.path}"] * (";" not in self.path)  # only the URL that sets it can give such a one
        parts += [f"Domain={self.domain}"] * self.domain.startswith(".") + ["Secure"] * self.secure
        parts += ["HttpOnly"] * self.http_only + [f"SameSite={self.same_site}"] * bool(self.same_site)
        if self.expires > 0:
            from email.utils import formatdate  # slow to import

            parts.append(f"Expires={formatdate(min(self.expires, _LATEST), usegmt=True)}")
        return "; ".join(parts)

    @property
    def is_over(self) -> bool:
        return (self.expires if self.expires > 0 else math.inf) <= time.time()


class Login(Struct):
    """What a file of cookies holds."""

    cookies: list[Cookie] = []
    origins: list[dict[str, object]] = []  # the local storage of each, which only a browser can use


_HTTP_ONLY = "#HttpOnly_"
_LINE = re.compile(r"(\S+)\s+(TRUE|FALSE)\s+(/\S*)\s+(TRUE|FALSE)\s+(?:(-?[\d.]+)\s+)?(\S+)(?:\s(.*))?", re.IGNORECASE)
_UNSENDABLE = re.compile(r"[\x00-\x1f\x7f;]")


def parse_cookies(text: str, name: str) -> Login:
    """No message quotes the file, since all of it may be secret."""
    try:
        login = _from_json(text) if text.lstrip().startswith(("{", "[")) else Login(list(_from_lines(text, name)))
    except msgspec.MsgspecError as error:
        raise UsageError(f"{name} is no Playwright storage state: {error}") from None
    for number, cookie in enumerate(login.cookies, 1):
        if _UNSENDABLE.search(cookie.name + cookie.value + cookie.path) or not resolve(cookie.url):
            raise UsageError(f"cookie {number} of {name} has a name, value or domain that no site could set")
    if not (login.cookies or login.origins):
        raise UsageError(f"{name} holds no cookie")
    return login


def _from_json(text: str) -> Login:
    """A bare list is what Playwright's `cookies()` gives, and browser extensions."""
    found = msgspec.json.decode(text, type=Login | list[Cookie])
    login = found if isinstance(found, Login) else Login(found)
    login.cookies = [
        replace(each, domain=each.domain.lower(), same_site=SAME_SITE.get((each.same_site or "").lower()))
        for each in login.cookies
    ]
    return login


def _from_lines(text: str, name: str) -> Iterator[Cookie]:
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line or (line.startswith("#") and not line.startswith(_HTTP_ONLY)):
            continue
        if not (fields := _LINE.fullmatch(line.removeprefix(_HTTP_ONLY))):
            raise UsageError(
                f"{name}, line {number}: a cookies.txt has seven fields. For name=value, use --header 'Cookie: ...'"
            )
        domain, is_wide, path, is_secure, expires, key, value = fields.groups("")
        domain = "." * (is_wide.upper() == "TRUE") + re.sub(r"^\.|:\d+$", "", domain.lower())
        seconds = int(expires.partition(".")[0] or 0) or -1
        yield Cookie(
            key, value.strip(), domain, path, seconds, is_secure.upper() == "TRUE", line.startswith(_HTTP_ONLY)
        )
