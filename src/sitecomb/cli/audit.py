"""`sitecomb audit`: report a site's faults."""

from collections.abc import Iterator
from typing import Any

import click

from sitecomb.cli import options, terminal
from sitecomb.cli.project_file import configured
from sitecomb.cli.summaries import conclude, describe_left, introduce, progress_shower
from sitecomb.engine.crawl import run_blocking
from sitecomb.model.errors import ReplaceRefusedError, UsageError
from sitecomb.model.options import Options
from sitecomb.model.run import RunState
from sitecomb.reports.audit.findings import Finding, Rule, Severity
from sitecomb.reports.audit.output import check_audit_output, write_audit
from sitecomb.reports.audit.site import Audit, audit_site

_SCREEN = 40  # lines
# How many errors and how many warnings of each code are shown. The first pair that fits the screen is taken.
_EXAMPLES = ((5, 5), (5, 3), (3, 2), (3, 1), (1, 1), (3, 0), (1, 0), (0, 0))
_OF_A_WHOLE_SITE = ("external", "resources", "checks", "all_files", "all_pages")


@click.command()
@click.argument("site", metavar="URL_OR_FOLDER", required=False)
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    metavar="FILE",
    help="A .html, .json, .jsonl, .csv, .xlsx, .xml (JUnit) or .md file, or -.",
)
@click.option("--from", "moves", metavar="FILE", help="Check this list of old URLs and their targets, and no more.")
@click.option("--base-url", metavar="URL", help="Where the folder is published.")
@click.option("--external", is_flag=True, help="Check links to other sites too.")
@click.option("--resources", is_flag=True, help="Check images, scripts and styles on other hosts too.")
@click.option(
    "--fail-on",
    type=click.Choice([*(level.value for level in Severity), "never"], case_sensitive=False),
    default="error",
    show_default=True,
    help="Exit with 1 on a finding this severe.",
)
@click.option("--baseline", metavar="FILE", help="Fail only on findings that this earlier audit's JSON does not have.")
@click.option(
    "--ignore", multiple=True, metavar="CODE[:PATTERN]", help="Switch off a rule or a group, or only at some URLs."
)
@click.option("--only", multiple=True, metavar="CODE", help="Apply only this rule or group, such as links.")
@click.option("--check", "checks", multiple=True, metavar="FILE.py", help="Add the @page_check functions of this file.")
@options.force
@options.reporting
@configured
def audit(
    site: str | None, moves: str | None, outputs: tuple[str, ...], fail_on: str, quiet: bool, **chosen: Any
) -> int:
    """Crawl a site, or read its folder, and report its faults."""
    for output in outputs:
        check_audit_output(output)

    crawling = options.take(Options, chosen)
    found = run_blocking(_find(site, moves, crawling, on_progress=progress_shower(quiet), **chosen))
    is_failure = found.fails(fail_on)
    print_findings = terminal.say if "-" in outputs else terminal.show
    with terminal.stopping_at_closed_pipe():
        if doubt := found.basis.summary.doubt:
            print_findings(f"Warning: {doubt}.")
        if found.caveat:
            print_findings(found.caveat)
    if not quiet:
        terminal.say(*introduce(found.basis))

    kept = _write_outputs(found, outputs, chosen["force"], fail_on)

    if is_failure or not quiet:
        with terminal.stopping_at_closed_pipe():
            print_findings("\n".join(_describe(found)))
    if not quiet and not kept:
        _say_where_the_rest_is(found, outputs)

    # Pages that fail are findings here, so only a crawl that could not end is a failure of the job.
    summary = found.basis.summary
    if summary.state is RunState.UNFINISHED:
        return conclude(summary)
    if quiet and not is_failure:  # otherwise the findings have said it
        terminal.say(*describe_left(summary))
    return 1 if is_failure or kept else 0


async def _find(site: str | None, moves: str | None, crawling: Options, **chosen: Any) -> Audit:
    """The audit of a list of moves, or else of the site."""
    if moves:
        from sitecomb.reports.audit.migration import audit_migration

        misplaced = [name for name in _OF_A_WHOLE_SITE if chosen.pop(name)]
        if misplaced:
            raise UsageError("--external, --resources, --check, --all-files and --all-pages do not go with --from")
        return await audit_migration(moves, crawling, site=site, **chosen)
    assert site  # `configured` has seen to that
    return await audit_site(site, crawling, **chosen)


def _write_outputs(found: Audit, outputs: tuple[str, ...], force: bool, fail_on: str) -> list[str]:
    """Write each output, and return those that were kept as they were."""
    kept = []
    for output in sorted(outputs, key=lambda output: output == "-"):  # files first, in case the pipe closes
        try:
            with terminal.stopping_at_closed_pipe():
                write_audit(found, output, force=force, fail_on=fail_on)
        except ReplaceRefusedError as error:
            terminal.say(f"sitecomb: {error}")
            kept.append(output)
    return kept


def _say_where_the_rest_is(found: Audit, outputs: tuple[str, ...]) -> None:
    if files := ", ".join(output for output in outputs if output != "-"):
        terminal.say(f"Wrote {files}.")
    elif not outputs and any(count > 1 for count in found.counts.values()):
        terminal.say("For every finding, add --no-crawl -o report.html")


def _describe(found: Audit) -> list[str]:
    """A summary for one screen, with as many examples of each error and warning as fit."""
    groups = found.groups(found.new_findings)
    ending = ["", *(f"Not judged: {what}." for what in found.unjudged), found.totals]
    for errors, warnings in _EXAMPLES:
        lines = _describe_groups(groups, {Severity.ERROR: errors, Severity.WARNING: warnings}) + ending
        if len(lines) <= _SCREEN:
            break
    return lines


def _describe_groups(groups: list[tuple[Rule, list[Finding]]], examples: dict[Severity, int]) -> list[str]:
    """A paragraph for each rule whose severity has examples, and then one line for each other rule."""
    paragraphs = []
    brief = []
    for rule, findings in groups:
        if shown := examples.get(rule.severity):
            paragraphs += ["", *_describe_group(rule, findings, shown)]
        else:
            brief.append(_describe_briefly(rule, findings))
    return [*paragraphs, "", *brief] if brief else paragraphs


def _describe_group(rule: Rule, findings: list[Finding], shown: int) -> Iterator[str]:
    yield f"{rule.severity.upper()} {rule.code} ({len(findings):,}): {rule.remedy}"
    for finding in findings[:shown]:
        yield f"  {finding.url}: {finding.detail}"
        if finding.pages:
            yield f"    {_describe_pages(rule, finding)}"
        elif finding.file:
            yield f"    in {finding.place}"
    if len(findings) > shown:
        yield f"  and {len(findings) - shown:,} more"


def _describe_briefly(rule: Rule, findings: list[Finding]) -> str:
    first = findings[0]
    where = f" ({first.where})" if first.where and not first.detail[0].isdigit() else ""
    return f"{rule.severity.upper()} {rule.code} ({len(findings):,}): {first.url}: {first.detail}{where}"


def _describe_pages(rule: Rule, finding: Finding) -> str:
    """How many pages a finding concerns, and one of them."""
    page = next((page for page in finding.pages if page.url != finding.url), finding.pages[0])
    if rule.is_of_pages:
        return f"{finding.where}, such as {page.place}"

    example = f'{page.place} as "{page.text}"' if page.text else page.place
    return f"{finding.where}, such as {example}" if finding.where else f"on {example}"
