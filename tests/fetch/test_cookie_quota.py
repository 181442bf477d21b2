import random
import string
from pathlib import Path

import pytest

from sitecomb.fetch.cookies import CookieJars
from sitecomb.store.projects import open_store
from tests.support.running import crawl
from tests.support.server import Answer, links

URL = "http://shop.test/"


def names(jars):
    return {cookie.name for cookie in jars.jar(URL, None).get_all()}


def header_size(jars):
    return sum(len(f"{cookie.name}={cookie.value}; ") for cookie in jars.jar(URL, None).get_all())


def letters(number):
    return "".join(random.Random(number).choices(string.ascii_lowercase[6:], k=9))


def flood(jars, junk, pages=range(300)):
    for number in pages:
        jars.note(f"{URL}{number}", [junk.format(number=number, letters=letters(number), value="x" * 60)])


def chain(site, pages, first_cookie="x=1"):
    """Each page sets a new cookie, and the site refuses a long header as nginx does."""

    def page(hit):
        if len(hit.headers.get("cookie", "")) > 8000:
            return Answer("too large", 400)
        number = int(hit.path[1:])
        return Answer(links(min(number + 1, pages)), headers={"Set-Cookie": f"seen_{number}={'x' * 900}"})

    site.update({"/": Answer(links(1), headers={"Set-Cookie": first_cookie}), "/robots.txt": None})
    site.update({f"/{number}": page for number in range(1, pages + 1)})


JUNK = [
    "seen_{number}={value}",
    "{letters}={value}",
    "{letters}={value}; HttpOnly",
    "session_{number}={value}; HttpOnly",
    "session_{letters}={value}; Domain=shop.test",
]


@pytest.mark.parametrize("junk", JUNK)
def test_the_header_stays_short_and_keeps_the_first_cookie_and_the_last(junk):
    jars = CookieJars()
    jars.note(URL, ["me=1"])
    flood(jars, junk)
    assert header_size(jars) <= 6 * 1024
    assert {"me", junk.partition("=")[0].format(number=299, letters=letters(299))} <= names(jars)


@pytest.mark.parametrize("junk", JUNK)
def test_the_answer_to_a_password_is_kept_whenever_it_came_and_after_a_resume(junk):
    jars = CookieJars()
    flood(jars, junk)
    jars.note(URL, ["me=1"], answers_password=True)
    jars.note(URL, ["me=2"])
    resumed = CookieJars()
    resumed.restore(jars.all.values())
    flood(resumed, junk, range(300, 600))
    assert "me" in names(resumed)


def test_a_login_that_comes_in_large_pieces_is_kept_whole():
    jars = CookieJars()
    jars.note(URL, [f"auth.{piece}={'x' * 4000}" for piece in range(3)])
    flood(jars, JUNK[0], range(5))
    assert names(jars) == {"auth.0", "auth.1", "auth.2", "seen_4"}


@pytest.mark.parametrize("junk", ["a=1; Path=/{number}/", "gone_{number}=; Max-Age=0"])
def test_a_site_keeps_as_many_cookies_as_in_a_browser(junk):
    jars = CookieJars()
    flood(jars, junk)
    assert len(jars.all) == 180


def test_hosts_of_one_site_do_not_share_a_header():
    jars = CookieJars()
    for number in range(20):
        jars.note(f"http://host{number}.shop.test/", [f"me={'x' * 2000}"])
    assert len(jars.all) == 20


def test_another_worker_learns_of_evictions():
    jars, other = CookieJars(), CookieJars()
    for pages in (range(100), range(100, 200)):
        flood(jars, JUNK[0], pages)
        other.restore(jars.unsaved.values())
        jars.unsaved = {}
    assert names(other) == names(jars)


def test_a_cookie_that_a_browser_would_refuse_is_not_sent(site):
    site.update({"/": Answer(links("/a"), headers={"Set-Cookie": "huge=" + "x" * 9000}), "/a": "end"})
    crawl(site.url)
    assert "cookie" not in site.page_hits()[-1].headers


@pytest.mark.parametrize("given", ["file", "header"])
def test_a_new_cookie_on_each_page_costs_no_page_and_not_the_users_login(site, given):
    chain(site, 20)
    Path("cookies.txt").write_text(f"127.0.0.1\tFALSE\t/\tFALSE\t0\tme\t{'y' * 3000}\n")
    login = {"cookies": "cookies.txt"} if given == "file" else {"headers": {"Cookie": f"me={'y' * 3000}"}}
    assert len(crawl(site.url, **login).ok) == 21
    assert "me=y" in site.page_hits()[-1].headers["cookie"]


@pytest.mark.parametrize("is_postgres", [False, True])
def test_evicted_cookies_leave_the_store(site, request, is_postgres):
    if is_postgres:
        request.getfixturevalue("database")
    chain(site, 20)
    summary = crawl(site.url).summary
    with open_store(None, summary.project) as store:
        assert len(store.hosts.cookies(summary.run)) == 7


@pytest.mark.usefixtures("chromium")
def test_a_browser_loses_evicted_cookies_too(site):
    chain(site, 10)
    site["/10"] = "<script>fetch('/data')</script>"
    crawl(site.url, render=True)
    [request] = [hit for hit in site.hits if hit.path == "/data"]
    assert 0 < len(request.headers["cookie"]) <= 6 * 1024
