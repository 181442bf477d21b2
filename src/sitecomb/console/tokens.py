"""The console's token, and the file that keeps it from one start to the next."""

import os
import re
import secrets
import stat
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from sitecomb import system
from sitecomb.store.files import cache_for
from sitecomb.store.projects import Storage, locate

_FILE_NAME = ".console-token"
_TOKEN = re.compile(rb"[\w-]{32,256}")
_LONGEST_FILE = 1024


class Token(Struct, frozen=True):
    """A token, with a notice for the user if it is new or temporary."""

    secret: str
    notice: str | None = None


class _UntrustedError(Exception):
    """Someone else may know or choose what the file holds."""


def token_for(storage: Storage) -> Token:
    """The token that this storage keeps, made if need be. If none can be kept safely, a token for this start only."""
    place = locate(storage)
    folder = place if isinstance(place, Path) else place.files
    if not system.HAS_FILE_MODES:  # only the account's own folders are then known to be private
        folder = cache_for(folder)
    path = folder / _FILE_NAME
    try:
        return _kept_token(path)
    except _UntrustedError as error:
        cause = f"{path} is not trusted, because {error}. Delete it, or choose another --storage."
    except OSError as error:
        cause = f"cannot keep it in {path} ({error.strerror})."
    return Token(_new_secret(), f"This token is for this start only: {cause}")


def _kept_token(path: Path) -> Token:
    path.parent.mkdir(parents=True, exist_ok=True)
    was_exposed = _delete_if_exposed(path)

    # Reading comes first, since a read-only folder may hold a good token.
    with open(path, "rb", opener=_open_private) as file:
        if secret := _read_secret(file):
            return Token(secret)

    with open(path, "r+b", opener=_open_private) as file:
        system.lock_file(file)
        if secret := _read_secret(file):  # another console was starting too, and got the lock first
            return Token(secret)
        was_damaged = file.tell() > 0
        secret = _new_secret()
        file.seek(0)
        file.truncate()
        file.write(f"{secret}\n".encode())

    if was_exposed:
        return Token(secret, f"The token is new, because other accounts had access to {path}.")
    if was_damaged:
        return Token(secret, f"The token is new, because {path} was damaged.")
    return Token(secret)


def _delete_if_exposed(path: Path) -> bool:
    """Delete a file that others can access. With only a new mode, whoever has it open could read the next token."""
    try:
        status = path.lstat()
    except FileNotFoundError:
        return False
    _check_own_file(status)
    if not system.is_open_to_others(status):
        return False
    path.unlink(missing_ok=True)
    return True


def _open_private(path: str, flags: int) -> int:
    """Opens or makes the file, and checks it again: another file may have taken its name in the meantime."""
    descriptor = os.open(path, flags | os.O_CREAT | system.OPEN_PLAIN_FILE, 0o600)
    try:
        status = os.fstat(descriptor)
        _check_own_file(status)
        if system.is_open_to_others(status):
            raise _UntrustedError("its file system does not keep it private")
    except _UntrustedError:
        os.close(descriptor)
        raise
    return descriptor


def _check_own_file(status: os.stat_result) -> None:
    if stat.S_ISLNK(status.st_mode):
        raise _UntrustedError("it is a symbolic link")
    if not stat.S_ISREG(status.st_mode):
        raise _UntrustedError("it is not a regular file")
    if not system.is_own_file(status):
        raise _UntrustedError("another account owns it")


def _read_secret(file: BinaryIO) -> str | None:
    content = file.read(_LONGEST_FILE).strip()
    return content.decode() if _TOKEN.fullmatch(content) else None


def _new_secret() -> str:
    return secrets.token_urlsafe(24)
