import asyncio
import os
import signal
import subprocess
import sys
import time
from itertools import count, islice
from pathlib import Path

import pytest

from sitecomb import system
from sitecomb.processes import pool as pool_module
from sitecomb.processes.pool import LARGEST_JOB, Pool
from sitecomb.processes.pool_child import spare_cores
from tests.support.pool_jobs import noisy, refuse_negative, unpicklable_result, with_process
from tests.support.running import wait_until
from tests.support.scripts import descendants, is_running

HERE = os.getpid()
ROOT = Path(__file__).parents[2]

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and /proc")


def page_size(job):
    return 25_000


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(pool_module, "spare_cores", lambda: 1)
    with Pool() as pool:
        yield pool


@pytest.fixture
def child(pool):
    """The id of the pool's child, once it takes work."""
    results = islice(pool.map(with_process, count(), size=page_size), 60_000)
    process = next(process for _, process in results if process != HERE)
    list(pool.map(with_process, range(200), size=page_size))  # it answers in order, so this leaves it idle
    return process


def test_results_come_in_order_from_the_caller_and_its_child(pool, child):
    results = list(pool.map(with_process, range(500), size=page_size))
    assert [job for job, _ in results] == list(range(500))
    assert {process for _, process in results} == {HERE, child}


def test_small_work_starts_no_process(pool, monkeypatch):
    monkeypatch.setattr(pool_module, "_START_AFTER", 60)
    monkeypatch.setattr(pool_module, "start_process", lambda: pytest.fail("a process was started"))
    assert list(pool.map(abs, range(-50, 0), size=page_size)) == list(range(50, 0, -1))


@pytest.mark.parametrize("size", [0, 25_000, LARGEST_JOB])
def test_jobs_are_read_only_a_little_ahead(pool, child, size):
    jobs = count()
    next(pool.map(with_process, jobs, size=lambda job: size))
    assert next(jobs) * max(size, 8_000) < 12_000_000


def test_a_large_job_stays_in_the_caller(pool, child):
    assert list(pool.map(with_process, [1], size=lambda job: LARGEST_JOB + 1)) == [(1, HERE)]


@pytest.mark.parametrize("good_jobs", [3, 60, 150])
def test_an_error_is_raised_in_its_turn_with_its_traceback(pool, child, good_jobs):
    results = pool.map(refuse_negative, [*range(good_jobs), -1, *range(100), -2], size=page_size)
    assert [job for job, _ in islice(results, good_jobs)] == list(range(good_jobs))
    with pytest.raises(ValueError, match="-1 is negative") as caught:
        next(results)
    assert caught.traceback[-1].name == "refuse_negative"


def test_what_cannot_be_pickled_is_done_in_the_caller(pool, child):
    assert list(pool.map(lambda job: job + 1, [1, 2], size=page_size)) == [2, 3]
    assert [result() for result in pool.map(unpicklable_result, [1, 2], size=page_size)] == [1, 2]


def test_a_function_may_print(pool, child):
    assert list(pool.map(noisy, [1], size=page_size)) == [(1, child)]


@needs_linux
@pytest.mark.parametrize("how", ["SIGKILL", "SIGSTOP"])
def test_nothing_is_lost_when_a_child_is_killed_or_frozen(pool, child, monkeypatch, how):
    def jobs():
        yield from range(30)
        os.kill(child, signal.Signals[how])
        yield from range(30, 500)

    monkeypatch.setattr(pool_module, "_TIMEOUT", 0.5)
    assert [job for job, _ in pool.map(with_process, jobs(), size=page_size)] == list(range(500))
    wait_until(lambda: not is_running(child))


def test_the_caller_does_the_work_when_no_process_can_start(pool, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    assert list(pool.map(with_process, range(200), size=page_size)) == [(job, HERE) for job in range(200)]


def test_a_program_that_is_not_python_is_never_started_again(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/opt/shop/frozen-app")
    assert spare_cores() == 0


@needs_linux
def test_a_closed_pool_leaves_no_process(pool, child):
    pool.close()
    assert not Path(f"/proc/{child}").exists()


@needs_linux
def test_ctrl_c_does_not_reach_a_child(child):
    assert os.getpgid(child) != os.getpgid(0)


async def test_an_offer_is_declined_while_there_is_no_child(pool):
    assert await pool.offer(with_process, 1, size=10) is None


@pytest.fixture(params=["polled", "threaded"])
async def async_child(request, pool, monkeypatch):
    """The id of a child that takes offers. Windows has only the threaded pipes."""
    if request.param == "threaded":
        monkeypatch.setattr(system, "CAN_POLL_PIPES", False)
    pool.grow(with_process)
    async with asyncio.timeout(60):
        while pool.is_starting:
            await asyncio.sleep(0.01)
    _, process = await pool.offer(with_process, 0, size=10)
    yield process
    pool.close()


async def test_an_offer_is_answered_by_a_child(pool, async_child):
    answers = await asyncio.gather(*(pool.offer(refuse_negative, job, size=10) for job in (1, -1, 2)))
    assert answers == [(1, async_child), None, (2, async_child)]


async def test_offers_wider_than_the_pipes_arrive_whole(pool, async_child):
    jobs = [os.urandom(1_500_000) for _ in range(2)]
    answers = await asyncio.gather(*(pool.offer(with_process, job, size=len(job)) for job in jobs))
    assert answers == [(jobs[0], async_child), (jobs[1], async_child)]


async def test_an_offer_is_declined_while_the_child_is_full(pool, async_child):
    hanging = asyncio.create_task(pool.offer(time.sleep, 120, size=LARGEST_JOB))
    await asyncio.sleep(0)
    assert await pool.offer(with_process, 1, size=10) is None

    pool.close()
    assert await hanging is None


async def test_a_cancelled_offer_does_not_disturb_the_next(pool, async_child):
    first = asyncio.create_task(pool.offer(with_process, 1, size=10))
    await asyncio.sleep(0)
    first.cancel()
    assert await pool.offer(with_process, 2, size=10) == (2, async_child)


@needs_linux
@pytest.mark.parametrize("how", ["SIGKILL", "SIGSTOP"])
async def test_an_offer_to_a_dead_or_frozen_child_is_given_up(pool, async_child, monkeypatch, how):
    monkeypatch.setattr(pool_module, "_TIMEOUT", 0.2)
    os.kill(async_child, signal.Signals[how])
    assert await pool.offer(with_process, b"x" * LARGEST_JOB, size=LARGEST_JOB) is None
    assert not is_running(async_child)


SCRIPT = """
import itertools, os, sys
from sitecomb.processes import pool
from tests.support.pool_jobs import hang_in_a_child

with open(sys.argv[1], "a") as starts:
    starts.write("started")
pool.spare_cores = lambda: 1
jobs = itertools.repeat((os.getpid(), sys.argv[2]), 60_000)
list(pool.Pool().map(hang_in_a_child, jobs, size=lambda job: 1))
"""


@needs_linux
def test_a_busy_child_ends_with_a_killed_parent_whose_script_it_never_ran(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{SCRIPT}")
    with subprocess.Popen([sys.executable, script, tmp_path / "starts", tmp_path / "busy"]) as parent:
        try:
            wait_until((tmp_path / "busy").exists)
            [child] = descendants(parent.pid)
        finally:
            parent.kill()
    wait_until(lambda: not is_running(child))
    assert (tmp_path / "starts").read_text() == "started"
