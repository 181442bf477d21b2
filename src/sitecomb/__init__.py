"""Crawl a website once, politely and durably, and get every answer from that crawl."""

import importlib
from typing import TYPE_CHECKING, Any

from sitecomb.model.version import __version__ as __version__

if TYPE_CHECKING:
    from sitecomb.console.app import make_app as make_app
    from sitecomb.console.app import serve as serve
    from sitecomb.console.mcp_server import serve_mcp as serve_mcp
    from sitecomb.fetch.network import Resolver as Resolver
    from sitecomb.fetch.protocol import Fetcher as Fetcher
    from sitecomb.fetch.protocol import Reply as Reply
    from sitecomb.formats.content_selectors import ContentSelectors as ContentSelectors
    from sitecomb.formats.elements import Element as Element
    from sitecomb.formats.page import Link as Link
    from sitecomb.formats.page import Page as Page
    from sitecomb.formats.robots import Robots as Robots
    from sitecomb.formats.robots import Verdict as Verdict
    from sitecomb.formats.sitemap.reader import parse_sitemap as parse_sitemap
    from sitecomb.formats.user_files.url_list import parse_url_list as parse_url_list
    from sitecomb.model.entries import Alternate as Alternate
    from sitecomb.model.entries import ChangeFreq as ChangeFreq
    from sitecomb.model.entries import Image as Image
    from sitecomb.model.entries import News as News
    from sitecomb.model.entries import SitemapEntry as SitemapEntry
    from sitecomb.model.entries import Video as Video
    from sitecomb.model.errors import Drop as Drop
    from sitecomb.model.errors import Interrupted as Interrupted
    from sitecomb.model.errors import NotFoundError as NotFoundError
    from sitecomb.model.errors import ProjectBusyError as ProjectBusyError
    from sitecomb.model.errors import ProxyDownError as ProxyDownError
    from sitecomb.model.errors import ReplaceRefusedError as ReplaceRefusedError
    from sitecomb.model.errors import RequestError as RequestError
    from sitecomb.model.errors import ShortageError as ShortageError
    from sitecomb.model.errors import SitecombError as SitecombError
    from sitecomb.model.errors import SitemapError as SitemapError
    from sitecomb.model.errors import SitemapRefusedError as SitemapRefusedError
    from sitecomb.model.errors import StoppedError as StoppedError
    from sitecomb.model.errors import StoreError as StoreError
    from sitecomb.model.errors import UsageError as UsageError
    from sitecomb.model.options import Options as Options
    from sitecomb.model.phases import Phase as Phase
    from sitecomb.model.reasons import Reason as Reason
    from sitecomb.model.request import Request as Request
    from sitecomb.model.response import Headers as Headers
    from sitecomb.model.response import Response as Response
    from sitecomb.model.scope import EnqueueStrategy as EnqueueStrategy
    from sitecomb.model.shapes import SkippedShape as SkippedShape
    from sitecomb.model.stats import HostTrouble as HostTrouble
    from sitecomb.model.stats import Progress as Progress
    from sitecomb.reports.audit.findings import Finding as Finding
    from sitecomb.reports.audit.findings import Severity as Severity
    from sitecomb.reports.audit.migration import audit_migration as audit_migration
    from sitecomb.reports.audit.output import write_audit as write_audit
    from sitecomb.reports.audit.page_rules.declaring import page_check as page_check
    from sitecomb.reports.audit.site import Audit as Audit
    from sitecomb.reports.audit.site import audit_site as audit_site
    from sitecomb.reports.diff import Change as Change
    from sitecomb.reports.diff import ChangeKind as ChangeKind
    from sitecomb.reports.diff import Diff as Diff
    from sitecomb.reports.diff import diff_runs as diff_runs
    from sitecomb.reports.diff import write_diff as write_diff
    from sitecomb.reports.exports.exporting import export_items as export_items
    from sitecomb.reports.exports.exporting import export_links as export_links
    from sitecomb.reports.exports.exporting import export_pages as export_pages
    from sitecomb.reports.item_diff import ItemDiff as ItemDiff
    from sitecomb.reports.item_diff import diff_items as diff_items
    from sitecomb.reports.project_file import ProjectFile as ProjectFile
    from sitecomb.reports.real_pages import LeftOut as LeftOut
    from sitecomb.reports.scheduled_audit import ScheduledAudit as ScheduledAudit
    from sitecomb.reports.search import Hit as Hit
    from sitecomb.reports.search import SearchResult as SearchResult
    from sitecomb.reports.search import search_project as search_project
    from sitecomb.reports.sitemap.draft import SitemapResult as SitemapResult
    from sitecomb.reports.sitemap.entries import SitemapStyle as SitemapStyle
    from sitecomb.reports.sitemap.files import write_sitemap as write_sitemap
    from sitecomb.reports.sitemap.site import generate_sitemap as generate_sitemap
    from sitecomb.reports.status import project_status as project_status
    from sitecomb.reports.why.explanation import Explanation as Explanation
    from sitecomb.reports.why.explanation import explain_url as explain_url
    from sitecomb.spiders import schedule as schedule
    from sitecomb.spiders.crawler import Crawler as Crawler
    from sitecomb.spiders.handling.context import Context as Context
    from sitecomb.spiders.joining import join_crawl as join_crawl
    from sitecomb.spiders.one_page import get_page as get_page
    from sitecomb.spiders.queue import RequestQueue as RequestQueue
    from sitecomb.spiders.replay import replay_spiders as replay_spiders
    from sitecomb.spiders.robots import check_robots as check_robots
    from sitecomb.spiders.running import run_spiders as run_spiders
    from sitecomb.spiders.scheduling.crawls import schedule_crawl as schedule_crawl
    from sitecomb.spiders.scheduling.scheduler import Scheduler as Scheduler
    from sitecomb.spiders.site import crawl_site as crawl_site
    from sitecomb.spiders.site import resume_crawl as resume_crawl
    from sitecomb.spiders.site import retry_failed as retry_failed
    from sitecomb.spiders.sitemaps.loader import RequestManagerTandem as RequestManagerTandem
    from sitecomb.spiders.sitemaps.loader import SitemapRequestLoader as SitemapRequestLoader
    from sitecomb.spiders.sitemaps.sitemap import Sitemap as Sitemap
    from sitecomb.spiders.spider import Spider as Spider
    from sitecomb.spiders.starter import write_starter as write_starter
    from sitecomb.spiders.steering import steer_crawl as steer_crawl
    from sitecomb.spiders.steering import steer_spider as steer_spider
    from sitecomb.spiders.trying import fetch_context as fetch_context
    from sitecomb.spiders.trying import try_handler as try_handler
    from sitecomb.spiders.watching.item_changes import ItemChange as ItemChange
    from sitecomb.store.projects import project_names as project_names
    from sitecomb.store.pruning import delete_project as delete_project
    from sitecomb.store.pruning import prune_project as prune_project
    from sitecomb.store.summary import Summary as Summary

