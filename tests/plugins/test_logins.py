import json
import stat
import threading
from base64 import b64encode
from pathlib import Path
from urllib.parse import parse_qs

import pytest

from sitecomb import Crawler, Options, UsageError, project_status, try_handler
from tests.support.running import crawl, sitecomb, wait_until
from tests.support.server import Answer, held, links, redirect
from tests.support.spiders import items, paths, saving, spider, write_spider

NETSCAPE = "# Netscape HTTP Cookie File\n\n#HttpOnly_.shop.test\tTRUE\t/\tFALSE\t0\tsession\thush\n"
STATE = {"cookies": [{"name": "session", "value": "hush", "domain": ".shop.test", "path": "/", "expires": -1}]}


def cookies_sent(site):
    return {(hit.headers["host"].partition(":")[0], hit.headers.get("cookie")) for hit in site.page_hits()}


@pytest.mark.parametrize(
    ("option", "header"), [(("--auth", "me:pä:ss"), "Basic bWU6cMOkOnNz"), (("--bearer", "Bearer hush"), "Bearer hush")]
)
def test_a_login_goes_to_its_own_origin_alone_and_is_written_nowhere(site, sites, option, header):
    other = sites()
    site.update({"/": links(other.url, "/out"), "/out": redirect(other("/in"))})
    said = sitecomb("crawl", site.url, *option, "--scope", "all", "-o", "-", "--project", "p")
    assert {hit.headers.get("authorization") for hit in site.hits} == {header}
    assert {hit.headers.get("authorization") for hit in other.hits} == {None}
    store = Path("sitecomb-data/p/store.sqlite3")
    assert header[6:] not in said.stdout + said.stderr + store.read_text("latin-1") + repr(Options(bearer="hush"))
    assert stat.S_IMODE(store.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "data",
    [
        NETSCAPE.encode(),
        NETSCAPE.partition("\n")[2]
        .replace("\t", "  ")
        .replace("\n", "\r\n")
        .lower()
        .replace("httponly", "HttpOnly")
        .encode("utf-16"),
        (NETSCAPE + "bank.test\tFALSE\t/\tFALSE\t0\tother\tsecret\nshop.test\tFALSE\t/\tFALSE\t1\told\tx\n").encode(),
        json.dumps(STATE).encode("utf-8-sig"),
        json.dumps([STATE["cookies"][0] | {"sameSite": "unspecified"}]).encode(),
    ],
)
def test_a_files_cookies_go_to_their_own_site_and_port_alone(site, sites, data):
    Path("cookies.txt").write_bytes(data)
    other = sites()
    port = site.port
    site["*"] = links(f"http://www.shop.test:{port}/", f"http://bank.test:{port}/", f"http://shop.test:{other.port}/")
    crawl(f"http://shop.test:{port}/", cookies="cookies.txt", scope="all", project="p")
    assert cookies_sent(site) == {("shop.test", "session=hush"), ("www.shop.test", "session=hush"), ("bank.test", None)}
    assert cookies_sent(other) == {("shop.test", None)}
    assert b"secret" not in Path("sitecomb-data/p/store.sqlite3").read_bytes()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("session=hush", "line 1"),
        ("# only a comment", "no cookie"),
        ('{"cookies": [{"value": "hush"}]}', "no Playwright storage state"),
        (NETSCAPE.replace("shop", "other"), "no cookie for shop.test"),
        (NETSCAPE.replace("\t0\t", "\t1\t"), "expired"),
    ],
)
def test_a_file_of_no_use_is_refused_and_not_quoted(site, text, message):
    Path("cookies.txt").write_text(text)
    with pytest.raises(UsageError, match=message) as raised:
        crawl(f"http://shop.test:{site.port}/", cookies="cookies.txt")
    assert "hush" not in str(raised.value)
    assert site.hits == []


def test_a_resume_keeps_the_sites_newer_cookie_unless_the_file_is_newer_still(site):
    site["*"] = links("/a", "/b", "/c")
    site["/"] = Answer(links("/a", "/b", "/c"), headers={"Set-Cookie": "session=turned; Domain=shop.test; Path=/"})
    for limit, value in enumerate(["hush", "hush", "anew"], 1):
        Path("cookies.txt").write_text(NETSCAPE.replace("hush", value))
        crawl(f"http://shop.test:{site.port}/", cookies="cookies.txt", max_pages=limit, resume=True)
    assert [hit.headers["cookie"] for hit in site.page_hits()] == ["session=hush", "session=turned", "session=anew"]


def test_a_logged_in_crawl_follows_no_log_out_link_unless_told_to(site):
    ways_out = ["/logout", "/users/sign_out", "/wp-login.php?action=logout&n=1", "/Account/LogOff.aspx", "/bye"]
    site["*"] = "ok"
    site["/"] = (
        links(*ways_out[:-1], "/blog/how-to-logout-of-it", "/catalog-outlet", "/hop") + '<a href="/bye"> Log out </a>'
    )
    site["/hop"] = redirect("/auth/signout")
    for _ in range(2):  # the second time, the page is not read again
        assert crawl(site.url, bearer="x").paths(reason="log-out") == sorted([*ways_out, "/auth/signout"])
    assert sorted(set(site.pages())) == ["/", "/blog/how-to-logout-of-it", "/catalog-outlet", "/hop"]
    assert len(crawl(site.url).ok) == 9
    assert len(crawl(site.url, bearer="x", follow_logout=True).ok) == 9


