"""Telling a login, its page, and a link that would end it."""

import re
from urllib.parse import parse_qsl, unquote

from msgspec.structs import replace

from sitecomb.model.request import Request
from sitecomb.model.urls import host_of, target_of

_WAYS_OUT = r"(?:log|sign)[-_ ]?(?:out|off)|abmelden|ausloggen|d[eé]conne(?:xion|cter)|cerrar[-_ ]sesi[oó]n|salir"
# A whole segment, parameter or value, so that an article on how to log out is still read.
_IN_A_URL = re.compile(
    rf"""(?:[/?&=;.]|/[a-z]{{1,12}}[-_])(?:do|my|user|customer-)?
    (?:(?:{_WAYS_OUT})(?:[-_]?(?:all|user|everywhere))?|end_?session|sessions?/(?:destroy|end))(?:$|[/?&=;.])""",
    re.IGNORECASE | re.VERBOSE,
)
_READING = re.compile(r"/(?:docs?|wiki|blog|help|manual|reference)/[^?]*$", re.IGNORECASE)
_AS_A_LABEL = re.compile(rf"\W*(?:[a-z_]+ ?)??(?:{_WAYS_OUT})\b.{{0,40}}", re.IGNORECASE)  # an icon may be a word
_WAYS_IN = r"(?:log|sign)[-_ ]?(?:in|on)|anmeld(?:en|ung)|einloggen|connexion|iniciar[-_ ]sesi[oó]n|acceder"
_AS_A_TITLE = re.compile(rf"\b(?:{_WAYS_IN})\b", re.IGNORECASE)
_LOGIN_SEGMENT = re.compile(
    rf"(?:.{{1,20}}:)?(?:[a-z]{{1,8}}[-_]|user|service)?(?:{_WAYS_IN}|auth|authori[sz]e|authenticate|sso|saml2?)(?:\.\w+)?",
    re.IGNORECASE,
)
_INDEX = re.compile(r"/index\.\w+$")
_LOGIN_HOSTS = ("login", "auth", "sso", "signin")
# Parameters that say where to go on to, or that differ at each visit.
_PASSING = re.compile(
    r".*(?:next|return|redir|dest|continue|from|ref|back|goto|target|ur[il]|state|nonce|token|sid|reauth).*",
    re.IGNORECASE,
)
_FIELD_NAME = re.compile(rb'(?:^|&)([^=&{]{1,100})=|"([^"]{1,100})"\s*[:\r]')
_SECRET_FIELD = re.compile(rb"(?i)(?:pass(?:word|wd|wort|phrase|code)?|pwd?|secret)\d?(?:%5D)?(?:=|\"\s*[:\r])")


def is_logout_url(url: str) -> bool:
    """Whether requesting it may end a login. A manual's page on logging out does not count."""
    target = target_of(url)
    return bool(_IN_A_URL.search(target)) and not _READING.search(target)


def is_logout_label(text: str) -> bool:
    """Whether a link's text says to log out."""
    return bool(_AS_A_LABEL.fullmatch(text[:100]))


def names_logout(words: list[str]) -> bool:
    """Whether these words say to log out, and no more."""
    return bool(re.fullmatch(_WAYS_OUT, " ".join(words)))


def names_login(title: str) -> bool:
    """Whether a page's title says to log in."""
    return bool(_AS_A_TITLE.search(title))


def is_login_url(url: str) -> bool:
    """Whether its host, the end of its path or one of its parameters names a login."""
    path, _, query = target_of(url).partition("?")
    if host_of(url).partition(".")[0] in _LOGIN_HOSTS or path.endswith(("/session/new", "/sessions/new")):
        return True
    names = [unquote(_INDEX.sub("", path).rstrip("/").rpartition("/")[2])]
    names += [value or name for name, value in _lasting_parameters(query)]
    return any(_LOGIN_SEGMENT.fullmatch(name.rpartition("/")[2]) for name in names)


def login_place(url: str) -> str:
    """What the URLs of one login page share, wherever each is to lead back to."""
    address, _, query = url.partition("?")
    kept = [f"{name}={value}" for name, value in _lasting_parameters(query) if not value.startswith(("/", "http"))]
    return f"{address.partition(';')[0]}?{'&'.join(kept)}"


def field_names(body: bytes) -> set[str]:
    """The names of the fields in a form or in JSON."""
    return {unquote((in_form or in_json).decode("latin-1")) for in_form, in_json in _FIELD_NAME.findall(body)}


def is_login(request: Request) -> bool:
    """Whether it carries a password: as `submit_form` has seen, or by the name of a field in its form or JSON."""
    return request.has_password or bool(request.body and _SECRET_FIELD.search(request.body))


def without_password(request: Request) -> Request:
    """The request, without its body if the body holds a password."""
    return replace(request, body=None, has_password=True) if is_login(request) else request


def is_erased(request: Request) -> bool:
    """Whether its body held a password, and is no longer stored."""
    return request.has_password and request.body is None and request.method not in ("GET", "HEAD")


def _lasting_parameters(query: str) -> list[tuple[str, str]]:
    return [pair for pair in parse_qsl(query, keep_blank_values=True) if not _PASSING.fullmatch(pair[0])]
