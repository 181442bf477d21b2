"""Go through a sitemap's URLs while its files are still loading. Nothing is stored.

python examples/sitemap_loader.py https://example.com/sitemap.xml
"""

import asyncio
import sys

from sitecomb import SitemapRequestLoader


async def main(sitemap_url: str) -> None:
    loader = await SitemapRequestLoader.open([sitemap_url], exclude=["/tag/**"])
    async for request in loader:
        print(request.url)
        await loader.mark_request_as_handled(request)
    if not loader.is_sitemap_fully_loaded():
        sys.exit(f"Some files could not be read: {loader.errors}")


asyncio.run(main(sys.argv[1]))
