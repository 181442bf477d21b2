"""The fixtures that all tests share, and the order in which tests run."""

import compileall
import gc
import logging
import os
import sys
from contextlib import ExitStack, closing

import pytest
from hypothesis import settings

import sitecomb
from benchmarks.postgres import Postgres, find_postgres
from tests.support.chromium import find_chromium, launched, write_launcher
from tests.support.console import Console
from tests.support.proxies import RealProxy
from tests.support.server import Site
from tests.support.workers import Processes

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")

# These begin first, in this order, so that no worker is left alone with a long test at the end.
SLOWEST = (
    "mediawiki-render",
    "tests/real_software/",
    "tests/test_real_sites.py",
    "tests/console/test_in_browser.py",
    "tests/plugins/test_traps.py",
    "tests/engine/cluster/",
    "tests/plugins/rendering/",
    "tests/spiders/test_scheduler.py",
    "tests/test_limits.py",
    "tests/store/test_saved_files.py",
    "tests/reports/test_sitemap_files.py",
    "tests/processes/",
    "tests/engine/",
    "tests/spiders/",
    "tests/fetch/",
    "tests/cli/",
    "tests/console/",
)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch, caplog):
    """Runs each test in an empty folder, with no storage or proxy from the environment."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SITECOMB_STORAGE", raising=False)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    caplog.set_level(logging.INFO, "sitecomb")


@pytest.fixture
def sites():
    """Makes sites on loopback, and closes them after the test."""
    with ExitStack() as started:
        yield lambda *arguments, **options: started.enter_context(closing(Site(*arguments, **options)))


@pytest.fixture
def site(sites):
    """An empty site on 127.0.0.1."""
    return sites()


@pytest.fixture(scope="session")
def postgres():
    """A throwaway server for this worker's tests."""
    if not find_postgres():
        pytest.skip("needs PostgreSQL")
    with closing(Postgres("fsync=off")) as server:
        yield server


@pytest.fixture
def database(postgres, own_folder, monkeypatch):
    """An empty one, which is the storage of every crawl and command of the test."""
    url = postgres.new_database()
    monkeypatch.setenv("SITECOMB_STORAGE", url)
    return url


@pytest.fixture
def processes():
    """Starts commands in new interpreters, for tests of signals and crashes."""
    with closing(Processes()) as started:
        yield started


@pytest.fixture
def forked():
    """Like `processes`, but quicker to start."""
    with closing(Processes(is_forking=True)) as started:
        yield started


@pytest.fixture
def consoles():
    """Starts consoles, and stops them after the test."""
    with ExitStack() as started:
        yield lambda *arguments, **options: started.enter_context(closing(Console(*arguments, **options)))


@pytest.fixture
def console(consoles):
    """A console with no options."""
    return consoles()


@pytest.fixture
def proxies():
    """Starts real proxies, and stops them after the test."""
    with ExitStack() as started:
        yield lambda *arguments: started.enter_context(closing(RealProxy(*arguments)))


@pytest.fixture(scope="session")
def chromium_launcher(tmp_path_factory):
    """The path of a script that starts Chromium."""
    if not find_chromium():
        pytest.skip("needs Chromium")
    return write_launcher(tmp_path_factory.mktemp("launcher"))


@pytest.fixture
def chromium(chromium_launcher, monkeypatch):
    """Makes the test's crawls find the launcher."""
    monkeypatch.setenv("NODE_COMPILE_CACHE", str(chromium_launcher.parent))  # for Playwright's driver
    monkeypatch.setenv("PATH", str(chromium_launcher.parent), prepend=os.pathsep)


@pytest.fixture
def browser(chromium_launcher):
    """A Chromium for the test to drive."""
    with launched(chromium_launcher) as running:
        yield running


@pytest.fixture
def tab(browser, chromium):
    """A page with cookies and storage of its own."""
    with browser.new_context() as context:
        yield context.new_page()


@pytest.fixture
def quick_retries(monkeypatch):
    """Shortens the waits between retries, for crawls in this process."""
    monkeypatch.setattr("sitecomb.engine.retries._FIRST_DELAY", 0.01)


def pytest_configure(config):
    """Compile sitecomb once. Under PYTHONDONTWRITEBYTECODE, hundreds of processes would each do so."""
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(sitecomb.__path__[0], quiet=2)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Lets the workers share the test files that pytest has compiled, also under PYTHONDONTWRITEBYTECODE."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "dont_write_bytecode", False)
        return (yield)


def pytest_collection_modifyitems(items):
    """Put the slowest tests first."""

    def rank(item):
        return next((place for place, part in enumerate(SLOWEST) if part in item.nodeid), len(SLOWEST))

    items.sort(key=rank)


def pytest_collection_finish():
    """Spend less time on collecting garbage."""
    gc.freeze()  # or each full collection would search all that pytest has collected
    gc.set_threshold(100_000)  # as the commands do


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Turn a skip into a failure under SITECOMB_NO_SKIPS."""
    report = yield
    if report.skipped and os.environ.get("SITECOMB_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"no test may skip here: {report.longrepr[2]}"
    return report


def pytest_make_parametrize_id(val):
    """Name parameters briefly, and alike in every worker."""
    if isinstance(val, bytes):  # gzip holds a time, and every worker must collect the same names
        return "bytes"
    return ascii(val)[1:-1][:40] if isinstance(val, str) else None
