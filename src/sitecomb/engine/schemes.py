"""Finding out whether a host that was typed with no scheme speaks https."""

import asyncio
import logging

from msgspec import Struct

from sitecomb.engine.plan import Plan
from sitecomb.engine.turns import Turns
from sitecomb.fetch.protocol import Fetcher
from sitecomb.model.addresses import Address
from sitecomb.model.errors import RequestError, UsageError
from sitecomb.model.request import Request
from sitecomb.model.run import Run
from sitecomb.model.urls import hostname_of, is_loopback, origin_of, target_of, without_tls
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

_PROBE_TIMEOUT = 10.0


class Schemes(Struct):
    """The URL of each address, and the origins that are https only by guess, since neither scheme answered."""

    urls: dict[Address, str]
    unsettled: tuple[str, ...]


async def settle_schemes(plan: Plan, fetcher: Fetcher) -> Schemes:
    """Choose the scheme of each address that was typed without one: https, unless only http answers."""
    guessed = list({origin_of(address.url) for address in plan.addresses if address.scheme_guessed})
    settled = await _probe(plan, fetcher, guessed)

    def url_of(address: Address) -> str:
        origin = settled[origin_of(address.url)] if address.scheme_guessed else None
        return origin + target_of(address.url) if origin else address.url

    unsettled = tuple(origin for origin in guessed if not settled[origin])
    return Schemes({address: url_of(address) for address in plan.addresses}, unsettled)


async def settle_again(store: Store, plan: Plan, run: Run, fetcher: Fetcher) -> None:
    """Probe the hosts that have been down ever since a run began, and move the run to http where only that answers."""
    waiting = [origin for origin in run.settings.unsettled if store.requeue.is_unanswered(run.id, origin)]
    for origin, settled in (await _probe(plan, fetcher, waiting)).items():
        if settled == without_tls(origin):
            store.requeue.without_tls(run, origin)


async def _probe(plan: Plan, fetcher: Fetcher, guessed: list[str]) -> dict[str, str | None]:
    """For each https origin, itself or its http twin, whichever answers. None if neither does."""
    timeout = min(plan.options.timeout, _PROBE_TIMEOUT)
    turns = Turns(fetcher, host_ceiling=1)

    async def fault(origin: str) -> str | None:
        request = Request(f"{origin}/robots.txt")
        headers = {"user-agent": plan.options.user_agent}
        turn = await turns.take(request, timeout)
        try:
            async with asyncio.timeout(timeout), fetcher.fetch(request, headers):
                return None
        except (RequestError, TimeoutError) as error:
            return str(error) or "timed out"
        finally:
            turns.end(turn)

    async def settle(origin: str) -> str | None:
        plain = without_tls(origin)
        why = await fault(origin)
        if why is None:
            return origin
        if await fault(plain):
            return None
        if plan.has_secrets and not is_loopback(hostname_of(f"{origin}/")):
            raise UsageError(f"{origin} does not answer ({why}): write {plain} to send credentials unencrypted")
        log.info("Using %s, because https does not work there (%s).", plain, why)
        return plain

    return dict(zip(guessed, await asyncio.gather(*map(settle, guessed)), strict=True))
