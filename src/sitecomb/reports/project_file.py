"""A `sitecomb.toml`: a project's site, options, ignored findings and routine."""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sitecomb.formats.user_files.project_keys import AUDIT_KEYS, CRAWL_KEYS, KEYS, VARIABLE, checked_keys
from sitecomb.model.addresses import looks_like_url, parse_address
from sitecomb.model.errors import UsageError
from sitecomb.model.options import Options
from sitecomb.model.urls import host_of
from sitecomb.store.files import read_text

_CREDENTIALS = ("auth", "bearer", "headers")


class ProjectFile:
    """The settings in a `sitecomb.toml`. A wrong key or value raises UsageError, which names the file.

        project = ProjectFile("sitecomb.toml")
        audit = await audit_site(project.site, project.options(), **project.audit_arguments())

    A `${NAME}` is looked up in the environment when its value is asked for, so only the secrets in use must be set.
    """

    def __init__(self, path: str | os.PathLike[str] = "sitecomb.toml") -> None:
        self.path = Path(path).expanduser()
        text = read_text(os.fspath(path))
        with self.naming_file():
            try:
                self._written = checked_keys(tomllib.loads(text))
            except tomllib.TOMLDecodeError as error:
                raise UsageError(f"it is not TOML: {error}") from None
            _check_options(self._written)

    @property
    def site(self) -> str | None:
        """The URL or the folder that the file is for."""
        return self.values(["site"]).get("site")

    def values(self, keys: Iterable[str]) -> dict[str, Any]:
        """The values of those of the keys that the file has, as the library takes them."""
        with self.naming_file():
            return {key: self._value(key) for key in keys if key in self._written}

    def options(self) -> Options:
        """The options of the crawl. The notify URL is not among them."""
        values = self.values(CRAWL_KEYS)
        with self.naming_file():
            return Options(**values)

    def audit_arguments(self) -> dict[str, Any]:
        """The further keyword arguments of `audit_site`."""
        return self.values(AUDIT_KEYS)

    def is_for(self, site: str) -> bool:
        """Whether a URL or a folder is the file's site. A file that names no site is for any."""
        own = self.values(["site", "base_url"]).values()
        return self.site is None or _place(site) in map(_place, own)

    @contextmanager
    def naming_file(self) -> Iterator[None]:
        """Put the file's name before a UsageError of the block."""
        try:
            yield
        except UsageError as error:
            raise UsageError(f"{self.path}: {error}") from None

    def _value(self, key: str) -> Any:
        value = _expanded(self._written[key], key)
        if key == "ignore" and isinstance(value, dict):
            return tuple(_ignore_entries(value))

        is_list = KEYS[key].type == str | list[str] or key == "ignore"
        if is_list:
            texts = [value] if isinstance(value, str) else value
            return tuple(map(self._beside_file, texts) if KEYS[key].is_path else texts)
        return self._beside_file(value) if _is_path(key, value) else value

    def _beside_file(self, path: str) -> str:
        return path if path == "-" else str(self.path.parent / Path(path).expanduser())


def _check_options(written: dict[str, Any]) -> None:
    """Check now what needs no variable, so that the error names its key."""
    for key in CRAWL_KEYS.keys() & written.keys():
        if not VARIABLE.search(str(written[key])):
            try:
                Options(**{key: written[key]})
            except UsageError as error:
                raise UsageError(f"{key}: {error}") from None

    has_credentials = any(VARIABLE.search(str(written.get(key))) for key in _CREDENTIALS)
    if has_credentials and "site" not in written:
        raise UsageError('credentials need the site that they are for: add site = "https://example.com/"')


def _expanded(value: Any, key: str) -> Any:
    def look_up(match: re.Match[str]) -> str:
        if not os.environ.get(match[1]):
            raise UsageError(f"{key} needs the environment variable {match[1]}, which is not set")
        return os.environ[match[1]]

    if isinstance(value, dict):
        return {name: _expanded(each, key) for name, each in value.items()}
    if isinstance(value, list):
        return [_expanded(each, key) for each in value]
    return VARIABLE.sub(look_up, value) if isinstance(value, str) else value


def _ignore_entries(table: dict[str, bool | str | list[str]]) -> Iterator[str]:
    """An `[ignore]` table as `--ignore` takes it."""
    for code, patterns in table.items():
        if code.replace("-", "_") in KEYS and code != "content":  # that is a group of rules too
            raise UsageError(f"{code} has landed in [ignore]: write it at the top of the file, above any [table]")
        if patterns is True:
            yield code
        elif patterns:
            yield from (f"{code}:{pattern}" for pattern in ([patterns] if isinstance(patterns, str) else patterns))


def _is_path(key: str, value: Any) -> bool:
    if key == "site":
        return not looks_like_url(value)
    if key == "storage":
        return ":" not in value
    if key == "browser":
        return Path(value).name != str(value)  # a bare name is looked for on the PATH
    return KEYS[key].is_path


def _place(site: str) -> str:
    """What two spellings of one site share: the host without `www`, or the folder's real path."""
    if looks_like_url(site):
        return host_of(parse_address(site).url).removeprefix("www.")
    return os.path.realpath(site)
