"""A `postgresql://` address, and how to speak of it without its password."""

import re
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from sitecomb.model.errors import UsageError

_SCHEME = re.compile(r"postgres(?:ql)?://", re.IGNORECASE)
_FILES = "sitecomb-files"


class ServerAddress(Struct, frozen=True):
    url: str  # for the driver alone
    shown: str
    files: Path  # the folder that holds each project's saved files

    def __repr__(self) -> str:
        return self.shown


def is_server(storage: str) -> bool:
    return bool(_SCHEME.match(storage))


def parse_server(storage: str) -> ServerAddress:
    """A password that would be read as part of the host or the database is refused, since errors name those."""
    rest = storage.partition("://")[2]
    login, _, place = rest.rpartition("@")
    if re.search(r"[@/]", login) or "?" in login.partition(":")[0] or re.search(r"%(?![\da-fA-F]{2})|%00", rest):
        raise UsageError(
            "the database's address is ambiguous: in a password or a parameter, write @ as %40, / as %2F and % as %25"
        )
    place, _, query = place.partition("?")
    if not re.fullmatch(r"(?:(?:\[[^]]*]|[^:,/]*)(?::\d*)?(?:,|(?=/|$)))*(?:/[^/]*)?", place):
        raise UsageError("write the database's address like postgresql://user:password@host:5432/database")
    pairs = [pair for pair in query.split("&") if pair]
    files = [unquote(pair.removeprefix("files=")) for pair in pairs if pair.startswith("files=")]

    def joined(login: str, left_out: str) -> str:
        kept = "&".join(pair for pair in pairs if not re.match(left_out, unquote(pair), re.IGNORECASE))
        return f"postgresql://{login}{'@' * bool(login)}{place}{'?' * bool(kept)}{kept}"

    shown = joined(login.partition(":")[0], r"[^=]*(?:pass|secret)|[^=]*$")
    return ServerAddress(joined(login, "files="), shown, Path(files[-1] if files else _FILES).expanduser())
