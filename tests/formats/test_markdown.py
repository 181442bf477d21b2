import random

import pytest

from tests.support.markdown import markdown, text

WARNINGS = {
    "a title": "<div class='admonition warning'><p class=admonition-title>Warning</p><p>Hot.</p></div>",
    "a box of a kind": "<aside class='box alert--warning'>Hot.</aside>",
    "a paragraph": "<p class=warning>Hot.</p>",
    "a table": "<div class=admonitionblock><table><tr><td><div class=title>Warning</div><td>Hot.</table></div>",
}


@pytest.mark.parametrize("html", WARNINGS.values(), ids=WARNINGS)
def test_a_warning_is_an_alert(html):
    assert markdown(html) == "> [!WARNING]\n>\n> Hot."


def test_an_alert_keeps_a_title_of_its_own():
    html = "<div class='tip custom-block'><p class=custom-block-title>Tee</p><p>Heiß.</p></div>"
    assert markdown(html) == "> [!TIP]\n>\n> **Tee**\n>\n> Heiß."


@pytest.mark.parametrize("name", ["footnote", "release-notes", "info", "alert"])
def test_other_names_make_no_alert(name):
    assert markdown(f"<div class={name}>Plain.</div>") == "Plain."


def test_tasks_keep_their_checkboxes():
    html = "<ul><li><input type=checkbox checked disabled>Done<li><label><input type=checkbox></label> Open</ul>"
    assert markdown(html) == "- [x] Done\n- [ ] Open"


def test_a_comment_keeps_its_author():
    byline = "<footer><b><a href=/ann>Ann</a></b> <a href=/c1><time>Monday</time></a></footer>"
    assert "Ann" in markdown(f"<ol><li><article>{byline}<p>Thanks.</p></article></ol>")


def test_definitions_inside_a_definition_are_indented():
    html = "<dl><dt>--mode<dd><p>One of:<dl><dt>a<dt>all<dd>Each.<dt>none<dd>Not one.</dl><p>Or both.</dl>"
    inner = "- **a**\n\n  **all**\n\n  Each.\n\n- **none**\n\n  Not one."
    assert markdown(html) == f"**--mode**\n\nOne of:\n\n{inner}\n\nOr both."


@pytest.mark.parametrize("convert", [markdown, text])
@pytest.mark.parametrize(
    ("html", "words"),
    [
        ("<span>May 2025</span><span>By Ann</span>", "May 2025 By Ann"),
        ("<time>2025</time>by Ann", "2025 by Ann"),
        ("2025<span>By Ann</span>", "2025 By Ann"),
        ("<span>Python</span><!-- --><span></span><span>JavaScript</span>", "Python JavaScript"),
        ("<span>12</span><span>34</span>", "12 34"),
        ("<span>Posted</span><span>3 days ago</span>", "Posted 3 days ago"),
        ("<a>tea</a><a>milk</a>", "tea milk"),
        ("<span>un</span><span>do</span>", "undo"),
        ("<span>T</span><span>HE end</span>", "THE end"),
        ("<span>$</span><span>19.</span><span>99</span>", "$19.99"),
        ("Java<span>Script</span>", "JavaScript"),
        ("<a>東京</a><a>大阪</a>", "東京大阪"),
    ],
)
def test_pieces_that_a_style_sheet_sets_apart_are_separate_words(convert, html, words):
    assert convert(f"<p>{html}</p>") == words


def test_the_options_of_a_select_are_separate_words():
    assert text("Size<select><option>Small<optgroup><option>Large</select>cm").split() == [
        "Size",
        "Small",
        "Large",
        "cm",
    ]


def test_a_power_is_not_read_as_more_digits():
    assert text("10<sup>3</sup> on the 2<sup>nd</sup>") == "10^3 on the 2nd"


@pytest.mark.parametrize(
    ("html", "written"),
    [
        ("<b>Price:&nbsp;</b>5", "**Price:**\xa05"),
        ("<b>Price:</b>5", "Price:5"),
        ("<i><b>Hot&nbsp;</b></i>", "***Hot***"),
        ("<p>a<p>&nbsp;<p>&nbsp; b", "a\n\nb"),
        ("<code>&lt;em>&amp;#160;&lt;/em></code> &lt;em>a&lt;/em>", "`<em>&#160;</em>` \\<em>a\\</em>"),
        ("<pre>a\n\n\n\nb</pre>", "```\na\n\n\n\nb\n```"),
    ],
)
def test_markdown_has_no_html_but_what_the_page_shows_as_text(html, written):
    assert markdown(html) == written


@pytest.mark.parametrize(
    "image",
    [
        "<img alt=Tea src=blank.gif data-lazy-src=tea.jpg>",
        "<img alt=Tea src=data:, srcset='tea.jpg 1x, large.jpg 2x'>",
        "<picture><source srcset=tea.jpg><img alt=Tea></picture>",
    ],
)
def test_a_lazy_image_has_its_real_address(image):
    assert markdown(f"<p>Green {image}") == "Green ![Tea](http://example.test/tea.jpg)"


PIECES = """
    <div> </div> <p> <ul><li> </ul> <dl><dt> <dd> </dl> <table><tr><td> <td> <tr> </table> <pre> </pre> <code> <br>
    1 2 Why? <span> </span> <td~class=gutter> <span~class=linenos> <span~class=lang>sh <div~class=note>
    <table~class=note> <summary> <math> <mfrac> <msup> <mmultiscripts> <mi> </math> <span~class=math>$a$
    <i~aria-hidden=true> <time> <select><option> <a~role=tab~id=a~href=#b> <b~role=tab~id=b~href=#a> </a>
    <div~role=tabpanel> <div~id=a~hidden> <button~aria-expanded> <input~type=radio~id=tab> <label~for=tab>
    <input~type=checkbox> <template~id=B:0></template> <div~id=S:0> <!--/$--> <a~data-cfemail=2a4b>
    <span~data-cfemail=2a4b> <footer> <article> <sup> <script~type=math/tex>x</script> <h2>
"""


def test_any_tangle_of_these_constructs_is_converted():
    pieces = [piece.replace("~", " ") for piece in PIECES.split()]
    choose = random.Random(1).choices
    for _ in range(500):
        html = "<h1>Kept</h1>" + "".join(choose(pieces, k=25))
        assert "Kept" in markdown(html), html
        assert "Kept" in text(html), html


def test_a_list_of_whole_sections_is_no_list():
    section = "<li><section><h2>{}</h2><p>Text.</p></section>"
    assert markdown(f"<ul>{section.format('A')}{section.format('B')}</ul>") == "## A\n\nText.\n\n## B\n\nText."


def test_code_begins_with_no_blank_line():
    assert markdown("<pre>  \n  run()</pre>") == "```\n  run()\n```"


def test_what_shows_nothing_is_not_written():
    icon = "<a href=/share><i class=icon></i></a>"
    assert markdown(f"<h2>{icon}</h2><ul><li>{icon}<li>One{icon}</ul><ol><li><li></ol>") == "- One"
    assert markdown("<ol><li>One<li><li>Three</ol>").endswith("3. Three")
