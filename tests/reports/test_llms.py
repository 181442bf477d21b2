"""The titles, links and choice of pages of llms.txt."""

from pathlib import Path

import pytest

from sitecomb import export_pages
from sitecomb.formats.markdown.llm_files import shared_suffix
from sitecomb.formats.markdown.written_links import is_only_a_list
from tests.support.manual import Manual, chapter
from tests.support.running import crawl_summary, sitecomb

ENTRIES = [f"[Post {number}](https://h.test/{number})" for number in range(3)]
PROSE = "A paragraph that says something that no other page of the site says."


@pytest.mark.parametrize(
    ("titles", "suffix"),
    [
        (["A - B | Docs - Acme", "C | Docs - Acme"], " | Docs - Acme"),
        (["A — Acme", "Acme", "B — Acme"], " — Acme"),
        (["A - Acme", "B - Acme", "C"], ""),
        (["A - Acme", "B - Other"], ""),
        (["Set-up", "Back-up"], ""),
        (["Only - One"], ""),
    ],
)
def test_a_suffix_is_what_every_title_ends_in(titles, suffix):
    assert shared_suffix(titles) == suffix


@pytest.mark.parametrize(
    ("path", "lines", "is_list"),
    [
        ("tag/x", ["# Tag: x", *(f"- {entry}, 3 May 2024" for entry in ENTRIES)], True),
        ("page/2", ["# Blog", *(f"## {entry}\n\n{PROSE}" for entry in ENTRIES)], True),
        ("2024/05/", ["# May 2024", f"## {ENTRIES[0]}", PROSE], True),
        ("category/x/", ["# X", f"## {ENTRIES[0]}", PROSE], True),
        ("category/news/", ["- in [News](https://h.test/category/news/)", "- 1 min read", f"## {ENTRIES[0]}"], True),
        ("2024/", ["# Our year", PROSE, *ENTRIES], False),
        ("guide", ["# Guide", PROSE, *(f"## {entry}" for entry in ENTRIES)], False),
        ("guide", ["# Guide", *(f"- {entry}: {PROSE}" for entry in ENTRIES)], False),
        ("post", ["# [Post](https://h.test/post)", PROSE, *ENTRIES], False),
        ("tools", ["# Tools", *(entry.replace("h.test", "other.test") for entry in ENTRIES)], False),
        ("stub", ["# Stub", ENTRIES[0]], False),
    ],
)
def test_a_list_has_nothing_but_entries_for_other_pages(path, lines, is_list):
    assert is_only_a_list("\n\n".join(lines), f"https://h.test/{path}") is is_list


def test_llms_txt_has_the_published_links_short_titles_and_no_archive(site):
    Manual(site).link_to("a", "b", "2024/")
    site["/2024/"] = "<title>2024 | Manual</title><h1>2024</h1><a href=/a>Chapter a</a>"
    sitecomb("crawl", site.url, "--project", "p", "-o", "llms.txt", "--base-url", "https://example.com/docs")
    assert Path("llms.txt").read_text().splitlines()[-2:] == [
        "- [a](https://example.com/docs/a)",
        "- [b](https://example.com/docs/b)",
    ]
    assert export_pages("p", "llms.txt", all_pages=True)[0] == 4


@pytest.mark.parametrize(
    ("base_url", "published"),
    [("https://e.test", "https://e.test/docs/"), ("https://e.test/v2/", "https://e.test/v2/")],
)
def test_the_base_url_holds_inside_llms_full_txt_too(site, base_url, published):
    site.update({"/docs/": chapter("home", more="<a href=a#usage>a</a>"), "/docs/a": chapter("a")})
    crawl_summary(site("/docs/"), project="p")
    export_pages("p", "llms-full.txt", base_url=base_url)
    text = Path("llms-full.txt").read_text()
    assert f"[a]({published}a#usage)" in text
    assert site.origin not in text


def test_a_page_does_not_repeat_the_description_of_the_site(site):
    described = '<meta name="description" content="{}">'.format
    site["/"] = described("All of it") + chapter("home", more="<a href=a>a</a> <a href=b>b</a>")
    site.update({"/a": described("All of it") + chapter("a"), "/b": described("Only b") + chapter("b")})
    crawl_summary(site.url, project="p")
    export_pages("p", "llms.txt")
    assert Path("llms.txt").read_text().splitlines()[-2:] == [f"- [a]({site('/a')})", f"- [b]({site('/b')}): Only b"]


def test_a_folder_that_is_only_one_page_is_no_section(site):
    paths = ("a/", "b/", "b/c/", "d/e.html", "f/index.html")
    Manual(site).link_to(*paths)
    site.update({f"/{path}": chapter(path) for path in paths})
    crawl_summary(site.url, project="p")
    export_pages("p", "llms.txt")
    lines = [line.partition("](")[0] for line in Path("llms.txt").read_text().splitlines() if line]
    assert lines[3:] == ["- [a/", "- [f/index.html", "## b", "- [b/", "- [b/c/", "## d", "- [d/e.html"]
