"""An explanation in words, for the command line and the console."""

from sitecomb.formats.dates import local_time
from sitecomb.model.outcome import Attempt
from sitecomb.model.request import State
from sitecomb.model.response import Reuse
from sitecomb.reports.why.explanation import Explanation
from sitecomb.reports.why.routes import Step, Way

_REUSED = {
    Reuse.NOT_MODIFIED: ", unchanged since an earlier run",
    Reuse.SAME_BODY: ", unchanged since an earlier run",
    Reuse.SAME_DATE: ", in an earlier run: its sitemap lastmod has not moved, so it was not asked for",
}


def outcome_in_words(found: Explanation) -> str:
    cause = ": ".join(filter(None, [found.reason, found.detail]))
    if found.state is None:
        unmet = "never met: no page that was fetched links to it, and no sitemap that was read lists it"
        return unmet + (f". It would be skipped, as {cause}" if cause else "")
    if found.state is State.QUEUED:
        return "queued, and not fetched " + ("before the page limit ended the run" if found.run.finished_at else "yet")
    if found.state is not State.DONE:
        return f"{found.state}, as {cause}"
    answer = f"fetched, with status {found.status}" if found.status else "read"
    answer += f", and redirects to {found.location}" if found.location else ""
    return answer + (_REUSED[Reuse(found.reuse)] if found.reuse else "") + (f" ({cause})" if cause else "")


def _requests_in_words(found: Explanation) -> list[str]:
    lines = []
    for each in (found, *found.others):
        headers = f" with the headers {', '.join(each.header_names)}" if each.header_names else ""
        is_plain = each.method == "GET" and not headers and not found.others
        lines.append(outcome_in_words(each) if is_plain else f"{each.method}{headers}: {outcome_in_words(each)}")
    if found.more_others:
        lines.append(f"and {found.more_others:,} more requests")
    return lines


def step_in_words(step: Step) -> str:
    how = {
        Way.START: "a start URL",
        Way.SITEMAP: f"listed in {step.text}",
        Way.FILE: "a file in the folder",
        Way.OLD_SITEMAP: "in the sitemap file that was to be replaced",
        Way.DISPATCH: f"dispatched to {step.text}",
        Way.REDIRECT: "a redirect",
        Way.LINK: "a canonical, hreflang or refresh link" if step.text is None else f'the link "{step.text}"',
    }
    return f"{'-> ' * (step.way in (Way.LINK, Way.REDIRECT))}{step.url}  ({how[step.way]})"


def attempt_in_words(attempt: Attempt) -> str:
    return f"{local_time(attempt.at)}  {attempt.error or f'the server answered {attempt.status}'}"


def listing_in_words(found: Explanation) -> str:
    if found.left_out:
        return f"left out, as {found.left_out.reason}: {found.left_out.detail}"
    dated = f"with lastmod {found.lastmod}" if found.lastmod else "with no lastmod"
    return f"included, {dated}" + (f" ({found.remark})" if found.remark else "")


def sections(found: Explanation) -> dict[str, list[str]]:
    """The lines under each heading that has any."""
    ignored = " (ignored)" * found.run.job.ignore_robots
    parts = {
        "Crawl": _requests_in_words(found),
        "Route": [step_in_words(step) for step in found.route],
        "Listed in": [found.listed_in] if found.listed_in else [],
        "robots.txt": [] if found.robots is None else [f"{found.robots}{ignored}"],
        "Attempts": [attempt_in_words(attempt) for attempt in found.attempts],
        "Sitemap": [listing_in_words(found)],
    }
    return {name: lines for name, lines in parts.items() if lines}
