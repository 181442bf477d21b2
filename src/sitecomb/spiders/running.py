"""Running the spiders of a file or folder once, in this process."""

import logging
import os
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator

from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.options import Options
from sitecomb.model.run import Trigger
from sitecomb.model.stats import Progress
from sitecomb.spiders.files import check_arguments_are_taken, load_programs, run_loaded, spider_files
from sitecomb.spiders.processes.local_workers import local_workers
from sitecomb.spiders.program import Program
from sitecomb.store.projects import check_shared, open_store
from sitecomb.store.summary import Summary

log = logging.getLogger("sitecomb")

# A round is one command that runs several spiders. Started again after a stop, it skips the spiders that had finished.
_ROUND = "round"  # a key in a project's state: the number of its run in a round that has not ended
_ROUND_EXPIRY = 3600.0  # a spider that finished longer ago than this is run again


def choose_programs(
    path: str | os.PathLike[str], options: Options | None, only: str | Iterable[str] = (), for_replay: bool = False
) -> list[Program]:
    """Load the spiders of a file or folder: those whose projects `only` names, or else all."""
    files = spider_files(path)
    programs = [program for file in files for program in load_programs(file, options, for_stored_run=for_replay)]
    if for_replay and not programs:  # a crawler that only its script can run is replayed like any other
        programs = [each for file in files for each in load_programs(file, options, to_join=True, for_stored_run=True)]
    if not programs:
        raise UsageError(f"{path} holds no spider: that is a subclass of sitecomb.Spider with a project")

    projects = [program.project for program in programs]
    if len(set(projects)) < len(projects):
        raise UsageError(f"two spiders have the project {max(projects, key=projects.count)}: give each its own")

    wanted = [only] if isinstance(only, str) else list(only)
    for name in wanted:
        if name not in projects:
            raise UsageError(f"{path} has no spider with the project {name}: choose from {', '.join(projects)}")
    chosen = [program for program in programs if not wanted or program.project in wanted]
    check_arguments_are_taken(chosen, options)
    return chosen


def run_spiders(
    path: str | os.PathLike[str],
    options: Options | None = None,
    *,
    only: str | Iterable[str] = (),
    on_progress: Callable[[Progress], None] | None = None,
    on_summary: Callable[[Summary], None] = lambda summary: None,
    workers: int | None = None,
) -> list[Summary]:
    """Run each spider of a file or folder in turn, as `sitecomb run` does, and return the summary of each run.

    A spider that has been sent messages is then run again. `only` chooses spiders by their projects.
    With `workers`, so many processes share each run, which needs a shared store.
    """
    programs = choose_programs(path, options, only)
    if workers is not None:
        for program in programs:
            check_shared(program.plan.options.storage, "--workers")

    summaries = []

    async def run_all() -> None:  # on one loop, to which the clients that a file has made may be tied
        async for summary in _run_in_turn(programs, on_progress, workers):
            summaries.append(summary)
            on_summary(summary)

    run_loaded(run_all())
    return summaries


async def _run_in_turn(
    programs: list[Program], on_progress: Callable[[Progress], None] | None, workers: int | None
) -> AsyncIterator[Summary]:
    """Yield the summary of each run. A spider that fails does not cost the others their turn: its error comes last."""
    is_round = len(programs) > 1
    waiting = [program for program in programs if not is_round or _join_round(program)]
    healthy = {program.project: program for program in programs}
    errors: list[SitecombError] = []

    for program, trigger in _turns(waiting, healthy.values()):
        try:
            yield await _run_once(program, trigger, on_progress, workers)
        except SitecombError as error:
            errors.append(error)
            del healthy[program.project]

    if is_round:
        for program in healthy.values():
            _leave_round(program)
    for later_error in errors[1:]:
        log.error("%s", later_error)
    if errors:
        raise errors[0]


def _turns(waiting: list[Program], healthy: Iterable[Program]) -> Iterator[tuple[Program, Trigger | None]]:
    """Yield each waiting program. Then yield healthy ones, for their messages alone, as long as any has mail."""
    for program in waiting:
        yield program, None
    while recipient := next(filter(_has_mail, healthy), None):
        yield recipient, Trigger()


async def _run_once(
    program: Program, trigger: Trigger | None, on_progress: Callable[[Progress], None] | None, workers: int | None
) -> Summary:
    try:
        with local_workers(program.plan, workers, program.project, program.path):
            return await program.run(on_progress, trigger=trigger)
    except SystemExit as error:
        message = f"{program.project} called sys.exit({error.code!r}): its run is left to be resumed"
        raise SitecombError(message) from None


def _join_round(program: Program) -> bool:
    """Note that the program is to run. Return False if it has run in a round that was stopped a short while ago."""
    options = program.plan.options
    with open_store(options.storage, program.project, create=True) as store:
        last = next(iter(store.runs.latest(1)), None)
        if last is None:
            store.state.remember(_ROUND, 1)
            return True

        run_in_round = store.state.recall(_ROUND, int)
        has_run_in_round = run_in_round and last.id >= run_in_round
        has_just_finished = time.time() - (last.finished_at or 0) < _ROUND_EXPIRY
        is_done = has_run_in_round and has_just_finished
        if is_done and not options.fresh:
            log.warning("%s had finished before this command was stopped, so it is not run again.", program.project)
            return False

        store.state.remember(_ROUND, last.id + 1 if last.finished_at else last.id)
        return True


def _leave_round(program: Program) -> None:
    with open_store(program.plan.options.storage, program.project) as store:
        store.state.remember(_ROUND, 0)


def _has_mail(program: Program) -> bool:
    with open_store(program.plan.options.storage, program.project) as store:
        return program.takes_messages and store.state.count_unread() > 0
