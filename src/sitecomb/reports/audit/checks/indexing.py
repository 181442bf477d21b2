"""What keeps search engines from the site, or from a page, in a way that its owner may not mean."""

from sitecomb.formats.directives import hidden_noindex
from sitecomb.formats.robots import Robots, Verdict
from sitecomb.model.urls import origin_of, target_of
from sitecomb.reports.audit.check import AuditCheck, AuditedPage
from sitecomb.reports.audit.findings import Rule, Severity
from sitecomb.reports.readers import Reader, metas
from sitecomb.reports.view import is_ok

_MAIN_ENGINES = ("Googlebot", "Bingbot")
_OTHER_CRAWLERS = {
    "search crawlers": ("Applebot", "Baiduspider", "DuckDuckBot", "YandexBot"),
    "AI search and assistants": (
        *("ChatGPT-User", "Claude-SearchBot", "Claude-User"),
        *("OAI-SearchBot", "Perplexity-User", "PerplexityBot"),
    ),
    "AI training crawlers": (
        *("Amazonbot", "Applebot-Extended", "Bytespider", "CCBot"),
        *("ClaudeBot", "Google-Extended", "GPTBot", "Meta-ExternalAgent"),
    ),
}


class SiteIndexingCheck(AuditCheck):
    """A start page or a robots.txt that shuts crawlers out."""

    NOINDEX = Rule(
        code="site-noindex",
        severity=Severity.ERROR,
        title="A start page that asks not to be indexed",
        finds="A start page that is `noindex`. Ignore this rule on a staging site",
        reason="Search engines drop the page, and the setting is usually the whole site's.",
        remedy="Remove the noindex, unless the site is meant to be private.",
    )
    BLOCKED = Rule(
        code="site-blocked",
        severity=Severity.ERROR,
        title="A robots.txt that forbids search engines the site",
        finds="A robots.txt that forbids Googlebot or Bingbot the start page",
        reason="Search engines read none of its pages.",
        remedy="Remove the rule, unless the site is meant to be private.",
    )
    NOFOLLOW = Rule(
        code="site-nofollow",
        severity=Severity.WARNING,
        title="A start page that asks for its links not to be followed",
        finds="A start page that is `nofollow`",
        reason="Search engines do not find the site's other pages through it.",
        remedy="Remove the nofollow.",
    )
    CRAWLERS_BLOCKED = Rule(
        code="crawlers-blocked",
        severity=Severity.NOTICE,
        title="Crawlers that robots.txt shuts out",
        finds="The other search crawlers and the AI crawlers that robots.txt shuts out",
        reason="Their services do not show or use the site.",
        remedy="Nothing, if that is what you want.",
    )

    def finish(self) -> None:
        """Judge each start page, and the robots.txt of its site."""
        job = self.view.run.job
        if job.ignore_robots and not job.discover_sitemaps and self.is_on(self.BLOCKED):
            self.audit.unjudged.append("robots.txt, since the crawl neither obeyed it nor looked in it for sitemaps")
        for start in self.view.starts:
            url = start.request.url
            record = self.view.record(start)
            if record and record.location:
                continue  # its target is a start page too
            self._see_robots(url)
            if record and is_ok(record) and record.noindex:
                self.report(self.NOINDEX, url, "it is marked noindex")
            elif record and is_ok(record) and record.nofollow:
                self.report(self.NOFOLLOW, url, "it is marked nofollow")

    def _see_robots(self, start: str) -> None:
        body = self.view.store.hosts.robots(self.view.run.id, origin_of(start))
        if not body:
            return

        def verdict(agent: str) -> Verdict:
            return Robots.parse(body, agent).explain(target_of(start))

        url = f"{origin_of(start)}/robots.txt"
        if engines := [agent for agent in _MAIN_ENGINES if not verdict(agent)]:
            self.report(self.BLOCKED, url, f"for {' and '.join(engines)}, {target_of(start)} is {verdict(engines[0])}")
            return
        for kind, agents in _OTHER_CRAWLERS.items():
            if blocked := [agent for agent in agents if not verdict(agent)]:
                self.report(self.CRAWLERS_BLOCKED, url, f"it shuts out these {kind}: {', '.join(blocked)}")


class HiddenNoindexCheck(AuditCheck):
    """Pages that Google drops although they carry no plain noindex."""

    HIDDEN = Rule(
        code="noindex-hidden",
        severity=Severity.WARNING,
        title="Pages with a noindex that is easily overlooked",
        finds="A `noindex` for Googlebot alone or with a comma missing, or an `unavailable_after` that has passed",
        reason="Google drops the page, and other search engines may not.",
        remedy='Remove the directive, or write <meta name="robots" content="noindex">.',
        is_of_pages=True,
    )

    def reader_for(self, page: AuditedPage) -> Reader | None:
        """Read the meta tags of a page that is not to be indexed."""
        return metas if page.record.noindex else None

    def see_page(self, page: AuditedPage, result: list[tuple[str, str]]) -> None:
        """Report the directive, unless a plain noindex says the same."""
        if directive := hidden_noindex(result, page.record.read_headers()):
            self.report_page(self.HIDDEN, page.url, f"it says “{directive}”")
