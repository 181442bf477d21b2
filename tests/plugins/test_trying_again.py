"""`again=True` and `ctx.retry`."""

import itertools
import json
from pathlib import Path

import pytest

from sitecomb import Options, UsageError, replay_spiders, schedule, try_handler
from sitecomb.plugins import trying_again
from tests.support.running import sitecomb
from tests.support.server import Answer, redirect
from tests.support.spiders import items, paths, saving, spider, write_spider

API = """
    import os
    from pathlib import Path

    class Api(Spider):
        project = "p"

        def start(self, ctx):
            ctx.dispatch(self.token, "$origin/token", meta={"cursor": 0})

        def token(self, ctx):
            self.ask(ctx, ctx.meta["cursor"], ctx.response.text, again=True)

        def ask(self, ctx, cursor, token, again=False):
            meta = {"cursor": cursor, "token": token}
            ctx.dispatch(self.page, f"/{cursor}", headers={"X-Token": token}, meta=meta, again=again)

        @schedule.handle_non_200(401)
        def page(self, ctx):
            cursor = ctx.meta["cursor"]
            if ctx.response.status == 401:
                ctx.dispatch(self.token, "/token", meta={"cursor": cursor}, again=True)
                return
            ctx.save({"n": cursor})
            ctx.count("pages")
            if cursor == 6 and Path("crash").exists():
                Path("crash").unlink()
                os.kill(os.getpid(), 9)
            if cursor < 9:
                self.ask(ctx, cursor + 1, ctx.meta["token"])
"""
ALL = [{"n": n} for n in range(10)]


@pytest.fixture
def api(site):
    """The file of a spider whose tokens each last for three pages."""
    uses = {}

    def new_token(hit):
        uses[token := f"t{len(uses)}"] = 0
        return token

    def page(hit):
        uses[hit.headers["x-token"]] += 1
        return Answer("ok", 401 if uses[hit.headers["x-token"]] > 3 else 200)

    site.update({"/token": new_token, "/robots.txt": "", "*": page})
    return write_spider("api.py", API, origin=site.origin)


def test_a_token_and_a_cursor_are_asked_for_again_and_a_crash_doubles_nothing(api):
    Path("crash").touch()
    assert sitecomb("run", api).returncode == -9
    assert "Counted: 10 pages" in sitecomb("run", api).stderr
    assert items() == ALL


def test_a_replay_of_repeats_queues_nothing_and_doubles_nothing(api):
    sitecomb("run", api)
    [replayed] = replay_spiders(api)
    assert (replayed.queued, replayed.failed) == (0, 0)
    assert items() == ALL
    assert json.loads(sitecomb("status", "p", "--json").stdout)["summary"]["counts"] == {"pages": 10}


def test_workers_share_the_repeats(api, database):
    assert sitecomb("run", api, "--workers", 2).returncode == 0
    assert items() == ALL


def test_each_dispatch_with_again_is_made_and_so_is_its_redirect(site):
    def start(self, ctx):
        for _ in range(3):
            ctx.dispatch(self.page, site("/old"), again=True)

    site.update({"/old": redirect("/new"), "/new": "new"})
    assert spider(start=start, page=saving()).run_sync().repeats == 0
    assert paths() == ["/new"] * 3


def test_a_later_run_supersedes_the_items_of_a_repeat(site):
    def start(self, ctx):
        ctx.dispatch(self.page, site.url, again=True)

    site["/"] = "ok"
    for _ in range(2):
        spider(start=start, page=saving()).run_sync()
    assert paths() == ["/"]


def test_a_repeat_is_neither_fresh_nor_too_deep(site):
    @schedule.age(days=1)
    def page(self, ctx):
        if ctx.response.text == "pending":
            ctx.dispatch(self.page, ctx.url, again=True)

    site["/"] = ["pending", "pending", "ready"]
    assert spider(site.url, page=page, options=Options(max_depth=0)).run_sync().ok == 3


def test_a_refused_page_whose_token_could_not_be_renewed_is_not_fresh(site):
    @schedule.age(days=1)
    @schedule.handle_non_200(401)
    def page(self, ctx):
        ctx.dispatch(self.page, "/no-token", again=True)

    site["/"] = Answer(status=401)
    for _ in range(2):
        spider(site.url, page=page).run_sync()
    assert site.pages().count("/") == 2


