"""A Spider's methods, and what they do through the context."""

import asyncio
import json
import re
import stat
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecomb import Options, Request, UsageError, project_status, retry_failed, schedule, try_handler
from sitecomb.store.file_names import safe_name
from tests.support.running import Names
from tests.support.server import Answer, links, raw, redirect, robots
from tests.support.spiders import files, items, move_clock, paths, saving, spider

pytestmark = pytest.mark.usefixtures("quick_retries")


def test_methods_are_plain_async_or_generators(site):
    site["/"] = "<p>hi"
    save = schedule.return_result("all")

    def start(self, ctx):
        for method in (self.plain, self.waits, self.many, "streams", self._listed):
            ctx.dispatch(method, site.url)

    async def waits(self, ctx):
        await asyncio.sleep(0)
        return {"from": "async"}

    def many(self, ctx):
        yield {"from": "generator"}
        yield None
        ctx.save({"from": "after its last yield"}, "all")

    async def streams(self, ctx):
        yield {"from": "async generator"}

    methods = {"plain": lambda self, ctx: {"from": "plain"}, "_listed": lambda self, ctx: [{"from": "list"}] * 2}
    methods |= {"waits": waits, "many": many, "streams": streams}
    assert spider(start=start, **{name: save(method) for name, method in methods.items()}).run_sync().complete
    assert [item["from"] for item in items(dataset="all")] == [
        *("plain", "async", "generator", "after its last yield", "async generator", "list", "list")
    ]
    assert site.pages() == ["/"] * 5


def test_a_result_that_is_not_saved_is_mentioned(site, caplog):
    site["/"] = "hi"
    spider(site.url, page=lambda self, ctx: {"a": 1}).run_sync()
    assert items() == []
    assert "page returned a dict, which is not saved" in caplog.text


@pytest.mark.parametrize("decorate", [schedule.return_result(), lambda method: method])
def test_a_request_that_is_yielded_is_not_taken_for_an_item(site, decorate):
    def page(self, ctx):
        yield Request(site("/next"))

    site["/"] = "hi"
    summary = spider(site.url, page=decorate(page)).run_sync()
    assert "ctx.dispatch" in summary.problems[0]
    assert items() == []


def test_dispatch_resolves_against_the_page_reaches_any_host_and_gets_any_body(site, sites, caplog):
    other = sites("127.0.0.2")
    site["/d/"] = '<base href="/base/">' + links("a#x", "a", "mailto:x@y", other("/moved"), "/private")
    site.update({"/base/a": Answer(b"\0PNG", type="image/png"), "/robots.txt": robots("Disallow: /private")})
    other["/moved"] = redirect(site("/back"))
    site["/back"] = "back"

    def page(self, ctx):
        for link in ctx.page.css("a"):
            ctx.dispatch(self.detail, link.attrs["href"], meta={"from": ctx.url})

    def detail(self, ctx):
        ctx.save({"url": ctx.url, "size": len(ctx.response.body), "depth": ctx.request.depth, **ctx.request.meta})

    summary = spider(site("/d/"), page=page, detail=detail).run_sync()
    assert items() == [{"url": site(path), "size": 4, "depth": 1, "from": site("/d/")} for path in ("/base/a", "/back")]
    assert summary.complete is True
    assert summary.skipped == {"robots": 1}
    assert "did not request 'mailto:x@y'" in caplog.text


def test_a_request_has_its_method_headers_and_body_which_are_part_of_its_identity(site):
    site["*"] = "ok"

    def start(self, ctx):
        for _ in range(2):
            ctx.dispatch(self.page, site("/f"), form={"q": "a b&é", "n": [1, 2]})
            ctx.dispatch(self.page, site("/f"), form={"q": "other"})
        ctx.dispatch(self.page, site("/j"), method="put", json={"a": [1]}, headers={"X-Key": "dummy"})
        ctx.dispatch(self.page, site("/r"), body=b"\xff", headers={"Content-Type": "a/b"})
        ctx.dispatch(self.page, site("/g?x=1"), method="GET", form={"q": "é"})
        ctx.dispatch(self.page, site("/f"))

    for _ in range(2):
        site.hits.clear()
        spider(start=start, page=saving(), options=Options(concurrency=1)).run_sync()
        form = "application/x-www-form-urlencoded"
        assert [(hit.method, hit.path, hit.body, hit.headers.get("content-type")) for hit in site.page_hits()] == [
            ("POST", "/f", b"q=a+b%26%C3%A9&n=1&n=2", form),
            ("POST", "/f", b"q=other", form),
            ("PUT", "/j", b'{"a":[1]}', "application/json"),
            ("POST", "/r", b"\xff", "a/b"),
            ("GET", "/g?x=1&q=%C3%A9", b"", None),
            ("GET", "/f", b"", None),
        ]
    assert [hit.path for hit in site.hits if "x-key" in hit.headers] == ["/j"]
    assert stat.S_IMODE(Path("sitecomb-data/p/store.sqlite3").stat().st_mode) == 0o600


