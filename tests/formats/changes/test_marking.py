import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecomb.formats.changes.marking import marked


@pytest.mark.parametrize(
    ("text", "other", "lacking"),
    [
        ("Price: $3.99 today", "Price: $4.49 today", ["$3.99"]),
        ("Water the roses", "Prune in winter", ["Water the roses"]),
        ("价格是二十元", "价格是三十元", ["二"]),
        ("a b", "a new b", []),
        ("word " * 500 + "old end", "word " * 500 + "new end", ["old"]),
    ],
    ids=["amount", "phrase", "chinese", "insertion", "far-down"],
)
def test_the_words_that_the_other_text_lacks_are_marked(text, other, lacking):
    assert [piece for piece, differs in marked(text, other) if differs] == lacking


@given(st.text("ab 价\n", max_size=30), st.text("ab 价\n", max_size=30))
def test_the_pieces_make_up_the_text(text, other):
    assert "".join(piece for piece, _ in marked(text, other)) == text
