"""Reading a `cookies.txt`, or a Playwright storage state."""

import re
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from sitecomb.model.cookies import SAME_SITE, Cookie, Login
from sitecomb.model.errors import UsageError
from sitecomb.model.urls import resolve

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