@pytest.mark.parametrize(("status", "then"), [(302, ("GET", b"")), (303, ("GET", b"")), (307, ("POST", b"a=1"))])
def test_a_redirected_post_goes_on_as_in_a_browser_and_secrets_stay_behind(site, sites, status, then):
    other = sites("127.0.0.2")
    site.update({"/login": redirect("/in", status), "/in": redirect(other("/out"), 307)})
    other["/out"] = "out"

    def start(self, ctx):
        ctx.dispatch(self.page, site("/login"), form={"a": 1}, headers={"Authorization": "dummy"})

    spider(start=start, page=saving(), options=Options(headers={"X-Own": "dummy"})).run_sync()
    [_, same] = site.page_hits()
    [elsewhere] = other.page_hits()
    assert (same.method, same.body) == then
    assert (elsewhere.method, elsewhere.body) == then
    for header in ("authorization", "x-own"):
        assert header in same.headers
        assert header not in elsewhere.headers
    assert paths() == ["/out"]


def test_a_page_cannot_lead_a_public_spider_to_a_private_address_even_by_a_message(site, sites):
    inside = sites("127.0.0.2")
    site["/"] = "hi"

    def page(self, ctx):
        ctx.dispatch(self.page, inside("/a"))
        ctx.download_and_save_file(inside("/b"))
        ctx.send_message("q", inside("/c"))

    public = Names(public=["127.0.0.1"])
    assert spider(site.url, page=page, resolver=public).run_sync().skipped == {"private-address": 2}
    receiver = spider(
        project="q", page=saving(), on_message=lambda self, ctx, url: ctx.dispatch(self.page, url), resolver=public
    )
    assert receiver.run_sync().skipped == {"private-address": 1}
    assert inside.hits == []


def test_enqueue_links_stays_on_the_sites_that_start_named(site, sites):
    other = sites("127.0.0.2")
    site.update({"/": links("/a", other.url), "/a": "a"})
    spider(site.url, page=lambda self, ctx: ctx.enqueue_links(handler=self.leaf), leaf=saving()).run_sync()
    assert paths() == ["/a"]
    assert other.hits == []


def test_a_later_item_with_the_same_key_replaces_the_earlier(site):
    @dataclass
    class Price:
        sku: str
        price: int

    site["/"] = ['{"a": 1, "b": 1, "sku": 1}', '{"a": 2, "sku": 2}']

    def page(self, ctx):
        for sku, price in ctx.response.json().items():
            ctx.save(Price(sku, price), dataset="by value", key=sku)
            ctx.save(Price(sku, price), dataset="history")
        ctx.save(Price("a", price), "by field", key="sku")
        ctx.save(Price("b", price), "by field", key="sku")

    for _ in range(2):
        spider(site.url, page=page).run_sync()
    assert {item["sku"]: item["price"] for item in items(dataset="by value")} == {"a": 2, "b": 1, "sku": 2}
    assert items(dataset="by field") == [{"sku": "a", "price": 2}, {"sku": "b", "price": 2}]
    assert len(items(dataset="by value")) == 3
    assert len(items(dataset="history")) == 5


def test_nothing_happens_unless_the_method_returns(site):
    site["/"] = "hi"

    def page(self, ctx):
        ctx.save({"a": 1})
        ctx.save_file("a.txt", "a")
        ctx.send_message("q", 1)
        ctx.dispatch(self.page, "/next")
        raise KeyError("price")

    summary = spider(site.url, page=page).run_sync()
    assert summary.complete is False
    assert items() == []
    assert files() == {}
    assert site.pages() == ["/"]
    assert not Path("sitecomb-data/q").exists()
    [failure] = project_status("p").failures
    assert 'raise KeyError("price")' in failure.traceback
    assert "bridge.py" not in failure.traceback


def test_a_start_that_raises_is_a_stored_failure():
    summary = spider(start=lambda self, ctx: ctx.page).run_sync()
    assert summary.problems == ["start failed: UsageError: start is not called for a page: fetch one with ctx.dispatch"]


