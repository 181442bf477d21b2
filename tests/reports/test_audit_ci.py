"""An audit in CI: its baseline, the findings that it ignores, and the files that it writes."""

import json
from pathlib import Path

import pytest

from sitecomb import UsageError, write_audit
from tests.support.reports import make_audit, page, read_xml, write_files
from tests.support.running import sitecomb
from tests.support.server import urlset

BASE = "https://h.test/"
RULES = "links title-missing title-duplicate mixed-content"


def audit_of(pages, *links, **given):
    """Audit a folder of these pages, all linked from its home page."""
    write_files("public", pages | {"index.html": page("Home", *pages, *links)})
    return make_audit("public", base_url=BASE, only=RULES, **given)


def untitled(names):
    return {f"{name}.html": page("", text=name) for name in names}


def titled_alike(names):
    return {f"{name}.html": page("Same", text=name) for name in names}


def loading(**scripts):
    return {
        f"{name}.html": page(name, head=f"<script src=http://x.test/{src}></script>") for name, src in scripts.items()
    }


@pytest.mark.parametrize(
    ("before", "after", "is_new"),
    [
        (untitled("bcd"), untitled("abcd"), False),
        (untitled("abcd"), untitled("cd"), False),
        (untitled("a"), untitled("b"), True),
        (titled_alike("bc"), titled_alike("abc"), False),
        (titled_alike("ab"), titled_alike("cd"), True),
        ({"a.html": page("A", "gone")}, {"b.html": page("B", "gone"), "c.html": page("C", "gone")}, False),
        ({"a.html": page("A", "gone-1")}, {"a.html": page("A", "gone-2")}, True),
        (loading(a="1.js?v=1"), loading(a="1.js?v=2"), False),
        (loading(a="1.js"), loading(a="2.js"), True),
        (loading(a="1.js", b="2.js", c="3.js"), loading(b="2.js", c="3.js"), False),
        (loading(a="1.js", b="2.js", c="3.js"), loading(a="1.js", b="2.js", c="3.js", d="4.js"), True),
    ],
)
def test_a_finding_is_new_only_if_its_cause_is(before, after, is_new):
    write_audit(audit_of(before), "before.jsonl")
    audit = audit_of(after, baseline="before.jsonl")
    assert {finding.is_new for finding in audit.findings} == {is_new}


def test_the_command_fails_on_new_findings_and_still_writes_them_all(site):
    site["/"] = page("Home", "/old")
    assert sitecomb("audit", site.url, "-o", "a.json").returncode == 1
    assert sitecomb("audit", site.url, "--no-crawl", "--baseline", "a.json").returncode == 0

    site["/"] = page("Home", "/old", "/new")
    result = sitecomb("audit", site.url, "--only", "links", "--baseline", "a.json", "-o", "a.json")
    assert result.returncode == 1
    assert "1 new error" in result.stdout
    assert site("/old") not in result.stdout
    written = json.loads(Path("a.json").read_text())
    assert {each["url"]: each["is_new"] for each in written} == {site("/old"): False, site("/new"): True}


@pytest.mark.parametrize("text", [None, "<html>", '[{"url": "a page"}]'])
def test_a_file_that_is_no_baseline_is_refused_before_the_crawl(site, text):
    if text:
        Path("b.json").write_text(text)
    with pytest.raises(UsageError, match=r"-o baseline\.json"):
        make_audit(site.url, baseline="b.json")
    assert not site.hits


@pytest.mark.parametrize("entry", ["broken-link:/old/**", "links:re:/old/", "*:/old/*"])
def test_findings_are_ignored_by_code_and_pattern(entry):
    audit = audit_of({}, "old/a", "new/a", ignore=[entry])
    assert [finding.url for finding in audit.findings] == [f"{BASE}new/a"]


def test_an_ignored_pattern_takes_its_pages_from_a_shared_fault():
    [finding] = audit_of(untitled("abc"), ignore="title-missing:/a.html").findings
    assert [each.url for each in finding.pages] == [f"{BASE}b.html", f"{BASE}c.html"]


def test_a_folders_findings_name_their_files_and_lines():
    lines = ["<title>A</title>", "<link rel=stylesheet href=s.css>", "<a href=gone>g</a>", "<a href=./#no>n</a>"]
    lines += ["<img src=gone.png>", "<a href=hhttp://h/>h</a>", "<script src=http://x.test/a.js></script>"]
    write_files("public", {"s.css": "p {}\nb { background: url(lost.png) }"})
    assert {finding.url: finding.place for finding in audit_of({"a.html": "\n".join(lines)}).findings} == {
        f"{BASE}gone": "public/a.html:3",
        f"{BASE}#no": "public/a.html:4",
        f"{BASE}gone.png": "public/a.html:5",
        "hhttp://h/": "public/a.html:6",
        f"{BASE}a.html": "public/a.html:7",
        f"{BASE}lost.png": "public/s.css:2",
    }


def test_a_sitemaps_dead_entry_names_its_line_in_the_sitemap():
    write_files(
        "public", {"index.html": page("Home"), "sitemap.xml": urlset(BASE, f"{BASE}a").replace("<url>", "\n<url>")}
    )
    [finding] = make_audit("public", base_url=BASE, only="sitemap-dead").findings
    assert finding.place == "public/sitemap.xml:3"


@pytest.mark.parametrize(("fail_on", "failed"), [("error", 1), ("warning", 2), ("never", 0)])
def test_junit_fails_the_findings_that_fail_the_audit(fail_on, failed):
    audit = audit_of({"a.html": page("", text="<a href=gone>\x01\uffff]]>&lt;</a>")})
    write_audit(audit, "junit.xml", fail_on=fail_on)
    root = read_xml("junit.xml")
    assert int(root.get("failures")) == len(root.findall(".//failure")) == failed
    assert root.find("testsuite[@name='broken-link']/testcase").get("file") == "public/a.html"


def test_markdown_shows_crawled_text_as_text():
    title = "@all | &lt;img src=x> [a](//h)"
    write_audit(audit_of({name: page(title, text=name) for name in ("a.html", "b.html")}), "summary.md")
    assert r"\@all \| \<img src=x\> \[a\](//h)" in Path("summary.md").read_text()
