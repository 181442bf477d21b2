"""Main content of labelled real pages: how right it is, by type of page, and the CPU time that it takes."""

import subprocess

from timing import script


def run(rounds):
    print("\nMain content of WCXB's pages. sitecomb's model was trained on them: cross-validate for its fair figures.")
    for extractor in ("sitecomb", "trafilatura"):
        if subprocess.run(script("content_scores", extractor)).returncode:
            return  # it has said why, such as that the pages are missing
