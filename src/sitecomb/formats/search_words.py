"""Text as a search compares it: words with no case and no accents, and where in a text a query's words are."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

# In these scripts no space ends a word, so each character counts as one, and a typed word is a phrase of them.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer
    "\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff"  # Japanese kana
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
    "\uac00-\ud7af]"  # Korean, which joins particles to its words
)
_STOPS = "\u3001\u3002\uff01\uff0c\uff1a\uff1b\uff1f\uff61\uff64"  # the commas and full stops of those scripts
_STOP = "\u3002"  # stands for any of them, so that no word is found across one
# Of Latin, Greek, Cyrillic, Hebrew and Arabic. The marks of other scripts are letters.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\ufe00-\ufe0f]")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\N{LATIN SMALL LETTER DOTLESS I}": "i", "æ": "ae", "œ": "oe"}
)
_HALF_WIDTH_KANA = re.compile("[\uff66-\uff9f]+")
_QUOTES = '"“”„«»「」\uff02'
_TERM = re.compile(rf"[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]|([^\s{_QUOTES}{_STOPS}]+)")
_MOST_TERMS = 32
_EXCERPT_LENGTH = 200
_LEAD = 60  # characters of an excerpt that come before the first match


class _Folding(dict[int, str]):
    """A table for `str.translate` that works each character out when it is first met."""

    def __missing__(self, code: int) -> str:
        self[code] = folded = _fold_character(chr(code))
        return folded


_FOLDING = _Folding()


def tidy(text: str) -> str:
    """The text on one line, with each letter in one piece. Only such a text can be folded."""
    text = _HALF_WIDTH_KANA.sub(lambda kana: unicodedata.normalize("NFKC", kana[0]), text)
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """The words of a tidy text, with nothing but spaces between them."""
    return text.translate(_FOLDING)


def terms_of(query: str) -> list[str]:
    """The words and quoted phrases of a query, folded. No other character has a meaning, nor has a lone quote."""
    pieces = (phrase or word for phrase, word in _TERM.findall(tidy(query)))
    terms = (" ".join(fold(piece).split()).strip(f" {_STOP}") for piece in pieces)
    return list(dict.fromkeys(filter(None, terms)))[:_MOST_TERMS]


class Finder:
    """Finds a query's terms in tidy texts."""

    def __init__(self, terms: Sequence[str]) -> None:
        # The check for a word's start comes last, since a pattern that begins with letters is far quicker.
        self._patterns = [
            re.compile(rf"{first}(?<![^ ]{first}){''.join(f' +{word}' for word in rest)}(?![^ ])")
            for first, *rest in (map(re.escape, term.split()) for term in terms)
        ]

    def count(self, text: str) -> int:
        """How many of the terms the text holds."""
        folded = fold(text)
        return sum(1 for pattern in self._patterns if pattern.search(folded))

    def excerpt(self, text: str) -> str:
        """A few lines' worth of the text, from where it holds the most terms."""
        place = self._best_place(text)
        start = max(0, min(place - _LEAD, len(text) - _EXCERPT_LENGTH))
        end = start + _EXCERPT_LENGTH
        if start:
            start = text.find(" ", start, place) + 1 or start
        if end < len(text):
            end = max(text.rfind(" ", end - _LEAD // 2, end), 0) or end

        before = "…" if start else ""
        after = "…" if end < len(text) else ""
        return f"{before}{text[start:end]}{after}"

    def _best_place(self, text: str) -> int:
        folded = fold(text)
        places = sorted(match.start() for pattern in self._patterns if (match := pattern.search(folded)))
        if not places:
            return 0

        def terms_near(place: int) -> int:
            end = place + _EXCERPT_LENGTH - _LEAD
            return sum(1 for pattern in self._patterns if pattern.search(folded, place, end))

        best = max(places, key=terms_near)
        if text.isascii():
            return best
        ends = list(accumulate(len(_FOLDING[ord(character)]) for character in text))
        return bisect_right(ends, best)


def _fold_character(character: str) -> str:
    if character in _STOPS:
        return f" {_STOP} "
    if unicodedata.category(character) == "Cf":  # such as a soft hyphen
        return " " if character == "\N{ZERO WIDTH SPACE}" else ""
    if unicodedata.category(character) == "So" and not _UNSPACED.match(unicodedata.normalize("NFKC", character)):
        return " "  # or a trade mark's sign would become the last letters of its word

    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", character).casefold()).translate(_PLAIN_LETTERS)
    return "".join(map(_spaced, unicodedata.normalize("NFC", plain)))


def _spaced(character: str) -> str:
    is_in_word = unicodedata.category(character)[0] in "LMN"
    if not is_in_word:
        return " "
    return f" {character} " if _UNSPACED.match(character) else character
