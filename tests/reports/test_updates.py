"""`export --chunks` and `--since-run`."""

import csv
import json
import random
from pathlib import Path

import pytest

from sitecomb import UsageError, export_pages
from tests.support.manual import NAMES, Manual, chapter
from tests.support.running import read_lines, sitecomb
from tests.support.server import Answer, redirect, robots


@pytest.fixture
def manual(site):
    return Manual(site)


def exported(**options):
    Path("out.jsonl").unlink(missing_ok=True)
    export_pages("p", "out.jsonl", **options)
    return read_lines("out.jsonl")


def news(site, **options):
    """The paths of the records, each with whether it is a deletion."""
    return sorted((each["url"].removeprefix(site.origin), "deleted" in each) for each in exported(**options))


def test_a_chunk_has_its_place_and_its_text(manual, site):
    result = sitecomb("crawl", site.url, "--chunks", "--chunk-size", 100, "-o", "-")
    [chunk] = [each for each in map(json.loads, result.stdout.splitlines()) if each["url"] == site("/a#usage")]
    assert list(chunk) == ["id", "url", "title", "headings", "text", "hash"]
    assert chunk["headings"] == ["Chapter a", "Usage of a"]
    assert chunk["text"] == "## Usage of a\n\nCall it. (a)"


@pytest.mark.parametrize("store", ["own_folder", "database"])
def test_an_edit_and_a_deletion_give_just_their_own_records(manual, site, store, request):
    request.getfixturevalue(store)
    manual.crawl()
    site["/a"] = chapter("a", "Call it twice.")
    manual.link_to(*NAMES[:-1])
    manual.crawl()

    gone = [("/f#notes", True), ("/f#top", True), ("/f#usage", True)]
    assert news(site, chunks=True, since_run=1) == [("/a#usage", False), ("/a#usage", True), *gone]
    assert news(site, since_run=1) == [("/a", False), ("/f", True)]
    assert news(site, since_run=2) == []


@pytest.mark.parametrize(
    "answer",
    [
        Answer(status=410),
        redirect("/b", 301),
        '<meta name="robots" content="noindex">' + chapter("a"),
        Answer(b"PK", type="application/zip"),
    ],
)
def test_a_page_has_gone_if_the_site_says_so(manual, site, answer):
    manual.crawl()
    site["/a"] = answer
    manual.crawl()
    assert news(site, since_run=1) == [("/a", True)]


@pytest.mark.parametrize(
    ("routes", "options"),
    [
        ({"/a": Answer(status=500)}, {}),
        ({"/a": Answer(status=403)}, {}),
        ({"/robots.txt": robots("Disallow: /a")}, {}),
        ({}, {"exclude": "/a"}),
        ({}, {"max_pages": 2}),
        ({}, {"max_depth": 1}),
        ({f"/{name}": Answer(status=404) for name in NAMES}, {}),
    ],
)
def test_nothing_has_gone_for_a_failure_a_limit_or_a_collapse(manual, site, routes, options):
    site.update({"/a": chapter("a", more="<a href=/behind>More</a>"), "/behind": chapter("behind")})
    manual.crawl()
    site.update(routes)
    manual.crawl(**options)
    assert news(site, chunks=True, since_run=1) == []


@pytest.mark.parametrize("seed", range(3))
def test_a_reader_of_each_update_ends_with_the_full_export(manual, site, seed):
    chance = random.Random(seed)
    last = manual.crawl()
    held = {chunk["id"]: chunk for chunk in exported(chunks=True)}
    linked = list(NAMES)

    for turn in range(6):
        is_last = turn == 5
        edited, failing = chance.sample(NAMES, 2)
        site[f"/{edited}"] = chapter(edited, f"Edit {turn}.")
        if turn in (1, 3):
            linked.remove(chance.choice(linked))
            manual.link_to(*linked)

        healthy = site.routes[f"/{failing}"]
        site[f"/{failing}"] = healthy if is_last else Answer(status=chance.choice([403, 500]))
        run = manual.crawl(max_pages=None if is_last else chance.choice([None, 3]))
        site[f"/{failing}"] = healthy

        held |= {record["id"]: record for record in exported(chunks=True, since_run=last)}
        held = {key: record for key, record in held.items() if "deleted" not in record}
        last = run
    assert held == {chunk["id"]: chunk for chunk in exported(chunks=True)}


def test_chunks_are_deleted_that_held_a_frame_which_was_learnt_only_later(manual, site):
    site.update({f"/{name}": chapter(name, more="<p class=end>Was this page helpful?</p>") for name in NAMES})
    manual.crawl(max_pages=2)
    [held] = [chunk["id"] for chunk in exported(chunks=True) if "helpful" in chunk["text"]]
    manual.crawl()
    assert [each["id"] for each in exported(chunks=True, since_run=1) if "deleted" in each] == [held]


def test_a_table_has_a_column_for_deletions(manual, site):
    manual.crawl()
    site["/a"] = Answer(status=404)
    manual.crawl()
    result = sitecomb("export", "p", "--since-run", 1, "--fields", "title", "-o", "out.csv")
    assert "1 record of run 2" in result.stderr
    with Path("out.csv").open() as file:
        assert list(csv.DictReader(file)) == [{"title": "", "url": site("/a"), "deleted": "true"}]


@pytest.mark.parametrize(
    "given",
    [
        {"chunk_size": 100},
        {"chunks": True, "chunk_size": 0},
        {"chunks": True, "fields": "url"},
        {"chunks": True, "path": "docs/"},
        {"since_run": 1, "path": "llms.txt"},
        {"since_run": 2, "run": 1},
        {"relative_links": True},
        {"base_url": "https://example.com/"},
    ],
)
def test_options_that_do_not_fit_are_refused(site, given):
    site["/"] = "Home"
    for _ in range(2):
        Manual(site).crawl(max_pages=1)
    with pytest.raises(UsageError):
        export_pages("p", **{"path": "out.jsonl", **given})


def test_a_page_that_fails_and_is_then_unlinked_has_gone(manual, site):
    manual.crawl()
    site["/f"] = Answer(status=500)
    manual.crawl()
    manual.link_to(*NAMES[:-1])
    manual.crawl()
    assert news(site, since_run=2) == [("/f", True)]
