import random
import signal
import threading
import time
from pathlib import Path

import pytest

from sitecomb import Scheduler, project_status, steer_spider
from sitecomb.store.projects import open_store
from tests.support.running import sitecomb, start, wait_until
from tests.support.server import OPEN_ENDED, Answer, held, links
from tests.support.spiders import files, items, write_spider

MINUTELY = """
    class Ticks(Spider):
        project = "$project"

        @schedule.cron("* * * * *", tz="UTC")
        def start(self, ctx):
            ctx.dispatch(self.page, "$url")

        @schedule.failed_delay(30)
        def page(self, ctx):
            $body
"""


def minutely(name, url, body='ctx.save({"version": 1, "at": ctx.fetched_at})'):
    return write_spider(name, MINUTELY, project=Path(name).stem, url=url, body=body)


class Driven:
    """A scheduler whose clock moves only when the test says so."""

    def __init__(self, path, now=1_800_000_030):
        self.now = now
        self.scheduler = Scheduler(path, clock=lambda: self.now)
        self.until(lambda: not self.scheduler.is_loading)

    def until(self, condition):
        wait_until(lambda: self.scheduler.step() or condition())

    def tick(self, seconds=60, wait=True):
        self.now += seconds
        self.until(lambda: self.scheduler.running)
        if wait:
            self.until(lambda: not self.scheduler.running)

    def idle(self, seconds=1.2):
        """Step for long enough that the scheduler has looked at its files, and has loaded those that changed."""
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)
        self.until(lambda: not self.scheduler.is_loading)


@pytest.fixture
def driven():
    made = []
    yield lambda *arguments: made.append(Driven(*arguments)) or made[-1]
    for each in made:
        each.scheduler.close()


def runs(project):
    with open_store(None, project) as store:
        return store.runs.latest()


def test_a_spider_runs_at_its_ticks_and_missed_ones_are_merged_also_after_a_restart(site, driven):
    site["/"] = "ok"
    first = driven(minutely("a.py", site.url))
    first.idle(0.6)
    assert site.hits == []
    assert "no run yet" in sitecomb("status").stdout
    first.tick(30)
    first.tick(180)
    first.scheduler.close()
    driven("a.py", first.now + 365 * 86400).tick(0)
    assert [run.trigger.missed for run in runs("a")] == [0, 2, 1000]
    shown = sitecomb("status", "a").stdout
    for words in ("missed ticks merged", "Next run: ", "start: * * * * * UTC", "default (3)"):
        assert words in shown


def test_a_spider_has_one_run_at_a_time_whoever_starts_it(site, driven, caplog):
    release = threading.Event()
    site["/"] = held(release, OPEN_ENDED, b"late")
    clock = driven(minutely("a.py", site.url))
    clock.tick(wait=False)
    clock.until(lambda: site.pages())
    clock.now += 180
    clock.idle(0.6)
    by_hand = sitecomb("run", "a.py")
    second = sitecomb("schedule", "a.py")
    assert by_hand.returncode == 1
    assert "already running" in by_hand.stderr
    assert second.returncode == 2
    assert "another scheduler has the project a" in second.stderr
    assert site.pages() == ["/"]
    release.set()
    clock.until(lambda: len(items("a")) == 2 and not clock.scheduler.running)
    assert len(runs("a")) == 2
    assert "2 missed ticks are merged" in caplog.text


def test_a_run_that_holds_only_retries_hands_them_to_the_next(site, driven):
    site["/"] = [Answer(status=503), "ok"]
    clock = driven(minutely("a.py", site.url), 1_800_000_030)
    clock.tick(80)  # ten seconds before the next tick, and the retry is due in thirty
    assert runs("a")[0].state == "finished"
    assert project_status("a").summary.queued == 1
    clock.tick(10, wait=False)
    clock.until(lambda: len(runs("a")) == 2 and project_status("a").summary.queued == 1)
    assert project_status("a", run=1).summary.skipped == {"handed-on": 1}
    assert site.pages() == ["/"]


@pytest.mark.parametrize(
    "fault", ["import os; os._exit(3)", "raise SystemExit", "import time; time.sleep(99)", "1 / 0", "def"]
)
def test_one_broken_spider_never_stops_the_others(site, driven, fault):
    site["/"] = "ok"
    minutely("all/bad.py", site.url, fault)
    clock = driven(Path(minutely("all/good.py", site.url)).parent)
    for count in (1, 2):
        clock.now += 60
        clock.until(lambda count=count: len(items("good")) == count and "good" not in clock.scheduler.running)
    assert items("bad") == []


def test_an_edited_file_is_picked_up_and_a_broken_edit_is_shown_until_it_is_repaired(site, driven, caplog):
    site["/"] = "ok"
    clock = driven(Path(minutely("all/a.py", site.url)).parent)
    clock.tick()
    minutely("all/a.py", site.url, 'ctx.dispatch(self.detial, "/")')
    clock.tick()
    assert "a.py, line 12: Ticks has no method detial" in sitecomb("status", "a").stdout
    minutely("all/a.py", site.url, 'ctx.save({"version": 2})')
    minutely("all/new.py", site.url)
    clock.until(lambda: len(items("a")) == 2)
    clock.idle()
    Path("all/a.py").unlink()
    clock.idle()
    clock.tick()
    assert [item["version"] for item in items("a")] == [1, 2]
    assert len(items("new")) == 1
    assert project_status("a").spider.trouble.message == "its file a.py has been deleted"
    assert project_status("a").spider.is_scheduled is False


