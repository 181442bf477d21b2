"""trafilatura without its slower fallbacks, from the files of a manual to a Markdown file for each."""

import sys
from pathlib import Path

import trafilatura

root = Path(sys.argv[1])
for path in root.rglob("*.html"):
    target = Path("out", path.relative_to(root)).with_suffix(".md")
    target.parent.mkdir(parents=True, exist_ok=True)
    text = trafilatura.extract(path.read_bytes(), fast=True, output_format="markdown", include_links=True)
    target.write_text(text or "")
