"""Posting notifications to the user's URL, through the project's outbox. Each arrives at least once.

The URL is a secret. It is never stored, and no message holds it.
"""

import asyncio
import hashlib
import logging
from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import Any

import msgspec

from sitecomb.engine.access import Access
from sitecomb.fetch.network import AddressGuard, Resolver
from sitecomb.fetch.protocol import Fetcher
from sitecomb.formats.printable import printable
from sitecomb.model.addresses import Address, parse_address
from sitecomb.model.errors import RequestError, SitecombError
from sitecomb.model.options import Options
from sitecomb.model.outcome import NOTIFY, Message
from sitecomb.model.request import JSON_TYPE, Request
from sitecomb.model.urls import hostname_of
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

_TIMEOUT = 10.0
_WAITS = (0.5, 2.0)  # before the second and the third try


def queue_notification(store: Store, occasion: str, lines: Iterable[str], details: Mapping[str, Any]) -> None:
    """Put a notification in the outbox. Its `text` is the lines, and `details` are its further fields.

    Its `id` follows from its occasion and content. So one that is queued again after a crash has the same id, and one
    that repeats the last is dropped.
    """
    # In a chat, `<!channel>` in a crawled value would call everyone.
    text = "\n".join(printable(" ".join(line.splitlines())) for line in lines).replace("<", "\u2039")
    payload = {"project": store.project, "text": text, **details}
    uid = hashlib.sha256(occasion.encode() + msgspec.json.encode(payload)).hexdigest()[:32]
    store.state.post_once(Message(uid, store.project, NOTIFY, {"id": uid, **payload}))


async def send_notifications(store: Store, options: Options, resolver: Resolver | None = None) -> None:
    """Post what is in the outbox to `options.notify`, oldest first. What is not taken stays for the next time."""
    waiting = store.state.unsent_notifications() if options.notify else []
    if not (options.notify and waiting):
        return

    # The crawl's headers, cookies and proxies are for its sites, and the user has named this host.
    address = parse_address(options.notify)
    guard = AddressGuard(resolver or Resolver(), [hostname_of(address.url)], options.public_only)
    try:
        with closing(Access(Options(ca_bundle=options.ca_bundle), [], guard).http_fetcher()) as fetcher:
            for message in waiting:
                await _post_patiently(fetcher, address, options.user_agent, message)
                store.state.forget_sent([message])
    except SitecombError as error:
        cause = str(error).replace(address.url, "its URL").replace(hostname_of(address.url), "its host")
        log.warning("A notification of %s could not be sent, and is kept for later: %s.", store.project, cause)


async def _post_patiently(fetcher: Fetcher, address: Address, user_agent: str, message: Message) -> None:
    request = Request(address.url, method="POST", body=msgspec.json.encode(message.payload), uses_jar=False)
    headers = {"user-agent": user_agent, "content-type": JSON_TYPE, "accept": "*/*", **dict(address.headers)}
    for wait in _WAITS:
        try:
            return await _post(fetcher, request, headers)
        except RequestError as error:
            if not error.transient:
                raise
        await asyncio.sleep(wait)
    return await _post(fetcher, request, headers)


async def _post(fetcher: Fetcher, request: Request, headers: Mapping[str, str]) -> None:
    """Raise RequestError unless the answer is a success. A redirect is not followed, since it would take the data."""
    try:
        async with asyncio.timeout(_TIMEOUT), fetcher.fetch(request, headers) as reply:
            status = reply.status
    except TimeoutError:
        raise RequestError(f"there was no answer in {_TIMEOUT:g} s") from None
    if not 200 <= status < 300:
        raise RequestError(f"the server answered {status}", transient=status >= 500)
