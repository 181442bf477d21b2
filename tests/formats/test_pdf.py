"""The text of a PDF."""

import pytest

from sitecomb import Page
from sitecomb.formats.pdf.reading import read_pdf
from tests.support.pdfs import encrypted, guide, line, pdf, with_outline

LONG = "Every line of this paragraph runs on to the right margin of the page, where it is"


def markdown(*pages):
    return Page(read_pdf((pdf(*pages), "a.pdf")).html, "https://example.com/a.pdf").markdown


def lines(*texts, top=700, **style):
    return "".join(line(text, top - 12 * number, **style) for number, text in enumerate(texts))


def test_wrapped_lines_are_joined_and_a_gap_ends_the_paragraph():
    assert markdown(lines(LONG, "wrapped.") + lines("Next.", top=660)) == f"{LONG} wrapped.\n\nNext."


def test_short_lines_keep_their_breaks():
    assert markdown(lines(LONG + " cut", "Tea 3", "Milk 4")).endswith("Tea 3\\\nMilk 4")


@pytest.mark.parametrize(("elsewhere", "word"), [("Other", "wellknown"), ("well-known", "well-known")])
def test_a_split_word_keeps_its_hyphen_only_if_the_document_spells_it_so(elsewhere, word):
    assert f" {word} here" in markdown(lines(f"{LONG} well-", "known here"), lines(elsewhere))


def test_larger_text_is_a_heading_of_its_rank():
    page = line("Manual", 740, size=24) + line("Usage", 700, size=14) + lines(LONG, top=670)
    assert markdown(page) == f"# Manual\n\n## Usage\n\n{LONG}"


def test_the_outline_gives_the_levels_of_the_headings_that_it_names():
    cover = line("Manual", 740, size=24) + line("Ann Author", 700, size=18)
    chapter = line("Chapter 1. Usage", 740, size=14) + line("1.1 Flags", 700) + lines(LONG, "wrapped.", top=670)
    text = read_pdf((with_outline(pdf(cover, chapter), "Usage", "Flags"), "a.pdf"))
    headings = [each for each in Page(text.html, "https://example.com/").markdown.splitlines() if each.startswith("#")]
    assert headings == ["# Manual", "## Ann Author", "# Chapter 1. Usage", "## 1.1 Flags"]


def test_an_accent_that_is_drawn_before_its_letter_is_joined_to_it():
    assert markdown(lines("M\xc8oller, it\xc2s")) == "Möller, it\N{ACUTE ACCENT}s"  # in the font's standard encoding


def test_monospaced_lines_are_code():
    page = line("if ready:", 700, font="code") + line("go(<a>)", 688, font="code", x=96)
    assert markdown(page) == "```\nif ready:\n    go(<a>)\n```"


def test_running_headers_and_page_numbers_are_left_out():
    pages = [line("The manual", 760) + lines(f"Text {name}") + line(f"Page {n}", 40) for n, name in enumerate("abc", 7)]
    assert markdown(*pages) == "Text a\n\nText b\n\nText c"


def test_a_last_line_with_other_figures_on_each_page_stays():
    pages = [lines(f"Bill {total}") + line(f"Total {total}", 40) for total in (5, 90, 12)]
    assert markdown(*pages).count("Total") == 3


def test_markup_in_the_text_stays_text():
    page = Page(read_pdf((pdf(lines("<a href=x>y</a>")), "</title><b>")).html, "https://example.com/")
    assert (page.title, page.text, page.urls) == ("</title><b>", "<a href=x>y</a>", [])


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (pdf("0 0 100 100 re f"), "it has no text, so it may be scanned"),
        (encrypted(guide(), "secret"), "it is encrypted, and needs a password"),
        (guide()[:200], "it is damaged"),
        (b"", "it is damaged"),
    ],
    ids=["scanned", "encrypted", "cut", "empty"],
)
def test_a_file_with_no_text_gives_the_reason(data, reason):
    assert read_pdf((data, "a.pdf")) == reason


def test_a_file_that_is_encrypted_with_no_password_is_read():
    assert read_pdf((encrypted(guide(), ""), "a.pdf")).title == "Garden guide"
