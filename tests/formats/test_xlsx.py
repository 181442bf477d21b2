"""Workbooks, read back with another library."""

import io

import openpyxl
import pytest

from sitecomb.formats.records import xlsx


def sheets(values):
    out = io.BytesIO()
    xlsx.write_xlsx(out, ({"value": value} for value in values), lambda: ["value"])
    return openpyxl.load_workbook(out)


@pytest.mark.parametrize("text", ["=1+1", "{=A1}", "007", "1-2", "https://h.test/", "<r><t>x</t></r>", " a\nb ", "é🙂"])
def test_text_stays_text(text):
    cell = sheets([text]).active["A2"]
    assert (cell.value, cell.data_type) == (text, "s")


@pytest.mark.parametrize(
    ("value", "expected"),
    [(3, 3), (0.5, 0.5), (True, True), (10**17 + 1, "100000000000000001"), (["a", 1], '["a",1]'), ("a\ud800", "a?")],
)
def test_other_values_keep_their_type_if_excel_can_hold_them(value, expected):
    found = sheets([value]).active["A2"].value
    assert (found, type(found)) == (expected, type(expected))


def test_rows_beyond_a_sheet_go_on_in_the_next(monkeypatch, caplog):
    monkeypatch.setattr(xlsx, "MOST_ROWS", 3)
    found = {sheet.title: [row[0] for row in sheet.values] for sheet in sheets(range(4))}
    assert found == {"Data": ["value", 0, 1], "Data 2": ["value", 2, 3]}
    assert "fill 2 sheets" in caplog.text


@pytest.mark.parametrize("letter", ["a", "🙂"])
def test_text_beyond_a_cell_goes_on_in_another_sheet(letter, caplog):
    book = sheets([letter * 70_000])
    _, *rests = book["Long text"].values
    parts = [book["Data"]["A2"].value, *(rest[3] for rest in rests)]

    assert "".join(parts) == letter * 70_000
    assert max(len(part.encode("utf-16-le")) for part in parts) <= 2 * 32_767
    assert rests[0][:3] == ("Data", "A2", 2)
    assert "Long text" in caplog.text
