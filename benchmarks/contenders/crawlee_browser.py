"""Crawlee's PlaywrightCrawler at its quickest: storage in memory, no fingerprints, and all its tabs from the start."""

import json
import logging
import shutil
import sys
from pathlib import Path

import uvloop
from crawlee import ConcurrencySettings
from crawlee.crawlers import PlaywrightCrawler
from crawlee.storage_clients import MemoryStorageClient

START, OUTPUT, TABS = sys.argv[1], sys.argv[2], int(sys.argv[3])


async def main():
    crawler = PlaywrightCrawler(
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(min_concurrency=TABS, desired_concurrency=TABS, max_concurrency=TABS),
        browser_launch_options={"executable_path": shutil.which("chromium"), "chromium_sandbox": False},
        fingerprint_generator=None,
        use_session_pool=False,
        retry_on_blocked=False,
        configure_logging=False,
    )
    records = []

    @crawler.pre_navigation_hook
    async def block(context):
        await context.block_requests(url_patterns=[".png", ".woff2", ".mp4"])

    @crawler.router.default_handler
    async def page(context):
        await context.page.wait_for_selector("main p", state="attached")  # it is told what to wait for, and we are not
        records.append({"url": context.request.url, "text": await context.page.inner_text("body")})
        await context.enqueue_links(strategy="same-origin")

    await crawler.run([START])
    Path(OUTPUT).write_text("".join(json.dumps(record) + "\n" for record in records))


logging.disable()
uvloop.run(main())
