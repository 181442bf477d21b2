"""Turning any text into a path that stays inside its folder, on every system."""

import hashlib
import re
import unicodedata
from urllib.parse import unquote

from sitecomb.model.errors import UsageError
from sitecomb.model.urls import host_of, target_of

_UNSAFE = re.compile(
    r'[\x00-\x1f\x7f<>:"|?*\\\ud800-\udfff]'  # characters that some system refuses
    r"|^\.|[. ]$"  # a leading dot hides a file, and Windows drops a trailing dot or space
    r"|^(?=(?:con|conin\$|conout\$|prn|aux|nul|(?:com|lpt)[\d¹²³]) *(?:\.|$)).",  # a device's name on Windows
    re.IGNORECASE,
)
_LONGEST_PART = 200  # bytes
_LONGEST_PATH = 800


def safe_name(name: object) -> str:
    """A safe relative path. Slashes make folders. What could climb out, hide a file or upset a system is encoded."""
    if isinstance(name, str):
        text = name
    elif hasattr(name, "as_posix"):
        text = name.as_posix()
    else:
        text = ""

    parts = [_safe_part(part) for part in text.split("/") if part not in ("", ".")]
    if not parts:
        raise UsageError(f"{name!r} cannot be a file's name")
    path = "/".join(parts)
    return path if len(path.encode()) <= _LONGEST_PATH else flat_name(path)


def name_for_url(url: str) -> str:
    """A path like `example.com/a/b.pdf`, which no other URL gets."""
    path, _, query = target_of(url).partition("?")
    decoded = unquote(path)
    host = host_of(url).replace(":", "_")
    folder, _, last = f"{host}{decoded}".rpartition("/")

    is_lossy = "\ufffd" in decoded or "//" in path or decoded.count("/") != path.count("/")
    may_collide = query or is_lossy or not last
    if may_collide:
        last = marked(last or "index", url)
    return safe_name(f"{folder}/{last}")


def flat_name(path: str) -> str:
    """A name with no folders, which no other path gets."""
    return marked(path.rpartition("/")[2], path)


def marked(name: str, whole: str) -> str:
    """The name, cut short, with a digest of `whole` before its extension."""
    digest = hashlib.sha256(whole.encode()).hexdigest()[:12]
    if "." not in name[-9:]:
        return f"{name[:40]}-{digest}"
    stem, _, extension = name.rpartition(".")
    return f"{stem[:40]}-{digest}.{extension}"


def folded(name: str) -> str:
    """A form that is equal for any two names that Windows or macOS would take for the same."""
    return unicodedata.normalize("NFD", name).casefold()


def _safe_part(text: str) -> str:
    part = _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", text)
    return part if len(part.encode()) <= _LONGEST_PART else marked(part, part)
