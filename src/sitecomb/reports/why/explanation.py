"""Finding a URL in a run, and all that is known of it."""

from msgspec import Struct

from sitecomb.formats.lastmod import lastmod_of
from sitecomb.formats.robots import Verdict
from sitecomb.model.addresses import Address, looks_like_url, parse_address
from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.outcome import Attempt
from sitecomb.model.reasons import Reason
from sitecomb.model.request import DOWNLOADS_OF, QueueType, State
from sitecomb.model.run import Run, RunState
from sitecomb.model.scope import www_twin
from sitecomb.model.shapes import SHAPE_REASONS, SkippedShape
from sitecomb.model.urls import host_of, origin_of, resolve, without_tls
from sitecomb.reports.copies import Copies
from sitecomb.reports.eligibility import Eligibility
from sitecomb.reports.real_pages import LeftOut, Objection
from sitecomb.reports.view import RunView, shown_state
from sitecomb.reports.why.routes import Step, Way, route_to
from sitecomb.store.projects import Storage, choose_run, open_store, project_names
from sitecomb.store.store import Store
from sitecomb.store.summary import cause
from sitecomb.store.values import Row

_MOST_OTHERS = 20


class Explanation(Struct):
    """What became of a URL in one run, and why, as `explain_url` found it."""

    url: str  # as the run spells it
    project: str
    run: Run
    state: State | None = None  # None if the run never met it
    reason: Reason | None = None
    detail: str | None = None
    status: int | None = None
    location: str | None = None
    reuse: str | None = None
    route: list[Step] = []
    listed_in: str | None = None  # a sitemap of the site
    attempts: list[Attempt] = []
    robots: Verdict | None = None  # None where the run read no robots.txt
    left_out: Objection | None = None  # why `sitecomb sitemap` does not list it
    remark: str | None = None  # on a URL that it does list
    lastmod: str | None = None
    shape: SkippedShape | None = None  # if the URL was skipped for its shape, or fetched as a sample of such a shape
    method: str = "GET"
    header_names: list[str] = []  # of the headers that a program gave, whose values may be secrets
    others: list["Explanation"] = []  # the first few further requests for the URL, such as a POST
    more_others: int = 0
    limit: str | None = None  # for a URL that the run never met: what kept the run from pages that may lead to it


def explain_url(
    url: str, *, project: str | None = None, storage: Storage = None, run: int | None = None
) -> Explanation:
    """Tell what became of a URL and why, as `sitecomb why` does.

    The project is by default that of the URL's host, or another that has met the URL.
    The run is by default the latest finished, or else the latest.
    If the project is named, `url` may be a path such as `/a.html`, which is taken on the run's site.
    """
    if project and _is_path(url):
        with open_store(storage, project) as store:
            url = _on_site(url, _run_of(store, run))
    address = parse_address(url)
    spellings = _spellings(address)
    with open_store(storage, project or _project_of(address, storage)) as store:
        view = RunView(store, _run_of(store, run))
        if found := _explain_requests(view, spellings):
            return found
        if files := store.pages.find(view.run.id, spellings, QueueType.SITEMAP):
            return _explain_file(view, store.pages.row(files[0]))

        on_site = (spelling for spelling in spellings if origin_of(spelling) in view.run.origins)
        return _explain_unmet(view, next(on_site, address.url))


def _explain_requests(view: RunView, spellings: list[str]) -> Explanation | None:
    """Explain the plain request for the URL, or else its first other request, and add the rest as `others`."""
    pages = view.store.pages
    row = next(filter(None, map(view.look_up, spellings)), None)
    sent = [row_id for spelling in spellings for row_id in pages.find_sent(view.run.id, spelling)]
    if row:
        found = _explain_page(view, row)
    elif sent:
        found = _explain_sent(view, pages.row(sent.pop(0)))
    else:
        return None

    found.others = [_explain_sent(view, pages.row(row_id)) for row_id in sent[:_MOST_OTHERS]]
    found.more_others = len(sent) - len(found.others)
    return found


def _explain_page(view: RunView, row: Row) -> Explanation:
    found = _from_row(view, row)
    found.route = route_to(view, row)
    found.left_out = Eligibility(view).objection(row)
    found.listed_in = view.store.pages.row(row.listed_in).request.url if row.listed_in else None
    if row.reason is Reason.OUT_OF_SCOPE:
        found.detail = _outside(view)
        found.left_out = Objection(LeftOut.OTHER_SITE, "it is outside the crawl")
    elif row.reason is Reason.TOO_DEEP:
        found.detail = f"it is at depth {row.request.depth}, and the depth limit is {view.run.job.max_depth}"

    record = view.record(row)
    shape = row.detail if row.reason in SHAPE_REASONS else record and record.unpaid_shape
    found.shape = view.skipped_shapes.get(shape) if shape else None
    if record and not found.left_out:
        found.lastmod = lastmod_of(record)
        found.remark = Copies(view).canonical_fault(row.request.url, record)
        if row.stale_fallback:
            found.remark = "it fails for the moment, and keeps the entry that it had"
    return found