def test_files_stay_in_the_projects_folder_whatever_their_names(tmp_path):
    names = [
        "../up.txt",
        f"{tmp_path}/absolute",
        "a/../../b",
        "..\\c",
        "nul.txt",
        "x\0y",
        ".hidden",
        "é" * 300,
        "d",
        "d/e",
        "link/f",
    ]
    Path("sitecomb-data/p/files").mkdir(parents=True)
    Path("sitecomb-data/p/files/link").symlink_to(tmp_path)

    def start(self, ctx):
        for number, name in enumerate(names):
            ctx.save_file(name, str(number))
        ctx.save({"name": ctx.save_file(Path("pages/ü 1.html"), b"bytes")})

    assert spider(start=start).run_sync().complete
    Path("sitecomb-data/p/files/link").unlink()
    assert sorted(files().values()) == sorted([b"bytes", *(str(number).encode() for number in range(len(names)))])
    assert items() == [{"name": "pages/ü 1.html"}]
    assert files()["pages/ü 1.html"] == b"bytes"
    assert {path.name for path in tmp_path.iterdir()} == {"sitecomb-data", "items.jsonl"}


@given(st.text(st.sampled_from("./\\a:\0 é") | st.characters(), min_size=1))
def test_any_name_is_a_relative_path_that_does_not_climb(name):
    parts = safe_name(f"{name}x").split("/")
    assert all(part and not part.startswith(".") and "\\" not in part and len(part.encode()) < 255 for part in parts)