# Each name is imported on first use, so that a program pays only for what it needs.
_MODULES = {
    "console.app": "make_app serve",
    "console.mcp_server": "serve_mcp",
    "store.summary": "Summary",
    "fetch.network": "Resolver",
    "fetch.protocol": "Fetcher Reply",
    "formats.content_selectors": "ContentSelectors",
    "formats.elements": "Element",
    "formats.page": "Link Page",
    "formats.robots": "Robots Verdict",
    "formats.sitemap.reader": "parse_sitemap",
    "formats.user_files.url_list": "parse_url_list",
    "model.entries": "Alternate ChangeFreq Image News SitemapEntry Video",
    "model.errors": (
        "Drop Interrupted NotFoundError ProjectBusyError ProxyDownError ReplaceRefusedError RequestError ShortageError "
        "SitecombError SitemapError SitemapRefusedError StoppedError StoreError UsageError"
    ),
    "model.options": "Options",
    "model.phases": "Phase",
    "model.shapes": "SkippedShape",
    "model.stats": "HostTrouble Progress",
    "model.reasons": "Reason",
    "model.request": "Request",
    "model.response": "Headers Response",
    "model.scope": "EnqueueStrategy",
    "reports.audit.findings": "Finding Severity",
    "reports.audit.migration": "audit_migration",
    "reports.audit.output": "write_audit",
    "reports.audit.page_rules.declaring": "page_check",
    "reports.audit.site": "Audit audit_site",
    "reports.diff": "Change ChangeKind Diff diff_runs write_diff",
    "reports.exports.exporting": "export_items export_links export_pages",
    "reports.item_diff": "ItemDiff diff_items",
    "reports.project_file": "ProjectFile",
    "reports.real_pages": "LeftOut",
    "reports.scheduled_audit": "ScheduledAudit",
    "reports.search": "Hit SearchResult search_project",
    "reports.sitemap.draft": "SitemapResult",
    "reports.sitemap.site": "generate_sitemap",
    "reports.sitemap.entries": "SitemapStyle",
    "reports.sitemap.files": "write_sitemap",
    "reports.status": "project_status",
    "reports.why.explanation": "Explanation explain_url",
    "spiders.handling.context": "Context",
    "spiders.crawler": "Crawler",
    "spiders.joining": "join_crawl",
    "spiders.sitemaps.loader": "RequestManagerTandem SitemapRequestLoader",
    "spiders.one_page": "get_page",
    "spiders.queue": "RequestQueue",
    "spiders.robots": "check_robots",
    "spiders.site": "crawl_site resume_crawl retry_failed",
    "spiders.sitemaps.sitemap": "Sitemap",
    "spiders.replay": "replay_spiders",
    "spiders.running": "run_spiders",
    "spiders.scheduling.crawls": "schedule_crawl",
    "spiders.scheduling.scheduler": "Scheduler",
    "spiders.spider": "Spider",
    "spiders.starter": "write_starter",
    "spiders.steering": "steer_crawl steer_spider",
    "spiders.trying": "fetch_context try_handler",
    "spiders.watching.item_changes": "ItemChange",
    "store.projects": "project_names",
    "store.pruning": "delete_project prune_project",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

__all__ = sorted([*_HOMES, "schedule"])


def __getattr__(name: str) -> Any:
    if name == "schedule":
        return importlib.import_module("sitecomb.spiders.schedule")
    if name not in _HOMES:
        raise AttributeError(f"module 'sitecomb' has no attribute {name!r}")
    return getattr(importlib.import_module(f"sitecomb.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
