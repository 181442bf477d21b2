"""Score one extractor on labelled pages: content_scores.py sitecomb|trafilatura"""

import sys
import time
from pathlib import Path
from statistics import mean

sys.path.append(str(Path(__file__).parents[1]))

import wcxb


def with_sitecomb(page):
    from sitecomb import Page

    return Page(page.html, page.url).markdown


def with_trafilatura(page):
    import trafilatura

    return trafilatura.extract(page.html, url=page.url) or ""


name = sys.argv[1]
extract = {"sitecomb": with_sitecomb, "trafilatura": with_trafilatura}[name]
extract(next(wcxb.read_pages(wcxb.PAGES)))  # imports are not timed

scores = []
seconds = []
for page in wcxb.read_pages(wcxb.PAGES):
    started = time.process_time()
    text = extract(page)
    seconds.append((page.type, time.process_time() - started))
    scores.append((page.type, wcxb.score(text, page.text)))

print(name)
wcxb.print_scores(scores)
times = (f"{kind} {1000 * mean(values):.1f}" for kind, values in wcxb.by_type(seconds).items())
print(f"  ms of CPU a page: {', '.join(times)}")
