"""Searching the text of stored pages."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sitecomb import Options, crawl_site, search_project
from sitecomb.cli.main import main
from sitecomb.store import text_index
from sitecomb.store.text_index import NewEdition
from tests.support.reports import page
from tests.support.running import wait_until
from tests.support.server import Answer

TEXTS = {
    "/guide": "<h1>Guide</h1><p>Read on.<h2 id=limits>Limits</h2><p>The <b>rate</b> limit is <a href=/tea>low</a>.",
    "/tea": "<p>Limit the rate of tea at the Café Straße in Łódź. Ελλάδα. Set max_pages, NOT &lt;script&gt;.",
    "/ja": "<p>東京都に猫がいます。データベースをPythonで使う。",
    "/zh": "<p>他在山东。京剧很好。",
}


def crawl(site):
    asyncio.run(crawl_site([site("/")], Options(project="p", fresh=True)))


def publish(site):
    site.update({path: page(path[1:], text=text) for path, text in TEXTS.items()})
    site["/"] = page("Home", *TEXTS)
    crawl(site)
    return site


@pytest.fixture
def crawled(site):
    return publish(site)


@pytest.fixture
def indexed(monkeypatch):
    """The titles of the pages that get indexed."""
    titles = []
    add = NewEdition.add

    def note(self, number, version, url, text):
        add(self, number, version, url, text)
        titles.append(text.title)

    monkeypatch.setattr(NewEdition, "add", note)
    return titles


def found(words, **options):
    return [hit.title for hit in search_project("p", words, **options).hits]


def test_a_hit_has_the_anchor_the_heading_and_plain_text(crawled):
    [hit] = search_project("p", '"rate limit"').hits
    assert (hit.url, hit.heading, hit.excerpt) == (crawled("/guide#limits"), "Limits", "The rate limit is low.")


def test_words_match_whatever_their_script_case_and_accents(crawled):
    expected = {
        "rate limit": ["guide", "tea"],
        "“limit the rate”": ["tea"],
        "CAFE strasse lodz ελλαδα": ["tea"],
        "cafe\u0301": ["tea"],
        'max_pages NOT "tea': ["tea"],
        "caf*": [],
        '"on limits"': [],
        "猫": ["ja"],
        "東京": ["ja"],
        "ﾃﾞｰﾀ python": ["ja"],
        "京": ["ja", "zh"],
        "东京": [],
    }
    assert {words: sorted(found(words)) for words in expected} == expected


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([*'"*^:(){}-+,\0\udc80。', " ", "NEAR", "OR", "tea"]) | st.text(max_size=3)))
def test_nothing_typed_is_syntax(crawled, pieces):
    assert search_project("p", "".join(pieces)).total <= len(TEXTS) + 1


@pytest.mark.parametrize("most_ranked", [2, 100])
def test_a_title_outranks_the_text(site, monkeypatch, most_ranked):
    monkeypatch.setattr(text_index, "MOST_RANKED", most_ranked)
    site.update({f"/{name}": page(name, text=f"{name} has a zebra") for name in ("a", "b", "c", "zebra")})
    site["/"] = page("Home", "/a", "/b", "/c", "/zebra")
    crawl(site)
    assert found("zebra")[0] == "zebra"


def test_an_excerpt_is_cut_around_the_words(site):
    site["/"] = page("Long", text=f"{'größer 猫 ' * 300} the needle is here {'hay ' * 300}")
    crawl(site)
    [hit] = search_project("p", "needle").hits
    assert "the needle is here" in hit.excerpt
    assert len(hit.excerpt) < 210


def test_a_later_run_indexes_only_what_has_changed(crawled, indexed):
    found("tea")
    indexed.clear()
    crawled["/tea"] = page("tea", text="Only coffee now")
    crawled["/zh"] = Answer(status=404)
    crawl(crawled)

    assert (found("coffee"), found("cafe"), found("山东")) == (["tea"], [], [])
    assert found("cafe", run=1) == ["tea"]
    assert indexed == ["tea"]


def test_versions_that_no_run_holds_are_deleted(crawled, indexed, monkeypatch):
    monkeypatch.setattr(text_index, "_EDITIONS_KEPT", 1)
    found("tea")
    crawled["/tea"] = page("tea", text="Only coffee now")
    crawl(crawled)
    found("tea")
    indexed.clear()

    assert found("cafe", run=1) == ["tea"]
    assert indexed == ["tea"]


def test_a_killed_build_carries_on(crawled, indexed):
    Path("dying.py").write_text(
        "import os, sitecomb\n"
        "from sitecomb.store import text_index\n"
        "text_index._COMMIT_INTERVAL = 0\n"
        "add = text_index.NewEdition.add\n"
        "text_index.NewEdition.add = lambda *given: os.kill(os.getpid(), 9) if 'tea' in given[3] else add(*given)\n"
        "sitecomb.search_project('p', 'tea')\n"
    )
    assert subprocess.run([sys.executable, "dying.py"]).returncode == -9
    assert sorted(found("京")) == ["ja", "zh"]
    assert indexed == ["tea", "zh"]


def test_a_damaged_index_is_built_again(crawled):
    found("tea")
    [path] = Path("sitecomb-data/p/indexes").glob("text*.sqlite3")
    path.write_bytes(b"rubbish" * 1000)
    assert found("cafe") == ["tea"]


def test_a_read_only_project_is_indexed_in_the_users_cache(crawled, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    access = os.access  # permissions would not stop root
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK and access(path, mode))
    assert found("cafe") == ["tea"]
    assert [path.parts[0] for path in Path().rglob("text*.sqlite3")] == ["cache"]


def test_a_project_in_postgresql_is_searched(database, site):
    publish(site)
    assert found("cafe") == ["tea"]


def test_the_command_takes_words_that_look_like_options(crawled, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["search", "p", "-the", "--max-pages", "--json"])
    assert json.loads(capsys.readouterr().out)["url"] == crawled("/tea")


def test_the_console_shows_hits_as_text(crawled, console):
    wait_until(lambda: "max_pages, NOT &lt;script&gt;" in console.get("/projects/p/runs/1/pages?q=cafe").text)
    assert "NOT &lt;script&gt;" in console.get("/projects/p/runs/1/pages?q=cafe&in_text=1").text
    assert console.get("/api/projects/p/runs/1/search?q=cafe").json()["total"] == 1
