import pytest
import webencodings.labels

from sitecomb import Headers, Response


@pytest.mark.parametrize("media_type", ["text/html", "text/plain"])
@pytest.mark.parametrize(
    ("body", "charset", "text"),
    [
        (b"\xad\xa1\xc5\xec\xb5\xfe", "euc-jp", "①東京"),
        (b"\x80", "gb2312", "€"),
        (b"\x80\x81", "iso-8859-1", "€\x81"),
        (b"a\xff", "utf-8", "a\ufffd"),
        ("é".encode("utf-16"), "latin1", "é"),
        ("é".encode("utf-8-sig"), None, "é"),
    ],
)
def test_text_is_decoded_as_a_browser_decodes_it(media_type, body, charset, text):
    assert Response("http://h/", 200, Headers(), body, media_type, charset).text == text


def test_every_label_that_browsers_know_decodes():
    for label, name in webencodings.labels.LABELS.items():
        text = Response("http://h/", 200, Headers(), b"ab", "text/plain", label).text
        assert text == "ab" or name in ("replacement", "utf-16le", "utf-16be")
