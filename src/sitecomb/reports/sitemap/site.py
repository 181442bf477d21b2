"""A sitemap from start to end: the crawl, its draft, and the files."""

import logging
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from urllib.parse import quote

import msgspec

from sitecomb.fetch.network import Resolver
from sitecomb.formats.records.writing import writer_for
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
from sitecomb.spiders.results import Output
from sitecomb.spiders.site import site_plan
from sitecomb.spiders.unreached_files import unreached_files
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
    """Crawl a site and write its sitemap to `path`, as `sitecomb sitemap` does.

    `site` is a URL, or a folder that is published at `base_url`. With `crawl=False` or a `run`, the sitemap is of a
    stored run. Unless `force`, raises SitemapRefusedError if it would be empty or lose most of the old one's URLs,
    or if there is an old one and the run has collapsed.
    """
    style = style or SitemapStyle()
    files = None if path == "-" else SitemapFiles(path, part_size)
    file_name = files.path.name if files else ""
    base = folder_url(base_url, file_name) if base_url else None
    plan = site_plan(site, options, base, all_files=all_files, resolver=resolver)
    if plan.folder and files:
        base = _published_at(files.path.parent, plan.folder.root, plan.folder.base) or base

    is_text = files is not None and files.is_text
    if is_text and style.images:
        log.warning("A .txt sitemap holds only URLs, so images cannot be kept: write .xml for those.")

    plan.writes_sitemap = True
    if files:
        plan.follow_ups = [*plan.follow_ups, partial(_old_requests, files)]

    def answer(store: Store, chosen: Run, basis: Basis) -> SitemapResult:
        view = RunView(store, chosen)
        draft = Draft(view, plan.options, style, basis, files)
        if files:
            draft.result.files = files.write(draft.entries(force), base or f"{min(draft.eligibility.origins)}/")
        else:
            with replacing("-") as out:
                writer_for("-")(out, map(_as_record, draft.entries(force)), list)

        if base and not draft.eligibility.is_own(base):
            log.warning("The URLs are those that were crawled: a base URL only says where the files are published.")
        if plan.folder and not view.is_cut_short:
            draft.result.unreached_files = unreached_files(store, chosen, plan.folder)
        return draft.result

    return await answer_from(plan, answer, crawl, run, on_progress, force)


def _published_at(folder: Path, root: Path, root_url: str) -> str | None:
    """The URL of a folder, if it lies inside the root folder that is published at `root_url`."""
    folder = folder.resolve()
    if not folder.is_relative_to(root):
        return None
    return root_url + "".join(f"{quote(name)}/" for name in folder.relative_to(root).parts)


def _old_requests(files: SitemapFiles, store: Store, run: Run) -> Iterator[list[NewRequest]]:
    """Request the old sitemap's URLs if a page has failed, since they show the way to what lay behind that page."""
    view = RunView(store, run)
    if not view.unseen or run.job.max_depth is not None:
        return
    if is_broken(summarise(store, run)):
        return

    urls = filter(view.admits, (entry.url for entry in files.old_entries()))
    while batch := list(islice(urls, _BATCH)):
        yield [NewRequest(Request(url, handler=run.job.handlers[0], source=Source.OLD_SITEMAP)) for url in batch]


def _as_record(entry: SitemapEntry) -> dict[str, object]:
    record: dict[str, object] = msgspec.to_builtins(entry)
    if entry.lastmod:
        record["lastmod"] = written_date(entry.lastmod)
    return record
