"""Telling a date or a time that moves with the clock from one that somebody has edited."""

import re
from datetime import UTC, date, datetime

_LONGEST_DATELINE = 160  # characters. In a longer text, "five years ago" is the author's
_UNIT = r"(?:s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?|mo|months?|y|yrs?|years?)"
_AGE = re.compile(
    rf"""(?ix)
      (?:\b(?:about|over|almost|less\ than)\ )?
      (?:(?:(?<!\d)\d++\ ?|\b(?:an?|one|a\ few)\ ){_UNIT},?\ (?:and\ )?){{1,3}}ago
    | \b(?:just\ now|right\ now|moments\ ago|a\ moment\ ago|(?:today|yesterday)(?=,?\ (?:at\ )?\d\d?:\d\d))
    | ^(?:now|today|yesterday|last\ (?:week|month|year))$
    | \bvor\ (?:\d+|eine[mr])\ (?:sekunde|minute|stunde|tag|woche|monat|jahr)\w*
    | \bil\ y\ a\ (?:\d+|une?)\ (?:seconde|minute|heure|jour|semaine|mois|an)s?\b
    | \b(?:hace|há)\ (?:\d+|u[nm]a?)\ (?:segundo|minuto|hora|d[ií]a|semana|m[eê]s|a[nñ]o)\w*
    | (?<!\d)\d++\ ?(?:秒|分钟?|時間|小时|日|天|週間|周|か月|个月|年)前
    """
)
_TIME = re.compile(r"(?<![\d+:-])(\d\d?):(\d\d)(?::\d\d(?:\.\d+)?)?(?:\s?[ap]\.?m\b\.?)?", re.IGNORECASE)
_NUMBER = re.compile(r"\d+")
_WORD = re.compile(r"[^\W\d]{3,}")
_WORDS_IN_A_DATE = 2  # the weekday and the month
_FURTHEST_ZONE = 14 * 3600  # seconds from UTC
_ZONE_STEP = 15  # minutes. Every zone is a multiple of this from UTC
_HALF_DAY = 12 * 60
_SLACK = 1  # minutes, for a server's clock and a slow answer


def differ_by_the_clock(old: str, old_time: float, new: str, new_time: float) -> bool:
    """Whether two texts differ only in an age such as "5 minutes ago", or in the moment at which each was fetched."""
    old = _without_ages(old)
    new = _without_ages(new)
    if old == new or max(len(old), len(new)) > _LONGEST_DATELINE:
        return old == new

    old_times = list(_TIME.finditer(old))
    new_times = list(_TIME.finditer(new))
    if [time[0] for time in old_times] != [time[0] for time in new_times]:
        is_one_time = len(old_times) == len(new_times) == 1
        if not (is_one_time and _keeps_time(_minutes(old_times[0]), old_time, _minutes(new_times[0]), new_time)):
            return False

    old = _TIME.sub("#", old)
    new = _TIME.sub("#", new)
    return old == new or _differ_by_the_day(old, old_time, new, new_time)


def _without_ages(text: str) -> str:
    """The text with `#` for each age. In a long text, only an age at its very start or end counts."""
    if len(text) <= _LONGEST_DATELINE:
        return _AGE.sub("#", text)
    return _AGE.sub(lambda age: "#" if age.start() == 0 or age.end() == len(text) else age[0], text)


def _minutes(time: re.Match[str]) -> int:
    return 60 * int(time[1]) + int(time[2])


def _keeps_time(old_shown: int, old_time: float, new_shown: int, new_time: float) -> bool:
    """Whether both times of day are those of their fetches, in one zone."""
    old_offset = old_shown - old_time // 60
    new_offset = new_shown - new_time // 60
    return _is_near_multiple(new_offset - old_offset, _HALF_DAY) and _is_near_multiple(new_offset, _ZONE_STEP)


def _is_near_multiple(minutes: float, step: int) -> bool:
    return (minutes + _SLACK) % step <= 2 * _SLACK


def _differ_by_the_day(old: str, old_time: float, new: str, new_time: float) -> bool:
    """Whether each text shows the day of its fetch, in any language, and they differ in nothing else."""
    old_day = _day_shown(old, old_time)
    new_day = _day_shown(new, new_time)
    if not (old_day and new_day) or old_day == new_day:
        return False

    of_the_days = {number for day in (old_day, new_day) for number in (day.year, day.month, day.day)}
    other_words = set(_WORD.findall(old)) ^ set(_WORD.findall(new))
    return _numbers_in(old) ^ _numbers_in(new) <= of_the_days and len(other_words) <= 2 * _WORDS_IN_A_DATE


def _day_shown(text: str, time: float) -> date | None:
    """The day that it was somewhere at that time, if the text has its number and its year."""
    numbers = _numbers_in(text)
    days = (datetime.fromtimestamp(time + offset, UTC).date() for offset in (0, -_FURTHEST_ZONE, _FURTHEST_ZONE))
    return next((day for day in days if {day.day, day.year} <= numbers), None)


def _numbers_in(text: str) -> set[int]:
    return {int(digits) for digits in _NUMBER.findall(text)}
