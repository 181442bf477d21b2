"""A run's progress and summary in words."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any

from sitecomb import system
from sitecomb.cli import terminal
from sitecomb.formats.dates import local_time
from sitecomb.model.run import Run, RunState
from sitecomb.model.stats import Progress
from sitecomb.store.projects import locate
from sitecomb.store.summary import Basis, Summary

_PROBLEMS_SHOWN = 10
_SHAPES_SHOWN = 50
_COUNTS_SHOWN = 20


def plural(count: int, noun: str) -> str:
    """A count with its noun: `1 page`, `1,200 pages`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def list_counts(counts: Mapping[Any, int]) -> str:
    """Counts with their names: `3 added, 1 removed`."""
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _list_largest(counts: Mapping[str, int]) -> str:
    """The first few counts, since a program may name them after its data."""
    listed = list_counts(dict(islice(counts.items(), _COUNTS_SHOWN)))
    more = len(counts) - _COUNTS_SHOWN
    return f"{listed}, and {more:,} more" if more > 0 else listed


def name_output(output: str) -> str:
    """What `-o` names, in words."""
    return "standard output" if output == "-" else output


def name_project(project: str, storage: str | None) -> str:
    """The arguments that name a project to another command, without a database's password."""
    if storage:
        return f"{system.shell_quote(project)} --storage {system.shell_quote(str(locate(storage)))}"
    return system.shell_quote(project)


def name_run(run: Run) -> str:
    """A run's number, with what limited it: `run 3 (--max-depth 2)`."""
    return f"run {run.id}{_in_brackets(run.limits)}"


def _in_brackets(parts: Sequence[str]) -> str:
    return f" ({', '.join(parts)})" if parts else ""


def progress_shower(quiet: bool) -> Callable[[Progress], None] | None:
    """An `on_progress` that draws the progress line, or None under `--quiet`."""
    if quiet:
        return None
    return terminal.ProgressLine().show


def headline(summary: Summary) -> str:
    """Which run a summary is of, and how the run has ended."""
    return f"Run {summary.run} of {summary.project}: {summary.phase}"


def describe(summary: Summary) -> list[str]:
    """The lines that say what a run did."""
    lines = [_describe_pages(summary)]
    if summary.unchanged:
        unasked = f", {summary.unasked:,} of them by their sitemap dates" if summary.unasked else ""
        lines.append(f"Unchanged, and not downloaded again: {summary.unchanged:,}{unasked}")
    if summary.rendered:
        lines.append(f"Rendered in a browser: {summary.rendered:,}")
    if summary.downloaded:
        lines.append(f"Downloaded: {plural(summary.downloaded, 'file')}, in {summary.folder}")
    if summary.datasets:
        lines.append("Saved: " + ", ".join(f"{count:,} in {name}" for name, count in summary.datasets.items()))
    if summary.dropped:
        lines.append(f"Items dropped: {_list_largest(summary.dropped)}")
    if summary.counts:
        lines.append(f"Counted: {_list_largest(summary.counts)}")
    if summary.finish_reason:
        lines.append(f"The spider ended the run: {summary.finish_reason}")
    if summary.repeats:
        lines.append(f"Dispatches dropped as repeats: {summary.repeats:,}")
    if summary.skipped:
        lines.append(f"Skipped: {list_counts(summary.skipped)}")
    if summary.state is RunState.LIMITED:
        lines.append("The page limit ended this run: --resume with a higher --max-pages, or none, carries it on.")
    return lines


def _describe_pages(summary: Summary) -> str:
    answers = {
        "ok": summary.ok,
        "redirected": summary.redirects,
        "not found or refused": summary.done - summary.ok - summary.redirects,
    }
    kinds = [f"{count:,} {kind}" for kind, count in answers.items() if count]

    parts = [f"{plural(summary.done, 'page')} done{_in_brackets(kinds)}", f"{summary.failed:,} failed"]
    if summary.queued:
        parts.append(f"{summary.queued:,} queued")
    if summary.sitemaps_read:
        parts.append(f"{plural(summary.sitemaps_read, 'sitemap')} read")
    return ", ".join(parts)


def describe_left(summary: Summary) -> list[str]:
    """The lines that say which links the crawl chose to leave, and how to have them fetched."""
    lines = []
    if shapes := summary.skipped_shapes:
        lines.append("Not fetched, since such URLs brought no new pages (--exhaustive fetches them):")
        lines += [f"  {shape}" for shape in shapes[:_SHAPES_SHOWN]]
        if len(shapes) > _SHAPES_SHOWN:
            lines.append(f"  and {plural(len(shapes) - _SHAPES_SHOWN, 'more shape')}: `sitecomb status --json` has all")
    if summary.is_stopped_by_nofollow:
        lines.append("The start page says nofollow, so its links were not followed. --ignore-nofollow follows them.")
    return lines


def introduce(basis: Basis) -> list[str]:
    """The lines that describe the run that a report comes from."""
    summary = basis.summary
    first = f"Run {summary.run} of {summary.project}{_in_brackets(basis.limits)}, begun {local_time(basis.began)}"
    return [first, *describe(summary)]


def conclude(summary: Summary) -> int:
    """Say what a job left and what kept it from being complete, also under `--quiet`. Returns its exit status."""
    terminal.say(*describe_left(summary))
    terminal.say(*(f"sitecomb: warning: {warning}" for warning in summary.warnings))
    for problem in summary.problems[:_PROBLEMS_SHOWN]:
        terminal.say(f"sitecomb: {problem}")
    if len(summary.problems) > _PROBLEMS_SHOWN:
        terminal.say(f"sitecomb: and {plural(len(summary.problems) - _PROBLEMS_SHOWN, 'more problem')}")
    if summary.failure:
        terminal.say(f"{summary.failure.title}. {summary.failure.remedy}.")
    return 0 if summary.complete else 1
