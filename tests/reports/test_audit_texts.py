"""Pages with nearly the same text."""

import random
import subprocess
import sys

import pytest

from tests.support.reports import hreflang, make_audit, page, write_files

BASE = "https://h.test/"


def words(seed, count):
    chosen = random.Random(seed)
    return [f"w{chosen.randrange(5000)}" for _ in range(count)]


def edited(text, seed, edits):
    places = random.Random(seed).sample(range(len(text)), edits)
    return [f"edit{seed}" if place in places else word for place, word in enumerate(text)]


def groups(texts, frame="", home_frame="", head=""):
    """The groups of near-duplicates in a site with a page for each text."""
    pages = {f"{name}.html": page(name, head=head, text=f"{frame}<p>{' '.join(texts[name])}") for name in texts}
    write_files("public", pages | {"index.html": page("Home", *pages, text=f"{home_frame}<p>Welcome")})
    findings = make_audit("public", base_url=BASE, only="content-near-duplicate").findings
    urls = ([each.url, *(other.url for other in each.pages)] for each in findings)
    return sorted([url.removeprefix(BASE).removesuffix(".html") for url in group] for group in urls)


def test_every_lightly_edited_copy_is_found_and_nothing_else():
    texts = {f"a{number:02}": words(number, 400) for number in range(60)}
    texts |= {f"b{number:02}": edited(texts[f"a{number:02}"], number, 6) for number in range(30)}
    assert groups(texts) == [[f"a{number:02}", f"b{number:02}"] for number in range(30)]


def test_many_pages_of_one_text_are_one_finding():
    texts = {f"town{number:02}": edited(words(0, 300), number, 2) for number in range(40)}
    assert groups(texts) == [list(texts)]


def test_text_without_spaces_is_compared_too():
    text = "".join(random.Random(1).choices("日本語の文章を比べる山川海空", k=400))
    assert groups({"a": [text], "b": [f"{text[:200]}猫{text[201:]}"]}) == [["a", "b"]]


@pytest.mark.parametrize(("own_words", "is_on_home"), [(8, True), (60, True), (30, False)])
def test_pages_that_share_only_a_frame_are_no_pairs(own_words, is_on_home):
    frame = f"<div>{' '.join(words('frame', 900))}</div>"
    texts = {f"p{number}": words(number, own_words) for number in range(8)}
    assert groups(texts, frame, frame if is_on_home else "") == []


def test_a_pair_is_found_inside_a_large_frame():
    frame = f"<div>{' '.join(words('frame', 900))}</div>"
    texts = {name: words(name, 200) for name in "abcd"} | {"e": edited(words("a", 200), 0, 2)}
    assert groups(texts, frame, frame) == [["a", "e"]]


def test_translations_are_no_pairs():
    texts = {"a": words(0, 200), "b": edited(words(0, 200), 0, 2)}
    assert groups(texts, head=hreflang(**{"en-GB": "a.html", "en-US": "b.html"})) == []


def test_a_signature_is_the_same_in_every_process():
    code = "from sitecomb.formats.similarity import *; print(signature_of(shingles_of(words_in(['a b c d']))))"
    assert len({subprocess.check_output([sys.executable, "-R", "-c", code]) for _ in range(2)}) == 1
