"""An option is declared once, and everything else follows from the declaration."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sitecomb import Options
from sitecomb.model import option_table
from sitecomb.model.run import Job, Settings
from tests.support.running import sitecomb
from tests.support.server import links

STORED = """
    patience: int = option(Kind.COUNT, 4, Flag(Topic.FAULTS, "How patient."), form=FormField(99, "Patience"), least=2)
"""
OF_THE_JOB = """
    flavour: str = option(Kind.TEXT, "plain", Flag(Topic.LIMITS, "Which flavour."), noun="taste")
"""


@pytest.fixture
def extended(tmp_path):
    """The environment of a copy of sitecomb whose table has two more options, and which differs in nothing else."""
    package = shutil.copytree(Path(option_table.__file__).parents[1], tmp_path / "src/sitecomb")
    table = package / "model/option_table.py"
    source = table.read_text("utf-8")
    source = source.replace("\n    max_pages: ", f"{STORED}    max_pages: ")
    source = source.replace("\n    max_depth: ", f"{OF_THE_JOB}    max_depth: ")
    table.write_text(source, "utf-8")
    return {**os.environ, "PYTHONPATH": str(package.parent)}


def test_a_declared_option_reaches_the_command_line_and_the_stored_run(site, extended):
    site["/"] = links(1, 2)
    assert "How patient.  [default: 4]" in sitecomb("crawl", "--help", env=extended).stdout
    assert "patience must be a whole number, at least 2" in sitecomb("crawl", "--patience", 1, env=extended).stderr

    sitecomb("crawl", site.url, "--patience", 7, "--flavour", "mint", "--max-pages", 1, env=extended)
    run = json.loads(sitecomb("status", "--json", env=extended).stdout)["run"]
    assert run["settings"]["patience"] == 7
    assert run["job"]["flavour"] == "mint"
    assert "differs in its taste" in sitecomb("crawl", site.url, "--resume", env=extended).stderr


def test_a_run_from_before_an_option_was_declared_is_resumed(site, extended):
    site["/"] = links(1, 2)
    sitecomb("crawl", site.url, "--max-pages", 1)
    assert "Resuming run 1" in sitecomb("crawl", site.url, "--resume", env=extended).stderr


def test_a_declared_option_reaches_the_form(extended):
    program = """
from sitecomb.console.forms import options_of, read_form
print(options_of(read_form({"url": "site.test", "patience": "9"})).patience)
"""
    result = subprocess.run([sys.executable, "-c", program], env=extended, capture_output=True, text=True, timeout=60)
    assert result.stdout == "9\n"


def test_no_secret_is_shown_or_kept_with_a_run():
    options = Options(
        headers={"X-Key": "hush"}, bearer="hush", proxy="http://me:hush@proxy.test:1", storage="postgresql://:hush@db"
    )
    assert "hush" not in repr(options)
    assert "hush" not in repr(Settings.of(options))
    assert "hush" not in repr(Job.of(options, ["http://site.test/"]))


def test_a_process_that_joins_a_run_takes_its_settings_but_for_its_own_limits():
    stored = Settings.of(Options(delay=2, total_concurrency=64, headers={"Accept": "text/html", "X-Key": "old"}))
    joined = stored.applied_to(Options(delay=9, total_concurrency=4, public_only=True, headers={"X-Key": "new"}))
    assert joined.delay == 2
    assert joined.total_concurrency == 4
    assert joined.public_only
    assert joined.headers == {"accept": "text/html", "x-key": "new"}
