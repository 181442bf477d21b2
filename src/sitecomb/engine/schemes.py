"""Finding out whether a host that was typed with no scheme speaks https."""

import asyncio
import logging

from sitecomb.engine.plan import Plan
from sitecomb.engine.turns import Turns
from sitecomb.fetch.protocol import Fetcher
from sitecomb.model.addresses import Address
from sitecomb.model.errors import RequestError, UsageError
from sitecomb.model.request import Request
from sitecomb.model.urls import hostname_of, is_loopback, origin_of, target_of, without_tls

log = logging.getLogger("sitecomb")

_PROBE_TIMEOUT = 10.0


async def settle_schemes(plan: Plan, fetcher: Fetcher) -> dict[Address, str]:
    """The URL of each address. One typed with no scheme is https, unless only http answers."""
    guessed = list({origin_of(address.url) for address in plan.addresses if address.scheme_guessed})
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

    async def settle(origin: str) -> str:
        plain = without_tls(origin)
        why = await fault(origin)
        if why is None or await fault(plain):
            return origin
        if plan.has_secrets and not is_loopback(hostname_of(f"{origin}/")):
            raise UsageError(f"{origin} does not answer ({why}): write {plain} to send credentials unencrypted")
        log.info("Using %s, because https does not work there (%s).", plain, why)
        return plain

    settled = dict(zip(guessed, await asyncio.gather(*map(settle, guessed)), strict=True))
    return {
        address: settled[origin_of(address.url)] + target_of(address.url) if address.scheme_guessed else address.url
        for address in plan.addresses
    }
