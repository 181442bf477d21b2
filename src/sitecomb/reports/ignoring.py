"""The findings that a project's owner has chosen to ignore. They are a baseline, so they stay ignored in later runs."""

import hashlib

from msgspec import Struct
from msgspec.structs import replace

from sitecomb.reports.audit.baseline import mark_new
from sitecomb.reports.audit.findings import Finding
from sitecomb.reports.audit.site import Audit
from sitecomb.store.store import Store

_MEMO = "ignored findings"
_PAGES_OF_ONE_CAUSE = 200  # any one of its pages identifies such a finding, so the rest need not be stored


class Ignored(Struct):
    """Whole kinds of finding by their codes, and single findings by their keys."""

    codes: list[str] = []
    findings: dict[str, Finding] = {}

    @classmethod
    def of(cls, store: Store) -> "Ignored":
        """What the project ignores."""
        return store.state.recall(_MEMO, cls) or cls()

    @property
    def names(self) -> tuple[str, ...]:
        """The codes and the keys."""
        return (*self.codes, *self.findings)

    def save(self, store: Store) -> None:
        """Make this what the project ignores."""
        store.state.remember(_MEMO, self)

    def add_code(self, code: str) -> None:
        """Ignore every finding of one kind."""
        if code not in self.codes:
            self.codes.append(code)

    def add_finding(self, finding: Finding) -> None:
        """Ignore one finding."""
        has_one_cause = not any(page.text for page in finding.pages)
        pages = finding.pages[:_PAGES_OF_ONE_CAUSE] if has_one_cause else finding.pages
        self.findings[key_of(finding)] = replace(finding, pages=pages)

    def remove(self, code_or_key: str) -> None:
        """Stop ignoring a kind, or a finding."""
        self.codes = [code for code in self.codes if code != code_or_key]
        self.findings.pop(code_or_key, None)

    def applied_to(self, audit: Audit) -> Audit:
        """A copy of the audit without what is ignored."""
        codes_of_findings = {finding.code for finding in self.findings.values()}
        candidates = [replace(finding) for finding in audit.findings if finding.code in codes_of_findings]
        mark_new(candidates, self.findings.values(), audit.rules)
        known = {key_of(finding) for finding in candidates if not finding.is_new}

        def is_ignored(finding: Finding) -> bool:
            return finding.code in self.codes or (finding.code in codes_of_findings and key_of(finding) in known)

        described = [*self.codes, *(f"{finding.code} at {finding.url}" for finding in self.findings.values())]
        findings = [finding for finding in audit.findings if not is_ignored(finding)]
        return replace(audit, findings=findings, ignored=[*audit.ignored, *described])


def key_of(finding: Finding) -> str:
    """A short name that tells a finding from the others of its audit."""
    identity = f"{finding.code} {finding.url} {finding.detail}"
    return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:16]
