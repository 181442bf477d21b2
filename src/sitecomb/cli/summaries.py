"""A run's progress and summary in words."""

import shlex
from collections.abc import Callable

from sitecomb.cli import terminal
from sitecomb.formats.dates import local_time
from sitecomb.model.run import Run, RunState
from sitecomb.model.stats import Progress
from sitecomb.store.projects import locate
from sitecomb.store.summary import Basis, Summary

_PROBLEMS_SHOWN = 10


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def name_project(project: str, storage: str | None) -> str:
    """As arguments for another command, less a database's password."""
    return shlex.join([project, *(["--storage", str(locate(storage))] if storage else [])])


def name_run(run: Run) -> str:
    return f"run {run.id}" + (f" ({', '.join(run.limits)})" if run.limits else "")


def progress_shower(quiet: bool) -> Callable[[Progress], None] | None:
    line = terminal.ProgressLine()
    return None if quiet else lambda progress: line.show(progress.done, progress.queued, progress.failed)


def describe(summary: Summary) -> list[str]:
    other = summary.done - summary.ok - summary.redirects
    answers = {"ok": summary.ok, "redirected": summary.redirects, "not found or refused": other}
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in answers.items() if count)
    lines = [f"{plural(summary.done, 'page')} done{f' ({kinds})' if kinds else ''}, {summary.failed:,} failed"]
    lines[0] += f", {summary.queued:,} queued" if summary.queued else ""
    lines[0] += f", {plural(summary.sitemaps_read, 'sitemap')} read" if summary.sitemaps_read else ""
    if summary.unchanged:
        unasked = f", {summary.unasked:,} of them by their sitemap dates" if summary.unasked else ""
        lines.append(f"Unchanged, and not downloaded again: {summary.unchanged:,}{unasked}")
    if summary.rendered:
        lines.append(f"Rendered in a browser: {summary.rendered:,}")
    if summary.downloaded:
        lines.append(f"Downloaded: {plural(summary.downloaded, 'file')}, in {summary.folder}")
    if summary.datasets:
        lines.append("Saved: " + ", ".join(f"{count:,} in {name}" for name, count in summary.datasets.items()))
    if summary.repeats:
        lines.append(f"Dispatches dropped as repeats: {summary.repeats:,}")
    if summary.skipped:
        lines.append("Skipped: " + ", ".join(f"{count:,} {reason}" for reason, count in summary.skipped.items()))
    if summary.state is RunState.LIMITED:
        lines.append("The page limit ended this run: --resume with a higher --max-pages, or none, carries it on.")
    return lines


def introduce(basis: Basis) -> list[str]:
    """The run that a report comes from."""
    summary, limits = basis.summary, f" ({', '.join(basis.limits)})" if basis.limits else ""
    return [f"Run {summary.run} of {summary.project}{limits}, begun {local_time(basis.began)}", *describe(summary)]


def conclude(summary: Summary) -> int:
    """Say what kept a job from being complete, and return its exit status."""
    for problem in summary.problems[:_PROBLEMS_SHOWN]:
        terminal.say(f"sitecomb: {problem}")
    if len(summary.problems) > _PROBLEMS_SHOWN:
        terminal.say(f"sitecomb: and {plural(len(summary.problems) - _PROBLEMS_SHOWN, 'more problem')}")
    return 0 if summary.complete else 1
