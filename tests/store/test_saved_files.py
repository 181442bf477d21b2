"""Every file is kept, wherever and under whatever name."""

import os
from pathlib import Path

import pytest

from tests.support.running import crawl
from tests.support.server import Answer, links
from tests.support.spiders import files, spider, write_spider


def serve_files(site, *paths):
    site["/"] = links(*paths)
    site.update({path: Answer(path, type="application/pdf") for path in paths})


@pytest.mark.parametrize("storage", [None, "database"])
def test_downloads_whose_names_differ_only_in_case_keep_distinct_names_in_every_run(site, request, storage):
    if storage:
        request.getfixturevalue(storage)
    paths = ["/Report.pdf", "/report.pdf", "/caf%C3%A9/a.pdf", "/CAFE%CC%81/a.pdf"]
    serve_files(site, *paths)
    crawls = [crawl(site.url, download="*.pdf", refetch=True, project="p") for _ in range(2)]
    names = [crawls[0][path]["file"] for path in paths]
    assert [crawls[1][path]["file"] for path in paths] == names
    assert sum("-" in Path(name).name for name in names) == 2
    assert [Path(crawls[1].summary.folder, name).read_text() for name in names] == paths


@pytest.mark.parametrize("ignores_case", [False, True])
def test_a_handlers_names_are_changed_only_where_the_disk_would_take_them_for_one(site, caplog, ignores_case):
    def start(self, ctx):
        ctx.save_file("Report.pdf", "first")
        ctx.save_file("report.pdf", "second")

    Path("sitecomb-data/p/staged").mkdir(parents=True)
    if ignores_case and not Path("sitecomb-data/p/STAGED").exists():
        Path("sitecomb-data/p/STAGED").symlink_to("staged")  # which is how such a disk answers
    spider(start=start).run_sync()
    assert sorted(files().values()) == [b"first", b"second"]
    assert ("report.pdf" in files()) != ignores_case
    assert ("in other letter case" in caplog.text) == ignores_case


def test_a_file_whose_path_is_too_long_for_the_system_is_kept_and_its_record_says_where(site, database, monkeypatch):
    deep = Path.cwd().joinpath(*["d" * 199] * ((os.pathconf("/", "PC_PATH_MAX") - 400) // 200))
    monkeypatch.setenv("SITECOMB_STORAGE", f"{database}{'&' if '?' in database else '?'}files={deep}")
    path = f"/{'/'.join(['n' * 150] * 5)}.pdf"
    serve_files(site, path)
    crawled = crawl(site.url, download="*.pdf", project="p")
    assert "/" not in crawled[path]["file"]
    assert Path(crawled.summary.folder, crawled[path]["file"]).read_text() == path


SAVER = """
    class Saver(Spider):
        project = "p"

        def start(self, ctx):
            for number in range(60):
                ctx.dispatch(self.page, f"$url/{number}")

        def page(self, ctx):
            name = ctx.url.rpartition("/")[2]
            ctx.$call
"""


@pytest.mark.parametrize("call", ["save_file(name, name)", "download_and_save_file(f'/file/{name}', name)"])
def test_a_worker_with_another_folder_leaves_the_files_to_the_others(site, database, forked, call):
    site["*"] = Answer("x", delay=0.25)
    path = Path(write_spider("saver.py", SAVER, url=site.origin, call=call)).absolute()
    Path("elsewhere").mkdir()
    worker = forked.start("worker", path, "--wait", 60, cwd="elsewhere")
    leader = forked.start("run", path, "--total-concurrency", 2)
    forked.succeed(leader)
    assert "is not the folder in which the crawl keeps its files" in forked.ends(worker)[1]
    assert len(list(Path("sitecomb-files/p/files").iterdir())) == 60
    assert list(Path("elsewhere").iterdir()) == []
