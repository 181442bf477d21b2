"""Faults are mixed at random, and what must hold is checked. SITECOMB_SEEDS sets how many mixes are tried."""

import asyncio
import os
import random
from contextlib import suppress
from pathlib import Path

import pytest

from sitecomb import SitecombError, export_pages, generate_sitemap, project_status
from tests.support.running import crawl_summary, read_lines
from tests.support.server import Answer
from tests.support.simulation import OUTAGES, WALLS, RateLimit, let_pass

SEEDS = range(int(os.environ.get("SITECOMB_SEEDS", "8")))
DAY = 24 * 3600


def build(site, chance):
    """Give the site pages and quirks of its own. Returns the number of good pages, and of pages that must fail."""
    size = chance.randint(30, 80)
    site.add_tree(size, with_sitemap=chance.random() < 0.5)
    site.latency = chance.choice([0.005, 0.05, 0.4])
    site.add_area("members", chance.choice([0, 2, 25]), Answer("members only", chance.choice([401, 403])))
    soft_404s = chance.choice([0, 0, 10])
    site.add_area("old", soft_404s, Answer("<title>Sorry</title><p>We could not find that page."))
    broken = chance.choice([0, 0, 1, 5])
    site.add_area("broken", broken, Answer(status=500))
    if chance.random() < 0.4:
        site.limit = RateLimit(chance.choice([2, 10, 50]), chance.choice([0, 5]), chance.choice([429, 503]))
    return size + soft_404s, broken


def add_outages(site, chance):
    for _ in range(chance.randint(0, 2)):
        site.add_fault(chance.choice(list(OUTAGES.values())), chance.randint(8, 29), chance.uniform(5, 120))


def publish(site):
    """Crawl and write the sitemap, as a nightly job would."""
    with suppress(SitecombError):
        asyncio.run(generate_sitemap(site.url, "sitemap.xml"))
    return Path("sitemap.xml").read_text()


def exported():
    export_pages("rough.test", "pages.jsonl", fields=["url", "status", "title", "lastmod", "state"])
    done = [record for record in read_lines("pages.jsonl") if record["state"] == "done"]
    return sorted(done, key=lambda record: record["url"])


@pytest.mark.parametrize("seed", SEEDS)
def test_outages_and_rate_limits_cost_no_page(rough, seed):
    chance = random.Random(seed)
    good, broken = build(rough, chance)
    add_outages(rough, chance)
    summary = crawl_summary(rough.url)
    assert (summary.state, summary.ok, summary.failed) == ("finished", good, broken)
    for fault in rough.faults:
        assert len(rough.hits_between(fault.began, min(fault.ended, fault.began + 15))) < 60


@pytest.mark.parametrize("seed", SEEDS)
def test_no_wall_changes_a_sitemap_a_date_or_an_export(rough, seed):
    chance = random.Random(seed)
    build(rough, chance)
    sitemap = publish(rough)
    pages = exported()

    let_pass(DAY)
    add_outages(rough, chance)
    rough.add_fault(chance.choice(list(WALLS.values())), after=chance.choice([0, chance.randint(1, 29)]))
    assert publish(rough) == sitemap
    assert [each.condition for each in project_status("rough.test").troubles] == ["blocked"]
    assert exported() == pages

    let_pass(DAY)
    rough.faults.clear()
    assert publish(rough) == sitemap
    assert exported() == pages
