"""Read a whole sitemap first, then crawl just its pages into pages.csv.

python examples/sitemap_list.py https://example.com/sitemap.xml
"""

import asyncio
import sys

from sitecomb import Context, Crawler, Sitemap


async def main(sitemap_url: str) -> None:
    crawler = Crawler()

    @crawler.handler
    def page(ctx: Context) -> None:
        ctx.save({"url": ctx.url, "title": ctx.page.title})

    sitemap = await Sitemap.load(sitemap_url)
    await crawler.add_requests(sitemap.urls)
    await crawler.run()
    print(f"Wrote {crawler.export('pages.csv')} pages to pages.csv")


asyncio.run(main(sys.argv[1]))
