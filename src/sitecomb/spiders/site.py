"""The built-in crawl of a whole site, which keeps its pages and follows every link."""

from collections.abc import Callable, Iterable, Mapping

from msgspec.structs import asdict

from sitecomb.engine.crawl import Crawl
from sitecomb.engine.frontier import Progress
from sitecomb.engine.plan import Effects, Follow, Handler, Plan, Policy
from sitecomb.engine.summary import Summary
from sitecomb.fetch.network import Resolver
from sitecomb.formats.page import Page
from sitecomb.model.addresses import parse_address
from sitecomb.model.errors import UsageError
from sitecomb.model.options import Options
from sitecomb.model.request import Request, State
from sitecomb.model.response import Response
from sitecomb.model.run import Run, RunState
from sitecomb.spiders.queue import as_starts
from sitecomb.store.projects import Storage, choose_run, open_store
from sitecomb.store.protocol import Store

_SITE_HANDLER = "<site>"  # no function can have this name


async def _follow_links(request: Request, response: Response, page: Page) -> Effects:
    return Effects([Follow(page.urls, _SITE_HANDLER)] if response.is_html else [])


_HANDLERS = {_SITE_HANDLER: Handler(_follow_links, Policy(html_only=True))}


async def crawl_site(
    urls: str | Iterable[str],
    options: Options | None = None,
    *,
    on_progress: Callable[[Progress], None] | None = None,
    deliver: Callable[[Store, Run, Summary], None] | None = None,
    resolver: Resolver | None = None,
) -> Summary:
    """What `sitecomb crawl` does. `deliver` is called before the run is marked as finished."""
    options = options or Options()
    plan = Plan(
        options=options,
        starts=as_starts(urls),
        sitemaps=[parse_address(url) for url in options.sitemaps],
        handlers=_HANDLERS,
        stay_in_folder=options.scope is None and not options.include,
        discover_sitemaps=options.discover_sitemaps is not False,
        resolver=resolver,
    )
    if not plan.addresses:
        raise UsageError("there is nothing to crawl: give a URL or a sitemap")
    with open_store(options.storage, options.project or plan.project, create=True) as store:
        return await Crawl(plan, store).run(on_progress, deliver)


async def retry_failed(
    project: str,
    *,
    storage: Storage = None,
    run: int | None = None,
    crawl: bool = True,
    headers: Mapping[str, str] | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> tuple[int, Summary | None]:
    """Queue the failed requests of a run again, the latest by default, and return how many.

    A run of the built-in crawl is then carried on, and its summary returned too. Any other waits for
    its own program, which holds its handlers.
    """
    with open_store(storage, project) as store:
        store.lock()
        chosen = choose_run(store, run, finished=False)
        if not any(tally.state is State.FAILED for tally in store.tallies(chosen.id)):
            return 0, None
        settings = asdict(chosen.settings)
        names = settings.pop("header_names")
        options = Options(**settings, headers=headers or {})
        crawl = crawl and chosen.job.handlers == (_SITE_HANDLER,)
        if crawl and (missing := set(names) - set(options.headers)):
            raise UsageError(f"header values are never stored: give {', '.join(sorted(missing))} again with --header")
        chosen.state, chosen.finished_at = RunState.UNFINISHED, None
        store.update_run(chosen)
        count = store.requeue(chosen.id, State.FAILED)
        plan = Plan(options=options, handlers=_HANDLERS, run=chosen)
        return count, await Crawl(plan, store).run(on_progress) if crawl else None
