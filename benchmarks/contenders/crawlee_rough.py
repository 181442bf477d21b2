"""Crawlee with its default settings. It prints each page's title."""

import asyncio
import logging
import sys

from crawlee.crawlers import ParselCrawler


async def main():
    crawler = ParselCrawler(configure_logging=False)

    @crawler.router.default_handler
    async def page(context):
        print(context.selector.css("title::text").get(), flush=True)
        await context.enqueue_links()

    await crawler.run([sys.argv[1]])


logging.disable()
asyncio.run(main())
