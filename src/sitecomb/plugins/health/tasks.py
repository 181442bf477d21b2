"""Work on a host that goes on beside the crawl."""

import asyncio
from collections.abc import Coroutine
from typing import Any


class HostTasks:
    """At most one background task for each host."""

    def __init__(self) -> None:
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def __contains__(self, host: str) -> bool:
        return host in self._tasks

    def start(self, host: str, work: Coroutine[Any, Any, None]) -> None:
        """Begin the work for a host that has no task."""
        self._tasks[host] = asyncio.create_task(work)

    def reap(self) -> None:
        """Forget the tasks that are done, and raise any error of theirs, such as a lost store."""
        for host in [host for host, task in self._tasks.items() if task.done()]:
            self._tasks.pop(host).result()

    async def close(self) -> None:
        """Cancel the tasks."""
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
