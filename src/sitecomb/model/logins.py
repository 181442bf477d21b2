"""Telling a login, and a link that would end one."""

import re

from sitecomb.model.request import Request
from sitecomb.model.urls import target_of

_WAYS_OUT = r"(?:log|sign)[-_ ]?(?:out|off)|abmelden|ausloggen|d[eé]connexion|cerrar[-_ ]sesi[oó]n"
# A whole segment, parameter or value, so that an article on how to log out is still read.
_IN_A_URL = re.compile(
    rf"""(?:[/?&=;.]|/[a-z]{{1,12}}[-_])(?:do|user|customer-)?
    (?:(?:{_WAYS_OUT})(?:[-_]?(?:all|user|everywhere))?|end_?session|sessions?/(?:destroy|end))(?:$|[/?&=;.])""",
    re.IGNORECASE | re.VERBOSE,
)
_READING = re.compile(r"/(?:docs?|wiki|blog|help|manual|reference)/[^?]*$", re.IGNORECASE)
_AS_A_LABEL = re.compile(rf"\W*(?:[a-z_]+ ?)??(?:{_WAYS_OUT})\b.{{0,40}}", re.IGNORECASE)  # an icon may be a word
_IN_A_PAGE = re.compile(rb"(?i)(?:log|sign)[-_ ]?o(?:ut|ff)|abmelden|ausloggen|connexion|cerrar")
_SECRET_FIELD = re.compile(rb"(?i)(?:pass(?:word|wd|wort|phrase|code)?|pwd?|secret)\d?(?:%5D)?(?:=|\"\s*[:\r])")


def is_logout_url(url: str) -> bool:
    return bool(_IN_A_URL.search(target := target_of(url))) and not _READING.search(target)


def is_logout_label(text: str) -> bool:
    return bool(_AS_A_LABEL.fullmatch(text[:100]))


def may_name_logout(html: bytes | str) -> bool:
    return isinstance(html, str) or bool(_IN_A_PAGE.search(html))


def is_login(request: Request) -> bool:
    """Whether it carries a password: as `submit_form` has seen, or by the name of a field in its form or JSON."""
    return request.has_password or bool(request.body and _SECRET_FIELD.search(request.body))
