"""A sitemap from start to end: the crawl, its draft, and the files."""

import logging
from collections.abc import Iterator
from functools import partial
from itertools import islice
from urllib.parse import quote

import msgspec

from sitecomb.fetch.network import Resolver
from sitecomb.formats.records import writer_for
from sitecomb.formats.sitemap.writer import written_date
from sitecomb.model import limits
from sitecomb.model.addresses import folder_url
from sitecomb.model.entries import SitemapEntry
from sitecomb.model.options import Options
from sitecomb.model.request import NewRequest, Request, Source
from sitecomb.model.run import Run
from sitecomb.reports.sitemap.draft import Draft, SitemapResult, is_broken
from sitecomb.reports.sitemap.entries import SitemapStyle
from sitecomb.reports.sitemap.files import SitemapFiles
from sitecomb.reports.sources import OnProgress, Site, answer_from
from sitecomb.reports.view import RunView
from sitecomb.spiders.checks import unreached_files
from sitecomb.spiders.results import Output
from sitecomb.spiders.site import site_plan
from sitecomb.store.files import replacing
from sitecomb.store.store import Store
from sitecomb.store.summary import Basis, summarise

log = logging.getLogger("sitecomb")

_BATCH = 1_000


async def generate_sitemap(
    site: Site,
    path: Output = "sitemap.xml",
    options: Options | None = None,
    *,
    style: SitemapStyle | None = None,
    base_url: str | None = None,
    all_files: bool = False,
    part_size: int = limits.SITEMAP_FILE_URLS,
    force: bool = False,
    crawl: bool = True,
    run: int | None = None,
    on_progress: OnProgress = None,
    resolver: Resolver | None = None,
) -> SitemapResult:
    """What `sitecomb sitemap` does. `site` is a URL, or a folder that is published at `base_url`."""
    files = None if path == "-" else SitemapFiles(path, part_size)
    base = folder_url(base_url, files.path.name if files else "") if base_url else None
    plan = site_plan(site, options, base, all_files=all_files, resolver=resolver)
    if plan.folder and files and (place := files.path.parent.resolve()).is_relative_to(plan.folder.root):
        base = plan.folder.base + "".join(f"{quote(name)}/" for name in place.relative_to(plan.folder.root).parts)

    if files and files.is_text and style and style.images:
        log.warning("A .txt sitemap holds only URLs, so images cannot be kept: write .xml for those.")

    plan.writes_sitemap = True
    if files:
        plan.follow_ups = [*plan.follow_ups, partial(_old_requests, files)]

    def answer(store: Store, chosen: Run, basis: Basis) -> SitemapResult:
        draft = Draft(RunView(store, chosen), plan.options, style or SitemapStyle(), basis, files)
        if files:
            draft.result.files = files.write(draft.entries(force), base or f"{min(draft.eligibility.origins)}/")
        else:
            with replacing("-") as out:
                writer_for("-")(out, map(_record, draft.entries(force)), list)
        if base and not draft.eligibility.is_own(base):
            log.warning("The URLs are those that were crawled: a base URL only says where the files are published.")
        if plan.folder and not draft.view.is_cut_short:
            draft.result.unreached_files = unreached_files(store, chosen, plan.folder)
        return draft.result

    return await answer_from(plan, answer, crawl, run, on_progress)


def _old_requests(files: SitemapFiles, store: Store, run: Run) -> Iterator[list[NewRequest]]:
    """Where a page has failed whose links are unknown, the old file shows the way to what lay behind it."""
    view = RunView(store, run)
    if view.unseen and run.job.max_depth is None and not is_broken(summarise(store, run)):
        urls = filter(view.admits, (entry.url for entry in files.old_entries()))
        while batch := list(islice(urls, _BATCH)):
            yield [NewRequest(Request(url, handler=run.job.handlers[0], source=Source.OLD_SITEMAP)) for url in batch]


def _record(entry: SitemapEntry) -> dict[str, object]:
    return msgspec.to_builtins(entry) | ({"lastmod": written_date(entry.lastmod)} if entry.lastmod else {})  # type: ignore[no-any-return]
