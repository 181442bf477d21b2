"""Finding the dates in a text, which are not new content."""

import re
from functools import cache

_MONTHS = (
    "jan feb mar apr may jun jul aug sep sept oct nov dec january february march april june july august september "
    "october november december januar februar märz mai juni juli oktober dezember janvier février mars avril "
    "juin juillet août septembre octobre novembre décembre enero febrero marzo abril mayo junio julio agosto "
    "septiembre octubre noviembre diciembre"
)
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun"
_BETWEEN_DATES = "day week month year of to st nd rd th de w"
MONTH_NAMES = frozenset(_MONTHS.split())
DATE_WORDS = MONTH_NAMES.union(_WEEKDAYS.split(), _BETWEEN_DATES.split())

# In order: dates in figures, dates with a month's name, weekdays, the days of a month's grid, and times of day.
# The look-ahead is for speed: it lists the characters that a date can begin with.
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_DATE = rf"""(?x)\b(?=[\dmtwfsjanode])(?:
        \d{{4,5}}[-/]\d\d?(?:[-/]\d\d?)?(?!\d) | \d{{4}}\.\d\d?\.\d\d? | \d\d?[-/.]\d\d?[-/.]\d{{2,5}}
      | \d\d?[-/]\d{{4}}\b | \d{{4}}年(?:\d\d?月)?(?:\d\d?日)?
      | (?:{_DAY}\ (?:de\ )?)?(?:MONTHS)\b\.?(?:\ {_DAY}\b)?(?:,?\ (?:de\ )?\d{{1,5}}\b)?
      | (?:mon|tues|wednes|thurs|fri|satur|sun)day\b
      | (?:\d\d?\s++){{27,}}\d\d?\b
    ) | (?<!\d)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"""


def undated(text: str) -> str:
    """A line of text in lower case, with `#` in place of each date and time."""
    return _date_pattern().sub("#", text.lower())


@cache
def _date_pattern() -> re.Pattern[str]:
    return re.compile(_DATE.replace("MONTHS", _MONTHS.replace(" ", "|")))