def test_a_download_is_queued_retried_and_whole(site):
    large = bytes(range(256)) * 160_000  # past the limit on a page
    cut = raw(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\npart")
    site.update(
        {"/d/": "hi", "/d/big.bin": [cut, Answer(status=503), Answer(large, type=None)], "/old": redirect("/a/1.jpg")}
    )
    site.update({"/a/1.jpg": "A", "/b/1.jpg": "B", "/cut": cut})

    def page(self, ctx):
        ctx.download_and_save_file("big.bin", name="big")
        ctx.download_and_save_file("/old", name="moved.jpg")
        for url in ("/a/1.jpg", "/b/1.jpg", "/missing", "/cut"):
            ctx.download_and_save_file(url)

    assert spider(site("/d/"), page=page).run_sync().failed == 2
    host = site.host.replace(":", "_")
    assert files() == {"big": large, "moved.jpg": b"A", f"{host}/a/1.jpg": b"A", f"{host}/b/1.jpg": b"B"}
    assert list(Path("sitecomb-data/p/staged").iterdir()) == []


def test_a_download_past_its_limit_fails(site, monkeypatch):
    monkeypatch.setattr("sitecomb.model.limits.DOWNLOAD_BYTES", 10)
    site["/a"] = "more than ten bytes"
    spider(start=lambda self, ctx: ctx.download_and_save_file(site("/a"))).run_sync()
    assert files() == {}
    assert "larger than" in project_status("p").failures[0].error


def test_a_message_waits_for_its_spider_and_reaches_it_once(site):
    site.update({"/": "hi", "/wanted": "hi"})

    def on_message(self, ctx, payload):
        ctx.save({"from": ctx.sender, "payload": payload}, "mail")
        if ctx.sender == "p":
            ctx.dispatch(self.page, payload["url"])
            ctx.send_message("q", None)

    spider(site.url, page=lambda self, ctx: ctx.send_message("q", {"url": site("/wanted")})).run_sync()
    assert project_status("q").unread_messages == 1
    for _ in range(2):
        assert spider(project="q", page=saving(), on_message=on_message).run_sync().complete
    assert items("q", "mail") == [{"from": "p", "payload": {"url": site("/wanted")}}, {"from": "q", "payload": None}]
    assert paths("q") == ["/wanted"]


def test_a_message_that_a_dead_sender_never_delivered_is_fetched_by_its_receiver(monkeypatch):
    with monkeypatch.context() as crashing:
        crashing.setattr("sitecomb.store.mail.deliver", lambda store, storage: None)
        spider(start=lambda self, ctx: ctx.send_message("q", 7)).run_sync()
    with monkeypatch.context() as crashing:
        crashing.setattr("sitecomb.store.sql.project_state.ProjectState.forget_sent", lambda state, messages: None)
        for _ in range(2):
            spider(project="q", on_message=lambda self, ctx, payload: ctx.save({"got": payload})).run_sync()
    assert items("q") == [{"got": 7}]


@pytest.mark.parametrize(
    ("misuse", "said"),
    [
        (lambda ctx: ctx.dispatch(print, "/a"), "print is not one of the methods of Made: start, page"),
        (lambda ctx: ctx.dispatch("page", None), "a URL must be a string"),
        (lambda ctx: ctx.dispatch("page", "/a", priority=33), "from 0 to 32"),
        (lambda ctx: ctx.dispatch("page", "/a", method="FETCH"), "not an HTTP method"),
        (lambda ctx: ctx.dispatch("page", "/a", form={}, json={}), "one body"),
        (lambda ctx: ctx.dispatch("page", "/a", form="a=1"), "cannot send this body"),
        (lambda ctx: ctx.dispatch("page", "/a", headers={"A": "b\r\nC: d"}), "one line of text"),
        (lambda ctx: ctx.save({"sku": None}, key="sku"), "no value in 'sku'"),
        (lambda ctx: ctx.save({"sku": 1}, key="SKU"), "is it 'sku'?"),
        (lambda ctx: ctx.dispatch("/a", "page"), "the handler comes first"),
        (lambda ctx: ctx.page.css("h1::text"), "are for get() and getall()"),
        (lambda ctx: ctx.save_file("/", "x"), "cannot be a file's name"),
        (lambda ctx: ctx.save_file("a", {}), "bytes or text"),
        (lambda ctx: ctx.send_message("..", 1), "cannot be a project's name"),
        (lambda ctx: ctx.send_message("q", object()), "cannot send this payload"),
    ],
)
def test_misuse_of_the_context_is_explained_where_it_happens(misuse, said):
    with pytest.raises(UsageError, match=re.escape(said)):
        try_handler(spider(page=lambda self, ctx: misuse(ctx)).page, "<p>")


async def test_a_handler_is_tried_on_a_string_with_nothing_stored():
    @schedule.return_result("article")
    async def page(self, ctx):
        ctx.dispatch(self.page, ctx.page.css_first("a").attrs["href"], json={"n": ctx.request.meta["n"]})
        ctx.save_file("a.txt", ctx.page.title)
        ctx.send_message("q", [1])
        return {"title": ctx.page.title}

    made = spider("https://example.test/", page=page)
    tried = try_handler(made.page, "<title>é</title><a href=next>", "https://example.test/d/", meta={"n": 1})
    assert tried.items == [{"title": "é"}]
    assert tried.datasets == {"article": [{"title": "é"}]}
    assert [(each.url, json.loads(each.body)) for each in tried.requests] == [("https://example.test/d/next", {"n": 1})]
    assert tried.files == {"a.txt": "é".encode()}
    assert tried.messages == [("q", [1])]
    assert [each.handler for each in try_handler(made.start).requests] == ["page"]
    assert list(Path().iterdir()) == []


def test_a_handler_that_scrolls_is_tried_on_the_last_view_unless_it_reads_an_earlier_one():
    async def last_view(ctx):
        url = ctx.url
        await ctx.scroll()
        await ctx.settle("p")
        ctx.save({"url": url, "lines": ctx.page.getall("p::text")})

    async def every_view(ctx):
        ctx.save({"lines": ctx.page.getall("p::text")})
        await ctx.scroll()

    assert try_handler(last_view, "<p>a<p>b").items == [{"url": "https://example.com/", "lines": ["a", "b"]}]
    with pytest.raises(UsageError, match="has a tab"):
        try_handler(every_view, "<p>a<p>b")
    with pytest.raises(UsageError, match="text or bytes, not as a dict"):
        try_handler(last_view, {"lines": []})


def test_start_urls_pass_the_filters_and_a_lone_one_takes_the_scope_where_it_redirects(site):
    new = f"http://new.test:{site.port}"
    site.update({"/old": redirect(f"{new}/news"), "/news": links("/article/1", "/about"), "/article/1": "one"})
    follow = lambda self, ctx: ctx.enqueue_links(handler=self.leaf)  # noqa: E731
    spider(
        f"http://old.test:{site.port}/old", page=follow, leaf=saving(), options=Options(include="/article/**")
    ).run_sync()
    assert paths() == ["/article/1"]


def test_no_two_urls_are_downloaded_to_one_file(site):
    site["*"] = lambda hit: hit.path
    targets = ["/caf%E9.pdf", "/caf%E8.pdf", "/a%2Fb", "/a/b", "/a//b", "/a/b?1", "/c/"]
    spider(start=lambda self, ctx: [ctx.download_and_save_file(site(each)) for each in targets] and None).run_sync()
    assert sorted(content.decode() for content in files().values()) == sorted(targets)


def test_a_key_may_be_several_fields_and_one_that_is_missing_is_an_error():
    def start(self, ctx):
        for shop in ("a", "b", "a"):
            ctx.save({"sku": 1, "shop": shop}, key=("sku", "shop"))
        with pytest.raises(UsageError, match="no value in 'sku'"):
            ctx.save({"shop": "c"}, key="sku")

    assert spider(start=start).run_sync().complete is True
    assert len(items()) == 2


def test_a_post_that_is_sent_back_to_itself_for_a_cookie_is_made_again(site):
    site["/"] = lambda hit: "in" if "cookie" in hit.headers else redirect("/", 307, **{"Set-Cookie": "a=1"})
    spider(start=lambda self, ctx: ctx.dispatch(self.page, site.url, form={"a": 1}), page=saving()).run_sync()
    assert paths() == ["/"]
    assert [hit.method for hit in site.page_hits()] == ["POST"] * 2


def test_a_new_secret_does_not_go_to_the_site_of_an_inherited_retry(site, sites, monkeypatch):
    other = sites("127.0.0.2")
    site["/"] = [Answer(status=503), "ok"]
    other["/"] = "ok"
    page = schedule.failed_delay(3600)(saving())
    spider(site.url, page=page, options=Options(headers={"X-Key": "first"})).run_sync()
    move_clock(monkeypatch, 3600)
    spider(other.url, page=page, options=Options(headers={"X-Key": "second"})).run_sync()
    assert [hit.headers.get("x-key") for hit in site.page_hits()] == ["first", None]


def test_a_run_is_resumed_by_a_spider_that_has_gained_a_method(site):
    site.update({"/": links("/a"), "/a": links("/")})
    stops = [KeyboardInterrupt()]

    def page(self, ctx):
        if ctx.url.endswith("a") and stops:
            raise stops.pop()
        saving()(self, ctx)
        ctx.enqueue_links()

    with pytest.raises(KeyboardInterrupt):
        spider(site.url, page=page).run_sync()
    assert spider(site.url, page=page, clean=lambda self: None).run_sync().run == 1
    assert paths() == ["/", "/a"]


def test_a_resumed_run_is_still_logged_in_and_one_request_may_have_its_own_cookie(site):
    site["/login"] = redirect("/home", **{"Set-Cookie": "session=dummy; Path=/"})
    site["*"] = lambda hit: hit.headers.get("cookie", "none")
    stops = [KeyboardInterrupt()]

    def page(self, ctx):
        if stops:
            raise stops.pop()
        ctx.save({"cookie": ctx.response.text})
        for name in "ab" if ctx.url.endswith("home") else "":
            ctx.dispatch(self.page, f"/{name}", headers={"Cookie": f"own={name}"})

    with pytest.raises(KeyboardInterrupt):
        spider(site("/login"), page=page).run_sync()
    spider(site("/login"), page=page).run_sync()
    assert [item["cookie"] for item in items()] == ["session=dummy", "own=a", "own=b"]
    assert len(site.times("/login")) == 1


def test_a_failed_message_outlasts_keep_runs_and_is_retried_with_other_failures(site):
    site["/"] = [Answer(status=403), "ok"]
    broken = [True]

    def on_message(self, ctx, payload):
        assert not broken
        ctx.save({"path": payload})

    def start(self, ctx):
        ctx.send_message("p", "message")
        ctx.dispatch(self.page, site.url)

    methods = {"on_message": on_message, "page": saving(), "keep_runs": 1}
    spider(start=start, **methods).run_sync()
    for _ in range(2):
        spider(**methods).run_sync()
    broken.clear()
    assert len(project_status("p").failures) == 2
    assert asyncio.run(retry_failed("p")) == (2, None)
    assert spider(**methods).run_sync().complete is True
    assert paths() == ["/", "message"]
    assert project_status("p").failures == []


def test_an_override_keeps_the_decorators_of_what_it_overrides():
    base = type(spider(page=schedule.return_result("kept")(lambda self, ctx: {"from": "base"})))
    derived = type("Derived", (base,), {"page": lambda self, ctx: {"from": "derived"}})
    assert try_handler(derived().page, "<p>").datasets == {"kept": [{"from": "derived"}]}
