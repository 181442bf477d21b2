"""The built-in crawl, stopped once it knows a million URLs."""

import asyncio
import sys

from sitecomb import crawl_site


def on_progress(progress):
    if progress.done + progress.queued > 1_000_000:
        sys.exit(0)


asyncio.run(crawl_site(sys.argv[1], on_progress=on_progress))
