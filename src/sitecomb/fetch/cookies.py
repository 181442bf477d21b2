"""A crawl's cookies. The HTTP library's jar cannot be copied whole, so each header is also kept with its URL."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import quote, unquote

import wreq

from sitecomb.fetch.cookie_quota import CookieQuota
from sitecomb.formats.cookies import Cookie
from sitecomb.model.limits import COOKIE_BYTES
from sitecomb.model.response import GIVEN_COOKIE, SetCookie
from sitecomb.model.scope import domain_of
from sitecomb.model.urls import host_of, hostname_of, origin_of

_Site = tuple[str, str]  # a registered domain, and a port unless it is the default
_SESSION_MARK = "@"  # begins the slots of a named session, before its name
_LOGIN_MARK = "; Priority=High"  # ends the stored header of a login's cookie, which is never evicted


class CookieJars:
    """The cookies that sites have set, and those that the user gave.

    Cookies ignore ports. So the user's cookies have jars of their own, which serve only the origins that the user
    named: a login must not reach another service on the same host.

    A named session has jars of its own, which `of` gives. They begin empty, and are saved and restored with these.
    """

    def __init__(self, given: Iterable[Cookie] = ()) -> None:
        self.all: dict[str, SetCookie] = {}  # by slot, oldest first
        self.unsaved: dict[str, SetCookie] = {}
        self.has_login = False

        self._sessions: dict[str, CookieJars] = {}
        self._slot_prefix = ""
        self._public_jar = wreq.Jar()  # what sites have set
        self._login_jar = wreq.Jar()  # the same, and the user's file of cookies
        self._header_jars: dict[str, wreq.Jar] = {}  # by origin, where the user gave a Cookie header

        self._given = [cookie for cookie in given if not cookie.is_expired]
        self._given_names = {cookie.name for cookie in self._given}  # until the site clears them
        self._login_names: set[str] = set()  # of the user's cookies, and of those that answered a password
        self._quotas: defaultdict[str, CookieQuota] = defaultdict(CookieQuota)  # by registered domain
        self._cleared: list[str] = []
        self._sites: set[_Site] = set()
        self._new_origins: list[str] = []  # named, but not yet among the sites

    def of(self, session: str | None) -> "CookieJars":
        """The jars of a named session, or else these."""
        if not session:
            return self
        if session not in self._sessions:
            jars = self._sessions[session] = CookieJars()
            jars.unsaved = self.unsaved
            jars._slot_prefix = f"{_SESSION_MARK}{quote(session)} "
        return self._sessions[session]

    def jar(self, url: str, header: str | None) -> wreq.Jar:
        """The jar for a request. `header` is the Cookie header that the user gave for its origin."""
        if not header:
            return self._login_jar if self.has_login and self.trusts(url) else self._public_jar

        origin = origin_of(url)
        if origin not in self._header_jars:
            self._header_jars[origin] = self._new_header_jar(origin, header)
        return self._header_jars[origin]

    def trust(self, origins: Iterable[str]) -> None:
        """Trust the sites of origins that the user named, and load the user's cookies for them."""
        self._new_origins += origins
        if not self._given:
            return

        domains = {domain for domain, _ in self._trusted_sites()}
        for cookie in self._given:
            if domain_of(cookie.url) in domains:
                self._load_given(cookie)

    def trusts(self, url: str) -> bool:
        """Whether the user's cookies may be sent to a URL."""
        return _site_of(url) in self._trusted_sites()

    def note(self, url: str, headers: Iterable[str], answers_password: bool = False) -> list[SetCookie]:
        """Take a response's Set-Cookie headers, and return the cookies that are to be saved.

        The request's jar has taken the headers already. But it admits public suffixes, misreads some dates, and would
        count a Max-Age anew after a resume. So each cookie is put in again, as a browser reads it.
        """
        new = []
        for cookie in filter(None, (Cookie.set_by(header, url) for header in headers)):
            is_cleared = cookie.is_expired or not cookie.value
            if is_cleared and cookie.name in self._given_names and self.trusts(url):
                self._given_names.remove(cookie.name)
                self._cleared.append(cookie.name)

            slot = f"{self._slot_prefix}{origin_of(url)} {cookie.name} {cookie.domain} {cookie.path}"
            known = self.all.get(slot)
            is_login = answers_password or cookie.name in self._login_names
            header = cookie.header + _LOGIN_MARK if is_login else cookie.header
            if cookie.size > COOKIE_BYTES:
                self._put_in_jars(known or SetCookie(slot, url, cookie.deleted().header))
            elif known and known.header == header and not self.has_login:
                self._put(known)
            else:
                new.append(self._add(SetCookie(slot, url, header), cookie))
        return new

    def restore(self, cookies: Iterable[SetCookie]) -> None:
        """Put cookies into their sessions' jars, without marking them as unsaved."""
        for stored in cookies:
            self.of(_session_of(stored))._restore(stored)

    def take_cleared(self) -> list[str]:
        """The names of the user's cookies that the site has cleared since the last call."""
        cleared = self._cleared
        self._cleared = []
        return cleared

    def _restore(self, stored: SetCookie) -> None:
        if stored.is_evicted:
            self._remove(stored.slot)
            return
        self._put(stored)
        if cookie := Cookie.set_by(stored.header, stored.url):
            self._make_room(stored, cookie)

    def _add(self, stored: SetCookie, cookie: Cookie) -> SetCookie:
        self._put(stored)
        self.unsaved.pop(stored.slot, None)  # so that it moves to the end
        self.unsaved[stored.slot] = stored
        self._make_room(stored, cookie)
        return stored

    def _put(self, stored: SetCookie) -> None:
        self.all.pop(stored.slot, None)  # so that it moves to the end
        self.all[stored.slot] = stored
        self._put_in_jars(stored)

    def _put_in_jars(self, stored: SetCookie) -> None:
        self._login_jar.add(stored.header, stored.url)
        if stored.slot.startswith(GIVEN_COOKIE):
            self.has_login = True
            return

        self._public_jar.add(stored.header, stored.url)
        if jar := self._header_jars.get(origin_of(stored.url)):
            jar.add(stored.header, stored.url)

    def _make_room(self, stored: SetCookie, cookie: Cookie) -> None:
        """Count a cookie against its site's quota, and evict those that no longer fit."""
        if stored.slot.startswith(GIVEN_COOKIE) or stored.header.endswith(_LOGIN_MARK):
            self._login_names.add(cookie.name)
        quota = self._quotas[domain_of(stored.url)]
        for evicted in quota.admit(cookie, stored.url, stored.slot, is_login=cookie.name in self._login_names):
            for slot in evicted.slots:
                self._remove(slot)
                self.unsaved[slot] = SetCookie(slot, evicted.url, header="")

    def _remove(self, slot: str) -> None:
        stored = self.all.pop(slot, None)
        if stored and (cookie := Cookie.set_by(stored.header, stored.url)):
            self._quotas[domain_of(stored.url)].forget(cookie)
            self._put_in_jars(SetCookie(slot, stored.url, cookie.deleted().header))

    def _load_given(self, cookie: Cookie) -> None:
        slot = GIVEN_COOKIE + hashlib.sha256(f"{cookie.url} {cookie.header}".encode()).hexdigest()[:16]
        if slot not in self.all:  # loaded a second time, it would replace what the site has set since
            self._add(SetCookie(slot, cookie.url, cookie.header), cookie)

    def _new_header_jar(self, origin: str, header: str) -> wreq.Jar:
        jar = wreq.Jar()
        for pair in header.split(";"):
            jar.add(f"{pair.strip()}; Path=/", origin)
            name = pair.partition("=")[0].strip()
            self._given_names.add(name)
            self._login_names.add(name)
        self._quotas[domain_of(f"{origin}/")].reserved = len(header)
        for cookie in self.all.values():
            if origin_of(cookie.url) == origin or cookie.slot.startswith(GIVEN_COOKIE):
                jar.add(cookie.header, cookie.url)
        return jar

    def _trusted_sites(self) -> set[_Site]:
        while self._new_origins:  # put off until now, since the list of public suffixes is slow to load
            self._sites.add(_site_of(f"{self._new_origins.pop()}/"))
        return self._sites


def _session_of(stored: SetCookie) -> str | None:
    first_word = stored.slot.partition(" ")[0]
    return unquote(first_word.removeprefix(_SESSION_MARK)) if first_word.startswith(_SESSION_MARK) else None


def _site_of(url: str) -> _Site:
    return domain_of(url), host_of(url).removeprefix(hostname_of(url))
