"""When a spider runs. The timetable is kept in the spider's project, so that `status` needs none of its code."""

from msgspec import Struct

from sitecomb.model.run import Trigger
from sitecomb.spiders.scheduling.cron import Cron
from sitecomb.store.store import Store

MAX_MISSED = 1_000  # further missed ticks are merged all the same, but not counted

_CLOCK_RESET = 3 * 3600  # after the clock goes back by less than this, ticks wait for it, so that none comes twice

# Keys in the project's state
PAUSED = "held"  # the spider's ticks are paused
_TIMETABLE = "timetable"
_TROUBLE = "trouble"


class Timetable(Struct):
    """All that can start a run of a spider."""

    project: str
    crons: list[tuple[str, Cron]]  # each with the name of its method
    entries: tuple[str, ...]  # the methods that a run by hand begins with
    takes_messages: bool
    file: str = ""  # the absolute path of the spider's file, if it was loaded from one

    @property
    def entries_without_cron(self) -> tuple[str, ...]:
        """The entry methods that no tick calls."""
        on_cron = {method for method, _ in self.crons}
        return tuple(method for method in self.entries if method not in on_cron)

    def next_after(self, instant: float) -> float | None:
        """Return the time of the next tick, or None if the spider has no cron."""
        return min((cron.after(instant) for _, cron in self.crons), default=None)


class Trouble(Struct):
    """Why a spider's last run could not begin, or died."""

    at: float
    message: str
    is_dropped: bool = False  # a scheduler would have the spider, if its file were there and could be loaded


def save_timetable(store: Store, timetable: Timetable) -> None:
    """Store the timetable, if it has changed."""
    if load_timetable(store) != timetable:
        store.state.remember(_TIMETABLE, timetable)


def load_timetable(store: Store) -> Timetable | None:
    """Return the stored timetable, or None if the project is no spider's."""
    return store.state.recall(_TIMETABLE, Timetable)


def note_trouble(store: Store, trouble: Trouble | None) -> None:
    """Store the spider's trouble. None clears it."""
    if trouble or load_trouble(store):
        store.state.remember(_TROUBLE, trouble or Trouble(0, ""))


def load_trouble(store: Store) -> Trouble | None:
    """Return the spider's trouble, unless it has been cleared."""
    trouble = store.state.recall(_TROUBLE, Trouble)
    return trouble if trouble and trouble.at else None


def due_ticks(store: Store, timetable: Timetable, now: float) -> Trigger | None:
    """Merge all ticks that have had no run into one trigger. The ticks of a new cron are counted from now."""
    trigger = Trigger()
    for method, cron in timetable.crons:
        key = f"tick {method} {cron}"
        last = store.state.recall(key, float)
        if last is None or last > now + _CLOCK_RESET:
            store.state.remember(key, now)
            continue

        ticks = _ticks_between(cron, last, now)
        if not ticks:
            continue
        trigger.ticks[key] = now if len(ticks) > MAX_MISSED else ticks[-1]
        trigger.missed = max(trigger.missed, len(ticks) - 1)
        if method not in trigger.methods:
            trigger.methods += (method,)

    if not trigger.ticks:
        return None
    trigger.tick = max(trigger.ticks.values())
    return trigger


def _ticks_between(cron: Cron, last: float, now: float) -> list[int]:
    """List the ticks after `last`, up to `now`. The list stops at one more than MAX_MISSED."""
    ticks: list[int] = []
    while len(ticks) <= MAX_MISSED:
        last = cron.after(last)
        if last > now:
            break
        ticks.append(last)
    return ticks
