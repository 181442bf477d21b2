"""Noting when the site's certificates expire, for the audit."""

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.fetch.certificates import expiry_of
from sitecomb.fetch.protocol import Reply
from sitecomb.model.outcome import Note, NoteKind
from sitecomb.model.urls import origin_of

_MOST_HOSTS = 1_000


class CertificateDates(Plugin):
    """Reads the certificate that came with each host's first answer, so it makes no connection of its own."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._hosts: set[str] = set()

    async def on_headers(self, exchange: Exchange, reply: Reply) -> None:
        """Store the date as a note of the run."""
        url = exchange.request.url
        if reply.certificate is None or exchange.lease.host in self._hosts:
            return
        if len(self._hosts) >= _MOST_HOSTS or not self._engine.link_filter.is_on_site(url):
            return

        self._hosts.add(exchange.lease.host)
        if expiry := expiry_of(reply.certificate()):
            note = Note(f"{origin_of(url)}/", None, expiry.isoformat(), NoteKind.CERTIFICATE)
            self._engine.store.runs.add_note(self._engine.run.id, note)
