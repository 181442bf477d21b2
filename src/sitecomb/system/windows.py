"""Windows. Each name means what it does in `posix.py`, and its docstring here says what is different."""

# ruff: noqa: E402
import sys

assert sys.platform == "win32"  # mypy then skips the rest for other systems

import ctypes
import errno
import io
import msvcrt
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from ctypes import wintypes
from pathlib import Path
from types import FrameType
from typing import IO, TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_SYNCHRONIZE = 0x100000  # the right to wait for a process
_WAIT_TIMEOUT = 258
_ERROR_ACCESS_DENIED = 5
_ENABLE_VIRTUAL_TERMINAL_PROCESSING = 4

_BROWSERS = (
    "Chromium/Application/chrome.exe",
    "Google/Chrome/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
)
_PROGRAM_FOLDERS = ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)")  # the variables that name them
_MEDIA_TYPES = {
    ".css": "text/css",
    ".htm": "text/html",
    ".html": "text/html",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".svg": "image/svg+xml",
    ".xhtml": "application/xhtml+xml",
    ".xml": "application/xml",
}
_RENAME_PAUSES = (0.01, 0.05, 0.1, 0.25, 0.5, 1.0)  # seconds
_LOCKED_BYTE = 2**30
_PLAIN_ARGUMENT = re.compile(r"[\w+=:./\\-]+")

# Processes and signals

STOP_SIGNALS: tuple[signal.Signals, ...] = (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK)
HAS_ALARM = False
CAN_POLL_PIPES = False
APART_FROM_CTRL_C: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}


def new_event_loop() -> "AbstractEventLoop":
    """The loop is named, because Jupyter and others make one the default that cannot start a browser."""
    import asyncio

    return asyncio.ProactorEventLoop()


def usable_cores() -> int:
    """Count all cores."""
    return os.cpu_count() or 1


def is_root() -> bool:
    """No account is the superuser."""
    return False


def is_running(pid: int) -> bool:
    """This asks the kernel, since `os.kill(pid, 0)` would send Ctrl-C."""
    process = wintypes.HANDLE(_kernel.OpenProcess(_SYNCHRONIZE, False, pid))
    if not process:
        return ctypes.get_last_error() == _ERROR_ACCESS_DENIED
    try:
        return bool(_kernel.WaitForSingleObject(process, 0) == _WAIT_TIMEOUT)
    finally:
        _kernel.CloseHandle(process)


def has_parent(pid: int) -> bool:
    """`os.getppid` still names a parent that has died, and in a virtual environment it names a launcher."""
    return is_running(pid)


def terminate_self() -> None:
    """Only a signal that a process raises itself reaches its handler. `os.kill` would end it at once."""
    signal.raise_signal(signal.SIGTERM)


def kill_tree(process: "subprocess.Popen[bytes]") -> None:
    """What a child has started can be found only while the child is alive."""
    if process.poll() is None:
        taskkill = Path(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
        with suppress(OSError):
            subprocess.run([taskkill, "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    process.kill()


def limit_memory(pid: int, most: int) -> None:
    """No limit is set."""


def start_alarm(handler: Callable[[int, FrameType | None], None], first: float, interval: float) -> Callable[[], None]:
    """Ask `HAS_ALARM` first."""
    raise OSError(errno.ENOSYS, "Windows has no alarm signal")


def ring_alarm(thread: int) -> None:
    """Ask `HAS_ALARM` first."""
    raise OSError(errno.ENOSYS, "Windows has no alarm signal")


def widen_pipe(pipe: IO[bytes], size: int) -> None:
    """A pipe keeps the size that it was made with."""


def unblock_pipe(pipe: IO[bytes]) -> None:
    """Ask `CAN_POLL_PIPES` first."""
    raise OSError(errno.ENOSYS, "Windows cannot poll a pipe")


# The network


def free_descriptors(most: int) -> int:
    """Sockets are no descriptors, and have no limit for a process."""
    return most


def trusted_certificates() -> list[bytes] | None:
    """Windows fetches most authorities on first use. wassima knows those too, and `ssl.enum_certificates` does not."""
    import wassima

    return list(wassima.root_der_certificates())


def installed_browsers() -> list[Path]:
    """Each browser may be installed for one account or for all."""
    folders = [os.environ[name] for name in _PROGRAM_FOLDERS if name in os.environ]
    return [Path(folder, browser) for browser in _BROWSERS for folder in folders]


# Files

LONGEST_PATH = 259  # a setting can lift this limit, and most programs keep to it even then
HAS_EXACT_NAMES = False
HAS_DEVICE_NAMES = True
HAS_FILE_MODES = False
OPEN_PLAIN_FILE = 0
SQLITE_WITHOUT_LOCKS = "win32-none"


def replace_file(source: str | Path, target: str | Path) -> None:
    """An open file cannot be renamed or replaced. Virus scanners open each new file for a moment, so this waits."""
    if Path(target).is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(target))

    for pause in _RENAME_PAUSES:
        with suppress(PermissionError):
            Path(source).replace(target)
            return
        time.sleep(pause)
    raise PermissionError(errno.EACCES, "another program has the file open, or it is read-only", os.fspath(target))


def lock_file(file: IO[bytes]) -> None:
    """Nobody else can read a locked byte, so the lock is on one far past the end."""
    place = os.lseek(file.fileno(), 0, os.SEEK_CUR)
    os.lseek(file.fileno(), _LOCKED_BYTE, os.SEEK_SET)
    msvcrt.locking(file.fileno(), msvcrt.LK_LOCK, 1)
    os.lseek(file.fileno(), place, os.SEEK_SET)


def is_own_file(status: os.stat_result) -> bool:
    """A status names no owner. Private files belong in `cache_folder`, where only this account can write."""
    return True


def is_open_to_others(status: os.stat_result) -> bool:
    """A mode says nothing of that. Private files belong in `cache_folder`, where only this account can read."""
    return False


def cache_folder() -> Path:
    """The account's local data."""
    return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local")


def correct_media_types() -> None:
    """`mimetypes` believes the registry, where editors leave types such as text/plain for scripts."""
    import mimetypes

    for ending, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, ending)


# The terminal

END_OF_INPUT = "Ctrl-Z with Enter"


def prepare_streams() -> None:
    """Write to files and pipes as on other systems. By default they get CR LF, and a code page that lacks most text."""
    encoding = None if os.environ.get("PYTHONIOENCODING") else "utf-8"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding=encoding, errors="backslashreplace", newline="\n")


def takes_escape_codes(stream: TextIO) -> bool:
    """A console shows the codes as text until it is told to obey them, which this does."""
    if not stream.isatty():
        return False
    console = wintypes.HANDLE(msvcrt.get_osfhandle(stream.fileno()))
    mode = wintypes.DWORD()
    if not _kernel.GetConsoleMode(console, ctypes.byref(mode)):  # NUL passes for a terminal too
        return False
    return bool(_kernel.SetConsoleMode(console, mode.value | _ENABLE_VIRTUAL_TERMINAL_PROCESSING))


def is_closed_pipe(error: OSError) -> bool:
    """The error may also be "Invalid argument"."""
    return isinstance(error, BrokenPipeError) or (error.errno == errno.EINVAL and error.filename is None)


def shell_quote(argument: str) -> str:
    """cmd.exe knows only double quotes, and PowerShell takes those too."""
    if _PLAIN_ARGUMENT.fullmatch(argument):
        return argument
    escaped = argument.replace('"', '""')
    return f'"{escaped}"'


def complete_on_tab(names: dict[str, Any]) -> None:
    """Python has no readline here."""
