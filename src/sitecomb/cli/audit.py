from itertools import groupby
from typing import Any

import click

from sitecomb.cli import options, terminal
from sitecomb.cli.summaries import conclude, introduce, plural, progress_shower
from sitecomb.engine.crawl import run_blocking
from sitecomb.model.options import Options
from sitecomb.model.run import RunState
from sitecomb.reports.audit.findings import RULES, Finding, Severity
from sitecomb.reports.audit.output import check_audit_output, write_audit
from sitecomb.reports.audit.site import Audit, audit_site

_SHOWN = 5


@click.command()
@click.argument("site", metavar="URL_OR_FOLDER")
@click.option(
    "-o", "--output", "outputs", multiple=True, metavar="FILE", help="A .html, .json, .jsonl or .csv file, or -."
)
@click.option("--base-url", metavar="URL", help="Where the folder is published.")
@click.option("--external", is_flag=True, help="Check links to other sites too.")
@click.option("--resources", is_flag=True, help="Check images, scripts and styles too.")
@click.option(
    "--fail-on",
    type=click.Choice([*(level.value for level in Severity), "never"], case_sensitive=False),
    default="error",
    show_default=True,
    help="Exit with 1 on a finding this severe.",
)
@click.option("--ignore", multiple=True, metavar="CODE", help="Leave out the findings with this code.")
@options.reporting
def audit(site: str, outputs: tuple[str, ...], fail_on: str, quiet: bool, **chosen: Any) -> int:
    """Crawl a site, or read its folder, and report its faults."""
    for output in outputs:
        check_audit_output(output)
    crawling = options.take(Options, chosen)
    found = run_blocking(audit_site(site, crawling, on_progress=progress_shower(quiet), **chosen))
    for line in () if quiet else introduce(found.basis):
        terminal.say(line)
    is_failure = found.fails(fail_on)
    for output in sorted(outputs, key=lambda output: output == "-"):  # files first, in case the pipe closes
        with terminal.stopping_at_closed_pipe():
            write_audit(found, output)
    if is_failure or not quiet:
        with terminal.stopping_at_closed_pipe():
            (terminal.say if "-" in outputs else terminal.show)("\n".join(_describe(found)))
    if not quiet:
        files = ", ".join(output for output in outputs if output != "-")
        if files or (not outputs and any(count > _SHOWN for count in found.counts.values())):
            terminal.say(f"Wrote {files}." if files else "For every finding, add --no-crawl -o report.html")
    # Pages that fail are findings here, so only a crawl that could not end is a failure of the job.
    return conclude(found.basis.summary) if found.basis.summary.state is RunState.UNFINISHED else int(is_failure)


def _describe(found: Audit) -> list[str]:
    lines = []
    for code, group in groupby(found.findings, lambda finding: finding.code):
        findings, rule = list(group), RULES[code]
        lines += ["", f"{rule.severity.upper()} {code} ({len(findings):,}): {rule.remedy}"]
        lines += [line for finding in findings[:_SHOWN] for line in _describe_one(finding)]
        lines += [f"  and {len(findings) - _SHOWN:,} more"] * (len(findings) > _SHOWN)
    totals = [plural(sum(each.severity is level for each in found.findings), level) for level in Severity]
    lines += ["", *(f"Not judged: {what}." for what in found.unjudged)]
    return [
        *lines,
        f"{', '.join(totals) if found.findings else 'No findings'} in {plural(found.overview.total, 'URL')}.",
    ]


def _describe_one(finding: Finding) -> list[str]:
    lines = [f"  {finding.url}: {finding.detail}"]
    if finding.pages:
        page, others = finding.pages[0], len({page.url for page in finding.pages}) - 1
        line = f"    {'also' if finding.code.endswith('duplicate') else 'on'} {page.url}"
        lines.append(line + (f' as "{page.text}"' if page.text else "") + (f", and {others:,} more" if others else ""))
    return lines
