"""What a killed process leaves in an output folder."""

import subprocess
import sys
from pathlib import Path

import pytest

from sitecomb import export_pages, write_sitemap
from sitecomb.store.files import replacing
from tests.support.running import crawl

WRITER = """if True:
    import sys
    from sitecomb.store.files import replacing

    with replacing("public/sitemap-7.xml"):
        print(flush=True)
        sys.stdin.read()
"""


@pytest.fixture
def writer():
    """A process that is in the middle of writing a file in public/."""
    Path("public").mkdir()
    with subprocess.Popen([sys.executable, "-c", WRITER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


def hidden():
    return [path.name for path in Path("public").glob(".*")]


def publish():
    write_sitemap(["https://example.test/"], "public/sitemap.xml")


def test_the_next_sitemap_clears_what_a_killed_one_left(writer):
    writer.kill()
    writer.wait()
    assert hidden()
    publish()
    assert not hidden()


def test_files_that_are_still_being_written_stay(writer):
    with replacing("public/other.xml"):
        publish()
        assert len(hidden()) == 2


def test_a_markdown_folder_loses_the_releases_leftovers_and_keeps_the_users_files(site):
    site["/"] = "<p>Home"
    crawl(site.url)
    Path("public").mkdir()
    for name in (".sitemap-1.xml.0a1b2c3d.part", ".notes.part"):
        Path("public", name).touch()
    export_pages(site.host, "public/")
    assert hidden() == [".notes.part"]
