"""Output files that are always whole, and the small text files that options name."""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import webencodings

from sitecomb import system
from sitecomb.model.errors import StoreError, UsageError
from sitecomb.model.limits import MIB

_FILE_ENDINGS = (".md", ".txt", ".json", ".jsonl", ".csv", ".xlsx", ".parquet")
_LARGEST_TEXT = 32 * MIB
_PROCESS = os.urandom(4).hex()  # tells this process from an earlier one with the same id
# Release 0.1.0 named no process.
_ASIDE = re.compile(r"\..{1,50}\.(?:(?P<pid>[1-9]\d{0,8})-(?P<process>[0-9a-f]{8}))?[0-9a-f]{8}\.part", re.DOTALL)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise UsageError now for a path that `replacing` would fail on after a long crawl.

    This also clears what killed processes have left in the path's folder.
    """
    if path == "-":
        return
    target = _target(path)
    try:
        if target.is_dir():
            raise UsageError(f"cannot write {path}: it is a folder")
        if not target.parent.is_dir():
            raise UsageError(f"cannot write {path}: there is no folder {Path(path).parent}")
        clear_leftovers(target.parent)
        aside = aside_for(target)
        aside.touch(exist_ok=False)
        aside.unlink()
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def check_folder(path: str | os.PathLike[str]) -> None:
    """Raise UsageError now for an output folder that could not be written. The folder need not exist yet."""
    target = _target(path)
    names_a_file = target.suffix.lower() in _FILE_ENDINGS and not target.is_dir()
    if path == "-" or names_a_file:
        raise UsageError("Markdown goes to a folder, as in -o docs/. For one file, use -o llms-full.txt")

    nearest = next(each for each in (target, *target.parents) if os.path.exists(each))  # noqa: PTH110 - never raises
    if not nearest.is_dir():
        raise UsageError(f"cannot write {path}: {nearest} is a file")
    if not os.access(nearest, os.W_OK):
        raise UsageError(f"cannot write {path}: {nearest} is read-only")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is written. `-` is standard output."""
    if path == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return

    target = _target(path)
    aside = aside_for(target)
    try:
        with aside.open("xb") as out:
            with suppress(FileNotFoundError):
                shutil.copymode(target, aside)
            yield out
            finish(out)
        system.replace_file(aside, target)
    except OSError as error:
        raise StoreError(f"cannot write {path}: {error.strerror}") from error
    finally:
        with suppress(OSError):
            aside.unlink()


def finish(out: BinaryIO) -> None:
    """Flush a file from `replacing` to disk, and close it. Only its renaming is then left."""
    if not out.closed:
        out.flush()
        os.fsync(out.fileno())
        out.close()


def aside_for(target: Path) -> Path:
    """A hidden name beside the target, for the file while it is being written. It names the process that writes."""
    return target.with_name(f".{target.name[:50]}.{os.getpid()}-{_PROCESS}{os.urandom(4).hex()}.part")


def clear_leftovers(folder: Path) -> None:
    """Delete the files from `aside_for` whose processes have ended."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            aside = _ASIDE.fullmatch(entry.name)
            if aside and _is_abandoned(aside):
                with suppress(OSError):
                    Path(entry).unlink()


def cache_for(folder: Path) -> Path:
    """A folder in the account's cache that stands in for another."""
    return system.cache_folder() / "sitecomb" / hashlib.sha256(os.fsencode(folder.absolute())).hexdigest()[:16]


def read_text(path: str) -> str:
    """Read a text file that an option names. It is UTF-8, unless a byte order mark says otherwise."""
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(_LARGEST_TEXT + 1)
    except (OSError, ValueError) as error:
        shown = "that file" if re.search("[=@]", path) else path  # it may be a secret, given in the wrong place
        raise UsageError(f"cannot read {shown}: {getattr(error, 'strerror', error)}") from None

    if len(data) > _LARGEST_TEXT:
        raise UsageError(f"{path} is larger than {_LARGEST_TEXT // MIB} MiB")
    return str(webencodings.decode(data, "utf-8")[0])


def _target(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))  # a link stays, and what it points to is replaced


def _is_abandoned(aside: re.Match[str]) -> bool:
    if not aside["pid"]:
        return True
    if int(aside["pid"]) == os.getpid():  # in a container, each run may have the same id
        return aside["process"] != _PROCESS
    return not system.is_running(int(aside["pid"]))
