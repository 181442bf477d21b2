"""When a spider runs. It is kept in its project, so that `status` needs none of its code."""

from msgspec import Struct

from sitecomb.model.run import Trigger
from sitecomb.spiders.scheduling.cron import Cron
from sitecomb.store.store import Store

MOST_MISSED = 1_000  # more are merged all the same, and not counted

_SET_BACK = 3 * 3600  # a clock that goes back by less only waits, so that no tick comes twice
HELD, ASKED = "held", "asked"  # its ticks are paused; a run is wanted now
_TIMETABLE, _TROUBLE = "timetable", "trouble"


class Timetable(Struct):
    project: str
    crons: list[tuple[str, Cron]]  # each with its method
    entries: tuple[str, ...]
    takes_messages: bool

    def next_after(self, instant: float) -> float | None:
        return min((cron.after(instant) for _, cron in self.crons), default=None)


class Trouble(Struct):
    """Why a spider's last run could not begin, or died."""

    at: float
    message: str


def describe_in(store: Store, timetable: Timetable) -> None:
    if timetable_in(store) != timetable:
        store.state.remember(_TIMETABLE, timetable)


def timetable_in(store: Store) -> Timetable | None:
    return store.state.recall(_TIMETABLE, Timetable)


def note_trouble(store: Store, trouble: Trouble | None) -> None:
    if trouble or trouble_in(store):
        store.state.remember(_TROUBLE, trouble or Trouble(0, ""))


def trouble_in(store: Store) -> Trouble | None:
    trouble = store.state.recall(_TROUBLE, Trouble)
    return trouble if trouble and trouble.at else None


def due_ticks(store: Store, timetable: Timetable, now: float) -> Trigger | None:
    """The run that the ticks call for which no run has answered. A new schedule is noted, to count from now."""
    occasion = Trigger()
    for method, cron in timetable.crons:
        name = f"tick {method} {cron}"
        if (last := store.state.recall(name, float)) is None or last > now + _SET_BACK:
            store.state.remember(name, now)
            continue
        count = 0
        while count <= MOST_MISSED and (tick := cron.after(last)) <= now:
            last, count = tick, count + 1
        if count:
            occasion.ticks[name] = now if count > MOST_MISSED else last
            occasion.methods = tuple(dict.fromkeys([*occasion.methods, method]))
            occasion.missed = max(occasion.missed, count - 1)
    occasion.tick = max(occasion.ticks.values(), default=None)
    return occasion if occasion.ticks else None
