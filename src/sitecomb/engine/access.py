"""What a crawl gets in with: its cookies, proxies, certificate authorities and browser."""

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from typing import TYPE_CHECKING

from sitecomb.fetch.cookies import CookieJars
from sitecomb.fetch.http import HttpFetcher
from sitecomb.fetch.network import AddressGuard
from sitecomb.fetch.proxies import Proxies
from sitecomb.formats.cookies import Login, parse_cookies
from sitecomb.model.errors import UsageError, needs_extra
from sitecomb.model.options import Options
from sitecomb.model.scope import domain_of
from sitecomb.store.files import read_text

if TYPE_CHECKING:
    from sitecomb.fetch.browser.pool import Browser

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


class Access:
    def __init__(self, options: Options, urls: Sequence[str], guard: AddressGuard) -> None:
        """`urls` are those that the user named, if they are known yet."""
        self._login, self._authorities = _read_login(options.cookies, urls), _read_authorities(options.ca_bundle)
        self.guard, self.jars = guard, CookieJars(self._login.cookies)
        self.proxies = Proxies(tuple(options.proxy or ()))
        self.browser: Browser | None = None  # while it is open

    @asynccontextmanager
    async def opened(self, for_browser: Options | None) -> AsyncIterator[HttpFetcher]:
        async with AsyncExitStack() as opened:
            http = opened.enter_context(closing(HttpFetcher(self.guard, self.jars, self.proxies, self._authorities)))
            if for_browser:
                with needs_extra("browser", "rendering"):
                    from sitecomb.fetch.browser.pool import open_browser
                self.browser = await opened.enter_async_context(open_browser(for_browser, self.jars, self._login))
            yield http


def _read_login(path: str | None, urls: Sequence[str]) -> Login:
    login = parse_cookies(read_text(path), path) if path else Login()
    if login.cookies and not login.origins and urls:
        sites = set(map(domain_of, urls))
        own = [cookie for cookie in login.cookies if domain_of(cookie.url) in sites]
        if all(cookie.is_over for cookie in own):
            what = "has only expired cookies" if own else "has no cookie"
            raise UsageError(f"{path} {what} for {min(sites)}: log in, and save it again")
    return login


def _read_authorities(path: str | None) -> list[str]:
    if not path:
        return []
    if not (found := _CERTIFICATE.findall(read_text(path))):
        raise UsageError(f"{path} holds no certificate in PEM, which begins with -----BEGIN CERTIFICATE-----")
    return found
