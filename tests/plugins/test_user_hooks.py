"""A program's `before_request` and `after_response`."""

import asyncio
import itertools
import threading
from pathlib import Path

import pytest

from sitecomb import Crawler, Options, RequestError, UsageError, project_status, replay_spiders, try_handler
from tests.support.running import sitecomb
from tests.support.server import Answer, links, redirect, robots, urlset
from tests.support.spiders import items, paths, saving, spider, write_spider
from tests.support.workers import intervals


def following(**options):
    crawler = Crawler(project="p", **options)

    @crawler.handler
    def page(ctx):
        ctx.save({"path": "/" + ctx.url.split("/", 3)[3]})
        ctx.enqueue_links()

    return crawler


@pytest.mark.parametrize("is_async", [False, True])
def test_each_attempt_gets_fresh_headers_which_are_never_stored(site, quick_retries, is_async):
    site.update({"/": links("/old", "/file"), "/old": redirect("/a"), "/a": [Answer(status=503), "a"]})
    site["/file"] = Answer("%PDF", type="application/pdf")
    numbers = itertools.count()

    def sign(request):
        request.headers["X-Signature"] = f"signed-{next(numbers)}-{request.url}"

    async def sign_later(request):
        await asyncio.sleep(0.01)
        sign(request)

    crawler = following()
    crawler.before_request(sign_later if is_async else sign)
    assert crawler.run_sync(site.url).complete
    assert all(hit.headers["x-signature"].endswith(hit.path) for hit in site.page_hits())
    assert len({hit.headers["x-signature"] for hit in site.page_hits()}) == 5
    assert "x-signature" not in site.hits[0].headers  # robots.txt
    assert b"signed-" not in Path("sitecomb-data/p/store.sqlite3").read_bytes()


def test_a_spider_may_replace_or_drop_a_dispatchs_own_headers_also_for_a_download(site):
    def start(self, ctx):
        ctx.dispatch(self.page, site.url, headers={"X-Token": "old", "X-Debug": "1"})
        ctx.download_and_save_file(site("/file"), "file", headers={"X-Debug": "1"})

    def before_request(self, request):
        request.headers["X-Token"] = "new"
        del request.headers["x-debug"]

    site["*"] = "ok"
    assert spider(start=start, page=saving(), before_request=before_request).run_sync().complete
    assert [hit.headers["x-token"] for hit in site.page_hits()] == ["new", "new"]
    assert not any("x-debug" in hit.headers for hit in site.hits)


def test_a_hooks_secret_follows_no_redirect_to_another_origin_and_makes_the_crawl_logged_in(site, sites):
    other = sites()
    site.update({"/": links("/out", "/items/5/delete"), "/out": redirect(other.url)})
    crawler = following(scope="all")
    crawler.before_request(lambda request: request.headers.update({"Authorization": "hush", "Accept-Language": "de"}))
    crawler.run_sync(site.url)
    [hit] = other.page_hits()
    assert "authorization" not in hit.headers
    assert hit.headers["accept-language"] == "de"
    assert site.pages() == ["/", "/out"]


def test_robots_txt_and_the_delay_hold_after_a_slow_hook(site):
    site.update({"/robots.txt": robots("Disallow: /private\nCrawl-delay: 0.2"), "*": links("/a", "/b", "/private")})
    asked = []
    crawler = following()

    @crawler.before_request
    async def dawdle(request):
        asked.append(request.url)
        await asyncio.sleep(0.3 if request.url.endswith("/a") else 0)

    crawler.run_sync(site.url)
    assert sorted(site.pages()) == ["/", "/a", "/b"]
    assert site("/private") not in asked
    assert min(intervals(site.hits)) >= 0.19