FORM = """<form action="/search"><input name="q"></form>
<form method="post" action="/session"><input type="hidden" name="token" value="t1"><input name="user">
<input type="password" name="password"><button name="do" value="in">Log in</button></form>"""
MEMBER = """
    import os
    class Member(Spider):
        project = "p"
        def start(self, ctx):
            ctx.dispatch(self.login, "$url/login")
        def login(self, ctx):
            ctx.submit_form(self.page, {"user": "me", "password": os.environ["WORD"]})
        def page(self, ctx):
            ctx.enqueue_links()
            ctx.save({"url": ctx.url})
"""


def test_a_form_login_outlasts_a_kill(site, processes, monkeypatch):
    monkeypatch.setenv("WORD", "hush")
    site.update({"/login": FORM, "/session": redirect("/home", **{"Set-Cookie": "session=key1"}), "/home": links("/a")})
    site.update({"/a": [held(threading.Event()), links("/b", "/logout")], "/b": "b"})
    first = processes.start("run", write_spider("member.py", MEMBER, url=site.origin))
    wait_until(lambda: "/a" in site.pages())
    first.kill()
    first.wait()
    said = [sitecomb("run", "member.py"), sitecomb("export", "p", "--skipped"), sitecomb("status", "p", "--json")]
    said.append(sitecomb("why", site("/session"), "--project", "p", "--json"))
    assert site.pages() == ["/login", "/session", "/home", "/a", "/a", "/b"]
    assert len(items()) == 3
    assert parse_qs(site.page_hits()[1].body.decode()) == {
        "token": ["t1"],
        "do": ["in"],
        "user": ["me"],
        "password": ["hush"],
    }
    assert {hit.headers["cookie"] for hit in site.page_hits()[2:]} == {"session=key1"}
    assert not any(secret in each.stdout + each.stderr for each in said for secret in ("hush", "key1"))


def test_a_password_is_not_sent_to_another_origin_by_a_form_or_a_redirect(site, sites):
    def login(ctx):
        ctx.submit_form(login, {"user": "me", "password": "hush"})

    with pytest.raises(UsageError, match=r"would send a password to https://other\.test"):
        try_handler(login, FORM.replace("/session", "https://other.test/"))
    with pytest.raises(UsageError, match="its forms have q; do, pass, token, user"):
        try_handler(login, FORM.replace('"password"', '"pass"'))
    other = sites()
    site["/"] = redirect(other.url, 307)
    spider(
        start=lambda self, ctx: ctx.dispatch(self.page, site.url, form={"password": "hush"}), page=saving()
    ).run_sync()
    assert other.hits == []
    assert "would send a password" in project_status("p").failures[0].error


def test_a_password_is_known_by_its_field_and_a_way_out_by_any_label(site):
    site["/"] = '<form action="/in"><input type="password" name="pin"></form>'
    site["/in"] = """<a href="/a" aria-label="Log out"></a> <a href="/b"><i>exit_to_app</i> Sign out alice</a>
        <a href="/c">Log out</a> <a href="/c">Dashboard</a> <a href="/docs/api/logout.html">The call</a>"""
    site["*"] = "ok"

    def page(self, ctx):
        ctx.submit_form(self.inside, {"pin": "1"})

    spider(site.url, page=page, inside=lambda self, ctx: ctx.enqueue_links()).run_sync()
    assert sorted(site.pages()) == ["/", "/c", "/docs/api/logout.html", "/in"]


def test_a_run_is_not_resumed_without_its_login(site):
    site["*"] = links("/a")
    crawl(site.url, bearer="x", max_pages=1)
    with pytest.raises(UsageError, match="give authorization again"):
        crawl(site.url, resume=True)


def members_only(site, word="hush"):
    """Returns a spider, and the sessions that the site honours. `/home` lists what `site.listed` holds."""
    sessions = []
    site.listed = ["/p1", "/p2"]
    site.is_down = False

    def log_in(hit):
        sessions[:] = [f"session={len(site.hits)}"]
        return redirect("/home", **{"Set-Cookie": sessions[0]}) if b"=hush" in hit.body else redirect("/login")

    def inside(hit):
        if hit.headers.get("cookie") not in sessions:
            return redirect(f"/login?next={hit.path}", 302)
        return links(*site.listed) if hit.path == "/home" else Answer(status=503 if site.is_down else 200)

    site.update({"/login": FORM, "/session": log_in, "*": inside, "/robots.txt": Answer(status=404)})
    methods = {
        "page": lambda self, ctx: ctx.submit_form(self.home, {"user": "me", "password": word}),
        "home": lambda self, ctx: ctx.enqueue_links(handler=self.product),
        "product": saving(),
    }
    return spider(site("/login"), options=Options(retries=0), **methods), sessions


