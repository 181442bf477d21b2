import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecomb import Robots, Verdict


def rules(text, agent="sitecomb"):
    return Robots.parse(f"User-agent: *\n{text}", agent)


def test_the_deciding_line_is_named():
    robots = rules("# ours\r\nDisallow: /a  # why\rAllow: /a/b")
    assert robots.explain("https://example.test/a/x") == Verdict(False, 3, "Disallow: /a")
    assert robots.explain("/a/b#part") == Verdict(True, 4, "Allow: /a/b")
    assert str(robots.explain("/other")) == "allowed: no rule matches"


@pytest.mark.parametrize(
    ("pattern", "path"),
    [("/é", "/%c3%a9"), ("/%7Ea", "/~a"), ("/a b", "/a%20b"), ("/a%2A", "/a*"), ("/a%24", "/a$"), ("/$a", "/$a"),
     ("/?q='", "/?q=%27"), ("*.pdf$", "/a.pdf"), ("/*?f[", "/f?f%5B0%5D=1"), ("/*%5b", "/f?f[0]=1"),
     ("/p?u=https://", "/p?u=https%3A%2F%2Fx"), ("/p?u=%2F", "/p?u=/a"), ("/*%2F", "/p?u=%2fa")],
)  # fmt: skip
def test_spellings_of_one_path_match(pattern, path):
    assert not rules(f"Disallow: {pattern}").allows(f"http://example.test{path}")


def test_an_escaped_slash_is_no_slash_and_robots_txt_itself_is_always_allowed():
    assert rules("Disallow: /a/b").allows("/a%2Fb")
    assert rules("Disallow: /*/print").allows("/a?next=%2Fprint")
    assert rules("Disallow: /").allows("/robots.txt")


def test_a_file_that_windows_saved_as_unicode_is_read():
    assert not Robots.parse("User-agent: *\r\nDisallow: /a\r\n".encode("utf-16")).allows("/a")


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("Crawl-delay: 1,5", 1.5), ("crawl-delay: 2 s", 2), ("Crawl-delay: -1", None), ("Crawl-delay: nan", None),
     ("Crawl-delay: 1\n\nUser-agent: other\nCrawl-delay: 99", 1),
     ("Crawl-delay: 9\nUser-agent: sitecomb\nAllow: /", None)],
)  # fmt: skip
def test_crawl_delay(text, seconds):
    assert rules(text).crawl_delay == seconds


def test_sitemaps_belong_to_no_group():
    robots = Robots.parse(
        b"Sitemap: /a\nUser-agent: other\nSITEMAP:http://h/b\nUser-agent: *\nDisallow: /\nSitemap: /a"
    )
    assert robots.sitemaps == ["/a", "http://h/b"]
    assert robots.allows("/") is False


@pytest.mark.parametrize(
    "agent", ["MJ12bot", "mj12bot/1.4", "MJ12bot (+http://h/)", "Mozilla/5.0 (compatible; MJ12bot/1.4)"]
)
def test_an_agent_is_known_by_its_product_token(agent):
    assert not Robots.parse("User-agent: MJ12bot/2\nDisallow: /", agent).allows("/")


def test_only_whole_lines_of_the_first_512_kib_count():
    head = "User-agent: *\nDisallow: /early\n".ljust(512 * 1024 - len("\nDisallow: /"), "#")
    robots = Robots.parse(f"{head}\nDisallow: /late\n")
    assert robots.allows("/early") is False
    assert robots.allows("/late") is True
    assert robots.allows("/") is True


def test_many_wildcards_cause_no_backtracking():
    robots = rules(("Disallow: /" + "*a" * 2000 + "*b$\n") * 100)
    assert robots.allows("/" + "a" * 8000)  # a regular expression would not end
    assert not robots.allows("/" + "a" * 8000 + "b")


@given(st.text("ab/*", max_size=7), st.booleans(), st.text("ab/", max_size=9))
def test_matching_agrees_with_a_regular_expression(pattern, anchored, path):
    end = "$" * anchored
    matches = re.match(f"/{pattern}{end}".replace("*", ".*"), f"/{path}")
    assert rules(f"Disallow: /{pattern}{end}").allows(f"/{path}") == (not matches)
