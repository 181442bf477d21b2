"""What the console does to a whole project: scheduling its crawl, pruning it and deleting it."""

from sitecomb.console.runs import Runs
from sitecomb.console.timer import CrawlTimer
from sitecomb.model.errors import ProjectBusyError
from sitecomb.spiders.scheduling.crawls import schedule_crawl
from sitecomb.store.pruning import Pruned, delete_project, prune_project


class Upkeep:
    """Acts on the projects that `runs` knows."""

    def __init__(self, runs: Runs, timer: CrawlTimer) -> None:
        self._runs = runs
        self._timer = timer

    def schedule(self, project: str, cron: str | None, zone: str | None = None) -> None:
        """Have the latest crawl repeated on a cron, or with None no longer."""
        self._runs.check_exists(project)
        schedule_crawl(project, cron, tz=zone, storage=self._runs.storage_of(project))
        self._timer.look_again()

    def prune(self, project: str, keep: int) -> Pruned:
        """Drop all but the latest `keep` finished runs."""
        self._check_at_rest(project)
        return prune_project(project, keep=keep, storage=self._runs.storage_of(project))

    def delete(self, project: str) -> None:
        """Delete the project for good."""
        self._check_at_rest(project)
        delete_project(project, storage=self._runs.storage_of(project))
        self._runs.launcher.forget(project)

    def _check_at_rest(self, project: str) -> None:
        """A process that is only starting has no lock yet, so the store itself would not refuse."""
        standing = self._runs.standing(project)
        if standing.is_moving:
            raise ProjectBusyError(f"run {standing.run} of {project} is {standing.phase}: wait for it, or stop it")
