"""Auditing a migration: whether each old URL leads to the page that it should."""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from sitecomb.fetch.network import Resolver
from sitecomb.formats.user_files.redirect_map import Move, parse_redirect_map
from sitecomb.model.addresses import parse_address
from sitecomb.model.errors import UsageError
from sitecomb.model.options import Options
from sitecomb.model.reasons import Reason
from sitecomb.model.run import Run, RunState
from sitecomb.model.scope import EnqueueStrategy
from sitecomb.model.urls import host_of
from sitecomb.reports.audit.baseline import Baseline, read_baseline
from sitecomb.reports.audit.choosing import Choice, Codes
from sitecomb.reports.audit.findings import in_order, without
from sitecomb.reports.audit.moves import MOVE_RULES, MoveJudge
from sitecomb.reports.audit.overview import Overview
from sitecomb.reports.audit.site import Audit
from sitecomb.reports.sources import OnProgress, Site, answer_from
from sitecomb.reports.view import RunView
from sitecomb.spiders.queue import as_starts
from sitecomb.spiders.site import site_plan
from sitecomb.store.store import Store
from sitecomb.store.summary import Basis

Moves = str | os.PathLike[str] | Mapping[str, str | None] | Iterable[Move]


async def audit_migration(
    moves: Moves,
    options: Options | None = None,
    *,
    site: Site | None = None,
    base_url: str | None = None,
    ignore: Codes = (),
    only: Codes = (),
    baseline: Baseline | None = None,
    force: bool = False,
    crawl: bool = True,
    run: int | None = None,
    on_progress: OnProgress = None,
    resolver: Resolver | None = None,
) -> Audit:
    """Request each old URL and each target, follow their redirects and no link, as `sitecomb audit --from` does.

    `moves` is a CSV or text file, or maps each old URL to its target or to None. The paths in a file are those of
    `site`, which may be a folder that is published at `base_url`. The other arguments are those of `audit_site`.
    """
    choice = Choice(only, ignore, (), more=MOVE_RULES)
    rules = {code: rule for code, rule in choice.rules.items() if code in MOVE_RULES}
    earlier = None if baseline is None else read_baseline(baseline)
    site_url = base_url or (os.fspath(site) if site else None)
    listed = _read_moves(moves, site_url)

    # A redirect may lead to any host, and a pattern must not hide a URL that was listed.
    options = replace(options or Options(), max_depth=0, discover_sitemaps=False, sitemaps=(), include=(), exclude=())
    plan = site_plan(site or listed[0].old, replace(options, scope=EnqueueStrategy.ALL), base_url, resolver=resolver)
    plan.starts = as_starts(_start_urls(listed, site_url, plan.has_secrets))
    plan.stay_in_folder = False
    plan.options.project = options.project or f"{plan.project}-migration"  # or it would be the site's latest run

    def answer(store: Store, chosen: Run, basis: Basis) -> Audit:
        judge = MoveJudge(RunView(store, chosen), rules)
        for move in listed:
            judge.see(move)
        findings = without(judge.findings.finish(rules), rules, choice.ignored_urls)
        findings = in_order(findings, rules, lambda url: 0)
        return Audit(_for_a_list(basis), findings, [], choice.ignored, _overview(store, chosen), rules=rules)

    found = await answer_from(plan, answer, crawl, run, on_progress, force)
    if earlier is not None:
        found.compare_with(earlier)
    return found


def _start_urls(moves: list[Move], site: str | None, has_secrets: bool) -> list[str]:
    """The old URLs and their targets. Credentials go to the host of every start URL, and a target may be anyone's."""
    olds = {move.old for move in moves}
    targets = {move.target for move in moves if move.target}
    if has_secrets:
        hosts = {_host(url) for url in (*olds, site) if url}
        targets = {target for target in targets if _host(target) in hosts}
    return sorted(olds | targets)


def _host(written: str) -> str:
    return host_of(parse_address(written).url)


def _read_moves(moves: Moves, site: str | None) -> list[Move]:
    if isinstance(moves, str | os.PathLike):
        return _read_file(os.fspath(moves), site)

    listed = [Move(*pair) for pair in moves.items()] if isinstance(moves, Mapping) else list(moves)
    if not listed:
        raise UsageError("there is nothing to audit: give at least one old URL")
    return listed


def _read_file(path: str, site: str | None) -> list[Move]:
    if site:
        parse_address(site)  # so that a slip in it is not blamed on every row
    try:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).expanduser().read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    return parse_redirect_map(data, path, site)


def _for_a_list(basis: Basis) -> Basis:
    """Lost pages are what this audit reports, so they cast no doubt on its run. Links were never to be followed."""
    summary = basis.summary
    if summary.state is not RunState.UNFINISHED:
        summary = structs.replace(summary, problems=[], collapse=None)
    skipped = {reason: count for reason, count in summary.skipped.items() if reason is not Reason.TOO_DEEP}
    limits = [limit for limit in basis.limits if not limit.startswith("--max-depth")]
    return structs.replace(basis, summary=structs.replace(summary, skipped=skipped), limits=limits)


def _overview(store: Store, run: Run) -> Overview:
    overview = Overview()
    for row in store.pages.rows(run.id):
        overview.see_row(row, depth=0)
    overview.finish()
    return overview
