"""Named sessions: nothing of one reaches another."""

from pathlib import Path

import pytest

from sitecomb import Crawler, Options, Request, UsageError, schedule, try_handler
from tests.support.running import sitecomb
from tests.support.server import Answer, links, redirect
from tests.support.spiders import files, items, spider, write_spider

USERS = ("alice", "bob smith")
ACCOUNTS = """
    import os

    class Accounts(Spider):
        project = "p"

        def start(self, ctx):
            for user in ("alice", "bob smith"):
                ctx.dispatch(self.page, "$origin/enter", form={"user": user[:3]}, session=user)

        def page(self, ctx):
            if ctx.url.endswith("/b") and os.path.exists("crash"):
                os.unlink("crash")
                os.kill(os.getpid(), 9)
            ctx.save({"session": ctx.request.session, "shown": ctx.page.title})
            ctx.enqueue_links()
"""
OWN_PAGES = 3 * [("alice", "user=ali")] + 3 * [("bob smith", "user=bob")]


@pytest.fixture
def bank(site):
    """A site whose pages have their visitor's cookies as their title."""

    def showing(*hrefs):
        return lambda hit: Answer(links(*hrefs, title=hit.headers.get("cookie", "nobody")), headers={"ETag": '"1"'})

    site["/enter"] = lambda hit: redirect("/home", **{"Set-Cookie": hit.body.decode()})
    site.update({"/home": showing("/a"), "/a": showing("/b"), "/b": showing("/home"), "/show": showing()})
    site["/file"] = lambda hit: Answer(hit.headers["cookie"], type="application/pdf")
    return site


def entering(site):
    def start(self, ctx):
        for user in USERS:
            ctx.dispatch(self.page, site("/enter"), form={"user": user[:3]}, session=user)

    return start


def shown():
    return sorted((item["session"], item["shown"]) for item in items())


def show(self, ctx):
    ctx.save({"session": ctx.request.session or "", "shown": ctx.page.title})


def test_redirects_and_links_stay_in_their_session_across_a_crash(bank):
    Path("crash").touch()
    assert sitecomb("run", write_spider("accounts.py", ACCOUNTS, origin=bank.origin)).returncode == -9
    assert sitecomb("run", "accounts.py").returncode == 0
    assert shown() == OWN_PAGES


def test_workers_share_each_sessions_cookies(bank, database):
    assert sitecomb("run", write_spider("accounts.py", ACCOUNTS, origin=bank.origin), "--workers", 2).returncode == 0
    assert shown() == OWN_PAGES


@pytest.mark.parametrize("given", ["header", "file"])
def test_a_session_and_the_crawl_do_not_see_each_others_cookies(bank, given):
    def page(self, ctx):
        show(self, ctx)
        ctx.dispatch(self.other, "/show", session="")

    Path("cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tuser\tme\n")
    options = Options(headers={"Cookie": "user=me"}) if given == "header" else Options(cookies="cookies.txt")
    spider(start=entering(bank), page=page, other=show, options=options).run_sync()
    assert shown() == [("", "user=me"), ("alice", "user=ali"), ("bob smith", "user=bob")]
    assert not any("cookie" in hit.headers for hit in bank.hits if hit.path == "/enter")


def test_one_sessions_page_is_neither_fresh_nor_unchanged_for_another(bank):
    @schedule.age(days=1)
    def page(self, ctx):
        show(self, ctx)

    for user in (*USERS, USERS[0]):
        spider(
            start=lambda self, ctx, user=user: ctx.dispatch(self.page, bank("/show"), session=user), page=page
        ).run_sync()
    assert [hit.headers.get("if-none-match") for hit in bank.page_hits()] == [None, None]


def test_each_session_downloads_its_own_file(bank):
    spider(start=entering(bank), page=lambda self, ctx: ctx.download_and_save_file("/file")).run_sync()
    folder = bank.host.replace(":", "_")
    assert files() == {f"alice/{folder}/file": b"user=ali", f"bob%20smith/{folder}/file": b"user=bob"}


