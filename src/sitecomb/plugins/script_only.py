"""Noticing that a plain crawl has met a page which needs a browser."""

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.plugin import Plugin
from sitecomb.formats.scripts import needs_scripts
from sitecomb.model.outcome import Note, NoteKind
from sitecomb.model.request import Source

_MOST_LOOKS = 50
_ADVICE = "it is empty until its scripts have run: to run them, use --render or --render-auto (render=True)"


class ScriptOnlyDetector(Plugin):
    """Warns once that a page needs a browser. It looks at only a few pages: start pages, and pages with no links."""

    def __init__(self) -> None:
        self._looks_left = _MOST_LOOKS

    async def on_outcome(self, exchange: Exchange) -> None:
        """Add a warning to the first page that is empty without its scripts."""
        response = exchange.response
        record = exchange.outcome.page
        if not (self._looks_left and response and record and response.is_html):
            return
        is_reused = record.reuse and exchange.policy.links_only
        has_links = exchange.request.source is not Source.START and b"<a " in (response.body or b"")
        if record.status != 200 or record.rendered or is_reused or has_links:
            return

        self._looks_left -= 1
        page = exchange.page
        if page and needs_scripts(page):
            self._looks_left = 0
            exchange.outcome.notes.append(Note(exchange.request.url, None, _ADVICE, NoteKind.SHELL))
