import pytest

from sitecomb import UsageError, parse_url_list

A = "https://a.test/x"
B = "b.test"


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n{B}",
        f"\ufeff\r\n {A} \r\n\r\n# later\r\n{B}\r\n",
        f"{A}\r{B}\r",
        f'"{A}",\n{B}  # later\n',
        f'"{A}"\n<{B}>\n',
        f"My pages, 2027\n\nURL\n{A}\n{B}\n",
        f"Export of https://a.test/;;\n;;\nName;Adresse;Preis\nEins, zwei;{A};1,5\n;;\nDrei;{B};2.5\n",
        f'name,url\n"Two\nlines, here",{A}\nNode.js,{B}\n',
        f"#,Link,Date\n1, {A} ,12.05.2024\n2,{B},12:30\n",
        f"sep=;\nid;link\n1;{A}\n2;{B}\n",
        f"{A}\tHome\n{B}\n",
        f"{A},Home page\n{B},Other\n",
        f"{A};\n{B};\n",
        f"1|{A}\n2|{B}\n",
        f"Image,URL,Mail\nhttps://c.test/1.png,{A},me@c.test\nhttps://c.test/2.png,{B},you@c.test\n",
        f"url,note\n{A},x\nurl,note\n,no address yet\n{B},y\n",
    ],
)
@pytest.mark.parametrize(
    ("name", "encoding"), [("list.csv", "utf-8"), ("list.txt", "utf-16"), ("standard input", "utf-8")]
)
def test_a_file_as_people_save_it_gives_the_same_urls(text, name, encoding):
    assert parse_url_list(text.removeprefix("\ufeff" * (encoding != "utf-8")).encode(encoding), name) == [A, B]


@pytest.mark.parametrize("name", ["list.csv", "list.txt", "standard input"])
@pytest.mark.parametrize("header", ["", "url\n"])
def test_commas_and_semicolons_in_a_plain_list_stay_in_their_urls(name, header):
    urls = ["https://a.test/@1,2,3z", "https://a.test/x;id=1", "https://a.test/y"]
    assert parse_url_list((header + "\n".join(urls)).encode(), name) == urls


def test_where_a_comma_could_be_either_the_files_name_decides_or_the_user_is_asked():
    data = f"{A},1\n{A},2\n".encode()
    assert parse_url_list(data, "l.CSV") == [A, A]
    assert parse_url_list(data, "l.txt") == [f"{A},1", f"{A},2"]
    with pytest.raises(UsageError, match="whether ',' separates columns"):
        parse_url_list(data, "standard input")


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (f"{A}\n\nnot a url\n{B}\nftp://c.test\n".encode(), "row 3: 'not a url' is not a web address.*row 5: "),
        (f"htp://a.test\n{A}\n".encode(), "row 1: "),
        (f"htp:/a.test\n{A}\n".encode(), "row 1: "),
        (f"{A} Home page\n".encode(), "row 1: it holds more than one URL, or other text"),
        (f"name;url\nx;{A}\ny;12.5\n".encode(), "row 3: "),
        (f"{A} {A}\n".encode(), "row 1: it holds more than one URL"),
        (f"{A}\n{A}/é\n".encode("cp1252"), "row 2: its URL is not in UTF-8"),
        (f"from,to\n{A},{A}\n".encode(), "columns 1 and 2 each hold URLs"),
        (f'url,title\n{A},"Oops\n{B},Lost\n'.encode(), "row 2: a quote is opened and never closed"),
        (b"url\n\n", "holds no URL"),
        (b"PK\x03\x04\0\0", "not a text file"),
    ],
)
def test_what_cannot_be_read_is_named(data, said):
    with pytest.raises(UsageError, match=said):
        parse_url_list(data, "list.csv")
