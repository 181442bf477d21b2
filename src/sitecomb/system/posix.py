"""Linux and macOS. Every command imports this module, so each function imports what only it needs."""

# ruff: noqa: E402
import sys

assert sys.platform != "win32"  # mypy then skips the rest for Windows

import fcntl
import os
import signal
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import IO, TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from subprocess import Popen

_IS_MACOS = sys.platform == "darwin"
_MACOS_BROWSERS = ("Chromium", "Google Chrome", "Microsoft Edge")

# Processes and signals

STOP_SIGNALS: tuple[signal.Signals, ...] = (signal.SIGINT, signal.SIGTERM)
HAS_ALARM = True  # whether a signal can interrupt the main thread's sleep or wait
CAN_POLL_PIPES = True
APART_FROM_CTRL_C: dict[str, Any] = {"start_new_session": True}  # the arguments for `Popen`


def new_event_loop() -> "AbstractEventLoop":
    """The fastest event loop that can also start processes."""
    import uvloop

    return uvloop.new_event_loop()


def usable_cores() -> int:
    """Count the cores that this process may run on."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def is_root() -> bool:
    """Whether this process belongs to the superuser."""
    return os.geteuid() == 0


def is_running(pid: int) -> bool:
    """Whether a process has this id."""
    try:
        os.kill(pid, 0)  # signal 0 only asks
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def has_parent(pid: int) -> bool:
    """Whether the process that started this one, and had this id, is still alive."""
    return os.getppid() == pid


def terminate_self() -> None:
    """From any thread: send SIGTERM to this process."""
    os.kill(os.getpid(), signal.SIGTERM)


def kill_tree(process: "Popen[bytes]") -> None:
    """Kill a child that was started `APART_FROM_CTRL_C`, and whatever it has started."""
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    process.kill()


def limit_memory(pid: int, most: int) -> None:
    """Keep a child to so many bytes, and from leaving a core file. macOS has no way to do this."""
    if sys.platform == "linux":
        import resource

        with suppress(PermissionError):  # the limit is lower already
            resource.prlimit(pid, resource.RLIMIT_DATA, (most, most))
        resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))


def start_alarm(handler: Callable[[int, FrameType | None], None], first: float, interval: float) -> Callable[[], None]:
    """Call `handler` on `ring_alarm`, and at intervals of processor time. Returns the function that ends this."""
    earlier_handler = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, first, interval)

    def stop() -> None:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        # By default the signal ends the process, and one may still be on its way.
        signal.signal(signal.SIGVTALRM, earlier_handler or signal.SIG_IGN)

    return stop


def ring_alarm(thread: int) -> None:
    """From any thread: make the main thread, whose id is given, call the alarm's handler."""
    signal.pthread_kill(thread, signal.SIGVTALRM)


def widen_pipe(pipe: IO[bytes], size: int) -> None:
    """Let a pipe hold so many bytes, if the system allows it."""
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, size)


def unblock_pipe(pipe: IO[bytes]) -> None:
    """Make a write to a full pipe raise BlockingIOError."""
    os.set_blocking(pipe.fileno(), False)


# The network


def free_descriptors(most: int) -> int:
    """Count the files and sockets that this process may still open, up to `most`."""
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limit == resource.RLIM_INFINITY:
        return most
    try:
        return min(most, limit - len(os.listdir("/dev/fd")))  # noqa: PTH208 - only the count matters
    except OSError:
        return min(most, limit) // 2


def trusted_certificates() -> list[bytes] | None:
    """The authorities that the system trusts, in DER. None means that they are in OpenSSL's usual places."""
    if not _IS_MACOS:
        return None
    import wassima

    return list(wassima.root_der_certificates())


def installed_browsers() -> list[Path]:
    """Where installers put browsers of Chromium's family, if that is not on the PATH."""
    if not _IS_MACOS:
        return []
    folders = (Path("/Applications"), Path.home() / "Applications")
    return [folder / f"{name}.app/Contents/MacOS/{name}" for name in _MACOS_BROWSERS for folder in folders]


# Files

LONGEST_PATH = 1023 if _IS_MACOS else 4095
HAS_EXACT_NAMES = not _IS_MACOS  # whether a file is found only by the very spelling of its name
HAS_DEVICE_NAMES = False  # whether names such as `aux` are reserved in every folder
HAS_FILE_MODES = True  # whether a mode keeps other accounts out of a file
OPEN_PLAIN_FILE = os.O_NOFOLLOW | os.O_NONBLOCK  # for `os.open`: follow no link, and wait for no named pipe
SQLITE_WITHOUT_LOCKS = "unix-none"  # the name of a VFS


def replace_file(source: str | Path, target: str | Path) -> None:
    """Rename a file, in the place of any other. Raises IsADirectoryError if a folder has the name."""
    os.replace(source, target)  # noqa: PTH105 - making a Path would cost as much


def lock_file(file: IO[bytes]) -> None:
    """Wait for the file's lock, which is held until the file is closed. It holds up no reader."""
    fcntl.flock(file, fcntl.LOCK_EX)


def is_own_file(status: os.stat_result) -> bool:
    """Whether this process's account owns the file."""
    return status.st_uid == os.geteuid()


def is_open_to_others(status: os.stat_result) -> bool:
    """Whether the file's mode lets other accounts in."""
    return bool(status.st_mode & (stat.S_IRWXG | stat.S_IRWXO))


def cache_folder() -> Path:
    """The folder in which this account's programs keep what they can make again."""
    usual = "Library/Caches" if _IS_MACOS else ".cache"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / usual)


def correct_media_types() -> None:
    """Make `mimetypes` right about the files of web sites. Here it is right already."""


# The terminal

END_OF_INPUT = "Ctrl-D"


def prepare_streams() -> None:
    """Make standard output and error fit for any text. Here the locale has seen to that."""


def takes_escape_codes(stream: TextIO) -> bool:
    """Whether a stream is a terminal that can erase a line."""
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def is_closed_pipe(error: OSError) -> bool:
    """Whether a write has failed because its reader has gone."""
    return isinstance(error, BrokenPipeError)


def shell_quote(argument: str) -> str:
    """An argument as the user must type it."""
    import shlex

    return shlex.quote(argument)


def complete_on_tab(names: dict[str, Any]) -> None:
    """Have Tab complete these names and their attributes at a Python prompt."""
    with suppress(ImportError):  # Python can be built without readline
        import readline
        import rlcompleter

        readline.set_completer(rlcompleter.Completer(names).complete)
        is_libedit = "libedit" in (readline.__doc__ or "")  # as on macOS
        readline.parse_and_bind("bind ^I rl_complete" if is_libedit else "tab: complete")
