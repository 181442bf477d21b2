"""The keys of a `sitecomb.toml`, and what each may hold. A crawl's options follow from `model/option_table.py`."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, Literal

import msgspec
from msgspec import Struct

from sitecomb.model.errors import UsageError
from sitecomb.model.option_spec import Kind, OptionSpec, Topic, specs_of
from sitecomb.model.options import Options

VARIABLE = re.compile(r"\$\{(\w+)\}")

_TEXTS = str | list[str]
_LOGIN_HEADER = re.compile(r"auth|cookie|token|secret|key|passw", re.IGNORECASE)
_WRITTEN_PASSWORD = re.compile(r"//[^/@:]*:(?!\$\{)[^/@]+@")


class Key(Struct, frozen=True):
    """What one key may hold."""

    type: Any
    example: str
    is_path: bool = False  # a relative one starts at the file's folder


_SWITCH = Key(bool, "true")
_FILE = Key(str, '"name"', is_path=True)
_FILES = Key(_TEXTS, '["name"]', is_path=True)
_OF_KIND = {
    Kind.SWITCH: _SWITCH,
    Kind.COUNT: Key(int, "10"),
    Kind.SECONDS: Key(float, "0.5"),
    Kind.TEXT: Key(str, '"text"'),
    Kind.CHOICE: Key(str, '"text"'),
    Kind.TEXTS: Key(_TEXTS, '["one", "two"]'),
    Kind.PROXIES: Key(_TEXTS, '"${PROXY}"'),
    Kind.PATH: _FILE,
    Kind.HEADERS: Key(dict[str, str], '{ Accept-Language = "en" }'),
}


def _key_of(spec: OptionSpec) -> Key:
    takes_a_word = any(isinstance(flag.sets, str) for flag in spec.flags)  # as render = "auto" does
    return Key(bool | str, "true") if takes_a_word else _OF_KIND[spec.kind]


# Left out are a spider's options, and those that concern one start and not the project.
CRAWL_KEYS = {
    name: _key_of(spec)
    for name, spec in specs_of(Options).items()
    if name not in ("fresh", "resume") and any(flag.topic is not Topic.SPIDER for flag in spec.flags)
}
# These are named like the arguments of `audit_site`.
AUDIT_KEYS = {
    "base_url": Key(str, '"https://example.com/"'),
    "all_files": _SWITCH,
    "all_pages": _SWITCH,
    "external": _SWITCH,
    "resources": _SWITCH,
    "ignore": Key(_TEXTS | dict[str, bool | _TEXTS], '{ broken-link = ["/old/**"], no-sitemap = true }'),
    "only": Key(_TEXTS, '["links"]'),
    "checks": _FILES,
    "baseline": _FILE,
}
KEYS = {
    "site": Key(str, '"https://example.com/"'),
    "cron": Key(str, '"0 6 * * mon"'),
    "timezone": Key(str, '"Europe/Berlin"'),
    "notify": Key(str, '"${WEBHOOK}"'),
    "reports": _FILES,
    "fail_on": Key(Literal["error", "warning", "notice", "never"], '"warning"'),
    **AUDIT_KEYS,
    **CRAWL_KEYS,
}
_USUAL_SLIPS = {"url": "site", "output": "reports", "schedule": "cron", "no_sitemaps": "discover_sitemaps"}


def checked_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """The values by their keys, in which a dash stands for an underscore. Raises UsageError for a wrong one."""
    values: dict[str, Any] = {}
    for written, value in table.items():
        name = written.replace("-", "_")
        if name not in KEYS:
            raise UsageError(f"there is no key {written!r}: {_advice(name, value)}")
        if name in values:
            raise UsageError(f"{written} is given twice")
        try:
            values[name] = msgspec.convert(value, KEYS[name].type)
        except msgspec.ValidationError:  # its message may show the value, and that may be a secret
            example = f"{written} = {KEYS[name].example}"
            raise UsageError(f"{written} has the wrong kind of value: write it like {example}") from None
        _refuse_secret(name, value)
    return values


def _advice(name: str, value: Any) -> str:
    if isinstance(value, dict) and not KEYS.keys().isdisjoint(key.replace("-", "_") for key in value):
        return "write its keys at the top of the file, above any [table]"
    likely = _USUAL_SLIPS.get(name) or next(iter(get_close_matches(name.lower(), KEYS, 1)), None)
    return f"did you mean {likely}?" if likely else f"choose from {', '.join(sorted(KEYS))}"


def _refuse_secret(name: str, value: Any) -> None:
    """The file is meant to be committed, so a credential in it would be published."""
    if name == "headers":
        logins = [text for header, text in value.items() if _LOGIN_HEADER.search(header)]
    else:
        logins = [value] if name in ("auth", "bearer") else []

    has_password = name in ("site", "base_url", "notify", "proxy", "storage") and _WRITTEN_PASSWORD.search(str(value))
    if has_password or not all(map(VARIABLE.search, logins)):
        raise UsageError(f"{name} holds a secret: put that in the environment, and write ${{NAME}} in its place")
