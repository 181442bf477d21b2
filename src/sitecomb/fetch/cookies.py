"""A crawl's cookies. A jar cannot be copied whole, so each header is also kept with its URL."""

import hashlib
from collections.abc import Iterable

import wreq

from sitecomb.formats.cookies import Cookie
from sitecomb.model.response import GIVEN_COOKIE, SetCookie
from sitecomb.model.scope import domain_of
from sitecomb.model.urls import host_of, hostname_of, origin_of


class CookieJars:
    """Cookies ignore ports, so those of the user are in jars apart, for the origins that the user named."""

    def __init__(self, given: Iterable[Cookie] = ()) -> None:
        self._given = [cookie for cookie in given if not cookie.is_over]
        self._shared, self._login = wreq.Jar(), wreq.Jar()
        self._own: dict[str, wreq.Jar] = {}  # for a Cookie header
        self._origins: list[str] = []  # that are not yet among the sites
        self._sites: set[tuple[str, str]] = set()
        self.all: dict[str, SetCookie] = {}  # by slot, oldest first
        self.unsaved: dict[str, SetCookie] = {}
        self.has_login = False
        self._given_names = {cookie.name for cookie in self._given}  # of those that the site has not cleared
        self._cleared: list[str] = []

    def name(self, origins: Iterable[str]) -> None:
        """Take the given cookies of these sites. One that was taken before does not replace what has come since."""
        self._origins += origins
        if self._given:
            domains = {domain for domain, _ in self._named_sites()}
            for cookie in (each for each in self._given if domain_of(each.url) in domains):
                slot = GIVEN_COOKIE + hashlib.sha256(f"{cookie.url} {cookie.header}".encode()).hexdigest()[:16]
                if slot not in self.all:
                    self.restore([new := SetCookie(slot, cookie.url, cookie.header)])
                    self.unsaved[slot] = new

    def trusts(self, url: str) -> bool:
        return _site_of(url) in self._named_sites()

    def note(self, url: str, headers: Iterable[str]) -> list[SetCookie]:
        """Returns those that are news.

        A jar has taken the headers already, but it admits public suffixes, misreads some dates, and would count a
        Max-Age anew after a resume. So each is put there again as a browser reads it.
        """
        new = []
        for read in filter(None, (Cookie.set_by(header, url) for header in headers)):
            if read.name in self._given_names and (read.is_over or not read.value) and self.trusts(url):
                self._given_names.remove(read.name)
                self._cleared.append(read.name)
            slot = f"{origin_of(url)} {read.name} {read.domain} {read.path}"
            known = self.all.get(slot)
            if known and known.header == read.header and not self.has_login:
                self.restore([known])
            else:
                self.restore([cookie := SetCookie(slot, url, read.header)])
                self.unsaved.pop(slot, None)
                self.unsaved[slot] = cookie
                new.append(cookie)
        return new

    def take_cleared(self) -> list[str]:
        """The names of the user's cookies that the site has cleared since the last call."""
        cleared = self._cleared
        self._cleared = []
        return cleared

    def restore(self, cookies: Iterable[SetCookie]) -> None:
        for cookie in cookies:
            self.all.pop(cookie.slot, None)
            self.all[cookie.slot] = cookie
            self._login.add(cookie.header, cookie.url)
            if cookie.slot.startswith(GIVEN_COOKIE):
                self.has_login = True
            else:
                for jar in filter(None, [self._shared, self._own.get(origin_of(cookie.url))]):
                    jar.add(cookie.header, cookie.url)

    def jar(self, url: str, header: str | None) -> wreq.Jar:
        """`header` is the Cookie header that the user gave for this origin."""
        if not header:
            return self._login if self.has_login and self.trusts(url) else self._shared
        if (origin := origin_of(url)) not in self._own:
            jar = self._own[origin] = wreq.Jar()
            for pair in header.split(";"):
                jar.add(f"{pair.strip()}; Path=/", origin)
                self._given_names.add(pair.partition("=")[0].strip())
            for cookie in self.all.values():
                if origin_of(cookie.url) == origin or cookie.slot.startswith(GIVEN_COOKIE):
                    jar.add(cookie.header, cookie.url)
        return self._own[origin]

    def _named_sites(self) -> set[tuple[str, str]]:
        while self._origins:  # only when asked, since the list of suffixes is slow to load
            self._sites.add(_site_of(f"{self._origins.pop()}/"))
        return self._sites


def _site_of(url: str) -> tuple[str, str]:
    """Its registered domain, and its port unless that is the default."""
    return domain_of(url), host_of(url).removeprefix(hostname_of(url))
