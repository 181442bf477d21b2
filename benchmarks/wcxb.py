"""The labelled pages of WCXB, and that benchmark's measure: the words that an extract shares with the expected text.

WCXB, the Web Content Extraction Benchmark, is by Murrough Foley and licensed under CC BY 4.0. The file that is read
here is JSON Lines under Zstandard, with the `type`, `url`, `html` and expected `text` of one page on each line.
It is not in the repository: put it beside this file, or name it in the variable WCXB.
"""

import json
import os
import re
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import zstandard

PAGES = Path(os.environ.get("WCXB") or Path(__file__).with_name("wcxb-dev.jsonl.zst"))

_ADDRESS = r"\((?:<[^>]*>|(?:\\.|[^()\\]|\([^()]*\))*)\)"
_IMAGE = re.compile(r"!\[(?:\\.|[^\]\\])*\]" + _ADDRESS)
_LINK_END = re.compile(r"\]" + _ADDRESS)


class LabelledPage(NamedTuple):
    type: str
    url: str
    html: str
    text: str


class Score(NamedTuple):
    precision: float
    recall: float
    f1: float


def read_pages(path):
    if not Path(path).exists():
        raise SystemExit(f"There is no {path}. Set WCXB to the file of labelled pages that wcxb.py describes.")
    with zstandard.open(path, "rt", encoding="utf-8", newline="\n") as lines:
        for row in map(json.loads, lines):
            yield LabelledPage(*(row[name] for name in LabelledPage._fields))


def words_of(text):
    return re.findall(r"\w+", text.lower())


def score(markdown, expected):
    """Images and the addresses of links are not text."""
    text = _LINK_END.sub("] ", _IMAGE.sub(" ", markdown)).replace("&#160;", " ").replace("\\_", "_")
    got = Counter(words_of(text))
    wanted = Counter(words_of(expected))
    if not got and not wanted:
        return Score(1, 1, 1)

    shared = (got & wanted).total()
    if not shared:
        return Score(0, 0, 0)
    return Score(shared / got.total(), shared / wanted.total(), 2 * shared / (got.total() + wanted.total()))


def by_type(typed_values):
    """Group pairs of a page's type and a value. The last group, "all", has every value."""
    groups = defaultdict(list)
    for kind, value in sorted(typed_values):
        groups[kind].append(value)
    groups["all"] = [value for _, value in typed_values]
    return groups


def print_scores(typed_scores):
    """Print the means for each type of page, and for all. `typed_scores` has a type and a `Score` for each page."""
    print(f"  {'':14}{'pages':>6}{'F1':>8}{'precision':>11}{'recall':>8}")
    for kind, scores in by_type(typed_scores).items():
        precision, recall, f1 = map(mean, zip(*scores, strict=True))
        print(f"  {kind:14}{len(scores):6,}{f1:8.3f}{precision:11.3f}{recall:8.3f}")
