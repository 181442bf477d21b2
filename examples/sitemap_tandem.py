"""Crawl a sitemap's pages and the pages that they link, from one durable queue, into pages.csv.

python examples/sitemap_tandem.py https://example.com/sitemap.xml
"""

import asyncio
import sys

from sitecomb import Context, Crawler, SitemapRequestLoader


async def main(sitemap_url: str) -> None:
    loader = await SitemapRequestLoader.open([sitemap_url])
    crawler = Crawler(request_manager=await loader.to_tandem())

    @crawler.handler
    def page(ctx: Context) -> None:
        ctx.save({"url": ctx.url, "title": ctx.page.title})
        ctx.enqueue_links()

    await crawler.run()
    print(f"Wrote {crawler.export('pages.csv')} pages to pages.csv")


asyncio.run(main(sys.argv[1]))
