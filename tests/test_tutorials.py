"""The README's first command and the tutorials, followed step by step on the sample site."""

import functools
import http.server
import os
import re
import shlex
import shutil
import threading
from pathlib import Path

import pytest

from tests.support.running import ROOT, sitecomb

TUTORIALS = sorted((ROOT / "docs/tutorials").glob("*.md"))
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture
def sample():
    """A copy of the sample site. It is dated long ago, so that an edit gives its file a new Last-Modified."""
    folder = shutil.copytree(ROOT / "examples/site", Path("site").absolute())
    for path in folder.rglob("*"):
        os.utime(path, (1_700_000_000, 1_700_000_000))
    return folder


@pytest.fixture
def host(sample):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=sample)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def check_output(command, shown):
    """A command prints the lines that are shown for it, where "…" stands for any text."""
    result = sitecomb(*shlex.split(command)[1:])
    printed = result.stdout + result.stderr
    for line in filter(None, shown.splitlines()):
        pattern = ".*".join(map(re.escape, line.split("…")))
        assert re.search(f"^{pattern}$", printed, re.MULTILINE), f"{command} printed:\n{printed}"
    return result


def apply_edit(edit):
    header, old, new = edit.splitlines()
    path = Path(header.removeprefix("--- "))
    text = path.read_text("utf-8")
    assert old[1:] in text
    path.write_text(text.replace(old[1:], new[1:]), "utf-8")


@pytest.mark.parametrize("tutorial", TUTORIALS, ids=lambda page: page.stem)
def test_a_tutorial_gives_what_it_shows(tutorial, host):
    text = tutorial.read_text("utf-8").replace("localhost:8000", host)
    for language, block in BLOCK.findall(text):
        if language == "python":
            name = block.splitlines()[0].removeprefix("# ")
            Path(name).write_text(block, "utf-8")
        elif language == "diff":
            apply_edit(block)
        elif language == "console":
            for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                check_output(*step.split("\n", 1))


def test_the_first_command_of_the_readme_needs_no_network():
    shutil.copytree(ROOT / "examples/site", "examples/site")
    (_, commands), (_, shown), *_ = BLOCK.findall((ROOT / "README.md").read_text("utf-8"))
    result = check_output(commands.split("&&")[-1], shown)
    assert result.returncode == 0
