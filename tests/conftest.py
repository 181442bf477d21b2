import logging
import os
import shutil
from contextlib import ExitStack, closing

import pytest
from hypothesis import settings
from playwright.sync_api import expect, sync_playwright

from benchmarks.postgres import Postgres, find_postgres
from tests.support.console import Console
from tests.support.proxies import RealProxy
from tests.support.server import Site
from tests.support.workers import Processes

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SITECOMB_STORAGE", raising=False)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    caplog.set_level(logging.INFO, "sitecomb")


@pytest.fixture
def sites():
    made = []

    def make(*arguments, **options):
        made.append(Site(*arguments, **options))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def site(sites):
    return sites()


@pytest.fixture(scope="session")
def postgres():
    if not find_postgres():
        pytest.skip("needs PostgreSQL")
    with closing(Postgres("fsync=off")) as server:
        yield server


@pytest.fixture
def database(postgres, own_folder, monkeypatch):
    """An empty one, which is the storage of every crawl and command of the test."""
    monkeypatch.setenv("SITECOMB_STORAGE", url := postgres.new_database())
    return url


@pytest.fixture
def processes():
    with closing(Processes()) as started:
        yield started


@pytest.fixture
def consoles():
    made = []
    yield lambda *arguments: made.append(Console(*arguments)) or made[-1]
    for each in made:
        each.close()


@pytest.fixture
def console(consoles):
    return consoles()


@pytest.fixture
def proxies():
    with ExitStack() as started:
        yield lambda *arguments: started.enter_context(closing(RealProxy(*arguments)))


@pytest.fixture
def chromium():
    return shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("needs Chromium")


@pytest.fixture
def tab(chromium):
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_page()
        browser.close()


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("sitecomb.engine.retries._FIRST_DELAY", 0.01)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("SITECOMB_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"no test may skip here: {report.longrepr[2]}"
    return report


def pytest_make_parametrize_id(val):
    if isinstance(val, bytes):  # gzip holds a time, and every worker must collect the same names
        return "bytes"
    return ascii(val)[1:-1][:40] if isinstance(val, str) else None
