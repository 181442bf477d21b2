"""An audit for CI: as JUnit XML, and as Markdown for a pull request."""

import re
from collections.abc import Iterator
from typing import BinaryIO
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from sitecomb.formats.printable import printable
from sitecomb.reports.audit.findings import Finding, Rule, Severity
from sitecomb.reports.audit.site import Audit

_MOST_PAGES = 20  # that a test case lists
_MOST_ROWS = 10  # of one rule in Markdown
_ROOM = 50_000  # characters of tables. A comment on GitHub holds 65,536
_LONGEST_CELL = 200
_NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$@#]|:(?=//)|(?<=www)\.")  # with what would link, or notify someone


def write_junit(audit: Audit, out: BinaryIO, fail_on: Severity | str) -> None:
    """Write a suite for each rule. A finding that fails the audit is a failed test, and any other a skipped one."""
    findings_of = {rule.code: findings for rule, findings in audit.groups(audit.findings)}
    root = Element("testsuites", name=f"sitecomb audit {audit.basis.start}")
    for code, rule in audit.rules.items():
        suite = SubElement(root, "testsuite", name=code)
        suite.extend(_test_case(rule, finding, fail_on) for finding in findings_of.get(code, ()))
        if code not in findings_of:
            SubElement(suite, "testcase", classname=code, name=rule.title)

    if caveats := _caveats(audit):
        suite = SubElement(root, "testsuite", name="not-judged")
        for caveat in caveats:
            SubElement(SubElement(suite, "testcase", classname="not-judged", name=_xml_text(caveat)), "skipped")

    for element in (root, *root):
        element.set("errors", "0")
        for attribute, tag in {"tests": "testcase", "failures": "failure", "skipped": "skipped"}.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    indent(root)
    ElementTree(root).write(out, "utf-8", xml_declaration=True)


def write_markdown(audit: Audit, out: BinaryIO) -> None:
    """Write a summary of the new findings that fits into a comment."""
    lines = [f"## Audit of {_code(audit.basis.start)}", "", f"**{audit.totals}**"]
    for caveat in _caveats(audit):
        lines += ["", f"> {_text(caveat)}"]

    groups = audit.groups(audit.new_findings)
    if groups:
        lines += ["", "| Severity | Rule | Findings |", "|---|---|--:|"]
        lines += [f"| {rule.severity} | {_text(rule.title)} (`{rule.code}`) | {len(each):,} |" for rule, each in groups]

    room = _ROOM
    for rule, findings in groups:
        section = "\n".join(_section(rule, findings))
        room -= len(section)
        if room < 0:
            break
        lines += ["", section]
    out.write("\n".join([*lines, ""]).encode(errors="replace"))


def _caveats(audit: Audit) -> list[str]:
    doubt = audit.basis.summary.doubt
    sentences = [doubt and f"Warning: {doubt}.", audit.caveat, *(f"Not judged: {what}." for what in audit.unjudged)]
    return [sentence for sentence in sentences if sentence]


def _test_case(rule: Rule, finding: Finding, fail_on: Severity | str) -> Element:
    case = Element("testcase", classname=rule.code, name=_xml_text(f"{finding.url}: {finding.detail}"))
    if finding.file:
        case.set("file", _xml_text(finding.file))
    if finding.line:
        case.set("line", str(finding.line))

    message = _xml_text(f"{finding.detail} {finding.where}".rstrip())
    if finding.fails(fail_on):
        result = SubElement(case, "failure", type=finding.severity, message=message)
    else:
        result = SubElement(case, "skipped", message=f"{finding.severity if finding.is_new else 'known'}: {message}")
    pages = [f"{page.place} {page.text}".rstrip() for page in finding.pages[:_MOST_PAGES]]
    result.text = _xml_text("\n".join([f"{rule.reason} {rule.remedy}", *pages]))
    return case


def _section(rule: Rule, findings: list[Finding]) -> Iterator[str]:
    """A rule's first findings. Notices are folded away."""
    yield "<details>" if rule.severity is Severity.NOTICE else "<details open>"
    yield from (f"<summary>{rule.severity}: {rule.code}</summary>", "")
    yield from (_text(f"{rule.reason} {rule.remedy}".strip()), "")
    yield from ("| URL | What is wrong | Where |", "|---|---|---|")
    for finding in findings[:_MOST_ROWS]:
        is_link = finding.pages and not rule.is_of_pages
        place = finding.place or (finding.pages[0].url if is_link else "")
        where = ", ".join(filter(None, [place and _code(place), finding.where]))
        yield f"| {_code(finding.url)} | {_text(finding.detail[:_LONGEST_CELL])} | {where} |"
    if len(findings) > _MOST_ROWS:
        yield from ("", f"And {len(findings) - _MOST_ROWS:,} more.")
    yield from ("", "</details>")


def _xml_text(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", printable(text))


def _text(text: str) -> str:
    """Crawled text as Markdown that shows it as it is."""
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(printable(text).split()))


def _code(address: str) -> str:
    """An address as a code span, with the characters escaped that would end the span, its cell or its row."""
    escaped = re.sub(r"[`|<>\x00-\x1f]", lambda found: f"%{ord(found[0]):02X}", address[:_LONGEST_CELL])
    return f"`{escaped}`"
