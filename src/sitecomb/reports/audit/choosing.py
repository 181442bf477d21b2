"""Which rules an audit applies: the built-in ones and the user's, less those that are switched off."""

import os
import runpy
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from sitecomb.model.errors import UsageError
from sitecomb.model.scope import UrlFilter
from sitecomb.reports.audit.check import AuditCheck, AuditContext
from sitecomb.reports.audit.checks import CHECKS, GROUPS, RULES
from sitecomb.reports.audit.checks.markup import UserCheck
from sitecomb.reports.audit.checks.unchecked import UncheckedLinks
from sitecomb.reports.audit.findings import Rule
from sitecomb.reports.audit.page_rules.declaring import PageFunction, PageRule, page_check

Codes = str | Iterable[str]
UserRule = PageRule | PageFunction | str | os.PathLike[str]


class Choice:
    """The rules that are switched on. Raises UsageError for a code that no rule has."""

    def __init__(self, only: Codes, ignore: Codes, own: Iterable[UserRule], more: Mapping[str, Rule] = {}) -> None:
        self._own = [rule for each in own for rule in _user_rules(each)]
        known = {**RULES, **more}
        for each in self._own:
            if known.setdefault(each.rule.code, each.rule) is not each.rule:
                raise UsageError(f"there is a check {each.rule.code} already: give your function another name")

        entries = ignore.split() if isinstance(ignore, str) else list(ignore)
        with_patterns = [entry for entry in entries if ":" in entry]
        switched_off = _codes([entry for entry in entries if ":" not in entry], known)
        wanted = _codes(only, known) or known

        self.ignored = switched_off + with_patterns
        self.ignored_urls = _ignored_urls(with_patterns, known)
        self.rules = {code: rule for code, rule in known.items() if code in wanted and code not in switched_off}

    def checks(self, audit: AuditContext) -> Iterator[AuditCheck]:
        """Make the checks that have a rule switched on."""
        yield UncheckedLinks(audit)
        if self._own:
            yield UserCheck(audit, self._own)
        for check in CHECKS:
            if any(rule.code in self.rules for rule in check.rules()):
                yield check(audit)


def _user_rules(given: UserRule) -> list[PageRule]:
    if isinstance(given, PageRule):
        return [given]
    if callable(given):
        return [page_check()(given)]

    try:
        names = runpy.run_path(os.fspath(given))
    except Exception as error:
        raise UsageError(f"cannot load checks from {given}: {error}") from error
    rules = [each for each in names.values() if isinstance(each, PageRule)]
    if not rules:
        raise UsageError(f"{given} has no check: put @page_check() above a function that takes a page")
    return rules


def _ignored_urls(entries: list[str], known: Mapping[str, Rule]) -> dict[str, UrlFilter]:
    """A filter for each code that entries such as `broken-link:/old/**` name. `*` names every code."""
    patterns = defaultdict(list)
    for entry in entries:
        names, _, pattern = entry.partition(":")
        for code in known if names == "*" else _codes(names, known):
            patterns[code].append(pattern.strip())
    return {code: UrlFilter.of((), each) for code, each in patterns.items()}


def _codes(given: Codes, known: Mapping[str, Rule]) -> list[str]:
    """The codes that the user has named, one by one or by their group."""
    text = given if isinstance(given, str) else " ".join(given)
    codes = []
    for name in text.replace(",", " ").replace("_", "-").lower().split():
        if name in known:
            codes.append(name)
        elif name in GROUPS:
            codes += [rule.code for check in GROUPS[name] for rule in check.rules()]
        else:
            raise UsageError(f"there is no code {name!r}: choose from {', '.join([*GROUPS, *known])}")
    return list(dict.fromkeys(codes))
