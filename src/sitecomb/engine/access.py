"""What a crawl needs to reach a site: its cookies, proxies and certificate authorities."""

import re
from collections.abc import Sequence

from sitecomb.fetch.cookies import CookieJars
from sitecomb.fetch.http import HttpFetcher
from sitecomb.fetch.network import AddressGuard
from sitecomb.fetch.proxies import Proxies
from sitecomb.formats.cookies import Login, parse_cookies
from sitecomb.model.errors import UsageError
from sitecomb.model.options import Options
from sitecomb.model.scope import domain_of
from sitecomb.store.files import read_text

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


class Access:
    """Reads the files that the options name. `urls` are those that the user named, if they are known yet."""

    def __init__(self, options: Options, urls: Sequence[str], guard: AddressGuard) -> None:
        self.guard = guard
        self.login = _read_login(options.cookies, urls)
        self.jars = CookieJars(self.login.cookies)
        self.proxies = Proxies(tuple(options.proxy or ()))
        self._authorities = _read_authorities(options.ca_bundle)

    def http_fetcher(self) -> HttpFetcher:
        """Make an HTTP fetcher, which the caller closes."""
        return HttpFetcher(self.guard, self.jars, self.proxies, self._authorities)


def _read_login(path: str | None, urls: Sequence[str]) -> Login:
    login = parse_cookies(read_text(path), path) if path else Login()
    if login.cookies and not login.origins and urls:
        sites = set(map(domain_of, urls))
        own = [cookie for cookie in login.cookies if domain_of(cookie.url) in sites]
        if all(cookie.is_expired for cookie in own):
            what = "has only expired cookies" if own else "has no cookie"
            raise UsageError(f"{path} {what} for {min(sites)}: log in, and save it again")
    return login


def _read_authorities(path: str | None) -> list[str]:
    if not path:
        return []
    certificates = _CERTIFICATE.findall(read_text(path))
    if not certificates:
        raise UsageError(f"{path} holds no certificate in PEM, which begins with -----BEGIN CERTIFICATE-----")
    return certificates
