"""What an audit finds, and the rules that give each finding its code, severity and remedy."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NoReturn

from msgspec import Struct

from sitecomb.model.errors import UsageError


class Severity(StrEnum):
    """How much a finding matters: `error`, `warning` or `notice`."""

    ERROR = "error"
    WARNING = "warning"
    NOTICE = "notice"

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise UsageError(f"{value!r} is not a severity: choose from {', '.join(cls)}")

    @property
    def rank(self) -> int:
        """0 for the most severe."""
        return list(Severity).index(self)

    def reaches(self, threshold: "Severity") -> bool:
        """Whether this is as severe as the threshold, or worse."""
        return self.rank <= threshold.rank


class Rule(Struct, frozen=True, kw_only=True):
    """One kind of fault. Its code is written to files and given to `--ignore`, so it never changes."""

    code: str
    severity: Severity
    title: str
    remedy: str
    is_doubt: bool = False  # the audit could not tell whether there is a fault, so the rule is listed last


class Mention(Struct, frozen=True, order=True, gc=False):
    """A page that a finding concerns, and the text of its link if it holds one."""

    url: str
    text: str = ""


class Finding(Struct):
    """One fault at one URL: what is wrong (`detail`), and what to do about it (`remedy`)."""

    code: str
    severity: Severity
    url: str
    detail: str
    remedy: str
    pages: list[Mention] = []  # the pages that link to `url`, or for a duplicate the other copies


class Findings:
    """The findings so far: one for each code, URL and detail."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, str, str], Finding] = {}

    def add(self, rule: Rule, url: str, detail: str, *pages: Mention) -> None:
        """Record a finding, or add pages to the same finding if it is known."""
        key = (rule.code, url, detail)
        if key not in self._found:
            self._found[key] = Finding(rule.code, rule.severity, url, detail, rule.remedy)
        self._found[key].pages += pages

    def in_order(self, codes: Iterable[str]) -> list[Finding]:
        """The findings in the order of these codes, and then by URL."""
        for finding in self._found.values():
            finding.pages = sorted(set(finding.pages))
        places = {code: place for place, code in enumerate(codes)}
        return sorted(self._found.values(), key=lambda finding: (places[finding.code], finding.url))
