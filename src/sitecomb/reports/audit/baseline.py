"""Telling new findings from those that an earlier audit had."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec

from sitecomb.model.errors import UsageError
from sitecomb.reports.audit.findings import Finding, Rule

Baseline = str | os.PathLike[str] | Iterable[Finding]

# What moves in a detail while the fault stays: a count or a line's number, and a query that busts a cache.
_PASSING = re.compile(r"(?<![^\s(])\d[\d,.]*+(?![^\s:;)])|\?\S++")

_Fault = tuple[str, str, str]  # a code, a URL and what is wrong there


def read_baseline(baseline: Baseline) -> list[Finding]:
    """The findings of an audit's .json or .jsonl file. Raises UsageError for any other file."""
    if not isinstance(baseline, str | os.PathLike):
        return list(baseline)

    advice = "write one with `sitecomb audit ... -o baseline.json`"
    try:
        data = Path(baseline).read_bytes()
        text = data.decode("utf-16" if data.startswith(b"\xff\xfe") else "utf-8-sig")  # as PowerShell redirects
        if text.lstrip().startswith("["):
            return msgspec.json.decode(text, type=list[Finding])
        return msgspec.json.Decoder(Finding).decode_lines(text)
    except OSError as error:
        raise UsageError(f"cannot read the baseline {baseline}: {error.strerror}; {advice}") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UsageError(f"{baseline} is not an audit's JSON ({error}): {advice}") from None


def mark_new(findings: Sequence[Finding], earlier: Iterable[Finding], rules: Mapping[str, Rule]) -> None:
    """Set `is_new` of each finding. A known cause stays known when it gains or loses pages."""
    known: set[_Fault] = set()
    shared: set[_Fault] = set()  # those that several pages had from one cause
    counts_before: Counter[tuple[str, str]] = Counter()
    for finding in earlier:
        if finding.code in rules:
            faults = _faults(finding, rules[finding.code])
            known |= faults
            counts_before[finding.code, finding.url] += 1
            if len(faults) > 1 and _has_one_cause(finding):
                shared |= faults

    counts_now = Counter((finding.code, finding.url) for finding in findings)
    for finding in findings:
        rule = rules[finding.code]
        faults = _faults(finding, rule)
        if rule.is_of_pages:
            has_known_cause = _has_one_cause(finding) and not shared.isdisjoint(faults)
        else:  # a dead link is the same finding whether it answers 404 or 500
            has_known_cause = counts_now[finding.code, finding.url] <= counts_before[finding.code, finding.url]
        finding.is_new = not (has_known_cause or faults <= known)


def _faults(finding: Finding, rule: Rule) -> set[_Fault]:
    """The finding as it was before pages were merged into it."""
    detail = _PASSING.sub("", finding.detail)
    faults = {(finding.code, finding.url, detail)}
    if rule.is_of_pages:
        faults |= {(finding.code, page.url, _PASSING.sub("", page.text) or detail) for page in finding.pages}
    return faults


def _has_one_cause(finding: Finding) -> bool:
    """A finding that gathers different faults of one rule gives each page a text."""
    return not any(page.text for page in finding.pages)
