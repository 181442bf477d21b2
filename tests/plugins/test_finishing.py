"""`ctx.finish`."""

from sitecomb import Options, Reason, project_status, run_spiders
from sitecomb.model.run import RunState
from tests.support.running import sitecomb
from tests.support.server import Answer
from tests.support.spiders import spider, write_spider

ENDLESS = """
    import os
    from sitecomb.plugins.finishing import Finishing

    if os.path.exists("crash"):  # between the commit of the finish, and the skipping of the rest
        os.unlink("crash")
        Finishing.after_commit = lambda self, outcomes: any(o.finish_reason for o in outcomes) and os._exit(9)

    class Endless(Spider):
        project = "p"

        def start(self, ctx):
            ctx.dispatch(self.page, "$url", meta={"n": 1})

        def page(self, ctx):
            for n in (2 * ctx.meta["n"], 2 * ctx.meta["n"] + 1):
                ctx.dispatch(self.page, f"/{n}", meta={"n": n})
            if ctx.meta["n"] == 5:
                ctx.finish("enough")
"""


def test_the_run_ends_as_finished_and_what_waits_is_skipped_with_the_reason(site):
    site["*"] = "ok"
    [summary] = run_spiders(write_spider("endless.py", ENDLESS, url=site.url))
    assert (summary.state, summary.complete, summary.finish_reason) == (RunState.FINISHED, True, "enough")
    assert summary.queued == 0
    assert summary.skipped[Reason.RUN_FINISHED] == summary.done + 1
    assert "The spider ended the run: enough" in sitecomb("status", "p").stdout


def test_a_finish_survives_a_crash(site, tmp_path):
    site["*"] = "ok"
    (tmp_path / "crash").touch()
    assert sitecomb("run", write_spider("endless.py", ENDLESS, url=site.url)).returncode == 9
    done = project_status("p").summary.done
    [summary] = run_spiders("endless.py")
    assert (summary.run, summary.state, summary.done) == (1, RunState.FINISHED, done)


def test_a_finish_ends_every_worker(site, database):
    site["*"] = "ok"
    assert sitecomb("run", write_spider("endless.py", ENDLESS, url=site.url), "--workers", 2).returncode == 0
    assert project_status("p").summary.finish_reason == "enough"


def test_a_retry_neither_holds_the_run_up_nor_is_left_to_the_next(site):
    def page(self, ctx):
        if ctx.url.endswith("busy"):
            ctx.retry(after=600)
        ctx.finish("found")

    site.update({"/busy": "busy", "/": Answer("ok", delay=0.1)})
    summary = spider(site("/busy"), site.url, page=page, options=Options(concurrency=1)).run_sync()
    assert (summary.complete, summary.skipped) == (True, {Reason.RUN_FINISHED: 1})


def test_a_handler_that_raises_finishes_nothing(site):
    def page(self, ctx):
        ctx.finish("too soon")
        raise KeyError

    site["/"] = "ok"
    assert spider(site.url, page=page).run_sync().finish_reason is None


def test_a_run_that_finishes_early_has_not_collapsed(site):
    def page(self, ctx):
        if ctx.response.text == "known":
            ctx.finish("no news")
        elif ctx.url == site.url:
            for n in range(5):
                ctx.dispatch(self.page, f"/{n}")

    site.update({"/": ["new", "known"], "*": "ok"})
    spider(site.url, page=page).run_sync()
    assert spider(site.url, page=page).run_sync().collapse is None
