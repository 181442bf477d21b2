"""A site that speaks HTTP/2, and can misbehave in ways that only that protocol allows."""

import asyncio
import contextlib
import ssl

import h2.config
import h2.connection
import h2.events
import h2.exceptions
import trustme

from tests.support.server import Answer, Hit, Site


def server_context(certificate):
    """The TLS settings of a server that shows this certificate."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    certificate.configure_cert(context)
    return context


def trusted_authority():
    """A new authority, whose certificate is written to ca.pem."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    return authority


class Http2Site(Site):
    """A route is a body, an Answer, or a function of the Hit that returns one, `STALL`, or an error code to reset with.

    A client that does not ask for HTTP/2 gets `over_http1` for every path.
    """

    STALL = object()  # the connection stays open, and never sends anything again

    def __init__(self, context, over_http1=None):
        context.set_alpn_protocols(["h2", "http/1.1"])
        self.allows_push = []
        self._over_http1 = over_http1
        super().__init__(tls=context)

    async def _answer(self, hit, writer):
        writer.write(Answer(self._over_http1).encode())
        return True

    async def _serve(self, reader, writer):
        if writer.get_extra_info("ssl_object").selected_alpn_protocol() != "h2":
            await super()._serve(reader, writer)
            return
        self._connections += 1
        with (
            contextlib.closing(writer),
            contextlib.suppress(OSError, asyncio.CancelledError, h2.exceptions.ProtocolError),
        ):
            await self._speak_http2(reader, writer, self._connections)

    async def _speak_http2(self, reader, writer, number):
        connection = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False, header_encoding="utf-8"))
        connection.initiate_connection()
        unsent = {}  # bodies, by stream
        while data := await reader.read(65536):
            for event in connection.receive_data(data):
                if isinstance(event, h2.events.RequestReceived):
                    await self._begin_answer(connection, event, number, unsent)
                elif isinstance(event, h2.events.StreamReset):
                    unsent.pop(event.stream_id, None)
            _send_what_fits(connection, unsent)
            writer.write(connection.data_to_send())

    async def _begin_answer(self, connection, event, number, unsent):
        headers = dict(event.headers)
        hit = Hit(headers[":path"], headers, 0, number, 0, headers[":method"], b"", "")
        self.hits.append(hit)
        self.allows_push.append(bool(connection.remote_settings.enable_push))

        route = self.routes.get(hit.path, self.routes.get("*", Answer("gone", 404)))
        route = route(hit) if callable(route) else route
        if route is self.STALL:
            await asyncio.Event().wait()
        if isinstance(route, int):
            connection.reset_stream(event.stream_id, route)
            return
        answer = route if isinstance(route, Answer) else Answer(route)
        fields = {":status": str(answer.status), "content-type": answer.type, **answer.headers}
        connection.send_headers(event.stream_id, list(fields.items()))
        unsent[event.stream_id] = memoryview(answer.body.encode() if isinstance(answer.body, str) else answer.body)


def _send_what_fits(connection, unsent):
    for stream, body in list(unsent.items()):
        while body and (room := min(connection.local_flow_control_window(stream), connection.max_outbound_frame_size)):
            connection.send_data(stream, bytes(body[:room]))
            body = unsent[stream] = body[room:]
        if not body:
            connection.end_stream(stream)
            del unsent[stream]
