"""Telling a login, and a link that would end one."""

import re

from sitecomb.model.urls import target_of

_WAYS_OUT = r"(?:log|sign)[-_ ]?(?:out|off)|abmelden|ausloggen|d[eé]connexion|cerrar[-_ ]sesi[oó]n"
# A whole segment, parameter or value, so that an article on how to log out is still read.
_IN_A_URL = re.compile(
    rf"(?:[/?&=;.]|/[a-z]{{1,12}}[-_])(?:do|user|customer-)?(?:{_WAYS_OUT}|end_?session|sessions?/(?:destroy|end))(?:$|[/?&=;.])",
    re.IGNORECASE,
)
_AS_A_LABEL = re.compile(rf"\W*(?:{_WAYS_OUT})\W*(?:\(.*\))?", re.IGNORECASE)
_IN_A_PAGE = re.compile(rb"(?i)(?:log|sign)[-_ ]?o(?:ut|ff)|abmelden|ausloggen|connexion|cerrar")
_SECRET_FIELD = re.compile(rb"(?i)(?:pass(?:word|wd|wort|phrase|code)?|pwd?|secret)(?:%5D)?(?:=|\"\s*[:\r])")


def is_logout_url(url: str) -> bool:
    return bool(_IN_A_URL.search(target_of(url)))


def is_logout_label(text: str) -> bool:
    return bool(_AS_A_LABEL.fullmatch(text[:100]))


def may_name_logout(html: bytes | str) -> bool:
    return isinstance(html, str) or bool(_IN_A_PAGE.search(html))


def holds_password(body: bytes | None) -> bool:
    """Of a form or of JSON."""
    return bool(body and _SECRET_FIELD.search(body))
