"""Finding a URL in a run, and all that is known of it."""

from msgspec import Struct

from sitecomb.formats.lastmod import lastmod_of
from sitecomb.formats.robots import Verdict
from sitecomb.model.addresses import Address, parse_address
from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.outcome import Attempt
from sitecomb.model.reasons import Reason
from sitecomb.model.request import DOWNLOADS_OF, QueueType, State
from sitecomb.model.run import Run
from sitecomb.model.scope import www_twin
from sitecomb.model.urls import host_of, origin_of, without_tls
from sitecomb.reports.copies import Copies
from sitecomb.reports.eligibility import Eligibility, LeftOut, Objection
from sitecomb.reports.view import WAITING, RunView
from sitecomb.reports.why.routes import Step, Way, route_to
from sitecomb.store.projects import Storage, choose_run, open_store, project_names
from sitecomb.store.store import Store
from sitecomb.store.summary import cause
from sitecomb.store.values import Row

_MOST_OTHERS = 20


class Explanation(Struct):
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
    remark: str | None = None  # on one that it does list
    lastmod: str | None = None
    method: str = "GET"
    header_names: list[str] = []  # that its program gave. Their values may be secrets
    others: list["Explanation"] = []  # the first few further requests for the URL, such as a POST
    more_others: int = 0


def explain_url(
    url: str, *, project: str | None = None, storage: Storage = None, run: int | None = None
) -> Explanation:
    """From the latest finished run, or else the latest, of its host's project or of another that has met it."""
    address = parse_address(url)
    with open_store(storage, project or _project_of(address, storage)) as store:
        view = RunView(store, _run_of(store, run))
        spellings = _spellings(address)
        row = next(filter(None, map(view.look_up, spellings)), None)
        sent = [number for each in spellings for number in store.pages.find_sent(view.run.id, each)]
        if row or sent:
            found = _explain(view, row) if row else _explain_sent(view, store.pages.row(sent.pop(0)))
            found.others = [_explain_sent(view, store.pages.row(number)) for number in sent[:_MOST_OTHERS]]
            found.more_others = len(sent) - len(found.others)
            return found
        if files := store.pages.find(view.run.id, spellings, QueueType.SITEMAP):
            return _explain_file(view, store.pages.row(files[0]))
        return _explain_unmet(
            view, next((each for each in spellings if origin_of(each) in view.run.origins), address.url)
        )


def _explain(view: RunView, row: Row) -> Explanation:
    found, eligibility, url = _from_row(view, row), Eligibility(view), row.request.url
    found.route, found.left_out = route_to(view, row), eligibility.objection(row)
    found.listed_in = view.store.pages.row(row.listed_in).request.url if row.listed_in else None
    if row.reason is Reason.OUT_OF_SCOPE:
        found.detail = _outside(view)
        found.left_out = Objection(LeftOut.OTHER_SITE, "it is outside the crawl")
    if not found.left_out and (page := view.record(row)):
        found.lastmod = lastmod_of(page)
        found.remark = Copies(view).canonical_fault(url, page)
        if row.stale_fallback:
            found.remark = "it fails for the moment, and keeps the entry that it had"
    return found


def _explain_sent(view: RunView, row: Row) -> Explanation:
    """For a request with a method, headers or a file's name of its own."""
    request = row.request
    found = _from_row(view, row)
    found.left_out = Eligibility(view).objection(row)
    if request.method != "GET":
        found.left_out = Objection(LeftOut.NOT_A_PAGE, f"it was requested by {request.method}")
    first, *hops = [*request.redirects, request.url]
    found.route = [
        Step(first, Way.DISPATCH, request.handler.removeprefix(DOWNLOADS_OF)),
        *(Step(hop, Way.REDIRECT) for hop in hops),
    ]
    return found


def _explain_file(view: RunView, row: Row) -> Explanation:
    found = _from_row(view, row)
    found.left_out = Objection(LeftOut.NOT_A_PAGE, "it was read, or looked for, as a sitemap or a robots.txt")
    return found


def _explain_unmet(view: RunView, url: str) -> Explanation:
    found, job = Explanation(url, view.store.project, view.run, robots=view.verdict(url)), view.run.job
    if not view.scope.admits(url):
        found.reason, found.detail = Reason.OUT_OF_SCOPE, _outside(view)
    elif objection := job.filters.objection(url):
        found.reason, found.detail = Reason.FILTERED, objection
    elif found.robots is not None and not found.robots and not job.ignore_robots:
        found.reason, found.detail = Reason.ROBOTS, f"robots.txt: {found.robots}"
    twin = view.look_up(url.removesuffix("/") if url.endswith("/") else f"{url}/")
    but = f", but it met {twin.request.url}" if twin else ""
    found.left_out = Objection(LeftOut.NOT_FETCHED, f"the run never met it{but}")
    return found


def _from_row(view: RunView, row: Row) -> Explanation:
    url, page, state = row.request.url, row.page, State.QUEUED if row.state in WAITING else row.state
    found = Explanation(url, view.store.project, view.run, state, row.reason, cause(row) if row.detail else None)
    found.attempts, found.robots = view.store.pages.attempts(row.id), view.verdict(url)
    found.method = row.request.method
    found.header_names = sorted(row.request.headers)
    if page:
        found.status, found.location, found.reuse = page.status, page.location, page.reuse
    return found


def _outside(view: RunView) -> str:
    return f"the scope is {view.run.job.scope} of {', '.join(view.store.runs.scope_roots(view.run.id)[:3])}"


def _spellings(address: Address) -> list[str]:
    return [address.url, without_tls(address.url)] if address.scheme_guessed else [address.url]


def _run_of(store: Store, number: int | None) -> Run:
    return choose_run(store, number, finished=any(run.finished_at for run in store.runs.latest()))


def _project_of(address: Address, storage: Storage) -> str:
    names, host = project_names(storage), host_of(address.url)
    if own := [name for name in (host, host_of(www_twin(address.url))) if name in names]:
        return own[0]
    knowing = [name for name in names if _knows(name, address, storage)]
    if len(knowing) == 1 or len(names) == 1:
        return (knowing or names)[0]
    if not names:
        return host  # whose absence is then explained
    raise UsageError(
        f"say which project to ask about {address.url}: --project and one of {', '.join((knowing or names)[:10])}"
    )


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
