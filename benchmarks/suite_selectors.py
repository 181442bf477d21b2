"""`page.get` beside parsel on the real pages of WCXB: its speed, and where the results differ."""

import statistics
import subprocess

from timing import script

JOBS = {
    "One field by CSS": ["h1::text"],
    "One field by XPath": ["//h1/text()"],
    "Five fields": [
        "title::text",
        "h1::text",
        "meta[name=description]::attr(content)",
        ".price::text",
        "p a::attr(href)",
    ],
}


def run(rounds):
    print("\nCPU for a page, parsing included")
    for name, selectors in JOBS.items():
        # Each has its own process. In one, each library would pay for the memory that the other has freed.
        turns = [(milliseconds("sitecomb", selectors), milliseconds("parsel", selectors)) for _ in range(rounds)]
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        print(f"  {name:20}sitecomb{ours:6.2f} ms   parsel{theirs:6.2f} ms{theirs / ours:6.1f}x")
    subprocess.run(script("selector_differences"), check=True)


def milliseconds(library, selectors):
    return float(subprocess.check_output(script("selector_speed", library, *selectors)))
