"""A folder of Markdown as a mirror of the site."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from sitecomb import ReplaceRefusedError, export_pages
from tests.support.manual import NAMES, Manual, chapter
from tests.support.running import sitecomb, wait_until
from tests.support.server import Answer, redirect

DOCS = Path("docs")


@pytest.fixture
def manual(site):
    """A manual that has been crawled, and exported to `DOCS`."""
    manual = Manual(site)
    manual.crawl()
    export_pages("p", "docs/")
    return manual


def stamps():
    files = (path for path in DOCS.rglob("*") if path.is_file())
    return {path.relative_to(DOCS).as_posix(): (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}


def touched(**options):
    """Export, and return the names of the files that were written or removed."""
    before = stamps()
    export_pages("p", "docs/", **options)
    return sorted({name for name, _ in before.items() ^ stamps().items()})


@pytest.mark.parametrize("history", ["kept", "lost"])
def test_an_edit_and_a_deletion_touch_two_files(manual, site, history):
    if history == "lost":
        shutil.rmtree("sitecomb-data")
    site["/a"] = chapter("a", "Call it twice.")
    site["/b"] = Answer(chapter("b"), headers={"Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"})
    manual.link_to(*NAMES[:-1])
    manual.crawl()
    assert touched() == ["a.md", "f.md"]
    assert "twice" in (DOCS / "a.md").read_text()
    assert not (DOCS / "f.md").exists()


def test_a_crawl_that_writes_the_folder_removes_files_too(manual, site):
    manual.link_to(*NAMES[:-1])
    assert "1 removed" in sitecomb("crawl", site.url, "--project", "p", "-o", "docs/").stderr
    assert not (DOCS / "f.md").exists()


@pytest.mark.parametrize("history", ["kept", "lost"])
@pytest.mark.parametrize(
    ("routes", "options"),
    [
        ({"/": Answer("<a href=/a>a</a><a href=/b>b</a><a href=/c>c</a>"), "/a": Answer(status=403)}, {"max_depth": 1}),
        ({"/a": Answer(status=500), "/b": Answer(status=403)}, {}),
        ({"/a": Answer(status=404)}, {"max_pages": 3}),
        ({"/a": Answer(status=404)}, {"max_depth": 1}),
        ({}, {"exclude": "/a"}),
    ],
)
def test_nothing_is_removed_for_a_failure_or_after_a_limit(manual, site, routes, options, history):
    if history == "lost":
        shutil.rmtree("sitecomb-data")
    site.update(routes)
    manual.crawl(**options)
    export_pages("p", "docs/", force=True)
    assert len(stamps()) == 1 + len(NAMES)


def test_a_collapsed_run_removes_files_only_by_force(manual):
    manual.link_to("a")
    manual.crawl()
    with pytest.raises(ReplaceRefusedError):
        export_pages("p", "docs/")
    assert len(stamps()) == 1 + len(NAMES)
    assert touched(force=True) == [f"{name}.md" for name in NAMES[1:]]


def test_another_crawls_files_stay(manual, site):
    site["/island"] = chapter("island")
    assert sitecomb("crawl", site("/island"), "--project", "other", "-o", "docs/").returncode == 0
    assert len(stamps()) == 2 + len(NAMES)
    assert touched() == []


@pytest.mark.parametrize("answer", [chapter("a", "Call it twice."), Answer(status=404)])
@pytest.mark.parametrize("edit", [("About", "All about"), ("title:", "tags: [x]\ntitle:"), ("\n\n", "\n\n\n")])
def test_an_edited_file_and_a_copy_are_left_alone(manual, site, answer, edit, caplog):
    shutil.copy(DOCS / "a.md", DOCS / "copy.md")
    (DOCS / "a.md").write_text((DOCS / "a.md").read_text().replace(*edit))
    site["/a"] = answer
    manual.crawl()
    assert touched() == []
    assert "a.md as it was, since it has been edited" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_line_ends_of_a_checkout_on_windows_are_no_edit(manual, site, encoding):
    for path in DOCS.iterdir():
        path.write_text(path.read_text(), encoding, newline="\r\n")
    site["/a"] = chapter("a", "Call it twice.")
    manual.link_to(*NAMES[:-1])
    manual.crawl()
    assert touched() == ["a.md", "f.md"]


def test_a_link_in_a_files_place_is_left_alone(manual, site):
    (DOCS / "a.md").rename("elsewhere.md")
    (DOCS / "a.md").symlink_to("../elsewhere.md")
    site["/a"] = Answer(status=404)
    manual.crawl()
    assert touched() == []


def test_a_moved_page_takes_the_name_that_it_leaves_and_a_failing_page_keeps_its_own(manual, site):
    site.update({"/a": redirect("/a.html", 301), "/a.html": chapter("a")})
    site.update({"/b": Answer(status=403), "/b.html": chapter("other")})
    manual.link_to(*NAMES, "b.html")
    manual.crawl()
    moved, other = touched()
    assert (moved, other[:2]) == ("a.md", "b-")


def write_as_released(site, name, more=""):
    head = f'url: "{site(f"/{name}")}"\ntitle: "{name} | Manual"\nfetched_at: "2027-01-02T09:30:00+00:00"'
    body = (DOCS / f"{name}.md").read_text().partition("\n---\n")[2]
    (DOCS / f"{name}.md").write_text(f"---\n{head}\n---\n{body}{more}")


def test_the_releases_files_are_taken_over_unless_their_words_were_edited(manual, site):
    for name, more in {"a": "", "b": "My note", "e": "About e.", "f": ""}.items():
        write_as_released(site, name, more)
    site.update({"/a": chapter("a", "Call it twice."), "/b": chapter("b", "Call it twice.")})
    manual.link_to(*NAMES[:-2])
    manual.crawl()
    assert touched() == ["a.md", "f.md"]


def test_links_between_pages_can_be_relative(site):
    more = f"""<p><a href=/b#usage>b</a> <a href=/old>c</a> <a href="/sub/x (1)">x</a> <a href=/404>no</a></p>
        <pre>[code]({site("/b")})</pre>"""
    manual = Manual(site)
    site.update({"/a": chapter("a", more=more), "/old": redirect("/c")})
    site["/sub/x%20(1)"] = chapter("x", more="<a href=/>home</a>")
    manual.crawl()
    export_pages("p", "docs/", relative_links=True)

    text = (DOCS / "a.md").read_text().replace(site.origin, "SITE")
    assert "[b](b.md#usage) [c](c.md) [x](sub/x%20%281%29.md) [no](SITE/404)" in text
    assert "[code](SITE/b)" in text
    assert "[home](../index.md)" in (DOCS / "sub/x (1).md").read_text()


def test_an_export_that_was_killed_is_finished_by_the_next(site, forked):
    names = [f"n{number}" for number in range(150)]
    manual = Manual(site)
    site.update({f"/{name}": chapter(name) for name in names})
    manual.link_to(*names)
    manual.crawl()

    process = forked.start("export", "p", "-o", "docs/")
    wait_until((DOCS / "n1.md").exists)
    os.kill(process.pid, signal.SIGKILL)
    process.wait()

    export_pages("p", "docs/")
    export_pages("p", "whole/")
    assert {path.name: path.read_text() for path in DOCS.iterdir()} == {
        path.name: path.read_text() for path in Path("whole").iterdir()
    }


@pytest.mark.parametrize("url", ["http:old", "http://example.com", "https:///", "httpx"])
def test_a_file_with_a_malformed_url_is_left_alone(manual, url):
    (DOCS / "mine.md").write_text(f'---\nurl: "{url}"\n---\n')
    assert touched() == []
