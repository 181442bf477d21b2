"""When a cron expression next fires, through every change of the clocks."""

import re
from datetime import datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Struct

from sitecomb.model.errors import UsageError

_NAMED = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_LONGEST_STEPS = (7, 12, 31, 24, 60, 60)  # from the last field to the first
_EPOCH = datetime(1970, 1, 1)
_NEVER_TWICE_IN = 20 * 24 * 3600
_SOME_TIME = 1_000_000_000
_SECOND = timedelta(seconds=1)


class Cron(Struct, frozen=True):
    """Five fields, or six with seconds first. With no zone, it keeps this machine's time."""

    expression: str
    zone: str | None = None

    @classmethod
    def parse(cls, expression: str, zone: str | tzinfo | None = None) -> "Cron":
        from cronsim import CronSim, CronSimError

        if not isinstance(expression, str):
            raise UsageError('cron needs an expression, as in @schedule.cron("0 * * * *")')
        text = " ".join(_NAMED.get(expression.strip().lower(), expression).replace("?", "*").split())
        cron = cls(text, None if zone is None else str(zone))
        try:
            CronSim(text, _EPOCH)
            cron.after(_SOME_TIME)
        except CronSimError as error:
            hint = "give minute, hour, day, month and weekday, with or without seconds first"
            raise UsageError(f"{expression!r} is not a cron expression ({str(error).lower()}): {hint}") from None
        except StopIteration:
            raise UsageError(f"the cron expression {expression!r} never fires") from None
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise UsageError(f"{cron.zone!r} is not a time zone: name one like Europe/Berlin or UTC") from None
        for field, most in zip(reversed(text.split()), _LONGEST_STEPS, strict=False):
            if any(int(step) > most for step in re.findall(r"/(\d+)", field)):
                raise UsageError(
                    f"{expression!r} has a step that is longer than its field: "
                    "steps begin again each minute, hour, day and month"
                )
        return cron

    def __str__(self) -> str:
        return f"{self.expression} {self.zone}" if self.zone else self.expression

    def after(self, instant: float) -> int:
        """Its first time that is strictly later, as Vixie cron has it."""
        minute, hour = self.expression.split()[-5:-3]
        is_fixed = not minute.startswith("*") and not hour.startswith("*")
        return (self._by_the_calendar if is_fixed else self._by_the_clock)(int(instant))

    def _by_the_calendar(self, instant: int) -> int:
        """A time of day comes once on each date: the first of two, or just after a gap."""
        wall = self._wall(instant)
        while True:
            wall = self._next(wall)
            found = int(wall.replace(tzinfo=self._zone()).timestamp())
            if self._wall(found) != wall:
                found = self._change(found - 24 * 3600, found + 3 * 3600)
            if found > instant:
                return found

    def _by_the_clock(self, instant: int) -> int:
        """A wildcard fires whenever the clock shows a match: twice in a repeated hour, and never in a gap."""
        offset = self._offset(instant + 1)
        while True:
            found = (self._next(_EPOCH + (instant + offset) * _SECOND) - _EPOCH) // _SECOND - offset
            # In steps, since the clocks may change and change back before then.
            steps = (*range(instant + 1, found, _NEVER_TWICE_IN), found)
            if (changed := next((step for step in steps if self._offset(step) != offset), None)) is None:
                return found
            instant = self._change(max(instant + 1, changed - _NEVER_TWICE_IN), changed) - 1
            offset = self._offset(instant + 1)

    def _change(self, before: int, after: int) -> int:
        """The first second with another offset than `before` has."""
        offset = self._offset(before)
        while after - before > 1:
            middle = (before + after) // 2
            before, after = (middle, after) if self._offset(middle) == offset else (before, middle)
        return after

    def _next(self, wall: datetime) -> datetime:
        from cronsim import CronSim  # it is given no zone, since it mishandles clock changes with six fields

        return next(CronSim(self.expression, wall))

    def _wall(self, instant: int) -> datetime:
        return datetime.fromtimestamp(instant, self._zone()).replace(tzinfo=None, fold=0)

    def _offset(self, instant: int) -> int:
        return (self._wall(instant) - _EPOCH) // _SECOND - instant

    def _zone(self) -> tzinfo | None:
        return ZoneInfo(self.zone) if self.zone else None