def _explain_sent(view: RunView, row: Row) -> Explanation:
    """Explain a request with a method, headers or a file's name of its own."""
    request = row.request
    found = _from_row(view, row)
    found.left_out = Eligibility(view).objection(row)
    if request.method != "GET":
        found.left_out = Objection(LeftOut.NOT_A_PAGE, f"it was requested by {request.method}")

    first, *hops = [*request.redirects, request.url]
    found.route = [Step(first, Way.DISPATCH, request.handler.removeprefix(DOWNLOADS_OF))]
    found.route += [Step(hop, Way.REDIRECT) for hop in hops]
    return found


def _explain_file(view: RunView, row: Row) -> Explanation:
    found = _from_row(view, row)
    found.left_out = Objection(LeftOut.NOT_A_PAGE, "it was read, or looked for, as a sitemap or a robots.txt")
    return found


def _explain_unmet(view: RunView, url: str) -> Explanation:
    job = view.run.job
    found = Explanation(url, view.store.project, view.run, robots=view.verdict(url))
    is_disallowed = found.robots is not None and not found.robots
    if not view.scope.admits(url):
        found.reason = Reason.OUT_OF_SCOPE
        found.detail = _outside(view)
    elif objection := job.filters.objection(url):
        found.reason = Reason.FILTERED
        found.detail = objection
    elif is_disallowed and not job.ignore_robots:
        found.reason = Reason.ROBOTS
        found.detail = f"robots.txt: {found.robots}"
    else:
        found.limit = _limit_met(view)

    twin = view.look_up(url.removesuffix("/") if url.endswith("/") else f"{url}/")
    but = f", but it met {twin.request.url}" if twin else ""
    found.left_out = Objection(LeftOut.NOT_FETCHED, f"the run never met it{but}")
    return found


def _from_row(view: RunView, row: Row) -> Explanation:
    found = Explanation(
        row.request.url,
        view.store.project,
        view.run,
        state=shown_state(row),
        reason=row.reason,
        detail=cause(row) if row.detail else None,
        attempts=view.store.pages.attempts(row.id),
        robots=view.verdict(row.request.url),
        method=row.request.method,
        header_names=sorted(row.request.headers),
    )
    if record := row.page:
        found.status = record.status
        found.location = record.location
        found.reuse = record.reuse
    return found


def _outside(view: RunView) -> str:
    roots = view.store.runs.scope_roots(view.run.id)
    return f"the scope is {view.run.job.scope} of {', '.join(roots[:3])}"


def _limit_met(view: RunView) -> str | None:
    run = view.run
    if run.state is RunState.UNFINISHED:
        return "the run is unfinished"
    if run.state is RunState.LIMITED:
        return f"the run ended at its page limit of {run.settings.max_pages or run.pages_tried:,}"
    if run.job.max_depth is None:
        return None

    if any(tally.reason is Reason.TOO_DEEP for tally in view.store.pages.tallies(run.id)):
        return f"the run ended at its depth limit of {run.job.max_depth}"
    return f"the run has a depth limit of {run.job.max_depth}, and so did not look for sitemaps"


def _is_path(text: str) -> bool:
    return isinstance(text, str) and not looks_like_url(text.strip()) and "://" not in text.partition("?")[0]


def _on_site(path: str, run: Run) -> str:
    """The URL that a link to the path on the run's start page would lead to."""
    start = run.start or next(iter(run.origins), None)
    return (resolve(path.strip(), start) if start else None) or path


def _spellings(address: Address) -> list[str]:
    urls = [address.url, without_tls(address.url)] if address.scheme_guessed else [address.url]
    return [url + address.route for url in urls] + urls if address.route else urls


def _run_of(store: Store, number: int | None) -> Run:
    return choose_run(store, number, finished=any(run.finished_at for run in store.runs.latest()))


def _project_of(address: Address, storage: Storage) -> str:
    names = project_names(storage)
    host = host_of(address.url)
    if not names:
        return host  # opening it then says that there is no such project
    for name in (host, host_of(www_twin(address.url))):
        if name in names:
            return name

    candidates = [name for name in names if _knows(name, address, storage)] or names
    if len(candidates) == 1:
        return candidates[0]
    raise UsageError(f"say which project to ask about {address.url}: --project and one of {', '.join(candidates[:10])}")


def _knows(project: str, address: Address, storage: Storage) -> bool:
    try:
        with open_store(storage, project) as store:
            view = RunView(store, _run_of(store, None))
            return any(
                view.look_up(url) or view.scope.admits(url) or store.pages.find_sent(view.run.id, url)
                for url in _spellings(address)
            )
    except SitecombError:
        return False
