"""Print the CPU time that one library takes for a page, parsing included: selector_speed.py LIBRARY SELECTOR..."""

import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))
import wcxb

library, *selectors = sys.argv[1:]
if library == "sitecomb":
    from sitecomb import Page

    def scrape(html):
        page = Page(html, "https://example.com/")
        return [page.get(selector) for selector in selectors]

else:
    from parsel import Selector

    def scrape(html):
        page = Selector(text=html, type="html")
        return [(page.xpath if "/" in selector else page.css)(selector).get() for selector in selectors]


pages = [page.html for page in wcxb.read_pages(wcxb.PAGES)]
started = time.process_time()
for html in pages:
    scrape(html)
print((time.process_time() - started) / len(pages) * 1000)
