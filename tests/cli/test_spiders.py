"""run, --replay, new, shell, and what status and export say of spiders."""

import sys
from pathlib import Path

import pyarrow.parquet
import pytest

from sitecomb import Options, Scheduler, UsageError, export_items
from tests.support.running import sitecomb, wait_until
from tests.support.server import Answer, links, redirect
from tests.support.spiders import files, items, spider, write_spider

SHOP = """
    class Shop(Spider):
        project = "shop"

        def start(self, ctx):
            ctx.dispatch(self.index, "$url")

        def index(self, ctx):
            for link in ctx.page.css("a"):
                ctx.dispatch(self.detail, link.attrs["href"], meta={"label": $label})

        @schedule.age(days=9)
        @schedule.return_result("products")
        def detail(self, ctx):
            ctx.send_message("log", ctx.url)
            $more
            return {"name": ctx.page.css_first("$selector").text, **ctx.request.meta}
"""


def shop(site, selector="h1", label='"old"', more="pass"):
    return write_spider("shop.py", SHOP, url=site.url, selector=selector, label=label, more=more)


@pytest.fixture
def products(site):
    site.update({"/": [links("/a", "/old"), links("/c")], "/old": redirect("/b"), "/photo": "JPEG"})
    site.update({"/a": "<h1>A</h1><h2>a</h2>", "/b": "<h2>b</h2>", "/c": "<h1>C</h1><h2>c</h2>"})
    return site


def test_run_reports_and_status_shows_failures_with_their_tracebacks(products):
    result = sitecomb("run", shop(products))
    assert result.returncode == 1
    assert "Saved: 1 in products" in result.stderr
    assert sitecomb("run", "shop.py", "-q").returncode == 0
    shown = sitecomb("status").stdout
    for words in (
        f"Failed in run 1: {products('/b')}: AttributeError",
        'File "shop.py", line 18, in detail',
        "products (2)",
    ):
        assert words in shown
    assert "log: no run yet\n  2 messages waiting" in shown


def test_a_replay_replaces_what_each_stored_page_gave_with_no_request(products):
    for _ in range(2):
        sitecomb("run", shop(products))
    products.hits.clear()
    broken = sitecomb("run", shop(products, "h9"), "--replay")
    assert broken.returncode == 1
    assert [item["name"] for item in items("shop", "products")] == ["A", "C"]
    shop(products, "h2", "link.text", 'ctx.download_and_save_file("/photo", "photo")')
    for _ in range(2):
        assert sitecomb("run", "shop.py", "--replay").returncode == 0
    assert items("shop", "products") == [{"name": name, "label": "link"} for name in "abc"]
    assert products.hits == []
    assert "3 messages waiting" in sitecomb("status", "log").stdout
    products["/"] = links("/a", "/b")
    assert sitecomb("run", "shop.py").returncode == 0
    assert sorted(products.pages()) == ["/", "/photo"]
    assert files("shop") == {"photo": b"JPEG"}


def test_a_replay_has_json_answers_too(site):
    site["/"] = Answer('{"a": 1, "b": 2}', type="application/json")
    source = """
        class Api(Spider):
            project = "api"
            def start(self, ctx):
                ctx.dispatch(self.page, "$url", json={"q": 1})
            def page(self, ctx):
                ctx.save({"value": ctx.response.json()["$field"]}, key=ctx.url)
    """
    sitecomb("run", write_spider("api.py", source, url=site.url, field="a"))
    sitecomb("run", write_spider("api.py", source, url=site.url, field="b"), "--replay")
    assert items("api") == [{"value": 2}]
    assert len(site.pages()) == 1


def test_requests_of_a_renamed_method_are_not_stranded_in_silence(products):
    assert sitecomb("run", shop(products, "h2", more="raise SystemExit")).returncode == 1
    Path("shop.py").write_text(Path(shop(products, "h2")).read_text().replace("detail", "product"))
    result = sitecomb("run", "shop.py")
    assert result.returncode == 1
    assert "differs in its handlers" in result.stderr
    assert "no handler detail any more" in result.stderr


@pytest.mark.parametrize(
    ("member", "said"),
    [
        (
            '@schedule.cron("61 * * * *")\n    def start(self, ctx): pass',
            "line 5: '61 * * * *' is not a cron expression",
        ),
        ("@schedule.cron\n    def start(self, ctx): pass", "line 5: cron needs an expression"),
        (
            "@schedule.priority(33)\n    def start(self, ctx): pass",
            "line 5: priority must be a whole number from 0 to 32",
        ),
        ("@schedule.age(7)\n    def start(self, ctx): pass", "line 5: age needs its unit"),
        (
            "def start(self, ctx):\n        ctx.dispatch(self.strat, 'x')",
            "line 6: S has no method strat: did you mean start?",
        ),
        ("def start(self, ctx):\n        ctx.dispatch('nope', 'x')", "line 6: S has no method nope"),
        ("def strat(self, ctx): pass", "line 3: S has nothing to begin with"),
        ("def start(self): pass", "line 3: S.start must take (self, ctx)"),
        ("def on_message(self, ctx): pass", "must take (self, ctx, payload)"),
        ("def start(self ctx): pass", "line 5: SyntaxError"),
        ("def start(self, ctx): pass\nS().run_sync()", "line 6: this would crawl each time that the file is loaded"),
        ('@schedule.cron("*/90 * * * *")\n    def start(self, ctx): pass', "line 5: '*/90 * * * *' has a step"),
        ("import nowhere", "line 5: ModuleNotFoundError"),
    ],
)
def test_a_mistake_is_named_with_its_line_when_the_file_is_loaded(member, said):
    result = sitecomb("run", write_spider("s.py", f'\nclass S(Spider):\n    project = "s"\n    {member}\n'))
    assert result.returncode == 2
    assert said in result.stderr
    assert result.stderr.count("\n") == 1
    assert not Path("sitecomb-data").exists()


