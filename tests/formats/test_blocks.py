import pytest
import turbohtml

from sitecomb.formats.blocks import blocks_of, outermost


def body_of(html):
    return turbohtml.parse(html).select_one("body")


@pytest.mark.parametrize(
    ("html", "texts"),
    [
        ("", []),
        ("Only <b>inline</b>\n text", ["Only inline text"]),
        ("a <b>b</b><p>c</p> d<!-- no --><hr>e", ["a b", "c", "d", "e"]),
        ("<a href=x>a<div>b</div></a>c", ["a", "b", "c"]),
        ("<pre>a <div>b</div></pre>", ["a b"]),
        ("<table><tr><td>a<td> <td>b</table>", ["a", "b"]),
        ("<div>" * 2000 + "deep", ["deep"]),
    ],
    ids=range(7),
)
def test_a_block_is_text_on_a_line_of_its_own(html, texts):
    assert [block.text for block in blocks_of(body_of(html))] == texts


def test_an_element_can_be_kept_whole():
    body = body_of("<ul><li>a <li>b</ul><p>c")
    assert [block.text for block in blocks_of(body, body.select("ul"))] == ["a b", "c"]


def test_cutting_loose_text_leaves_its_neighbours():
    body = body_of("a <b>b</b><p>c</p>d")
    blocks_of(body)[0].cut()
    assert body.inner_html == "<p>c</p>d"


def test_the_outermost_elements_come_once_each():
    body = body_of("<p id=a><b>x</b></p><p><b id=b>y</b>")
    assert [each.attr("id") for each in outermost(body.select("#a, b") * 2)] == ["a", "b"]