def test_a_message_wakes_its_spider_and_a_crawler_has_a_cron_too(site, driven):
    site["/"] = "ok"
    source = """
        from sitecomb import Crawler
        crawler = Crawler()

        @crawler.handler
        @schedule.cron("* * * * *")
        def begin(ctx):
            ctx.dispatch(page, "$url")

        @crawler.handler
        def page(ctx):
            ctx.send_message("listener", ctx.url)

        class Listener(Spider):
            project = "listener"

            def on_message(self, ctx, payload):
                ctx.save({"from": ctx.sender, "url": payload})
    """
    clock = driven(write_spider("both.py", source, url=site.url))
    clock.tick(wait=False)
    clock.until(lambda: items("listener"))
    assert items("listener") == [{"from": "both", "url": site.url}]


def test_with_an_age_as_long_as_its_period_every_run_fetches_the_page_again(site):
    # The third answer never comes, so that no fourth run can begin before the signal.
    site["/"] = [Answer(links(), delay=0.3), Answer(links("/new"), delay=0.3), held(threading.Event())]
    site["/new"] = "new"
    source = """
        class Often(Spider):
            project = "often"

            @schedule.cron("*/2 * * * * *")
            def start(self, ctx):
                ctx.dispatch(self.page, "$url")

            @schedule.age(seconds=2)
            def page(self, ctx):
                ctx.enqueue_links()
    """
    process = start("schedule", write_spider("often.py", source, url=site.url))
    wait_until(lambda: len(site.times("/")) == 3)
    process.send_signal(signal.SIGINT)
    said = process.communicate()[1]
    assert process.returncode == 130
    assert "Traceback" not in said
    assert len(runs("often")) == 3
    assert "/new" in site.pages()


EVERYTHING = """
    import os

    class Sender(Spider):
        project = "sender"

        def start(self, ctx):
            ctx.save({"id": "start"})
            for number in range(150):
                ctx.dispatch(self.page, f"$url{number}")

        def page(self, ctx):
            number = ctx.url.rpartition("/")[2]
            ctx.save({"id": number})
            ctx.save_file(f"saved/{os.urandom(8).hex()}", number * 9999)
            ctx.download_and_save_file(f"/file/{number}", f"got/{number}")
            ctx.send_message("receiver", number)

    class Receiver(Spider):
        project = "receiver"

        def on_message(self, ctx, payload):
            import time; time.sleep(0.004)
            ctx.save({"id": payload})
"""


@pytest.mark.parametrize("command", ["run", "schedule"])
def test_kills_at_random_moments_leave_every_item_file_and_message_once(site, command):
    site["*"] = lambda hit: Answer(hit.path * 999, delay=0.01)
    dice = random.Random(5)
    numbers = [str(number) for number in range(150)]
    write_spider("all.py", EVERYTHING, url=site.url)

    def progress():
        return len(site.hits) + len(items("receiver"))

    while len(items("receiver")) < 150 or len(files("sender")) < 300:
        process = start(command, "all.py")
        goal = progress() + dice.randint(5, 60)
        wait_until(lambda: progress() >= goal or (len(items("receiver")), len(files("sender"))) >= (150, 300))  # noqa: B023
        time.sleep(dice.random() / 100)
        process.kill()
        process.communicate()
    assert sorted(item["id"] for item in items("sender")) == sorted([*numbers, "start"])
    assert sorted(item["id"] for item in items("receiver")) == sorted(numbers)
    saved = [content.decode() for name, content in files("sender").items() if name.startswith("saved/")]
    assert sorted(saved) == sorted(number * 9999 for number in numbers)
    assert all(
        files_got == f"/file/{name[4:]}".encode() * 999 for name, files_got in files("sender").items() if name < "h"
    )


def test_one_hosts_long_pause_holds_up_no_tick(site, sites, driven):
    resting = sites("127.0.0.2")
    site["/"] = "ok"
    resting["/"] = Answer(status=429, headers={"Retry-After": "600"})
    body = f'ctx.dispatch(self.other, "{resting.url}")\n\n        def other(self, ctx): pass'
    clock = driven(minutely("a.py", site.url, body))
    clock.tick()
    clock.tick()
    assert site.pages() == ["/", "/"]
    assert resting.pages() == ["/"]
    assert project_status("a").summary.queued == 1


def test_a_page_that_kills_its_process_is_set_aside_and_no_other(site, driven, monkeypatch):
    monkeypatch.setattr("sitecomb.spiders.scheduling.scheduled._FIRST_BACKOFF", 0.01)
    site.update({"/": links("/a", "/poison", "/b"), "*": "ok"})
    body = 'import os; "poison" in ctx.url and os._exit(1); ctx.enqueue_links(); ctx.save({})'
    clock = driven(minutely("a.py", site.url, body))
    clock.tick()
    clock.until(lambda: runs("a")[0].finished_at)
    assert [failure.url for failure in project_status("a").failures] == [site("/poison")]
    assert len(items("a")) == 3


def test_a_paused_spider_runs_at_no_tick_and_makes_up_for_them_once(site, driven):
    clock = driven(minutely("a.py", site.url))
    steer_spider("a", "pause")
    clock.now += 180
    clock.idle()
    assert runs("a") == []
    assert "Paused" in sitecomb("status").stdout
    steer_spider("a", "resume")
    clock.tick(0)
    assert [run.trigger.missed for run in runs("a")] == [2]


def test_a_clock_that_is_put_right_does_not_stop_the_ticks(site, driven):
    clock = driven(minutely("a.py", site.url))
    clock.tick(30 * 86400)
    clock.now -= 30 * 86400
    clock.idle(0.6)
    clock.tick()
    assert len(runs("a")) == 2
