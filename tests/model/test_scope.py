import re

import pytest

from sitecomb import EnqueueStrategy, Options, UsageError
from sitecomb.model.scope import Scope, UrlFilter

URLS = ["https://a.co.uk/x", "http://a.co.uk/x", "http://a.co.uk:81/x", "https://shop.a.co.uk/x", "https://b.co.uk/x"]


@pytest.mark.parametrize(
    ("strategy", "count"), [("same-origin", 1), ("same-hostname", 2), ("same-domain", 4), ("all", 5)]
)
def test_each_scope_is_wider_than_the_last(strategy, count):
    scope = Scope(EnqueueStrategy(strategy), ["https://a.co.uk/"])
    assert [url for url in URLS if scope.admits(url)] == URLS[:count]


@pytest.mark.parametrize(("start", "other"), [("127.0.0.1", "10.0.0.1"), ("me.github.io", "you.github.io")])
def test_addresses_and_shared_hosting_are_not_one_domain(start, other):
    assert not Scope(EnqueueStrategy.SAME_DOMAIN, [f"http://{start}/"]).admits(f"http://{other}/")


@pytest.mark.parametrize(
    ("pattern", "target", "matches"),
    [
        ("/docs/*", "/docs/a", True),
        ("/docs/*", "/docs/a/b", False),
        ("/docs/*", "/docs/a?next=/b", True),
        ("/docs/**", "/DOCS/a/b", True),
        ("/docs/**", "/old/docs/a", False),
        ("/**/index.html", "/index.html", True),
        ("/a?b", "/axb", False),
        ("/a?b=*", "/a?b=c/d", True),
        ("/a", "/a?b", False),
        ("/[a].(b)", "/[a].(b)", True),
        ("/café/*", "/caf%C3%A9/x", True),
        ("*.pdf", "/a/b.pdf", True),
        ("*.pdf", "/a/b.pdf?v=1", True),
        ("**/b/**", "/a/b/c", True),
        ("h.test/a/**", "/a/b", True),
        ("https://*.test/a", "/a", True),
        ("https://h.test", "/", True),
        ("http://h.test/**", "/a", False),
        (re.compile(r"/\d+$"), "/a/12", True),
        (re.compile("ABC"), "/abc", False),
        (re.compile("ABC", re.IGNORECASE), "/abc", True),
        (r"re:/\d+$", "/a/12", True),
    ],
)
def test_patterns(pattern, target, matches):
    assert (UrlFilter.of(pattern, None).objection(f"https://h.test{target}") is None) == matches


def test_exclude_wins_and_names_its_pattern():
    assert UrlFilter.of(["/a/**"], ["/a/b"]).objection("http://h/a/b") == "excluded by /a/b"


@pytest.mark.parametrize(
    "options",
    [{"max_pages": 0}, {"max_pages": 1.5}, {"max_depth": -1}, {"delay": float("nan")}, {"timeout": 0}, {"retries": "3"},
     {"scope": "same-planet"}, {"include": "re:("}, {"exclude": [3]}, {"fresh": True, "resume": True},
     {"headers": {"X": "a\r\nY: b"}}, {"headers": {"a b": "c"}}, {"user_agent": "a\nb"}, {"include": ""}],
)  # fmt: skip
def test_a_wrong_option_is_refused(options):
    with pytest.raises(UsageError):
        Options(**options)
