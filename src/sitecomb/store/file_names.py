"""Any text as a path that stays inside its folder, on every system."""

import hashlib
import re
import unicodedata
from urllib.parse import unquote

from sitecomb.model.errors import UsageError
from sitecomb.model.urls import host_of, target_of

_UNSAFE = re.compile(
    r'[\x00-\x1f\x7f<>:"|?*\\\ud800-\udfff]|^\.|[. ]$|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)).', re.IGNORECASE
)
_LONGEST_PART, _LONGEST_PATH = 200, 800


def safe_name(name: object) -> str:
    """Slashes make folders. What could climb out, hide a file or upset a system is percent-encoded."""
    text = name if isinstance(name, str) else name.as_posix() if hasattr(name, "as_posix") else ""
    parts = [_part(part) for part in text.split("/") if part not in ("", ".")]
    if not parts:
        raise UsageError(f"{name!r} cannot be a file's name")
    path = "/".join(parts)
    return path if len(path.encode()) <= _LONGEST_PATH else flat_name(path)


def flat_name(path: str) -> str:
    """A name with no folders, which no other path gets."""
    return marked(path.rpartition("/")[2], path)


def folded(name: str) -> str:
    """What two names share that Windows or macOS would take for one."""
    return unicodedata.normalize("NFD", name).casefold()


def name_for_url(url: str) -> str:
    """`example.com/a/b.pdf`, so that no two URLs share a file."""
    path, _, query = target_of(url).partition("?")
    plain = unquote(path)
    folder, _, last = f"{host_of(url).replace(':', '_')}{plain}".rpartition("/")
    is_lossy = "\ufffd" in plain or "//" in path or plain.count("/") != path.count("/")
    return safe_name(f"{folder}/{marked(last or 'index', url) if query or is_lossy or not last else last}")


def _part(text: str) -> str:
    part = _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", text)
    return part if len(part.encode()) <= _LONGEST_PART else marked(part, part)


def marked(name: str, whole: str) -> str:
    """The name, cut short, with a digest of the whole before its extension."""
    stem, dot, extension = name.rpartition(".") if "." in name[-9:] else (name, "", "")
    return f"{stem[:40]}-{hashlib.sha256(whole.encode()).hexdigest()[:12]}{dot}{extension}"
