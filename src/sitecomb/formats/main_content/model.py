"""The learned judge of boxes.

`model.json` is made by `training/main_content.py` from WCXB, the Web Content Extraction Benchmark by Murrough Foley,
which is licensed under CC BY 4.0.
"""

from functools import cache
from math import exp
from pathlib import Path

import msgspec
from msgspec import Struct

from sitecomb.formats.main_content.boxes import Box, Layout
from sitecomb.formats.main_content.claims import Claims
from sitecomb.formats.main_content.features import Features, Lexicon
from sitecomb.formats.main_content.forest import Forest, Split

MODEL_FILE = Path(__file__).with_name("model.json")
SCORE_SCALE = 256  # the trees' scores are log-odds times this


class Weights(Struct):
    """All that was learned, as the model's file holds it."""

    credit: str
    feature_count: int
    lexicon: Lexicon
    trees: list[Split | int]


class Model:
    """Tells how likely each box of a page is to be content."""

    def __init__(self, weights: Weights) -> None:
        self._lexicon = weights.lexicon
        self._forest = Forest(weights.trees)

    def chances(self, layout: Layout, claims: Claims) -> dict[Box, float]:
        """The chance, from 0 to 1, for each box that has text of its own."""
        scores = map(self._forest.score, Features(layout, self._lexicon, claims).rows())
        return {box: 1 / (1 + exp(-score / SCORE_SCALE)) for box, score in zip(layout.filled, scores, strict=True)}


@cache
def shipped_model() -> Model:
    """The model that comes with sitecomb. It is read on first use."""
    return Model(msgspec.json.decode(MODEL_FILE.read_bytes(), type=Weights))
