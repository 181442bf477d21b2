import ast
import asyncio
import os
import re
import subprocess
from pathlib import Path

import click
import pytest

import sitecomb
from docs.generate import regenerated
from sitecomb.cli.main import COMMANDS
from sitecomb.cli.main import sitecomb as group
from sitecomb.reports.audit import choosing
from sitecomb.reports.audit.checks import RULES
from sitecomb.reports.exports.fields import FIELDS
from sitecomb.spiders.plugins import StandardPlugins
from tests.support.fork_server import COMMAND
from tests.support.reports import make_audit
from tests.support.running import ROOT, crawl
from tests.support.running import sitecomb as run_command
from tests.support.server import links, urlset

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_docs_name_every_command_option_field_and_public_name():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    commands = [group.get_command(click.Context(group), name) for name in COMMANDS]
    options = [each.opts for command in commands for each in command.params if isinstance(each, click.Option)]
    decorators = [
        name for name, each in vars(sitecomb.schedule).items() if getattr(each, "__module__", "").endswith("schedule")
    ]
    names = [
        [name]
        for name in (
            *COMMANDS,
            *FIELDS,
            *sitecomb.__all__,
            *sitecomb.Reason,
            *(name for name in decorators if name[0].islower()),
        )
    ]
    assert [each for each in options + names if not any(re.search(rf"[`@ ]{name}\b", text) for name in each)] == []
    assert all(getattr(sitecomb, name) for name in sitecomb.__all__)


def test_ci_runs_the_test_command_of_the_readme():
    [command] = re.findall(r".*pytest\n", (ROOT / "README.md").read_text("utf-8"))
    assert command.strip() in (ROOT / ".ci/run").read_text()


@pytest.mark.parametrize(
    ("page", "output"),
    [("README.md", "pages.csv"), ("docs/library.md", "products.csv"), ("docs/spiders.md", "articles.csv")],
)
def test_the_examples_in_the_docs_run(site, page, output):
    site.update(
        {
            "/": '<ul id="latest"><li><a class="product" href="/docs/a">',
            "/docs/a": "<h1>A</h1>",
            "/sitemap.xml": urlset("/docs/a"),
        }
    )
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL):
        source = example.replace("https://example.com", site.origin).replace("https://news.example", site.origin)
        if coroutine := eval(compile(source, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names):
            asyncio.run(coroutine)
    assert site("/docs/a") in Path(output).read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_generated_tables_are_current(page):
    text = page.read_text("utf-8")
    assert regenerated(text) == text, "run python docs/generate.py"


def test_every_link_between_the_pages_leads_somewhere():
    for page in PAGES:
        for path, place in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if place else ()
            assert not place or place in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_starts_in_a_new_interpreter(name):
    """Most tests fork their commands with every module imported, which would hide a cycle of imports."""
    result = subprocess.run([*COMMAND, name, "--help"], capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr
    assert f"sitecomb {name}" in result.stdout


@pytest.mark.parametrize(
    ("typed", "offered"), [("cr", "crawl"), ("crawl --render-a", "--render-auto"), ("run sp", "sp"), ("x y", "")]
)
def test_a_shell_completes_commands_and_options(typed, offered):
    words = {"COMP_WORDS": f"sitecomb {typed}", "COMP_CWORD": str(len(typed.split()))}
    result = run_command(env={**os.environ, **words, "_SITECOMB_COMPLETE": "bash_complete"})
    assert result.stdout.strip().rpartition(",")[2] == offered
    assert result.stderr == ""


def architecture_example(name):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text("utf-8"), re.DOTALL)
    names = {}
    exec("\n".join(examples), names)
    return names[name]


def test_the_plug_in_of_the_architecture_page_works(site, monkeypatch):
    plugin = architecture_example("LongQueries")
    standard = StandardPlugins.for_worker
    monkeypatch.setattr(StandardPlugins, "for_worker", lambda self, engine: [*standard(self, engine), plugin()])
    site["*"] = links("/?q=short", "/?q=" + "long" * 200)
    assert crawl(site.url).ok == ["/", "/?q=short"]


def test_the_audit_check_of_the_architecture_page_works(site, monkeypatch):
    check = architecture_example("LongUrlCheck")
    monkeypatch.setattr(choosing, "CHECKS", (check,))
    monkeypatch.setitem(RULES, check.LONG.code, check.LONG)
    long = "/" + "a" * 200
    site.update({"/": links(long), long: "<p>Text"})
    assert [finding.url for finding in make_audit(site.url).findings] == [site(long)]
