"""What a page declares about itself, and what of that counts because the start page does not declare it too."""

from msgspec import Struct

from sitecomb.engine.parts import Engine
from sitecomb.model.request import Request, Source
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import resolve
from sitecomb.plugins.shapes.patterns import parts_of

_MEMO = "start page"


class StartPage(Struct):
    """The signals of a run's start pages, as a memo and as an event. `url` is the first of those pages."""

    run: int
    url: str
    noindex: bool
    nofollow: bool
    names_other_canonical: bool


class Signals:
    """Reads a page's signals. A staging site that is all noindex, for one, says nothing of any page by that."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        stored = engine.store.state.recall(_MEMO, StartPage)
        self._start = stored if stored and stored.run == engine.run.id else None
        engine.frontier.subscribe(StartPage, self._add)

    @property
    def start_url(self) -> str | None:
        """The URL of the start page, once it has answered."""
        return self._start.url if self._start else None

    def note(self, request: Request, record: PageRecord) -> None:
        """Keep the signals of a start page. In a run that begins at a sitemap, the first page stands in for one."""
        if (self._start and request.source is not Source.START) or record.status != 200 or not record.is_html:
            return
        before = self._start
        is_copy = _names_other_canonical(request.url, record)
        start = self._add(StartPage(self._engine.run.id, request.url, *_directives(record), is_copy))
        if start != before:
            self._engine.store.state.remember(_MEMO, start)
            self._engine.frontier.publish(start)

    def is_noindex(self, record: PageRecord) -> bool:
        """Whether the page is noindex, and the start page is not."""
        return bool(record.noindex) and not (self._start and self._start.noindex)

    def is_nofollow(self, record: PageRecord) -> bool:
        """Whether the page is nofollow, and the start page is not."""
        return bool(record.nofollow) and not (self._start and self._start.nofollow)

    def is_declared_copy(self, url: str, record: PageRecord) -> bool:
        """Whether the page's canonical link names another page, and the start page's does not."""
        return _names_other_canonical(url, record) and not (self._start and self._start.names_other_canonical)

    def _add(self, page: StartPage) -> StartPage:
        first = self._start or page
        self._start = StartPage(
            first.run,
            first.url,
            first.noindex or page.noindex,
            first.nofollow or page.nofollow,
            first.names_other_canonical or page.names_other_canonical,
        )
        return self._start


def _directives(record: PageRecord) -> tuple[bool, bool]:
    return bool(record.noindex), bool(record.nofollow)


def _names_other_canonical(url: str, record: PageRecord) -> bool:
    """Another scheme, host or order of parameters makes no other page here."""
    canonical = resolve(record.canonical) if record.canonical else None
    if canonical is None:
        return False
    own = parts_of(url)
    named = parts_of(canonical)
    return (own.segments, sorted(own.pairs)) != (named.segments, sorted(named.pairs))
