"""A handler that hangs is named, and with a time limit it fails alone."""

import asyncio
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from sitecomb import Crawler, project_status
from tests.support.running import sitecomb, wait_until
from tests.support.server import links


@pytest.fixture
def site(site, monkeypatch):
    monkeypatch.setattr("sitecomb.engine.worker.HEARTBEAT", 0.05)
    site.update({"/": links("/hangs", "/a", "/b"), "/hangs": "x", "/a": "x", "/b": "x"})
    return site


def sleep():
    with suppress(Exception):
        time.sleep(60)


def spin():
    until = time.monotonic() + 60
    while time.monotonic() < until:
        pass


def backtrack():
    re.fullmatch("(a+)+b", "a" * 60)


def read_socket():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.recv(1)


def plain(hang):
    def page(ctx):
        ctx.enqueue_links()
        ctx.save({"url": ctx.url})
        if ctx.url.endswith("/hangs"):
            hang()

    return page


def blocking_async(hang):
    async def page(ctx):
        await asyncio.sleep(0.01)
        plain(hang)(ctx)

    return page


async def awaiting(ctx):
    plain(lambda: None)(ctx)
    if ctx.url.endswith("/hangs"):
        await asyncio.sleep(60)


def run(site, handler, **options):
    crawler = Crawler(**options)
    crawler.handler(handler)
    return crawler.run_sync(site.url)


@pytest.mark.parametrize(
    ("handler", "where"),
    [
        (plain(sleep), "time.sleep(60)"),
        (plain(spin), "in spin"),
        (plain(backtrack), "re.fullmatch"),
        (plain(read_socket), "ours.recv(1)"),
        (blocking_async(sleep), "time.sleep(60)"),
        (awaiting, "await asyncio.sleep(60)"),
    ],
)
def test_a_handler_that_passes_the_limit_fails_alone(site, handler, where):
    summary = run(site, handler, handler_timeout=0.5)
    [failure] = project_status(site.host).failures
    assert (summary.ok, summary.datasets) == (3, {"default": 3})
    assert failure.url == site("/hangs")
    assert "passed its time limit of 0.5 s" in failure.error
    assert where in failure.traceback


@pytest.mark.parametrize("handler", [plain(spin), awaiting])
def test_also_outside_the_main_thread(site, handler):
    with ThreadPoolExecutor(1) as thread:
        summary = thread.submit(run, site, handler, handler_timeout=0.5).result()
    assert (summary.ok, summary.failed) == (3, 1)


def test_the_time_that_another_handler_blocks_does_not_count(site):
    async def page(ctx):
        ctx.enqueue_links()
        if ctx.url.endswith("/hangs"):
            await asyncio.sleep(0.1)
            sleep()
        elif ctx.url != site.url:
            await asyncio.sleep(0.2)
            await asyncio.sleep(0.2)

    assert run(site, page, handler_timeout=1, concurrency=4).failed == 1


def test_the_programs_signal_is_given_back(site):
    signal.signal(signal.SIGVTALRM, print)
    run(site, plain(lambda: None), handler_timeout=9)
    assert signal.signal(signal.SIGVTALRM, signal.SIG_IGN) is print


@pytest.mark.parametrize("is_postgres", [False, True])
def test_a_hung_handler_is_named_in_the_log_and_the_status(site, request, monkeypatch, caplog, is_postgres):
    if is_postgres:
        request.getfixturevalue("database")
    monkeypatch.setattr("sitecomb.plugins.slow_handlers.plugin._IN_STATUS_AFTER", 0.3)
    monkeypatch.setattr("sitecomb.plugins.slow_handlers.plugin._IN_LOG_AFTER", 0.3)
    printed = []

    def hang():
        wait_until(lambda: project_status(site.host).slow_handlers)
        printed.append(sitecomb("status", site.host).stdout)

    run(site, plain(hang))
    named = f"The handler page has been on {site('/hangs')} for"
    assert named in caplog.text
    assert named in printed[0]
