"""A cookie as browsers and their files hold it, and as the header that would set it."""

import math
import time
from contextlib import suppress
from typing import Self

from msgspec import Struct

from sitecomb.model.dates import parse_date
from sitecomb.model.scope import domain_of
from sitecomb.model.urls import folder_of, hostname_of, target_of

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
