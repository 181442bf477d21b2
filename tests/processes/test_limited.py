"""Jobs under a limit of time and memory."""

import os
import sys
import time
from contextlib import closing

import pytest

from sitecomb.model.limits import MIB
from sitecomb.processes.limited import JobFailedError, LimitedPool


@pytest.fixture
def pool():
    with closing(LimitedPool(seconds=60, memory=256 * MIB)) as pool:
        yield pool


async def test_a_job_that_hangs_is_ended():
    with closing(LimitedPool(seconds=0.2, memory=256 * MIB)) as pool, pytest.raises(JobFailedError, match=r"0\.2 s"):
        await pool.run(time.sleep, lambda: 600)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits the memory")
async def test_a_job_that_takes_too_much_memory_fails(pool):
    with pytest.raises(JobFailedError, match="256 MiB"):
        await pool.run(bytearray, lambda: 300 * MIB)


async def test_the_pool_goes_on_after_a_crash(pool):
    with pytest.raises(JobFailedError, match="crashes"):
        await pool.run(os._exit, lambda: 1)
    assert await pool.run(abs, lambda: -2) == 2