def test_a_repeat_goes_ahead_of_the_pages_that_wait(site):
    def page(self, ctx):
        if ctx.url == site("/0"):
            ctx.dispatch(self.page, "/token", again=True)

    site["*"] = "ok"
    spider(*(site(f"/{n}") for n in range(12)), page=page, options=Options(concurrency=1)).run_sync()
    assert site.pages()[-1] == "/11"


@pytest.mark.parametrize("answer", [Answer("refused", 401), Answer("the same page")])
def test_a_loop_fails_with_a_reason(site, monkeypatch, caplog, answer):
    @schedule.handle_non_200(401)
    def page(self, ctx):
        ctx.save({"same": 1})
        ctx.dispatch(self.page, ctx.url, headers={"X-Token": str(len(site.hits))}, again=True)

    monkeypatch.setattr(trying_again, "MOST_ROUNDS", 4)
    site["/"] = answer
    assert not spider(site.url, page=page).run_sync().complete
    assert len(site.pages()) == 5
    assert "again=True is in a loop" in caplog.text


def test_a_loop_through_on_error_ends(site, monkeypatch):
    def on_error(self, ctx, error):
        ctx.save({"try": len(site.hits)})
        ctx.dispatch(self.page, ctx.url, again=True)

    monkeypatch.setattr(trying_again, "MOST_ROUNDS", 4)
    assert spider(site.url, page=saving(), on_error=on_error).run_sync().failed == 5


def test_one_request_that_keeps_giving_new_items_is_no_loop(site, monkeypatch):
    def page(self, ctx):
        ctx.save({"n": ctx.response.text})
        if ctx.response.text != "9":
            ctx.dispatch(self.page, ctx.url, again=True)

    monkeypatch.setattr(trying_again, "MOST_ROUNDS", 4)
    numbers = itertools.count()
    site["/"] = lambda hit: str(next(numbers))
    assert spider(site.url, page=page).run_sync().items == 10


def retrying(after=0):
    def page(self, ctx):
        ctx.count("seen")
        ctx.save({"text": ctx.response.text})
        if ctx.response.text == "busy":
            ctx.dispatch(self.page, "/never")
            ctx.retry(after=after)

    return page


def test_a_retry_waits_and_drops_the_effects_of_its_attempt(site):
    site["/"] = ["busy", "ready"]
    summary = spider(site.url, page=retrying(after=0.2)).run_sync()
    assert (summary.complete, summary.counts) == (True, {"seen": 1})
    assert items() == [{"text": "ready"}]
    assert site.pages() == ["/", "/"]
    assert site.times("/")[1] - site.times("/")[0] >= 0.2


def test_retries_are_used_up(site, caplog):
    site["/"] = "busy"
    summary = spider(site.url, page=schedule.retries(2)(retrying())).run_sync()
    assert (summary.failed, summary.items, len(site.pages())) == (1, 0, 3)
    assert "no retry is left" in caplog.text


def test_a_retry_holds_though_the_handler_goes_on_and_trips_over_the_page(site):
    async def page(self, ctx):
        if ctx.response.text == "busy":
            ctx.retry(after=0)
        ctx.save(ctx.response.json())

    site["/"] = ["busy", '{"n": 1}']
    spider(site.url, page=page).run_sync()
    assert items() == [{"n": 1}]


def test_after_response_may_ask_for_a_retry_of_an_error(site, quick_retries):
    def after_response(self, ctx):
        if ctx.response.status == 401:
            ctx.retry()

    site["/"] = [Answer(status=401), "ok"]
    assert spider(site.url, page=saving(), after_response=after_response).run_sync().complete


def test_try_handler_shows_a_retry_and_none_of_its_effects():
    tried = try_handler(spider(page=retrying(after=5)).page, "busy")
    assert (tried.retry_after, tried.items, tried.requests, tried.counts) == (5, [], [], {})


@pytest.mark.parametrize("after", [-1, "soon", float("inf")])
def test_a_bad_wait_is_refused(after):
    with pytest.raises(UsageError, match="after must be a number of seconds"):
        try_handler(spider(page=retrying(after)).page, "busy")
