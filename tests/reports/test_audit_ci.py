"""An audit in CI: its baseline, the findings that it ignores, and the files that it writes."""

import json
from pathlib import Path

import pytest

from sitecomb import UsageError, write_audit
from tests.support.reports import make_audit, page, write_files
from tests.support.running import sitecomb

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
