import re

import pytest

from sitecomb import Page, UsageError

SHOP = Page(
    """<h1>Green <b>tea</b> leaves</h1>
    <ul><li class="product new" id=a><a href="/a,b" title="x::text">One</a><i>£4.50</i></li><li class=product>Two</ul>
    <table><tr><th>Size</th><td>2 x 30</td></tr></table><input disabled>""",
    "http://example.test/shop/",
)


@pytest.mark.parametrize(
    ("selector", "found"),
    [
        ("h1::text", ["Green ", " leaves"]),
        ("h1 ::text", ["Green ", "tea", " leaves"]),
        ("h1 *::text", ["Green ", "tea", " leaves"]),
        ("h1 > ::text", ["tea"]),
        ("h1 b", ["<b>tea</b>"]),
        ("a::attr(href)", ["/a,b"]),
        ("a::attr('href')", ["/a,b"]),
        ("ul ::attr(id)", ["a"]),
        ("input::attr(disabled)", [""]),
        ("li::attr(id)", ["a"]),
        ("i::text, a::attr(href), b::text", ["tea", "/a,b", "£4.50"]),
        ("a[href='/a,b'][title='x::text']::text", ["One"]),
        (":is(b, i)::text", ["tea", "£4.50"]),
        ("th:contains('Size') + td::text", ["2 x 30"]),
        ("li:not(:contains(One))::text", ["Two"]),
        ("h2::text", []),
        ("table > tr:first-child > td::text", ["2 x 30"]),
        ("//table[not(@title='/tr')]/tr[1]/td/text()", ["2 x 30"]),
        ("normalize-space(//table/tr/th)", ["Size"]),
        ("count(//table/tr)", ["1.0"]),
        ("body > tr, table > track", []),
        ("//h1/text()", ["Green ", " leaves"]),
        ("(//li)[1]/@id", ["a"]),
        ("body/h1/b", ["<b>tea</b>"]),
        ("normalize-space(//h1)", ["Green tea leaves"]),
        ("count(//li)", ["2.0"]),
        ("boolean(//li)", ["1"]),
        ("//li[has-class('new', 'product')]/@id", ["a"]),
    ],
)
def test_getall_gives_what_parsel_gives(selector, found):
    assert SHOP.getall(selector) == found


def test_a_row_is_found_as_a_child_of_its_table_in_every_kind_of_search():
    page = Page("<table id=t><thead><tr><th>A</thead><tr><td><table><tbody><tr><td>B</table><tr><td>C", "http://h/")
    table = page.css_first("#t")
    assert [row.text for row in page.css("#t > tr")] == [row.text for row in table.xpath("./tr")] == ["B", "C"]
    assert page.css_first("#t>tr+tr").text == table.get("tr[2]/td/text()") == "C"
    assert page.getall("//table/tr/td/table/tbody/tr/td/text()") == ["B"]


@pytest.mark.parametrize(
    ("selector", "found"),
    [
        ("::text", ["One", "£4.50"]),
        ("::attr(id)", ["a"]),
        ("li::attr(id)", ["a"]),
        ("li > a::text", ["One"]),
        (":scope > i::text", ["£4.50"]),
        ("ul a::text", []),
        ("@id", ["a"]),
        ("i[1]", ["<i>£4.50</i>"]),
        ("./a/text()", ["One"]),
        ("string()", ["One£4.50"]),
        ("following-sibling::li", ['<li class="product">Two</li>']),
    ],
)
def test_a_search_from_an_element_sees_that_element_and_nothing_around_it(selector, found):
    assert SHOP.css_first("li").getall(selector) == found


def test_get_gives_the_first_string():
    assert SHOP.get("h1::text") == "Green "


def test_a_missing_field_gives_the_default():
    assert (SHOP.get("h2::text"), SHOP.get("h2::text", 0), SHOP.get("h1::text", "-", re=r"\d")) == (None, 0, "-")


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        (r"\d+", ["2", "30"]),
        (r"x (\d+)", ["30"]),
        (r"(\d+) x (\d+)", ["2", "30"]),
        (re.compile(r"(\d) x (?P<extract>\d)"), ["3"]),
    ],
)
def test_a_regular_expression_gives_its_groups_or_matches(pattern, found):
    assert SHOP.getall("td::text", re=pattern) == found


@pytest.mark.parametrize(
    "selector", ["", "a::txt", "a::attr()", "a[href=/a]::text", "a >", "a,", "//a[", "//x:a", "a::text b"]
)
def test_a_bad_selector_is_named(selector):
    with pytest.raises(UsageError, match=re.escape(repr(selector))):
        SHOP.get(selector)


def test_a_bad_regular_expression_is_named():
    with pytest.raises(UsageError, match="not a regular expression"):
        SHOP.get("h1::text", re="(")


def test_css_points_to_get_for_text():
    with pytest.raises(UsageError, match=r"get\(\)"):
        SHOP.css("h1::text")


def test_an_element_has_a_parent_up_to_the_root():
    assert SHOP.css_first("a").parent.attrs["id"] == "a"
    assert SHOP.css_first("html").parent is None


def test_an_elements_markdown_has_absolute_links_and_leaves_the_page_whole():
    before = SHOP.css_first("html").html
    assert SHOP.css_first("a").markdown == "[One](http://example.test/a,b)"
    assert SHOP.css_first("html").html == before
