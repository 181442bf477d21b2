"""Functions for the process pool, whose children must be able to import them."""

import os
import time
from pathlib import Path


def with_process(job):
    time.sleep(0.001)
    return job, os.getpid()


def noisy(job):
    print("noise", flush=True)
    return with_process(job)


def refuse_negative(job):
    if job < 0:
        raise ValueError(f"{job} is negative")
    return with_process(job)


def unpicklable_result(job):
    return lambda: job


def hang_in_a_child(job):
    parent, marker = job
    if os.getpid() != parent:
        Path(marker).touch()
        time.sleep(120)
    time.sleep(0.001)
