import pytest

from sitecomb.formats.directives import read_link_headers


@pytest.mark.parametrize(
    ("header", "canonical"),
    [
        ("</café>; rel=canonical".encode().decode("latin-1"), "http://h/caf%C3%A9"),
        ('</a>; rel=canonical; anchor="/other"', None),
        ('</a>; rel=canonical; anchor="/page"', "http://h/a"),
        ("</a>; rel=canonical; rel=preload", "http://h/a"),
        (r'</a>; title="5\" disk, <b>"; REL="Canonical"', "http://h/a"),
        ('</a>; rel=next; title="x; rel=canonical "', None),
        ("</s.css>; rel=preload; crossorigin, </a>;rel=canonical", "http://h/a"),
    ],
)
def test_only_a_canonical_link_of_the_page_itself_counts(header, canonical):
    assert read_link_headers([header], "http://h/page")[0] == canonical


def test_one_link_may_name_several_languages():
    _, alternates = read_link_headers(["</de>; rel=alternate; hreflang=de; hreflang=de-AT"], "http://h/")
    assert [(each.hreflang, each.url) for each in alternates] == [("de", "http://h/de"), ("de-AT", "http://h/de")]


@pytest.mark.timeout(20)
def test_quotes_that_are_never_closed_are_read_in_one_pass():
    assert read_link_headers(["</c>; rel=canonical, " + '<a>\\"' * 50_000], "http://h/")[0] == "http://h/c"
