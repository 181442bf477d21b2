"""What an audit finds, and the rules that give each finding its code, severity and remedy."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import StrEnum
from itertools import groupby
from math import fsum
from operator import attrgetter
from typing import NoReturn

from msgspec import Struct
from msgspec.structs import replace

from sitecomb.model.errors import UsageError
from sitecomb.model.scope import UrlFilter

_PAGES_OF_A_TEMPLATE = 3
_NEARLY_ALL = 0.9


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
    finds: str = ""  # what is reported, in Markdown, for the manual's table of rules
    reason: str  # why the fault matters
    remedy: str
    is_of_pages: bool = False  # a finding's pages have the fault themselves, and do not just link to it
    is_doubt: bool = False  # the audit could not tell whether there is a fault, so the rule is listed last


class Mention(Struct, frozen=True, order=True, gc=False):
    """A page that a finding concerns. `text` is that of its link, or what is wrong on this page in particular."""

    url: str
    text: str = ""
    file: str | None = None  # for a folder
    line: int | None = None

    @property
    def place(self) -> str:
        """The file and line if they are known, and else the URL."""
        return _place(self.file, self.line) or self.url


class Finding(Struct):
    """One fault: what is wrong (`detail`), and what to do about it (`remedy`)."""

    code: str
    severity: Severity
    url: str
    detail: str
    remedy: str
    pages: list[Mention] = []  # the pages that link to `url`, or that share its fault
    where: str = ""  # the pages in words, such as "in the footer of 10,137 pages"
    is_new: bool = True  # False if the audit's baseline has it
    file: str | None = None  # for a folder: the first file in which to mend it
    line: int | None = None

    @property
    def place(self) -> str:
        """The file and line, as in `public/a.html:12`. It is empty if they are not known."""
        return _place(self.file, self.line)

    def fails(self, on: Severity | str) -> bool:
        """Whether the finding is new, and that severe or worse. With `"never"`, no finding is."""
        return on != "never" and self.is_new and self.severity.reaches(Severity(on))


_Key = tuple[str, str, str]  # a finding's code, URL and detail


class Findings:
    """The findings so far. One cause gives one finding, however many pages show it."""

    def __init__(self) -> None:
        self._found: dict[_Key, Finding] = {}
        self._places: defaultdict[_Key, Counter[str]] = defaultdict(Counter)  # how many pages have the link there
        self._faulty_pages: dict[Rule, defaultdict[str, list[Mention]]] = {}  # by what is wrong with them

    def add(self, rule: Rule, url: str, detail: str, *pages: Mention) -> None:
        """Record a finding, or add pages to the same finding if it is known."""
        key = (rule.code, url, detail)
        if key not in self._found:
            self._found[key] = Finding(rule.code, rule.severity, url, detail, rule.remedy)
        self._found[key].pages += pages

    def add_link(self, rule: Rule, url: str, detail: str, page: Mention, place: str) -> None:
        """Record a page's link to a faulty URL. `place` is the part of the site's frame that holds it, if any."""
        self.add(rule, url, detail, page)
        if place:
            self._places[rule.code, url, detail][place] += 1

    def add_page(self, rule: Rule, page: Mention, detail: str) -> None:
        """Record a fault of a page's own. If several pages have it, their template is the cause."""
        if rule not in self._faulty_pages:
            self._faulty_pages[rule] = defaultdict(list)
        self._faulty_pages[rule][detail].append(page)

    def finish(self, rules: Mapping[str, Rule]) -> list[Finding]:
        """The findings, each with its pages in order and in words."""
        for rule in list(self._faulty_pages):
            self._merge(rule, self._faulty_pages.pop(rule))
        for key, finding in self._found.items():
            finding.pages = _sorted_and_distinct(finding.pages)
            own_url = finding.url if rules[finding.code].is_of_pages else None
            count = sum(1 for _ in _urls_of(finding.pages, own_url))
            finding.where = _where(count, self._places.get(key))
        return list(self._found.values())

    def _merge(self, rule: Rule, by_detail: dict[str, list[Mention]]) -> None:
        """Make one finding of each fault that a template repeats, and one of all the rest if they are many."""
        rest = []
        for detail, pages in by_detail.items():
            if len(pages) >= _PAGES_OF_A_TEMPLATE:
                self.add(rule, min(pages).url, detail, *pages)
            else:
                rest += [Mention(page.url, detail) for page in pages]

        if len({page.url for page in rest}) >= _PAGES_OF_A_TEMPLATE:
            first = min(rest)
            self.add(rule, first.url, first.text, *rest)
        else:
            for page in rest:
                self.add(rule, page.url, page.text)


def in_order(findings: list[Finding], rules: Mapping[str, Rule], score: Callable[[str], float]) -> list[Finding]:
    """The findings by severity, and then by the link weight that they touch. Those of one code stay together."""

    def weight(finding: Finding) -> float:
        urls = _urls_of(finding.pages, finding.url.partition("#")[0])
        return round(fsum(map(score, urls)), 9)  # so that equal weights are equal

    weighed = [(weight(finding), finding) for finding in findings]
    heaviest: dict[str, float] = {}
    for amount, finding in weighed:
        heaviest[finding.code] = max(amount, heaviest.get(finding.code, 0))

    codes = [code for code in rules if code in heaviest]
    codes.sort(key=lambda code: (rules[code].severity.rank, rules[code].is_doubt, -heaviest[code]))
    weighed.sort(key=lambda each: (codes.index(each[1].code), -each[0], each[1].url))
    return [finding for _, finding in weighed]


def narrowed(findings: Iterable[Finding], rules: Mapping[str, Rule], filters: UrlFilter) -> Iterator[Finding]:
    """The findings whose URL the filters admit. A fault that pages share keeps the pages that they admit."""
    for finding in findings:
        is_shared = rules[finding.code].is_of_pages and any(page.url == finding.url for page in finding.pages)
        if not is_shared:
            if not filters.objection(finding.url):
                yield finding
        elif pages := [page for page in finding.pages if not filters.objection(page.url)]:
            where = _where(len({page.url for page in pages}), None)
            yield replace(finding, url=pages[0].url, detail=pages[0].text or finding.detail, pages=pages, where=where)


def without(findings: list[Finding], rules: Mapping[str, Rule], ignored: Mapping[str, UrlFilter]) -> list[Finding]:
    """The findings less those at the URLs that `ignored` excludes for their code."""
    kept = [finding for finding in findings if finding.code not in ignored]
    for code, filters in ignored.items():
        kept += narrowed((finding for finding in findings if finding.code == code), rules, filters)
    return kept


def _sorted_and_distinct(pages: list[Mention]) -> list[Mention]:
    """A finding may have a million pages, so this makes no set of them and no tuple for each."""
    pages.sort(key=attrgetter("text"))
    pages.sort(key=attrgetter("url"))
    return [page for page, _ in groupby(pages)]


def _urls_of(sorted_pages: list[Mention], also: str | None) -> Iterator[str]:
    """Each URL of the pages once, and one more that may be among them."""
    if also:
        yield also
    yield from (url for url, _ in groupby(sorted_pages, attrgetter("url")) if url != also)


def _place(file: str | None, line: int | None) -> str:
    return f"{file}:{line}" if file and line else file or ""


def _where(count: int, places: Counter[str] | None) -> str:
    if count < 2:
        return ""
    for place, links in places.most_common(1) if places else ():
        if links >= count * _NEARLY_ALL:
            return f"in the {place} of {count:,} pages"
    return f"on {count:,} pages"
