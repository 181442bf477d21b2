"""An explanation in words, for the command line and the console."""

from sitecomb.formats.dates import local_time
from sitecomb.model.outcome import Attempt
from sitecomb.model.request import State
from sitecomb.model.response import Reuse
from sitecomb.model.shapes import SHAPE_REASONS
from sitecomb.reports.why.explanation import Explanation
from sitecomb.reports.why.routes import Step, Way

_REUSED = {
    Reuse.NOT_MODIFIED: ", unchanged since an earlier run",
    Reuse.SAME_BODY: ", unchanged since an earlier run",
    Reuse.SAME_DATE: ", in an earlier run: its sitemap lastmod has not moved, so it was not asked for",
}


def sections(found: Explanation) -> dict[str, list[str]]:
    """The lines under each heading that has any."""
    ignored = " (ignored)" if found.run.job.ignore_robots else ""
    parts = {
        "Crawl": _requests(found),
        "Limit": [f"{found.limit}, so a crawl that goes further may find it"] if found.limit else [],
        "Shape": _shape(found),
        "Route": [_step(step) for step in found.route],
        "Listed in": [found.listed_in] if found.listed_in else [],
        "robots.txt": [] if found.robots is None else [f"{found.robots}{ignored}"],
        "Attempts": [_attempt(attempt) for attempt in found.attempts],
        "Sitemap": [_listing(found)],
    }
    return {heading: lines for heading, lines in parts.items() if lines}


def _requests(found: Explanation) -> list[str]:
    is_plain_get = found.method == "GET" and not found.header_names
    if is_plain_get and not found.others:
        lines = [_outcome(found)]
    else:
        lines = [_request(request) for request in (found, *found.others)]
    if found.more_others:
        lines.append(f"and {found.more_others:,} more requests")
    return lines


def _request(found: Explanation) -> str:
    headers = f" with the headers {', '.join(found.header_names)}" if found.header_names else ""
    return f"{found.method}{headers}: {_outcome(found)}"


def _outcome(found: Explanation) -> str:
    cause = ": ".join(filter(None, [found.reason, found.detail]))
    if found.state is None:
        unmet = "never met: no page that was fetched links to it, and no sitemap that was read lists it"
        return f"{unmet}. It would be skipped, as {cause}" if cause else unmet
    if found.state is State.QUEUED:
        when = "before the page limit ended the run" if found.run.finished_at else "yet"
        return f"queued, and not fetched {when}"
    if found.reason in SHAPE_REASONS and not found.shape and not found.run.finished_at:
        return f"waiting until the other pages are done, since its shape is in doubt: {found.detail}"
    if found.state is not State.DONE:
        return f"{found.state}, as {cause}"

    words = f"fetched, with status {found.status}" if found.status else "read"
    if found.location:
        words += f", and redirects to {found.location}"
    if found.reuse:
        words += _REUSED[Reuse(found.reuse)]
    return f"{words} ({cause})" if cause else words


def _shape(found: Explanation) -> list[str]:
    if found.shape is None:
        return []
    return [f"the run skipped {found.shape}", "such URLs brought no new pages. --exhaustive fetches them all"]


def _step(step: Step) -> str:
    how = {
        Way.START: "a start URL",
        Way.SITEMAP: f"listed in {step.text}",
        Way.FILE: "a file in the folder",
        Way.OLD_SITEMAP: "in the sitemap file that was to be replaced",
        Way.DISPATCH: f"dispatched to {step.text}",
        Way.REDIRECT: "a redirect",
        Way.LINK: "a canonical, hreflang or refresh link" if step.text is None else f'the link "{step.text}"',
    }
    arrow = "-> " if step.way in (Way.LINK, Way.REDIRECT) else ""
    return f"{arrow}{step.url}  ({how[step.way]})"


def _attempt(attempt: Attempt) -> str:
    result = attempt.error or f"the server answered {attempt.status}"
    return f"{local_time(attempt.at)}  {result}"


def _listing(found: Explanation) -> str:
    if found.left_out:
        return f"left out, as {found.left_out.reason}: {found.left_out.detail}"
    words = f"included, with lastmod {found.lastmod}" if found.lastmod else "included, with no lastmod"
    return f"{words} ({found.remark})" if found.remark else words
