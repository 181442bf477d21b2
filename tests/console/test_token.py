"""The console's token: who gets in, and the file that keeps it."""

import asyncio
import errno
import os
import stat
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from playwright.sync_api import expect

from sitecomb import UsageError, make_app, serve
from sitecomb.console.tokens import token_for
from tests.support.reports import page
from tests.support.running import sitecomb, start, wait_until

FILE = Path("sitecomb-data/.console-token")
PLANTED = "p" * 32


def plant(content=PLANTED, mode=0o600, path=FILE):
    FILE.parent.mkdir(exist_ok=True)
    path.write_text(content)
    path.chmod(mode)


def status_of(app, **headers):
    """What an embedded console answers to a request for its projects."""
    pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
    scope = {"type": "http", "method": "GET", "path": "/api/projects", "query_string": b"", "headers": pairs}
    sent = []

    async def send(message):
        sent.append(message)

    asyncio.run(app(scope, asyncio.Event().wait, send))
    return sent[0]["status"]


def test_on_loopback_nothing_is_served_without_the_token(console):
    for path in ("/", "/api/projects", "/api/openapi.json", "/static/console.css", "/?token=", "/?token=wrong"):
        assert console.ask("GET", path).status == 401, path


def test_the_token_survives_a_restart(consoles):
    first = consoles()
    first.process.terminate()
    first.process.wait()
    assert consoles().token == first.token


def test_the_file_holds_the_token_that_is_printed(console):
    assert FILE.read_text() == f"{console.token}\n"


def test_serve_in_python_wants_the_token_too():
    process = start("import sitecomb; sitecomb.serve(port=0)", command=[sys.executable, "-c"])
    said = process.stderr.readline()
    process.terminate()
    process.communicate()
    assert said.endswith(f"/?token={FILE.read_text()}")


def test_on_loopback_private_addresses_are_crawled(site, console):
    site["/"] = page("Home")
    console.crawl(site.url)
    assert site.pages() == ["/"]


def test_no_token_lets_anyone_in_on_loopback(consoles):
    console = consoles("--no-token")
    assert console.ask("GET", "/api/projects").status == 200
    assert console.ask("GET", "/api/projects", headers={"Host": "rebound.test"}).status == 403
    assert not FILE.exists()


def test_no_token_is_a_usage_error_off_loopback():
    result = sitecomb("serve", "--host", "0.0.0.0", "--port", 0, "--no-token")
    assert result.returncode == 2
    assert "--no-token is allowed only on loopback" in result.stderr


def test_serve_in_python_refuses_no_token_off_loopback():
    with pytest.raises(UsageError, match="only on loopback"):
        serve("", 0, require_token=False)


def test_an_embedded_console_wants_no_token_unless_it_is_given_one():
    assert status_of(make_app(), host="localhost") == 200
    assert status_of(make_app(token="secret"), host="localhost") == 401
    assert not FILE.exists()


def test_an_embedded_console_answers_to_any_host_only_with_a_token():
    headers = {"host": "crawls.test", "authorization": "Bearer secret"}
    assert status_of(make_app(token="secret"), **headers) == 200
    assert status_of(make_app(token="secret", loopback_only=True), **headers) == 403
    assert status_of(make_app(), **headers) == 403


def test_a_deep_link_lands_on_its_page_without_the_token(site, console, tab):
    site["/"] = page("Home")
    pages = f"{console.url}{console.crawl(site.url)}/pages"
    tab.goto(f"{pages}?q=home&token={console.token}")
    assert tab.url == f"{pages}?q=home"
    expect(tab.locator("tbody tr")).to_have_count(1)


def test_a_link_with_the_token_leads_to_no_other_host(console):
    locations = {
        "//other.test/a": "/other.test/a",
        "///other.test": "/other.test",
        "/\\other.test": "/%5Cother.test",
        "/%2Fother.test": "/%2Fother.test",
        "/%09/other.test": "/%09/other.test",
    }
    for path, location in locations.items():
        assert console.ask("GET", f"{path}?token={console.token}").headers["location"] == location


def test_the_file_is_private_whatever_the_umask():
    before = os.umask(0)
    try:
        token_for(None)
    finally:
        os.umask(before)
    assert stat.S_IMODE(FILE.stat().st_mode) == 0o600


def test_each_storage_has_its_own_token():
    assert token_for("one").secret != token_for("two").secret


def test_with_postgresql_the_file_is_with_the_saved_files():
    token = token_for("postgresql:///crawls?files=shared")
    assert Path("shared/.console-token").read_text().strip() == token.secret


def test_deleting_the_file_revokes_the_token():
    old = token_for(None)
    FILE.unlink()
    assert token_for(None).secret != old.secret


def test_consoles_that_start_at_once_agree_on_the_token():
    together = threading.Barrier(8)

    def ask(storage):
        together.wait()
        return token_for(storage)

    with ThreadPoolExecutor(8) as pool:
        for number in range(30):
            assert len(set(pool.map(ask, [f"storage-{number}"] * 8))) == 1


@pytest.mark.parametrize("content", ["", "\n", "short", "é" * 40, "x" * 5000, f"{PLANTED} more"], ids=len)
def test_an_empty_or_damaged_file_gets_a_new_token(content):
    plant(content)
    token = token_for(None)
    assert len(token.secret) == 32
    assert FILE.read_text() == f"{token.secret}\n"


@pytest.mark.parametrize("mode", [0o644, 0o640, 0o602], ids=oct)
def test_a_file_that_is_open_to_others_is_replaced(mode):
    plant(mode=mode)
    with FILE.open() as held_by_another:
        token = token_for(None)
        assert held_by_another.read() == PLANTED
    assert token.secret != PLANTED
    assert "other accounts had access" in token.notice
    assert token_for(None).secret == token.secret


def test_a_file_of_another_account_is_neither_trusted_nor_changed(monkeypatch):
    plant()
    monkeypatch.setattr(os, "geteuid", lambda: FILE.stat().st_uid + 1)
    token = token_for(None)
    assert token.secret != PLANTED
    assert "another account owns it" in token.notice
    assert FILE.read_text() == PLANTED


def test_a_symbolic_link_is_not_followed_and_the_console_says_so(consoles):
    target = Path("target").absolute()
    plant(path=target)
    FILE.symlink_to(target)
    console = consoles()
    assert console.token != PLANTED
    wait_until(lambda: console.said().count("\n") > 1)
    assert "for this start only" in console.said().splitlines()[1]
    assert console.get("/").status == 200
    assert target.read_text() == PLANTED


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_what_is_no_regular_file_is_not_read(make):
    FILE.parent.mkdir()
    make(FILE)
    assert "not a regular file" in token_for(None).notice


@pytest.fixture
def read_only(monkeypatch):
    """A mode would not stop root, who runs the tests in a container."""
    real_open = os.open

    def refusing(path, flags, *rest, **options):
        if Path(path) == FILE and (flags & os.O_RDWR or not FILE.exists()):
            raise OSError(errno.EROFS, "Read-only file system")
        return real_open(path, flags, *rest, **options)

    monkeypatch.setattr(os, "open", refusing)


def test_a_read_only_folder_gives_a_token_for_this_start_only(read_only):
    assert "for this start only" in token_for(None).notice


def test_a_read_only_folder_keeps_the_token_that_it_has(read_only):
    plant()
    assert token_for(None).secret == PLANTED