def test_sessions_keep_to_different_proxies_until_one_dies(site, proxies):
    first = proxies("127.0.0.2")
    second = proxies("127.0.0.3")
    crawler = Crawler(proxy=[first.url, second.url])
    crawler.handler(lambda ctx: None)
    starts = [Request(site(f"/{user}/{n}"), session=user) for user in "ab" for n in range(3)]

    def routes():
        site.hits.clear()
        crawler.run_sync(starts)
        return {(hit.path[1], hit.peer) for hit in site.page_hits()}

    assert routes() == {("a", first.source), ("b", second.source)}
    starts.reverse()
    assert routes() == {("a", first.source), ("b", second.source)}
    first.kill()
    assert routes() == {("a", second.source), ("b", second.source)}


KEEPS = '<script src="/me.js"></script><script>localStorage[me] = 1; document.cookie = `script=${me}`</script>'
SHOWS = '<script>document.title = [...Object.keys(localStorage), ...document.cookie.split("; ").sort()]</script>'


def test_each_session_has_its_own_browser_state_also_after_a_resume(bank, chromium):
    @schedule.render()
    def keeps(self, ctx):
        ctx.dispatch(self.pause, "/show")

    def pause(self, ctx):
        if stops:
            raise stops.pop()
        ctx.dispatch(self.shows, "/shows")

    stops = [KeyboardInterrupt]
    bank.update({"/keeps": KEEPS, "/shows": SHOWS})
    bank["/me.js"] = lambda hit: Answer(
        f"const me = '{hit.headers['cookie'].partition('user=')[2][:3]}'", type="text/javascript"
    )
    methods = {"keeps": keeps, "pause": pause, "shows": schedule.render()(lambda self, ctx: show(self, ctx))}
    made = spider(start=entering(bank), page=lambda self, ctx: ctx.dispatch(self.keeps, "/keeps"), **methods)
    with pytest.raises(KeyboardInterrupt):
        made.run_sync()
    made.run_sync()
    assert shown() == [("alice", "ali,script=ali,user=ali"), ("bob smith", "bob,script=bob,user=bob")]


IN_DATABASE = """<script>
    const opening = indexedDB.open("login");
    opening.onupgradeneeded = () => opening.result.createObjectStore("users").put(location.search, "me");
    opening.onsuccess = () => {
        const reading = opening.result.transaction("users").objectStore("users").get("me");
        reading.onsuccess = () => document.title = reading.result;
    };
</script>"""


@pytest.mark.parametrize(("limit", "title"), [(10_000, "?first"), (10, "?second")])
def test_a_sessions_database_outlasts_its_browser_unless_it_is_too_large(site, chromium, monkeypatch, limit, title):
    @schedule.render()
    def page(self, ctx):
        ctx.dispatch(self.shows, "/?second")

    def start(self, ctx):
        ctx.dispatch(self.page, site("/?first"), session="alice")

    monkeypatch.setattr("sitecomb.fetch.browser.pool._PAGES_A_BROWSER", 1)
    monkeypatch.setattr("sitecomb.fetch.browser.pool._LARGEST_STORAGE", limit)
    site.update({"/?first": IN_DATABASE, "/?second": IN_DATABASE})
    spider(start=start, page=page, shows=schedule.render()(lambda self, ctx: show(self, ctx))).run_sync()
    assert shown() == [("alice", title)]


def test_try_handler_shows_the_session_of_each_request():
    def page(self, ctx):
        ctx.dispatch(self.page, "/own")
        ctx.submit_form(self.page, {"q": "x"}, session="bob")
        ctx.enqueue_links()

    tried = try_handler(spider(page=page).page, '<form><input name="q"></form><a href="/a">', session="alice")
    assert [request.session for request in tried.requests] == ["alice", "bob", "alice"]


@pytest.mark.parametrize("name", [7, "two\nlines", "x" * 101])
def test_a_bad_name_is_refused(name):
    with pytest.raises(UsageError, match="a session is named by one line"):
        try_handler(spider(page=lambda self, ctx: ctx.dispatch(self.page, "/", session=name)).page, "")
