"""A `postgresql://` address, and how to show it without its password."""

import re
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from sitecomb.model.errors import UsageError

_SCHEME = re.compile(r"postgres(?:ql)?://", re.IGNORECASE)
_PLACE = re.compile(r"(?:(?:\[[^]]*]|[^:,/]*)(?::\d*)?(?:,|(?=/|$)))*(?:/[^/]*)?")  # hosts with ports, and a database
_BAD_ESCAPE = re.compile(r"%(?![\da-fA-F]{2})|%00")
_SECRET_PARAMETER = re.compile(r"[^=]*(?:pass|secret)|[^=]*$", re.IGNORECASE)  # one with no name may be a secret too
_FILES_PARAMETER = re.compile("files=", re.IGNORECASE)
_DEFAULT_FILES = "sitecomb-files"


class ServerAddress(Struct, frozen=True):
    """Where a PostgreSQL store is. Printing it shows no password."""

    url: str  # may hold a password, so only the driver sees it
    shown: str  # for messages
    files: Path  # the folder that holds each project's saved files

    def __repr__(self) -> str:
        return self.shown


def is_server(storage: str) -> bool:
    """Whether a storage names a PostgreSQL server, and not a folder."""
    return bool(_SCHEME.match(storage))


def parse_server(storage: str) -> ServerAddress:
    """Parse an address. A password that could be read as the host or database is refused, since errors show those."""
    rest = storage.partition("://")[2]
    login, _, place = rest.rpartition("@")
    user = login.partition(":")[0]
    is_ambiguous = "@" in login or "/" in login or "?" in user
    if is_ambiguous or _BAD_ESCAPE.search(rest):
        raise UsageError(
            "the database's address is ambiguous: in a password or a parameter, write @ as %40, / as %2F and % as %25"
        )

    place, _, query = place.partition("?")
    if not _PLACE.fullmatch(place):
        raise UsageError("write the database's address like postgresql://user:password@host:5432/database")

    pairs = [pair for pair in query.split("&") if pair]
    files = [unquote(pair.removeprefix("files=")) for pair in pairs if pair.startswith("files=")]
    return ServerAddress(
        url=_join(login, place, pairs, left_out=_FILES_PARAMETER),
        shown=_join(user, place, pairs, left_out=_SECRET_PARAMETER),
        files=Path(files[-1] if files else _DEFAULT_FILES).expanduser(),
    )


def _join(login: str, place: str, pairs: list[str], left_out: re.Pattern[str]) -> str:
    url = f"postgresql://{login}@{place}" if login else f"postgresql://{place}"
    query = "&".join(pair for pair in pairs if not left_out.match(unquote(pair)))
    return f"{url}?{query}" if query else url
