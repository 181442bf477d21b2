"""Crawls and their workers as real processes, and what their site saw."""

import subprocess
import tempfile
from contextlib import suppress
from itertools import pairwise

from sitecomb import SitecombError, project_status
from tests.support.fork_server import COMMAND, spawn
from tests.support.running import wait_until
from tests.support.server import Answer, links


class Processes:
    """The commands that a test has started. Unless `is_forking`, each gets a new interpreter."""

    def __init__(self, is_forking=False):
        self.all = []
        self._is_forking = is_forking

    def start(self, *arguments, **options):
        """Start a command. `options` are those of `subprocess.Popen`."""
        said = tempfile.TemporaryFile("w+")  # noqa: SIM115 - closed with the rest. A pipe would fill up
        if self._is_forking and not options:
            process = spawn(arguments, said, said)
        else:
            process = subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=said, stderr=said, **options)
        process.said = said
        self.all.append(process)
        return process

    def workers(self, count, *arguments):
        """Start workers that wait for a run of the project p."""
        return [self.start("worker", "--project", "p", "--wait", 60, *arguments) for _ in range(count)]

    def ends(self, process):
        """Its exit status, and all that it wrote."""
        process.wait(120)
        process.said.seek(0)
        return process.returncode, process.said.read()

    def succeed(self, *processes):
        """Wait for these processes, which must all exit with status 0."""
        for process in processes:
            status, said = self.ends(process)
            assert status == 0, said

    def close(self):
        """Kill those that are still running."""
        for process in self.all:
            process.kill()
            process.wait()
            process.said.close()


def standing(project="p"):
    """The project's status, or None if it cannot be read yet."""
    with suppress(SitecombError):
        return project_status(project)
    return None


def wait_for_workers(count):
    """Return once the project p has this many workers."""
    wait_until(lambda: (status := standing()) and len(status.workers) >= count)


def tree(site, count, delay=0.0):
    """Pages that link to their children, and to each other's. Returns their paths."""
    for n in range(count):
        targets = [f"/{each}" for each in (3 * n + 1, 3 * n + 2, 3 * n + 3, n * 7 % count) if 0 < each < count]
        site[f"/{n or ''}"] = Answer(links(*targets, text=f"word{n}x"), delay=delay)
    return sorted(f"/{n or ''}" for n in range(count))


def intervals(hits):
    """The seconds between each request and the next."""
    return [later.time - earlier.time for earlier, later in pairwise(hits)]
