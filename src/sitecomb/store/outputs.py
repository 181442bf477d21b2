"""Keeping a run that is not sound from replacing what a good run wrote."""

import logging
import os
from pathlib import Path

from sitecomb.model.errors import ReplaceRefusedError, StoreError
from sitecomb.model.run import Run, RunState
from sitecomb.store.soundness import Soundness
from sitecomb.store.store import Store
from sitecomb.store.summary import Summary

log = logging.getLogger("sitecomb")


def holds_output(path: str | os.PathLike[str]) -> bool:
    """Whether there is something to lose at a path: a file, or a folder that is not empty."""
    if path == "-":
        return False
    target = Path(path).expanduser()
    return any(target.iterdir()) if target.is_dir() else target.is_file()


def check_replaceable(summary: Summary, path: str | os.PathLike[str], force: bool) -> None:
    """Raise ReplaceRefusedError if the summary's run must not replace what is at `path`.

    `force` lets a finished run do so. Nothing lets an unfinished one.
    """
    doubt = summary.doubt
    if not doubt or not holds_output(path):
        return
    if summary.state is RunState.UNFINISHED:
        raise ReplaceRefusedError(f"{doubt}. Left {path} as it was: resume the run, or write to a new name")
    if not force:
        raise ReplaceRefusedError(f"{doubt}. Left {path} as it was: if the run is right, add --force (force=True)")


def accept_run(store: Store, run: Run) -> None:
    """Note that the user has forced an output of this run, so that later runs are compared with it."""
    if not run.finished_at:
        return
    try:
        Soundness(store).accept(run)
    except StoreError as error:  # a store that is read-only can still be exported
        log.warning("The next run will need --force too: %s.", error)
