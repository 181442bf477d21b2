"""Chromium without the pages of its own address bar."""

import shlex
import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import expect, sync_playwright

# Even when headless, Chromium prepares the drop-down of its address bar, which nearly doubles the cost of a start.
# Only the last --disable-features counts, so the script adds to Playwright's.
_LAUNCHER = """#!/bin/sh
for argument; do
    case "$argument" in
        --disable-features=*) argument="$argument,WebUIOmniboxPopup,WebUIOmniboxAimPopup" ;;
    esac
    shift
    set -- "$@" "$argument"
done
exec {program} "$@"
"""


def find_chromium():
    """The installed browser's program, or None."""
    return shutil.which("chromium") or shutil.which("google-chrome")


def write_launcher(folder):
    """Write a script named `chromium` that starts the installed browser, and return its path."""
    launcher = folder / "chromium"
    launcher.write_text(_LAUNCHER.format(program=shlex.quote(find_chromium())))
    launcher.chmod(0o755)
    return launcher


@contextmanager
def launched(launcher):
    """A browser for a test to drive. While it runs, Playwright holds this thread's event loop."""
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright, closing(playwright.chromium.launch(executable_path=launcher)) as browser:
        yield browser
