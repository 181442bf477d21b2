"""Submits the console's form in Chromium, and keeps the live page open until the crawl has finished."""

import json
import shutil
import sys
import time

from playwright.sync_api import sync_playwright

CONSOLE, START = sys.argv[1:]

with sync_playwright() as playwright:
    tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    tab.goto(CONSOLE)
    tab.get_by_text("More options").click()
    for label, text in {"URL": START, "Max depth (0 is the page alone)": "", "Requests at once": "32"}.items():
        tab.get_by_label(label, exact=True).fill(text)
    time.sleep(2)  # for the browser to finish starting
    submitted = time.time()
    tab.keyboard.press("Enter")
    tab.wait_for_function("() => document.querySelector('#links td')", polling=20)
    first = time.time() - submitted
    tab.wait_for_function("() => document.querySelector('h1 .finished')", polling=500, timeout=300_000)
    print(json.dumps(first))
