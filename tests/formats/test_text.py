"""Line breaks and blocks separate words, and nothing else does."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecomb import Page


def page_of(html):
    return Page(html, "https://example.test/")


def text(html):
    return page_of(html).css_first("#it").text


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<table><tr><td id=it>10<br>20</table>", "10\n20"),
        ("<ul id=it><li>Red<li>Blue</ul>", "Red\nBlue"),
        ("<ol id=it><li>One<ol><li>Two</ol></ol>", "One\nTwo"),
        ("<table id=it><caption>T<tr><th>a<th>b<tr><td>1<td><td>2</table>", "T\na b\n1 2"),
        ("<select id=it><option>S<optgroup><option>M<option>L</select>", "S\nM\nL"),
        ("<dl id=it><dt>Size<dd>M<dt>Fit<dd>Slim</dl>", "Size\nM\nFit\nSlim"),
        ("<div id=it>a<h2>b</h2>c<hr>d<p></p>e</div>", "a\nb\nc\nd\ne"),
        ("<form id=it><fieldset><legend>a</legend>b</fieldset>c</form>", "a\nb\nc"),
        ("<a id=it><span><b>a<br></b></span><i>b</i></a>", "a\nb"),
        ("<p id=it><br>a<br><br>b<br></p>", "a\nb"),
    ],
)
def test_line_breaks_and_blocks_separate_words(html, expected):
    assert text(html) == expected


def test_inline_markup_splits_no_word():
    assert text("<div id=it><p><b>un</b>do<wbr>n<!-- -->e<p>H<sub>2</sub>O</div>") == "undone\nH2O"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p id=it> a  <b>b</b>\n c&nbsp;d </p>", "a  b\n c\xa0d"),
        ("<ul id=it>\n <li>a</li>\n <li>b</li>\n</ul>", "a\n b"),
        ("<p id=it>a<br>\nb</p>", "a\nb"),
        ("<table><tr id=it><td>a <td>b</table>", "a b"),
    ],
)
def test_text_that_is_separated_already_stays_as_the_page_wrote_it(html, expected):
    assert text(html) == expected


@pytest.mark.parametrize(
    "code",
    ["if a:\n    b\n\nc", "if a:<br>    b<br><br>c", "<div>if a:</div><div><i>    </i>b</div><br><br><div>c</div>"],
)
def test_pre_keeps_its_spacing(code):
    assert text(f"<pre id=it>{code}</pre>") == "if a:\n    b\n\nc"


@pytest.mark.parametrize("tag", ["script", "style", "title", "textarea"])
def test_a_selected_element_of_raw_text_gives_its_own(tag):
    assert text(f"<{tag} id=it>a<br>  b</{tag}>") == "a<br>  b"


def test_a_selected_template_gives_its_content():
    assert text("<template id=it><p>a<p>b</template>") == "a\nb"


def test_scripts_styles_and_templates_inside_stay_out():
    assert text("<div id=it>a<script>x</script>b<style>x</style><template><p>x</template>c<p>d</div>") == "abc\nd"


def test_a_deeply_nested_element_has_its_text():
    assert text(f"<div id=it>a{'<div>' * 3000}b") == "a\nb"


@given(st.lists(st.sampled_from(["a", "b", " ", "\n", "<br>", "<p>", "</p>", "<h2>", "</h2>", "<b>", "</b>"])))
def test_an_element_has_the_words_of_the_page(pieces):
    page = page_of(f"<div id=it>{''.join(pieces)}")
    assert page.css_first("#it").text.split() == page.text.split()


def test_a_link_text_has_its_words_apart():
    [link] = page_of("<a href=/a><h3>Kettle</h3><p>20<br>euros</p></a>").links
    assert link.text == "Kettle 20 euros"


def test_markdown_keeps_the_words_of_a_repeated_cell_apart():
    page = page_of("<table><tr><th>a<th>b<tr><td rowspan=2>10<br>20<td>x<tr><td>y</table>")
    assert "| 10 20 | y |" in page.markdown


@pytest.mark.parametrize("tag", ["center", "fieldset", "form", "hgroup", "legend"])
def test_markdown_keeps_the_words_of_rare_blocks_apart(tag):
    assert page_of(f"a<{tag}>b</{tag}>c").markdown == "a\n\nb\n\nc"
