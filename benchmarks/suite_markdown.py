"""The JDK manual as a folder of Markdown."""

import subprocess
import tempfile

from nginx import MANUALS, serving
from timing import BIN, race, script


def beside_trafilatura(title, root, url, rounds):
    with tempfile.TemporaryDirectory() as storage:
        subprocess.run([BIN / "sitecomb", "crawl", url, "--storage", storage, "--concurrency", "32", "-q"], check=True)
        commands = {
            "sitecomb export": [BIN / "sitecomb", "export", url, "--storage", storage, "-o", "out/", "-q"],
            "trafilatura": script("trafilatura_markdown", root),
        }
        results = race(commands, lambda folder: sum(1 for _ in folder.glob("out/**/*.md")), rounds)
    print(f"\n{title} as Markdown")
    for name, result in results.items():
        ratio = results["trafilatura"].seconds / result.seconds
        print(f"  {name:18}{result.found:7,} files{result.seconds:8.2f} s{result.megabytes:6.0f} MB{ratio:6.1f}x")


def run(rounds):
    root = MANUALS["JDK"][1]
    with serving(root) as url:
        beside_trafilatura("The JDK manual", root, url, rounds)
