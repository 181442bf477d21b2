"""Crawlee at its quickest: Parsel, uvloop, storage in memory, and full concurrency from the start."""

import json
import logging
import sys
from pathlib import Path

import uvloop
from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler
from crawlee.storage_clients import MemoryStorageClient

START, OUTPUT = sys.argv[1:]


async def main():
    crawler = ParselCrawler(
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(min_concurrency=32, desired_concurrency=32, max_concurrency=32),
        use_session_pool=False,
        retry_on_blocked=False,
        configure_logging=False,
    )
    records = []

    @crawler.router.default_handler
    async def page(context):
        if "html" in context.http_response.headers.get("content-type", ""):
            records.append({"url": context.request.url, "title": context.selector.xpath("//title/text()").get()})
            await context.enqueue_links(strategy="same-origin")

    await crawler.run([START])
    Path(OUTPUT).write_text("".join(json.dumps(record) + "\n" for record in records))


logging.disable()
uvloop.run(main())
