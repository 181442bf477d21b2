"""Which URLs belong to the site that is being crawled."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from functools import cache, lru_cache
from typing import Any, NoReturn

from sitecomb.model.errors import UsageError
from sitecomb.model.urls import folder_of, host_of, hostname_of, origin_of, target_of


class EnqueueStrategy(StrEnum):
    """What a URL must share with a start URL to be in scope."""

    SAME_HOSTNAME = "same-hostname"
    SAME_DOMAIN = "same-domain"
    SAME_ORIGIN = "same-origin"
    ALL = "all"

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise UsageError(f"{value!r} is not a scope: choose from {', '.join(cls)}")


class Scope:
    """The URLs at or beneath some anchors. An anchor is a URL that ends in a slash."""

    def __init__(self, strategy: EnqueueStrategy, anchors: Iterable[str]) -> None:
        self._site_of = _SITE_OF[strategy]
        self._folders: dict[str, tuple[str, ...]] = {}
        self._last_admitted: tuple[str, ...] = ()
        for anchor in anchors:
            self.add(anchor)

    def add(self, anchor: str) -> None:
        if not self.admits(anchor):
            self._folders[self._site_of(anchor)] = (*self.folders(anchor), target_of(anchor))

    def folders(self, url: str) -> tuple[str, ...]:
        """The paths that are in scope on this URL's site; none if it is another site."""
        return self._folders.get(self._site_of(url), ())

    def admits(self, url: str) -> bool:
        if url.startswith(self._last_admitted):  # most URLs are in the same place as the one before
            return True
        if not target_of(url).startswith(self.folders(url)):
            return False
        self._last_admitted = (f"{origin_of(url)}/" if self.folders(url)[-1] == "/" else folder_of(url),)
        return True


def domain_of(url: str) -> str:
    """The name that someone registered: `example.co.uk` for `shop.example.co.uk`."""
    return _registered(hostname_of(url))


def www_twin(url: str) -> str:
    """The same URL with `www.` added or taken away."""
    scheme, _, rest = url.partition("//")
    return f"{scheme}//{rest[4:] if rest.startswith('www.') else 'www.' + rest}"


@lru_cache(maxsize=4096)
def _registered(hostname: str) -> str:
    if hostname.startswith("[") or hostname.rpartition(".")[2].isdigit():
        return hostname
    return _suffixes().privatesuffix(hostname) or hostname


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList  # slow to load, and most crawls never ask

    return PublicSuffixList()


_SITE_OF: dict[EnqueueStrategy, Callable[[str], str]] = {
    EnqueueStrategy.SAME_HOSTNAME: host_of,  # another port is another service
    EnqueueStrategy.SAME_DOMAIN: domain_of,
    EnqueueStrategy.SAME_ORIGIN: origin_of,
    EnqueueStrategy.ALL: lambda url: "",
}
