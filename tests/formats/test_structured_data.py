import pytest

from sitecomb import Page

URL = "http://example.test/tea"


def json_ld(*blocks):
    return Page("".join(f'<script type="application/ld+json">{block}</script>' for block in blocks), URL).json_ld


@pytest.mark.parametrize(
    "block",
    [
        '{"a": "x,}\ny"}',
        '<![CDATA[{"a": "x,}\\ny"}]]>',
        '//<![CDATA[\n{"a": "x,}\\ny"}\n//]]>',
        '/*<![CDATA[*/ {"a": "x,}\\ny"} /*]]>*/',
        '<!-- {"a": "x,}\\ny"}; -->',
        '{"a": "x,}\\ny", }',
    ],
)
def test_the_usual_faults_of_json_ld_do_no_harm(block):
    assert json_ld(block) == [{"a": "x,}\ny"}]


@pytest.mark.parametrize("block", ['{"a": }', '{"a": NaN}', '{"a": "\\ud800"}', "[" * 100_000], ids=range(4))
def test_an_unreadable_block_is_left_out_with_a_warning(block, caplog):
    assert json_ld(block, "[1]") == [[1]]
    assert f"{URL}: JSON-LD block 1 was left out" in caplog.text


def test_microdata_has_the_shape_of_json_ld():
    page = Page(
        """<div itemscope itemtype="https://schema.org/Product"><h1 itemprop=name> Green\n tea</h1>
        <img itemprop=image src=a.jpg><img itemprop=image src=b.jpg>
        <p itemprop=offers itemscope><meta itemprop=price content=4.50></p></div>""",
        URL,
    )
    images = ["http://example.test/a.jpg", "http://example.test/b.jpg"]
    offer = {"price": "4.50"}
    assert page.microdata == [
        {"@type": "https://schema.org/Product", "name": "Green tea", "image": images, "offers": offer}
    ]


def test_microdata_that_holds_itself_is_left_out_with_a_warning(caplog):
    items = "<p id=a itemprop=a itemscope itemref=b></p><p id=b itemprop=b itemscope itemref=a></p>"
    assert Page(f"<div itemscope itemref=a></div>{items}", URL).microdata == []
    assert "its microdata was left out" in caplog.text
