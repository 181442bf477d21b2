"""A spider's arguments."""

from datetime import date
from pathlib import Path
from typing import Literal

import pytest

from sitecomb import Options, Scheduler, Spider, UsageError, join_crawl, project_status, replay_spiders, run_spiders
from sitecomb.spiders.arguments import Constructor, for_job, stored_values
from tests.support.running import sitecomb, wait_until
from tests.support.spiders import items, write_spider
from tests.support.workers import standing

SHOP = """
    import os

    class Shop(Spider):
        project = "p"

        def __init__(self, category, password=None):
            self.category = category

        def start(self, ctx):
            ctx.dispatch(self.page, f"$origin/{self.category}")

        def page(self, ctx):
            if os.path.exists("stop"):
                os.unlink("stop")
                raise KeyboardInterrupt
            ctx.save({"category": self.category, "path": ctx.url.rpartition("/")[2]})
"""


@pytest.fixture
def shop(site):
    site["*"] = "ok"
    return write_spider("shop.py", SHOP, origin=site.origin)


def run(shop, **arguments):
    [summary] = run_spiders(shop, Options(arguments=arguments))
    return summary


def leave_unfinished(shop, **arguments):
    Path("stop").touch()
    with pytest.raises(KeyboardInterrupt):
        run(shop, **arguments)


def own(*categories):
    return [{"category": each, "path": each} for each in categories]


def test_other_arguments_neither_resume_a_run_nor_take_over_its_queue(shop, caplog):
    leave_unfinished(shop, category="tea")
    assert run(shop, category="coffee").run == 2
    assert "differs in its arguments" in caplog.text
    assert run(shop, category="tea").run == 1
    assert items() == own("tea", "coffee")


def test_arguments_from_python_are_part_of_the_job_too(site):
    class Shop(Spider):
        project = "p"

        def __init__(self, category, connection, **more):
            pass

        def start(self, ctx):
            pass

    Shop("tea", object(), pages=2).run_sync()
    assert project_status("p").run.job.arguments == (("category", '"tea"'), ("pages", "2"))


def test_a_replay_gives_each_run_its_own_arguments(shop):
    for category in ("tea", "coffee"):
        run(shop, category=category)
    assert replay_spiders(shop)[0].pages == 2
    assert replay_spiders(shop, Options(arguments={"category": "tea"}))[0].pages == 1
    assert items() == own("tea", "coffee")


def test_a_secret_is_not_stored_and_must_be_given_again(shop):
    assert sitecomb("run", shop, "-a", "category=tea", "-a", "password=hunter2").returncode == 0
    assert not any(b"hunter2" in file.read_bytes() for file in Path("sitecomb-data/p").glob("*.sqlite3*"))
    with pytest.raises(UsageError, match="give -a password= again"):
        replay_spiders(shop)
    assert replay_spiders(shop, Options(arguments={"password": "hunter2"}))[0].pages == 1


@pytest.mark.parametrize(
    ("name", "json", "is_stored"),
    [
        ("keyword", '"secret garden"', True),
        ("author", '"turkey"', True),
        ("apiKey", '"x"', False),
        ("url", '"https://a.test/?access_token=x"', False),
        ("url", '"https://me:x@a.test/"', False),
        ("login", '{"password":"x"}', False),
    ],
)
def test_only_what_may_be_a_secret_is_withheld(name, json, is_stored):
    assert (name in stored_values(for_job({name: json}))) is is_stored


def test_a_worker_takes_the_arguments_of_its_run_and_no_others(shop, database):
    leave_unfinished(shop, category="tea")
    with pytest.raises(UsageError, match="has other arguments"):
        join_crawl(shop, Options(arguments={"category": "coffee"}))
    join_crawl(shop)
    assert items() == own("tea")


def test_a_scheduler_passes_them_on_and_leaves_other_runs_alone(shop):
    leave_unfinished(shop, category="tea")
    with Scheduler(shop, Options(arguments={"category": "coffee"})) as scheduler:
        wait_until(lambda: scheduler.step() or (standing().run.id == 2 and standing().run.finished_at))
    assert items() == own("coffee")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([], "Shop needs the argument category: add -a category=VALUE"),
        (["-a", "category=tea", "-a", "colour=red"], "no spider takes the argument colour"),
        (["-a", "tea"], "write an argument as -a name=value"),
    ],
)
def test_a_mistake_is_explained(shop, given, message):
    result = sitecomb("run", shop, *given)
    assert result.returncode == 2
    assert message in result.stderr


def test_a_spider_with_no_constructor_takes_its_own_attributes():
    class Shop(Spider):
        project = "p"
        since: date
        pages = 1

        def start(self, ctx):
            pass

    arguments = Constructor(Shop).read({"since": "2027-01-02", "pages": "3", "project": "q", "start": "now"})
    assert arguments == {"since": date(2027, 1, 2), "pages": 3}
    assert Shop(**arguments).pages == 3
    with pytest.raises(TypeError, match=r"Shop\(\) got an unexpected keyword argument 'page'"):
        Shop(page=3)


class Typed:
    def __init__(
        self,
        text,
        pages: "int | None" = None,
        since: date | None = None,
        folder: Path = Path(),
        sizes: list[int] | None = None,
        order: Literal["new", "old"] = "new",
        is_dry=True,
        rate=1.0,
    ):
        pass


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("text", "007", "007"),
        ("pages", "5", 5),
        ("since", "2027-01-02", date(2027, 1, 2)),
        ("folder", "a/b", Path("a/b")),
        ("sizes", "1, 2", [1, 2]),
        ("sizes", "[1, 2]", [1, 2]),
        ("is_dry", "No", False),
        ("rate", "0.5", 0.5),
    ],
)
def test_an_argument_gets_the_type_of_its_annotation_or_its_default(name, text, value):
    assert Constructor(Typed).read({name: text}) == {name: value}


@pytest.mark.parametrize("name", ["pages", "since", "sizes", "order", "is_dry"])
def test_text_that_is_not_of_the_type_is_refused(name):
    with pytest.raises(UsageError, match=f"the argument {name} of Typed must be of the type"):
        Constructor(Typed).read({name: "many"})
