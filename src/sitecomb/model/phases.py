"""How a run stands, in the words that the commands, the API and the console share."""

from enum import StrEnum

from msgspec import Struct

from sitecomb.model.run import RunState


class Phase(StrEnum):
    """What a run is doing, or how it has ended. Unlike its `RunState`, this is worked out and never stored."""

    NEW = "new"  # the project has no run yet
    STARTING = "starting"
    RUNNING = "running"
    PAUSED = "paused"
    STOPPED = "stopped"  # unfinished, and no process is on it
    WAITING = "waiting"  # a spider's run that has left requests for its next run
    FINISHED = "finished"
    LIMITED = "limited"  # finished by its page limit, with URLs still queued
    FAILED = "failed"  # finished without what it set out for
    UNREADABLE = "unreadable"  # the project's store cannot be opened

    @classmethod
    def at_rest(cls, state: RunState, has_failed: bool, is_waiting: bool) -> "Phase":
        """The phase of a run that no process is on."""
        if state is RunState.UNFINISHED:
            return cls.STOPPED
        if has_failed:
            return cls.FAILED
        return cls.WAITING if is_waiting else cls(state)


class Diagnosis(Struct, frozen=True):
    """Why a run has failed or cannot go on: a `title`, the `cause` in full, and the `remedy`."""

    title: str
    cause: str
    remedy: str