@pytest.mark.parametrize(
    ("change", "error"),
    [
        (lambda request: setattr(request, "url", request.url + "private"), "may change only request.headers"),
        (lambda request: request.headers.update({"X-A": "1\r\nX-B: 2"}), "must be one line of text"),
        (lambda request: {"X-A": "1"}, "what a hook returns is not used"),
        (lambda request: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_hook_that_goes_wrong_fails_its_request_unsent(site, change, error):
    crawler = following()
    crawler.before_request(change)
    assert crawler.run_sync(site.url).failed == 1
    assert error in project_status("p").failures[0].error
    assert site.pages() == []


def test_every_answer_is_seen_before_its_handler_and_then_judged_as_ever(site, quick_retries):
    site.update({"/": links("/gone", "/old"), "/old": redirect("/busy"), "/busy": [Answer("wait", 503), "ok"]})
    seen = []
    crawler = following()

    @crawler.after_response
    def note(ctx):
        seen.append((ctx.url.removeprefix(site.origin), ctx.response.status))
        if ctx.response.status == 404:
            ctx.save({"text": ctx.page.text}, "missing")

    assert crawler.run_sync(site.url).complete
    assert sorted(seen) == [("/", 200), ("/busy", 200), ("/busy", 503), ("/gone", 404)]
    assert paths() == ["/", "/busy"]
    assert items(dataset="missing") == [{"text": "gone"}]


def test_a_token_is_renewed_when_the_site_refuses_it(site, quick_retries):
    site["/"] = lambda hit: Answer("ok", 200 if hit.headers["authorization"] == "second" else 401)

    def before_request(self, request):
        request.headers["Authorization"] = self.token

    async def after_response(self, ctx):
        if ctx.response.status == 401:
            self.token = "second"
            raise RequestError("the token has expired", transient=True)

    methods = {"before_request": before_request, "after_response": after_response}
    assert spider(site.url, page=saving(), token="first", **methods).run_sync().complete
    assert paths() == ["/"]
    assert site.pages() == ["/", "/"]


@pytest.mark.parametrize(
    ("error", "tries"),
    [(RequestError("a captcha"), 1), (RequestError("a captcha", transient=True), 3), (OSError("a captcha"), 1)],
)
def test_an_error_fails_the_request_with_no_effect_and_no_handler(site, quick_retries, error, tries):
    def after_response(self, ctx):
        ctx.save({"path": "never"})
        raise error

    site["/"] = "ok"
    summary = spider(site.url, page=saving(), after_response=after_response, options=Options(retries=2)).run_sync()
    assert summary.failed == 1
    assert summary.items == 0
    assert len(site.pages()) == tries
    assert "a captcha" in project_status("p").failures[0].error


def test_a_hook_with_the_wrong_parameters_is_refused_at_once(site):
    with pytest.raises(UsageError, match=r"before_request must take \(self, request\)"):
        spider(site.url, page=saving(), before_request=lambda self: None).run_sync()


HOOKED = """
    class Hooked(Spider):
        project = "p"

        def start(self, ctx):
            ctx.dispatch(self.page, "$url")

        def before_request(self, request):
            request.headers["X-Token"] = "hush"

        def after_response(self, ctx):
            ctx.save({"version": $version}, "seen")

        def page(self, ctx):
            $body
"""


def test_workers_call_the_hooks(site, database):
    site["*"] = links("/a", "/b")
    file = write_spider("hooked.py", HOOKED, url=site.url, version=1, body="ctx.enqueue_links()")
    assert sitecomb("run", file, "--workers", 2).returncode == 0
    assert [hit.headers["x-token"] for hit in site.page_hits()] == ["hush"] * 3
    assert len(items(dataset="seen")) == 3


@pytest.mark.parametrize(("head", "queued"), [("", 1), ('<meta name="robots" content="nofollow">', 0)])
def test_a_replay_calls_after_response_and_obeys_nofollow(site, head, queued):
    site["/"] = head + links("/a") + '<a href="/b" data-method="delete">b</a>'
    sitecomb("run", write_spider("hooked.py", HOOKED, url=site.url, version=1, body="pass"))
    [replayed] = replay_spiders(write_spider("hooked.py", HOOKED, url=site.url, version=2, body="ctx.enqueue_links()"))
    assert replayed.queued == queued
    assert items(dataset="seen") == [{"version": 2}]


def test_a_handler_is_tried_behind_its_hook():
    def after_response(self, ctx):
        if "captcha" in ctx.page.text:
            raise RequestError("a captcha")

    made = spider(page=lambda self, ctx: ctx.enqueue_links(), after_response=after_response)
    assert [request.url for request in try_handler(made.page, links("/a")).requests] == ["https://example.com/a"]
    assert try_handler(made.page, '<meta name="robots" content="nofollow">' + links("/a")).requests == []
    with pytest.raises(RequestError, match="a captcha"):
        try_handler(made.page, "Solve this captcha")


def with_token(request):
    request.headers["Authorization"] = "hush"


def in_language(language):
    return lambda request: request.headers.update({"Accept-Language": language})


def test_a_way_out_is_not_requested_before_the_hook_has_shown_its_secret(site):
    site.update({"/sitemap.xml": urlset("/logout", "/a"), "*": "ok"})
    crawler = following(sitemaps=[site("/sitemap.xml")])
    crawler.before_request(with_token)
    crawler.run_sync()
    assert "/a" in site.pages()
    assert "/logout" not in site.pages()


def test_a_replay_of_a_program_with_a_hook_queues_no_way_out(site):
    site["/"] = links("/a", "/logout")
    sitecomb("run", write_spider("hooked.py", HOOKED, url=site.url, version=1, body="pass"))
    [replayed] = replay_spiders(write_spider("hooked.py", HOOKED, url=site.url, version=2, body="ctx.enqueue_links()"))
    assert replayed.queued == 1


def test_a_replay_recovers_the_pages_of_a_faulty_hook(site):
    site["/"] = "ok"
    sitecomb("run", write_spider("hooked.py", HOOKED, url=site.url, version="1 / 0", body="pass"))
    replay_spiders(write_spider("hooked.py", HOOKED, url=site.url, version=2, body="pass"))
    assert items(dataset="seen") == [{"version": 2}]


def test_a_hook_with_no_secret_does_not_hide_a_lost_login(site):
    site.update({"/": redirect("/login"), "/login": '<form><input type="password" name="pw"></form>'})
    crawler = following(headers={"Cookie": "s=old"})
    crawler.before_request(in_language("de"))
    assert crawler.run_sync(site.url).lost_logins == [site.host]


def test_a_hooks_secret_does_not_reach_the_site_that_a_start_url_has_moved_to(site, sites):
    other = sites("127.0.0.2")
    site["/"] = redirect(other.url)
    other["*"] = links("/two")
    crawler = following()
    crawler.before_request(with_token)
    crawler.run_sync(site.url)
    assert other.pages() == ["/", "/two"]
    assert not any("authorization" in hit.headers for hit in other.hits)


def test_a_hook_signs_a_dispatch_to_another_host(site, sites):
    api = sites("127.0.0.2")
    site["/"] = api["/"] = "ok"
    methods = {"page": lambda self, ctx: ctx.dispatch(self.answer, api.url), "answer": saving()}
    spider(site.url, before_request=lambda self, request: with_token(request), **methods).run_sync()
    assert [hit.headers["authorization"] for hit in api.page_hits()] == ["hush"]


def test_a_page_is_downloaded_again_when_a_hook_chooses_its_language(site):
    site["/"] = Answer("ok", headers={"ETag": '"same"'})
    for language in ("en", "de"):
        crawler = following()
        crawler.before_request(in_language(language))
        crawler.run_sync(site.url)
    assert [hit.headers.get("if-none-match") for hit in site.page_hits()] == [None, None]


def test_an_error_with_a_damaged_body_is_still_retried(site, quick_retries):
    site["/"] = [Answer("not gzip", 503, headers={"Content-Encoding": "gzip"}), "ok"]
    crawler = following()
    crawler.after_response(lambda ctx: None)
    assert crawler.run_sync(site.url).complete


def yielding(request):
    yield request


@pytest.mark.parametrize(("hook", "error"), [(lambda: None, r"must take \(request\)"), (yielding, "must not yield")])
def test_a_crawler_refuses_a_hook_that_could_not_work(hook, error):
    with pytest.raises(UsageError, match=error):
        following().before_request(hook)


def test_a_crawlers_hook_is_no_method_to_override():
    class Signing(Crawler):
        def before_request(self, request):
            with_token(request)

    with pytest.raises(UsageError, match=r"use @crawler\.before_request"):
        Signing()


def test_a_spiders_hook_may_be_assigned_to_its_instance(site):
    site["/"] = "ok"
    made = spider(site.url, page=saving())
    made.before_request = with_token
    made.run_sync()
    assert site.page_hits()[0].headers["authorization"] == "hush"


async def test_a_plain_handler_is_tried_in_the_callers_thread():
    def page(ctx):
        ctx.save({"thread": threading.get_ident()})

    assert try_handler(page, "ok").items == [{"thread": threading.get_ident()}]