@pytest.mark.parametrize("storage", [None, "database"])
def test_retries_from_an_earlier_run_wait_until_the_spider_has_logged_in_again(site, request, storage):
    if storage:
        request.getfixturevalue(storage)
    member, sessions = members_only(site)
    site.is_down = True
    assert member.run_sync().failed == 2
    site.is_down = False
    site.listed = ["/p2"]
    sessions[:] = []
    assert sitecomb("retry", "p").returncode == 0
    assert member.run_sync().complete is True
    assert paths() == ["/p1", "/p2"]


def test_a_page_that_is_sent_back_to_the_login_form_fails_and_saves_nothing(site):
    member, _ = members_only(site)
    site["/p2"] = redirect("/login?next=/p2", 302)
    assert member.run_sync().complete is False
    assert paths() == ["/p1"]
    assert "the login has failed or ended" in project_status("p").failures[0].error


@pytest.mark.parametrize("refusal", [redirect("/login", 303), redirect("/again?error=1"), FORM, Answer(FORM, 401)])
@pytest.mark.parametrize("has_one_handler", [False, True])
def test_a_wrong_password_fails_the_run(site, refusal, has_one_handler):
    site.update({"/login": FORM, "/again?error=1": FORM, "/session": refusal})
    crawler = Crawler(project="p")

    @crawler.handler
    def page(ctx):
        ctx.submit_form(page if has_one_handler else inside, {"user": "me", "password": "wrong"})

    @crawler.handler
    def inside(ctx):
        ctx.save({"url": ctx.url})

    summary = crawler.run_sync(site("/login"))
    assert not summary.complete
    assert summary.items == 0
    assert "the login has failed" in project_status("p").failures[0].error
    assert site.pages().count("/session") == 1


def test_a_login_may_lead_back_to_the_page_that_had_the_form(site):
    site["/account"] = lambda hit: "Welcome" if "cookie" in hit.headers else FORM
    site["/session"] = redirect("/account", **{"Set-Cookie": "session=1"})

    def page(self, ctx):
        ctx.submit_form(self.inside, {"user": "me", "password": "hush"})

    assert spider(site("/account"), page=page, inside=saving()).run_sync().complete
    assert paths() == ["/account"]


def test_a_second_step_may_ask_for_another_secret(site):
    site.update({"/login": FORM, "/session": '<form action="/code"><input type="password" name="otp"></form>'})
    site["/code"] = "Welcome"
    methods = {
        "page": lambda self, ctx: ctx.submit_form(self.code, {"user": "me", "password": "hush"}),
        "code": lambda self, ctx: ctx.submit_form(self.inside, {"otp": "123456"}),
    }
    assert spider(site("/login"), inside=saving(), **methods).run_sync().complete
    assert paths() == ["/code"]


def holds_password(word):
    """Whether any file of the project has it, plain or in base64 at any offset."""
    spellings = [word, *(b64encode(b"x" * shift + word)[4:-4] for shift in range(3))]
    files = [path.read_bytes() for path in Path("sitecomb-data/p").iterdir() if path.is_file()]
    return any(spelling in data for spelling in spellings for data in files)


@pytest.mark.parametrize("padding", [0, 20_000])
@pytest.mark.parametrize("answer", [redirect("/home"), redirect("/home", 307), FORM, Answer(status=500)])
def test_a_password_is_erased_once_its_request_has_ended(site, answer, padding):
    site.update({"/login": FORM.replace("t1", "t" * padding), "/session": answer, "/home": "Welcome"})

    def page(self, ctx):
        ctx.submit_form(self.inside, {"user": "me", "password": "correct-horse-battery"})

    spider(site("/login"), page=page, inside=saving(), options=Options(retries=0)).run_sync()
    assert b"correct-horse-battery" in site.page_hits()[1].body
    assert not holds_password(b"correct-horse-battery")


def test_a_password_is_gone_while_the_run_goes_on(site, processes, monkeypatch):
    monkeypatch.setenv("WORD", "correct-horse-battery")
    site.update({"/login": FORM, "/session": redirect("/home"), "/home": links("/a"), "/a": held(threading.Event())})
    running = processes.start("run", write_spider("member.py", MEMBER, url=site.origin))
    wait_until(lambda: "/a" in site.pages())
    running.kill()
    running.wait()
    assert not holds_password(b"correct-horse-battery")


@pytest.mark.parametrize("storage", [None, "database"])
def test_a_request_whose_password_was_erased_is_not_sent_without_it(site, request, storage):
    if storage:
        request.getfixturevalue(storage)
    site.update({"/login": FORM, "/session": Answer(status=500)})
    crawler = Crawler(project="p", retries=0)
    crawler.handler(lambda ctx: ctx.submit_form("<lambda>", {"user": "me", "password": "hush"}))
    crawler.run_sync(site("/login"))
    sitecomb("retry", "p")
    crawler.run_sync(site("/login"))
    assert site.pages() == ["/login", "/session"]
    assert "password was erased" in project_status("p").failures[0].error
