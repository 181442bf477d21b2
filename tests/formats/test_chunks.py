"""A page as chunks: where it is cut, what leads to each chunk, and what an edit changes."""

import random
import re
from collections import Counter

import pytest

from sitecomb import Page
from sitecomb.formats.markdown.chunks import page_chunks

URL = "https://h.test/a"
SEEDS = range(40)


def chunks(html, size=2000):
    return page_chunks(Page(f"<title>T</title><main>{html}</main>", URL), size)


class Writer:
    """Writes random HTML in which no numbered word occurs twice."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0

    def words(self, most):
        first = self.count
        self.count += self.random.randint(1, most)
        return " ".join(f"w{number}x" for number in range(first, self.count))

    def several(self, write, most, between=""):
        return between.join(write() for _ in range(self.random.randint(1, most)))

    def code(self):
        lines = self.several(lambda: self.random.choice(["# ", "", "\n", "| ", "  "]) + self.words(4), 25, "\n")
        return f"<pre>{lines}</pre>"

    def table(self):
        rows = self.several(lambda: f"<tr><td>{self.words(3)}<td>{self.words(3)}", 20)
        return f"<table><tr><th>Name<th>Value{rows}</table>"

    def block(self, depth=0):
        kinds = [self.code, self.table, lambda: f"<p>{self.several(lambda: self.words(12), 8, '. ')}</p>"]
        if depth < 2:
            kinds.append(lambda: f"<ul>{self.several(lambda: f'<li>{self.block(depth + 1)}</li>', 3)}</ul>")
            kinds.append(lambda: f"<blockquote>{self.block(depth + 1)}</blockquote>")
        return self.random.choice(kinds)()

    def section(self):
        tag = self.random.choice(["h1", "h2", "h3"])
        return f"<{tag}>{self.random.choice(['Usage', 'Example'])}</{tag}>{self.several(self.block, 3)}"

    def sections(self):
        return [self.section() for _ in range(5)]


def random_page(seed):
    """A page's Markdown, a size, and the texts of its chunks."""
    writer = Writer(seed)
    html = "".join(writer.sections())
    size = writer.random.choice([120, 200, 500, 2000])
    return Page(f"<main>{html}</main>", URL).markdown, size, [chunk.text for chunk in chunks(html, size)]


def numbered_words(text):
    return re.findall(r"w\d+x", text)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_text_is_lost_or_doubled_and_the_size_holds(seed):
    markdown, size, texts = random_page(seed)
    assert numbered_words("\n".join(texts)) == numbered_words(markdown)
    assert max(map(len, texts)) <= size


@pytest.mark.parametrize("seed", SEEDS)
def test_code_and_rows_stay_whole_and_each_part_has_its_fences_or_its_header(seed):
    markdown, size, texts = random_page(seed)
    for block in re.findall(r"^[ >]*```\n.*?```$", markdown, re.MULTILINE | re.DOTALL):
        assert len(block) > size or any(block in text for text in texts)
    assert all(text.count("```") % 2 == 0 for text in texts)
    for row in re.findall(r"\| w.* \|$", markdown, re.MULTILINE):
        [text] = [text for text in texts if row in text]
        assert "| Name | Value |" in text.partition(row)[0]


@pytest.mark.parametrize("size", [1, 7, 30])
def test_a_tiny_size_loses_no_letter(size):
    html = "".join(Writer(size).sections()) + "<p>" + "長" * 100
    texts = [chunk.text for chunk in chunks(html, size)]
    wanted = r"[wx\d長]"
    assert re.findall(wanted, "".join(texts)) == re.findall(wanted, Page(f"<main>{html}", URL).markdown)
    assert max(map(len, texts)) <= size


@pytest.mark.parametrize("seed", SEEDS)
def test_an_edit_or_a_new_section_changes_no_other_sections_ids_or_hashes(seed):
    writer = Writer(seed)
    sections = writer.sections()
    place = writer.random.randrange(len(sections))
    others = sections[:place] + sections[place + 1 :]

    def keys(parts):
        return {(chunk.id, chunk.hash) for chunk in chunks("".join(parts), 300)}

    edited = [*sections[:place], writer.section(), *sections[place + 1 :]]
    assert keys(others) <= keys(sections) & keys(edited)


def test_an_edit_in_a_long_section_leaves_its_distant_chunks_alone():
    writer = Writer(0)
    paragraphs = [f"<p>{writer.words(20)}</p>" for _ in range(300)]
    before = {chunk.id for chunk in chunks("".join(paragraphs), 500)}
    after = {chunk.id for chunk in chunks(f"<p>{writer.words(40)}</p>" + "".join(paragraphs), 500)}
    assert len(before - after) <= 3 < len(before) / 10


def test_chunks_that_say_the_same_have_one_hash_and_their_own_ids():
    twins = chunks("<h2>Returns</h2><p>None" * 3)
    assert Counter(chunk.hash for chunk in twins).most_common()[0][1] == len({chunk.id for chunk in twins}) == 3


def test_a_chunk_has_the_path_of_its_headings_in_plain_text():
    html = "<p>Lead<h1>A</h1><h3><code>b_*</code></h3><p>x<h2>C</h2><pre># no</pre><ul><li><h2>Nor</h2></ul><h1>D</h1>"
    assert [chunk.headings for chunk in chunks(html)] == [(), ("A",), ("A", "b_*"), ("A", "C"), ("D",)]


@pytest.mark.parametrize(
    ("html", "fragment"),
    [
        ('<h2 id="own_1">Title<a class="headerlink" href="#own_1">¶</a></h2>', "#own_1"),
        ('<section id="sec"><span id="label"></span><h2>Title</h2></section>', "#sec"),
        ('<h2><span class="mw-headline" id="Größe 1">Title</span></h2>', "#Gr%C3%B6%C3%9Fe%201"),
        ('<a name="old"></a>\n<h2>Title</h2>', "#old"),
        ('<div id="all"><p>Before</p><h2>Title</h2></div>', ""),
        ('<h2 id="twice">First</h2><h2 id="twice">Title</h2>', ""),
        ("<div id=docbook><div><div><div><h2>Title</h2></div></div></div></div>", "#docbook"),
        ("<h2>Title</h2>", ""),
    ],
)
def test_the_anchor_is_the_pages_own(html, fragment):
    last = chunks(f"<h1 id=top>Top</h1>{html}<p>Text")[-1]
    assert (last.url, last.text) == (URL + fragment, "## Title\n\nText")
