"""Lists of old URLs and their targets."""

import pytest

from sitecomb import UsageError
from sitecomb.formats.user_files.redirect_map import Move, parse_redirect_map

A, B = "https://h.test/a", "https://h.test/b"


def parse(text, site="https://h.test/"):
    return parse_redirect_map(text if isinstance(text, bytes) else text.encode(), "map.csv", site)


@pytest.mark.parametrize(
    "text",
    [
        f"{A},{B}",
        f"sep=;\r\nOur plan\r\n\r\nOld URL;New URL;Note\r\n{A};{B};first, then\r\n;;\r\n",
        f"Target\tSource\n{B}\t{A}".encode("utf-16"),
        f"\ufeffticket,Redirect from,Redirect to\nhttps://bugs.test/1,{A},{B}",
        "# the blog\n/a   /b   301\n",
        '"/a", "/b"\n/a,/b',
        "old,new\n/a,/b\nold,new\n",
    ],
)
def test_a_map_is_read_however_it_was_saved(text):
    assert parse(text) == [Move(A, B)]


@pytest.mark.parametrize(
    ("text", "moves"),
    [
        (f"{A},x\n{B}", [Move(f"{A},x"), Move(B)]),
        ("url,title\n/a,Tea", [Move(A)]),
        ("/a,410", [Move(A, is_gone=True)]),
        ("/a,\n/b,/a", [Move(A), Move(B, A)]),
    ],
)
def test_a_target_may_be_missing_or_gone(text, moves):
    assert parse(text) == moves


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("old,new\n/a,/b\n/a,/c", "row 3: .* another target"),
        ("old,new\n/a,tbd", "row 2: 'tbd' is not a web address"),
        ("old,new\n/a,/b\n,/c", "row 3: it has no old URL"),
        ("/a,/b,/c", "columns 1, 2, 3"),
        ("old,new\n", "holds no URL"),
    ],
)
def test_a_doubtful_list_is_refused(text, message):
    with pytest.raises(UsageError, match=message):
        parse(text)


def test_paths_need_a_site():
    with pytest.raises(UsageError, match="name the site"):
        parse("/a,/b", site=None)


def test_an_accent_that_is_stored_apart_is_kept_with_a_warning(caplog):
    [move] = parse_redirect_map("old\nhttps://a.test/cafe\u0301\n".encode(), "map.csv")
    assert move.old == "https://a.test/cafe\u0301"
    assert "map.csv, row 2: an accent is stored apart" in caplog.text
