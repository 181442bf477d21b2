"""A text without its dates, so that two pages of an empty calendar look the same."""

import re
from functools import lru_cache
from string import digits, punctuation

_MONTHS = (
    "jan feb mar apr may jun jul aug sep sept oct nov dec january february march april june july august september "
    "october november december januar februar märz mai juni juli oktober dezember janvier février mars avril "
    "juin juillet août septembre octobre novembre décembre enero febrero marzo abril mayo junio julio agosto "
    "septiembre octubre noviembre diciembre"
)
_MONTH_WORDS = frozenset(_MONTHS.encode().split())
_DATE_WORDS = _MONTH_WORDS | {*b"monday tuesday wednesday thursday friday saturday sunday st nd rd th de".split()}
_BETWEEN_WORDS = bytes.maketrans((digits + punctuation).encode(), b" " * len(digits + punctuation))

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


class Wording:
    """A page's text, for comparing it with others whatever dates they show."""

    def __init__(self, text: str) -> None:
        self._text = text.lower()
        self._words = frozenset(self._text.encode(errors="replace").translate(_BETWEEN_WORDS).split())

    @property
    def vocabulary(self) -> frozenset[bytes]:
        """The words that are not dates or numbers. Comparing these first is far quicker than comparing `undated`."""
        return self._words - _DATE_WORDS

    def undated(self) -> str:
        """The text on one line and in lower case, with `#` in place of each date and time."""
        names_a_month = not _MONTH_WORDS.isdisjoint(self._words)
        return _date_pattern(names_a_month).sub("#", " ".join(self._text.split()))


@lru_cache(2)
def _date_pattern(with_months: bool) -> re.Pattern[str]:
    return re.compile(_DATE.replace("MONTHS", _MONTHS.replace(" ", "|") if with_months else "(?!)"))
