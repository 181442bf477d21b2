"""Spiders for tests: made of functions, or written to a file."""

import textwrap
import time
from pathlib import Path

from sitecomb import Options, Spider, UsageError, export_items
from tests.support.running import Names, read_lines


def spider(*urls, project="p", options=None, **methods):
    """One whose `start` dispatches the URLs to `page`, unless it is given its own."""

    def start(self, ctx):
        for url in urls:
            ctx.dispatch(self.page, url)

    members = {"project": project, "options": options or Options(), "resolver": Names(), "start": start}
    return type("Made", (Spider,), members | methods)()


def saving():
    """A new method that saves its page's path, for decorators to mark."""

    def page(self, ctx):
        ctx.save({"path": "/" + ctx.url.split("/", 3)[3], "status": ctx.response.status})

    return page


def items(project="p", dataset="default"):
    """A dataset's items, or none if it does not exist yet."""
    try:
        export_items(project, "items.jsonl", dataset=dataset)
    except UsageError:
        return []
    return read_lines("items.jsonl")


def paths(project="p"):
    """The sorted paths that `saving` has saved."""
    return sorted(item["path"] for item in items(project))


def files(project="p"):
    """The content of each saved file, by its name."""
    root = Path("sitecomb-data", project, "files")
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def write_spider(name, source, **values):
    """`$name` in the source stands for a value."""
    for key, value in values.items():
        source = source.replace(f"${key}", str(value))
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(f"from sitecomb import Spider, schedule\n{textwrap.dedent(source)}")
    return name


def move_clock(monkeypatch, seconds):
    """Move this process's wall clock forward."""
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + seconds)
