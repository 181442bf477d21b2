import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecomb import UsageError
from sitecomb.model.addresses import parse_address
from sitecomb.model.urls import folder_of, host_of, hostname_of, identity, origin_of, resolve, target_of

PIECES = [*"aZ/?&=#%.@:\\ é+", "%2f", "%2F", "%e9", "utm_x=1", "gclid", "fbclid=2", "..", "//", "http:", "%%61a"]
hrefs = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def key(url):
    return identity(resolve(url))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("HTTP://Example.TEST:80/a#top", "http://example.test/a"),
        ("https://example.test:443", "https://example.test/"),
        ("http://h/%e9", "http://h/%E9"),
        ("http://h/?utm_source=x&a=1&gclid=2&fbclid=3", "http://h/?a=1"),
        ("http://h/a?utm_medium=x", "http://h/a"),
        ("http://h/a?PHPSESSID=x1&b=2", "http://h/a?b=2"),
        ("http://h/a;jsessionid=X1.node2?b=2", "http://h/a?b=2"),
        (f"http://h/a?b=2;sid={'a1' * 16}", "http://h/a?b=2"),
        ("http://user:secret@h/a@b", "http://h/a@b"),
    ],
)
def test_spellings_of_one_page_share_an_identity(one, other):
    assert key(one) == key(other) == other.replace(":443", "")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("/A", "/a"),
        ("/a/", "/a"),
        ("/?a=1&b=2", "/?b=2&a=1"),
        ("/a%2Fb", "/a/b"),
        ("/?not_utm_x=1", "/"),
        ("/?gclidx=1", "/"),
        ("/?sid=7", "/"),
        ("/?session_id=keynote-2027", "/"),
    ],
)
def test_other_differences_are_kept(one, other):
    assert key(f"http://h{one}") != key(f"http://h{other}")


@given(hrefs)
def test_resolving_and_identity_are_idempotent(href):
    if url := resolve(href, "http://h/d/e?q"):
        assert resolve(url) == url
        assert identity(identity(url)) == identity(url)
        assert origin_of(url) + target_of(url) == url


def test_the_parts_of_a_url():
    url = "http://[::1]:81/a/b?c=/d"
    assert host_of(url) == "[::1]:81"
    assert hostname_of(url) == "[::1]"
    assert folder_of(url) == "http://[::1]:81/a/"
    assert hostname_of("https://[::1]/") == "[::1]"


@pytest.mark.parametrize(
    ("typed", "url", "guessed"),
    [
        (" example.test ", "https://example.test/", True),
        ("example.test:8080/docs/?a", "https://example.test:8080/docs/?a", True),
        ("localhost:3000", "https://localhost:3000/", True),
        ("bücher.test", "https://xn--bcher-kva.test/", True),
        ("HTTP://Example.test/A b", "http://example.test/A%20b", False),
    ],
)
def test_addresses_are_read_as_people_type_them(typed, url, guessed):
    address = parse_address(typed)
    assert address.url == url
    assert address.scheme_guessed == guessed


@pytest.mark.parametrize(
    "typed",
    ["", "word", "htp://a.test", "http//a.test", "http:/a.test", "http://", "ftp://a.test", "a b.test",
     "pages.csv", "./site", "http://a.test:99999", "me@a.test", "http://a.test,b.test",
     "https://http://a.test", "http://a.test/" + "x" * 9000, 7],
)  # fmt: skip
def test_a_mistyped_address_is_refused(typed):
    with pytest.raises(UsageError):
        parse_address(typed)


def test_a_password_is_taken_out_of_the_url_and_out_of_errors():
    address = parse_address("http://me:s%40cret@a.test/")
    assert address.url == "http://a.test/"
    assert dict(address.headers) == {"authorization": "Basic bWU6c0BjcmV0"}
    with pytest.raises(UsageError) as refusal:
        parse_address("htp://me:secret@a.test/")
    assert "secret" not in str(refusal.value)
