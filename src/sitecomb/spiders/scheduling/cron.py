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
_SOME_TIME = 1_000_000_000
_SECOND = timedelta(seconds=1)
_HOUR = 3600
_DAY = 24 * _HOUR
_STEADY_OFFSET = 20 * _DAY  # no zone changes its clocks twice within this time


class Cron(Struct, frozen=True):
    """A cron expression of five fields, or six with seconds first. With no zone, it keeps this machine's time."""

    expression: str
    zone: str | None = None

    @classmethod
    def parse(cls, expression: str, zone: str | tzinfo | None = None) -> "Cron":
        """Check and normalise an expression. Raises UsageError if it is malformed or never fires."""
        from cronsim import CronSim, CronSimError

        if not isinstance(expression, str):
            raise UsageError('cron needs an expression, as in @schedule.cron("0 * * * *")')
        spelled_out = _NAMED.get(expression.strip().lower(), expression)
        fields = spelled_out.replace("?", "*").split()
        cron = cls(" ".join(fields), None if zone is None else str(zone))

        try:
            CronSim(cron.expression, _EPOCH)
            cron.after(_SOME_TIME)
        except CronSimError as error:
            hint = "give minute, hour, day, month and weekday, with or without seconds first"
            raise UsageError(f"{expression!r} is not a cron expression ({str(error).lower()}): {hint}") from None
        except StopIteration:
            raise UsageError(f"the cron expression {expression!r} never fires") from None
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise UsageError(f"{cron.zone!r} is not a time zone: name one like Europe/Berlin or UTC") from None

        for field, longest in zip(reversed(fields), _LONGEST_STEPS, strict=False):
            if any(int(step) > longest for step in re.findall(r"/(\d+)", field)):
                raise UsageError(
                    f"{expression!r} has a step that is longer than its field: "
                    "steps begin again each minute, hour, day and month"
                )
        return cron

    def __str__(self) -> str:
        return f"{self.expression} {self.zone}" if self.zone else self.expression

    def after(self, instant: float) -> int:
        """Return the first tick that is strictly later than `instant`. Clock changes count as in Vixie cron."""
        minute, hour = self.expression.split()[-5:-3]
        if minute.startswith("*") or hour.startswith("*"):
            return self._next_wildcard_tick(int(instant))
        return self._next_fixed_tick(int(instant))

    def _next_fixed_tick(self, instant: int) -> int:
        """A fixed time fires once a date: the first time if the clocks repeat it, and just after if they skip it."""
        wall = self._wall_time(instant)
        while True:
            wall = self._next_match(wall)
            tick = int(wall.replace(tzinfo=self._zone()).timestamp())
            is_skipped = self._wall_time(tick) != wall
            if is_skipped:
                tick = self._clock_change(tick - _DAY, tick + 3 * _HOUR)
            if tick > instant:
                return tick

    def _next_wildcard_tick(self, instant: int) -> int:
        """A wildcard fires whenever the clock shows a match: twice in a repeated hour, and never in a skipped one."""
        while True:
            offset = self._offset(instant + 1)
            wall = self._next_match(_EPOCH + (instant + offset) * _SECOND)
            tick = (wall - _EPOCH) // _SECOND - offset

            # The offset is probed along the way, since the clocks may change and change back before the tick.
            probes = (*range(instant + 1, tick, _STEADY_OFFSET), tick)
            changed = next((probe for probe in probes if self._offset(probe) != offset), None)
            if changed is None:
                return tick
            instant = self._clock_change(max(instant + 1, changed - _STEADY_OFFSET), changed) - 1

    def _clock_change(self, before: int, after: int) -> int:
        """Find the first second up to `after` whose UTC offset differs from that of `before`."""
        offset = self._offset(before)
        while after - before > 1:
            middle = (before + after) // 2
            if self._offset(middle) == offset:
                before = middle
            else:
                after = middle
        return after

    def _next_match(self, wall: datetime) -> datetime:
        from cronsim import CronSim

        # CronSim is given no zone, since it mishandles clock changes with six fields.
        return next(CronSim(self.expression, wall))

    def _wall_time(self, instant: int) -> datetime:
        return datetime.fromtimestamp(instant, self._zone()).replace(tzinfo=None, fold=0)

    def _offset(self, instant: int) -> int:
        return (self._wall_time(instant) - _EPOCH) // _SECOND - instant

    def _zone(self) -> tzinfo | None:
        return ZoneInfo(self.zone) if self.zone else None
