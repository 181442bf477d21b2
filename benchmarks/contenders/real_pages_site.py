"""Write the real pages of WCXB into a folder as one site, in which no address leads to another host."""

import sys
import zlib
from pathlib import Path
from urllib.parse import urljoin

import turbohtml

sys.path.insert(0, str(Path(__file__).parents[1]))
from wcxb import PAGES, read_pages

# These would lead a crawler elsewhere, or make crawlers differ in what they follow.
STEERING = (
    "base, iframe, frame, area, meta[http-equiv], meta[charset], meta[name*=bot i], link[rel=canonical], link[hreflang]"
)

root = Path(sys.argv[1])
pages = list(read_pages(PAGES))


def name_for(address):
    """Equal addresses get the same page, so that a site's menus still repeat."""
    return f"/{zlib.crc32(address.encode(errors='replace')) % len(pages)}.html"


for number, page in enumerate(pages):
    document = turbohtml.parse(page.html)
    document.remove(STEERING)
    links = [(link, link.attr("href")) for link in document.select("a[href]")]
    document.rewrite_links(lambda _: "/file")
    for link, href in links:
        link.attrs["href"] = href if href.startswith("#") else name_for(urljoin(page.url, "/") + href)
    (root / f"{number}.html").write_text(f'<!doctype html><meta charset="utf-8">{document.root.html}', errors="replace")

listed = "".join(f'<li><a href="{number}.html">Page {number}</a>' for number in range(len(pages)))
(root / "index.html").write_text(f"<!doctype html><title>Real pages</title><ul>{listed}</ul>")
