"""Pages that need a browser, and the browser's processes."""

import json
from contextlib import suppress
from pathlib import Path

from tests.support.server import Answer


def scripted(script, body='<div id="app"></div>', **more):
    """A page that runs this script."""
    return Answer(f"<!doctype html><title>App</title><body>{body}<script>{script}</script>", **more)


def writing(html):
    """A script that adds this HTML to the page."""
    return f"app.innerHTML += {json.dumps(html)};"


def as_json(value, **more):
    """An answer that holds the value as JSON."""
    return Answer(json.dumps(value), type="application/json", **more)


def descendants(process):
    """Each process beneath that one, with its command line."""
    found = {}
    for children in Path(f"/proc/{process}/task").glob("*/children"):
        with suppress(OSError):
            for child in children.read_text().split():
                found |= {int(child): Path(f"/proc/{child}/cmdline").read_text(), **descendants(child)}
    return found


def is_running(process):
    """Whether the process with this id exists and is no zombie."""
    with suppress(OSError):
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def browsers_among(processes):
    """Neither their helpers nor the scripts that start them."""
    chosen = {each for each, command in processes.items() if "--remote-debugging-pipe" in command}
    return {each for each in chosen if "--type" not in processes[each] and not processes[each].startswith("/bin/")}
