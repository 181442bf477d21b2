"""Running the spiders of a file or folder once, in this process."""

import logging
import os
import time
from collections.abc import AsyncIterator, Callable, Iterable

from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.options import Options
from sitecomb.model.run import Trigger
from sitecomb.model.stats import Progress
from sitecomb.spiders.files import load_programs, run_loaded, spider_files
from sitecomb.spiders.processes.local_workers import local_workers
from sitecomb.spiders.program import Program
from sitecomb.store.projects import check_shared, open_store
from sitecomb.store.summary import Summary

log = logging.getLogger("sitecomb")

_ROUND = "round"  # the number of its run in a command that has not ended
_ROUND_TIME = 3600.0


def choose_programs(
    path: str | os.PathLike[str], options: Options | None, only: str | Iterable[str] = ()
) -> list[Program]:
    programs = [program for file in spider_files(path) for program in load_programs(file, options)]
    if not programs:
        raise UsageError(f"{path} holds no spider: that is a subclass of sitecomb.Spider with a project")
    projects, wanted = [program.project for program in programs], [only] if isinstance(only, str) else list(only)
    if len(set(projects)) < len(projects):
        raise UsageError(f"two spiders have the project {max(projects, key=projects.count)}: give each its own")
    if unknown := [name for name in wanted if name not in projects]:
        raise UsageError(f"{path} has no spider with the project {unknown[0]}: choose from {', '.join(projects)}")
    return [program for program in programs if not wanted or program.project in wanted]


def run_spiders(
    path: str | os.PathLike[str],
    options: Options | None = None,
    *,
    only: str | Iterable[str] = (),
    on_progress: Callable[[Progress], None] | None = None,
    on_summary: Callable[[Summary], None] = lambda summary: None,
    workers: int | None = None,
) -> list[Summary]:
    """What `sitecomb run` does: each in turn, and then those again that have been sent messages."""
    programs, summaries = choose_programs(path, options, only), []
    for program in programs if workers is not None else ():
        check_shared(program.plan.options.storage, "--workers")

    async def run_all() -> None:  # on one loop, to which the clients that a file has made may be tied
        async for summary in _runs(programs, on_progress, workers):
            summaries.append(summary)
            on_summary(summary)

    run_loaded(run_all())
    return summaries


async def _runs(
    programs: list[Program], on_progress: Callable[[Progress], None] | None, workers: int | None
) -> AsyncIterator[Summary]:
    """Several are one job: begun again after a stop, it passes over those that had finished."""
    is_round, troubles = len(programs) > 1, list[SitecombError]()
    waiting = [each for each in programs if not is_round or _join_round(each)]
    while program := (waiting[0] if waiting else next(filter(_has_mail, programs), None)):
        try:
            with local_workers(program.plan, workers, program.project, program.path):
                summary = await program.run(on_progress, occasion=None if waiting else Trigger())
            yield summary
        except (SitecombError, SystemExit) as error:  # which must not cost the others their turn
            if isinstance(error, SystemExit):
                error = SitecombError(
                    f"{program.project} called sys.exit({error.code!r}): its run is left to be resumed"
                )
            troubles.append(error)
            programs = [each for each in programs if each is not program]
        waiting = waiting[1:]
    for program in programs if is_round else ():
        with open_store(program.plan.options.storage, program.project) as store:
            store.state.remember(_ROUND, 0)
    for trouble in troubles[1:]:
        log.error("%s", trouble)
    if troubles:
        raise troubles[0]


def _join_round(program: Program) -> bool:
    """Note that it is to run, unless it has in a round that was stopped a short while ago."""
    with open_store(program.plan.options.storage, program.project, create=True) as store:
        last, first = next(iter(store.runs.latest(1)), None), store.state.recall(_ROUND, int)
        is_done = first and last and last.id >= first and time.time() - (last.finished_at or 0) < _ROUND_TIME
        if is_done and not program.plan.options.fresh:
            log.warning("%s had finished before this command was stopped, so it is not run again.", program.project)
            return False
        store.state.remember(_ROUND, last.id + bool(last.finished_at) if last else 1)
        return True


def _has_mail(program: Program) -> bool:
    with open_store(program.plan.options.storage, program.project) as store:
        return program.takes_messages and store.state.count_unread() > 0
