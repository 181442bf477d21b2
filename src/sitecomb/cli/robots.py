"""`sitecomb robots`: check URLs against robots.txt."""

from itertools import groupby
from typing import Any, BinaryIO

import click

from sitecomb.cli import options, terminal
from sitecomb.engine.crawl import run_blocking
from sitecomb.formats.robots import Robots
from sitecomb.model import limits
from sitecomb.model.addresses import parse_address
from sitecomb.model.urls import origin_of
from sitecomb.spiders.robots import RobotsCheck, check_robots


@click.command()
@click.argument("urls", nargs=-1, required=True, metavar="URL...")
@click.option(
    "--file", "draft", type=click.File("rb"), help="Try this robots.txt, and fetch nothing. Paths will do as URLs."
)
@options.requesting
def robots(urls: tuple[str, ...], draft: BinaryIO | None, **chosen: Any) -> int:
    """Say whether robots.txt allows each URL, and which line decides."""
    if draft:
        rules = Robots.parse(draft.read(limits.ROBOTS_BYTES + 1), chosen["user_agent"])
        targets = [url if url.startswith("/") else parse_address(url).url for url in urls]
        _show([RobotsCheck(target, rules) for target in targets])
        return 0

    checks = run_blocking(check_robots(urls, **chosen))
    for _, of_one_site in groupby(checks, lambda check: origin_of(check.url)):
        _show(list(of_one_site))
    return 1 if any(check.error for check in checks) else 0


def _show(checks: list[RobotsCheck]) -> None:
    """Print the verdicts on one site's URLs, and what else its robots.txt says."""
    lines = []
    for check in checks:
        verdict = "allowed" if check.allowed else "disallowed"
        lines.append(f"{verdict:10}  {check.url}  ({_why(check)})")

    if rules := checks[0].robots:
        if rules.crawl_delay is not None:
            lines.append(f"Crawl-delay: {rules.crawl_delay:g}")
        lines += [f"Sitemap: {sitemap}" for sitemap in rules.sitemaps]
    terminal.show("\n".join(lines))


def _why(check: RobotsCheck) -> str | None:
    if check.robots is None:
        return check.error
    verdict = check.robots.explain(check.url)
    if verdict.line:
        return f"line {verdict.line}: {verdict.rule}"
    return "no rule matches" if check.robots.exists else "there is no robots.txt"
