import io
from urllib.parse import quote

import openpyxl
import pytest

from sitecomb import UsageError
from sitecomb.reports import page_table
from sitecomb.reports.browsing import updated_page_index
from sitecomb.reports.page_table import PageQuery, PageTable
from sitecomb.reports.view import RunView
from sitecomb.store import page_index
from sitecomb.store.projects import open_store
from tests.support.reports import page
from tests.support.running import crawl
from tests.support.screens import csv_rows, link, shown, texts

PRICE = "price=.price::text"


def product(name, price, text):
    return page(name, text=f"<h1>{name}</h1><p class=price>{price}</p><p>{text}</p>")


@pytest.fixture
def shop(site):
    site["/"] = page("Home", "/café", "/guide", "/tea", "/50%_off", "/gone")
    site["/caf%C3%A9"] = product("Coffee", "$9.50", "Roasted beans, picked by hand")
    site["/guide"] = product("Alpha Install Guide", "$1,200.00", "Unpack the grinder and add beans")
    site["/tea"] = product("=Tea", "$10.25", "Leaves")
    site["/50%_off"] = page("Äpfel")
    crawl(site.url)
    site.run = f"/projects/{site.host}/runs/1"
    return site


def read(site, **query):
    table = PageTable(PageQuery(**query))
    with open_store(None, site.host) as store:
        return table.read(updated_page_index(RunView(store, store.runs.get(1)), table.added_columns))


def paths(site, **query):
    return [line.url.removeprefix(site.origin) for line in read(site, **query).pages]


@pytest.mark.parametrize("few", [20_000, 0], ids=["small-site", "large-site"])
def test_a_search_wants_every_word_in_any_spelling(shop, monkeypatch, few):
    monkeypatch.setattr(page_index, "_FEW", few)
    expected = {
        "café": ["/caf%C3%A9"],
        "CAFE": ["/caf%C3%A9"],
        shop("/caf%C3%A9"): ["/caf%C3%A9"],
        "alpha guide": ["/guide"],
        "guide al": ["/guide"],
        "alpha tea": [],
        "äp": ["/50%_off"],
        "50%_": ["/50%_off"],
        "5_%": [],
        '"gu" NOT \0*': [],
    }
    assert {words: paths(shop, q=words) for words in expected} == expected


@pytest.mark.parametrize("few", [20_000, 0], ids=["small-site", "large-site"])
def test_any_column_sorts_and_filters(shop, monkeypatch, few):
    monkeypatch.setattr(page_index, "_FEW", few)
    priced = {"extract": [PRICE], "column": "price"}
    assert paths(shop, **priced, test="filled", sort="price") == ["/caf%C3%A9", "/tea", "/guide"]
    assert paths(shop, **priced, test="at-least", value="10", sort="price", reverse=True) == ["/guide", "/tea"]
    assert paths(shop, **priced, test="at-most", value="10") == ["/caf%C3%A9"]
    assert paths(shop, column="h1", test="empty", status="200") == ["/", "/50%_off"]
    assert paths(shop, column="title", value="ÄPF") == ["/50%_off"]
    assert paths(shop, sort="outlinks", reverse=True, count=1) == ["/"]
    assert paths(shop, extract=[PRICE], sort="price", count=3) == ["/caf%C3%A9", "/tea", "/guide"]
    assert paths(shop, sort="title", status="200", count=3) == ["/tea", "/guide", "/50%_off"]


@pytest.mark.parametrize("few", [20_000, 1], ids=["near-the-start", "further-on"])
def test_a_search_with_too_many_matches_to_count_is_still_in_order(shop, monkeypatch, few):
    monkeypatch.setattr(page_index, "_FEW", few)
    monkeypatch.setattr(page_table, "MOST_MATCHES", 2)
    dearest = {"extract": [PRICE], "column": "price", "test": "filled", "sort": "price", "reverse": True, "count": 2}
    assert read(shop, **dearest).is_capped
    assert paths(shop, **dearest) == ["/guide", "/tea"]
    assert paths(shop, q="http", status="200", sort="title", count=2) == ["/tea", "/guide"]


def test_a_filter_looks_at_the_whole_cell_as_it_is_written(site):
    site["/"] = page("Home", "/long")
    site["/long"] = product("Long", "$9.50", "word " * 200 + "free shipping")
    crawl(site.url)
    assert paths(site, fields=["url", "text"], column="text", value="Free Shipping") == ["/long"]
    assert paths(site, extract=[PRICE], column="price", value="$9.50", sort="price") == ["/long"]


def test_a_column_follows_its_selector(shop):
    assert read(shop, q="tea", fields=["url"], extract=[PRICE]).pages[0].cell("price") == "$10.25"
    assert read(shop, q="tea", fields=["url"], extract=["price=h1::text"]).pages[0].cell("price") == "=Tea"


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ({"fields": ["colour"]}, "no field 'colour'"),
        ({"sort": "id; DROP TABLE pages"}, "no field"),
        ({"column": "size", "test": "at-least", "value": "many"}, "not a number"),
    ],
)
def test_a_wrong_query_is_refused(query, said):
    with pytest.raises(UsageError, match=said):
        PageTable(PageQuery(**query))


def test_the_download_is_exactly_the_view(shop, console):
    view = f"fields=url&fields=h1&extract={quote(PRICE)}&q=beans&in_text=1&sort=price&reverse=1&count=1"
    screen = shown(console, f"{shop.run}/pages?{view}")
    assert texts(screen, "thead th") == ["URL", "H1", "price"]
    assert "add beans" in texts(screen, "tbody td")[0]

    rows = [
        ["url", "h1", "price"],
        [shop("/guide"), "Alpha Install Guide", "$1,200.00"],
        [shop("/caf%C3%A9"), "Coffee", "$9.50"],
    ]
    assert csv_rows(console.get(link(screen, "As .csv"))) == rows
    sheet = openpyxl.load_workbook(io.BytesIO(console.get(link(screen, "As .xlsx")).body)).active
    assert [list(row) for row in sheet.values] == rows


def test_the_table_outlives_a_bad_selector_and_a_column_that_is_taken_away(shop, console):
    screen = shown(console, f"{shop.run}/pages?extract={quote('price=p[')}")
    assert screen.css("input[name=extract]::attr(value)").get() == "price=p["
    assert "p[" in texts(screen, "#answer")[0]

    screen = shown(console, f"{shop.run}/pages?fields=url&sort=price&column=price&test=filled&extract=h1::text")
    assert texts(screen, "thead th") == ["URL", "extracted_1"]
    assert len(screen.css("tbody tr")) == 6


def test_addresses_are_shown_decoded_on_every_screen(shop, console):
    [listed] = console.json(f"{shop.run}/pages?q=coffee")["pages"]
    for path in ("", "/pages", f"/pages/{listed['id']}", "/tree", "/why?url=/caf%C3%A9", "/pages?q=roasted"):
        [text] = texts(shown(console, shop.run + path), "main")
        assert "café" in text, path
        assert "%C3" not in text, path