def test_schedule_refuses_a_file_that_does_not_load():
    result = sitecomb("schedule", write_spider("s.py", "schedule.priority(-1)"))
    assert result.returncode == 2
    assert "s.py, line 2: priority must be" in result.stderr


def test_a_new_spider_runs_and_is_never_written_over(site):
    site.update({"/it's": links("/a"), "/a": links(title="A")})
    assert sitecomb("new", "json", site("/it's#\"")).returncode == 0
    assert sitecomb("run", "json.py").returncode == 0
    assert items("json", "pages") == [{"url": site("/a"), "title": "A"}]
    for name in ("json.py", 'a"b'):
        assert sitecomb("new", name, site.url).returncode == 2


def test_the_shell_has_the_page_whatever_its_status_and_stores_nothing(site):
    site["/"] = Answer("<h1>Gone</h1>", 404)
    result = sitecomb("shell", site.url, input="page.css_first('h1').text, ctx.response.status\n")
    assert result.returncode == 0
    assert "('Gone', 404)" in result.stdout
    assert list(Path().iterdir()) == []
    site["/robots.txt"] = "User-agent: *\nDisallow: /"
    assert "disallowed by line 2" in sitecomb("shell", site.url, input="").stderr


def test_parquet_loses_no_column_and_no_value(monkeypatch):
    saved = [
        {"n": 1, "price": 1, "mixed": 1, "tags": ["a"], "big": 2**70},
        {"n": None, "price": 2.5, "mixed": "two", "tags": [], "late": {"a": [True]}, "empty": None},
    ]
    spider(start=lambda self, ctx: [ctx.save(item) for item in saved] and None).run_sync()
    assert sitecomb("export", "p", "--dataset", "default", "-o", "out.parquet").returncode == 0
    assert pyarrow.parquet.read_table("out.parquet").to_pylist() == [
        {"n": 1, "price": 1.0, "mixed": "1", "tags": ["a"], "big": str(2**70), "late": None, "empty": None},
        {"n": None, "price": 2.5, "mixed": "two", "tags": [], "big": None, "late": '{"a":[true]}', "empty": None},
    ]
    assert "it has default" in sitecomb("export", "p", "--dataset", "other").stderr
    monkeypatch.setitem(sys.modules, "sitecomb.formats.records.parquet", None)
    with pytest.raises(UsageError, match=r"pip install 'sitecomb\[parquet\]'"):
        export_items("p", "out.parquet")


def test_a_page_that_failed_in_every_run_is_replayed_once(products):
    products["/"] = links("/b")
    for _ in range(3):
        sitecomb("run", shop(products))
    sitecomb("run", shop(products, "h2"), "--replay")
    assert len(items("shop", "products")) == 1
    assert "Failed" not in sitecomb("status", "shop").stdout


def test_a_spider_that_exits_costs_the_others_of_its_folder_no_turn():
    source = '\nclass S(Spider):\n    project = "$name"\n    def start(self, ctx):\n        $body\n'
    saving = "import time; ctx.save({'at': time.time()})"
    for name, body in {"a": saving, "b": "raise SystemExit('no key')", "c": saving}.items():
        write_spider(f"all/{name}.py", source.replace("$name", name), body=body)
    assert [sitecomb("run", "all").returncode for _ in range(2)] == [1, 1]
    assert len(items("a")) == 2
    assert len(items("c")) == 2


def test_a_spiders_own_open_files_are_flushed():
    source = """
        class Own(Spider):
            project = "own"

            def __init__(self):
                self.file = open("own.txt", "a")

            def start(self, ctx):
                self.file.write("line\\n")
    """
    sitecomb("run", write_spider("own.py", source))
    with Scheduler("own.py", Options(storage="other")) as scheduler:
        wait_until(lambda: scheduler.step() or scheduler.running)
        wait_until(lambda: scheduler.step() or not scheduler.running)
    assert Path("own.txt").read_text() == "line\n" * 2


def test_an_option_that_is_typed_goes_over_the_spiders_own_even_at_its_default(site):
    site["/"] = [Answer(status=500), Answer(status=500), "ok"]
    source = """
        from sitecomb import Options
        class Hasty(Spider):
            project = "p"
            options = Options(retries=0)
            def start(self, ctx):
                ctx.dispatch(self.page, "$url")
            def page(self, ctx):
                pass
    """
    write_spider("hasty.py", source, url=site.url)
    assert sitecomb("run", "hasty.py").returncode == 1
    assert sitecomb("run", "hasty.py", "--retries", 3).returncode == 0


def test_a_new_spider_for_a_local_address_with_no_scheme_runs(site):
    site["/"] = "<title>Home</title>"
    sitecomb("new", "local", site.host)
    assert sitecomb("run", "local.py").returncode == 0
