"""Scrapling at its quickest: uvloop, no browser's fingerprint, and known links dropped by hand."""

import json
import logging
import sys
from pathlib import Path
from urllib.parse import urljoin

from scrapling.fetchers import FetcherSession
from scrapling.spiders import Request, Spider

START, OUTPUT = sys.argv[1:]
seen = {START}


class Site(Spider):
    name = "site"
    start_urls = (START,)
    concurrent_requests = 32

    def configure_sessions(self, manager):
        manager.add("default", FetcherSession(impersonate=None, stealthy_headers=False))

    async def parse(self, response):
        if response.status != 200 or "html" not in response.headers.get("content-type", ""):
            return
        yield {"url": response.url, "title": response.xpath("//title/text()").get()}

        # lxml's own tree is quicker than wrapping each link in a Selector.
        hrefs = {href.partition("#")[0] for href in response._root.xpath("//a/@href", smart_strings=False)}
        urls = {urljoin(response.url, href) for href in hrefs} - seen
        seen.update(urls)
        for url in urls:
            if url.startswith(START):
                yield Request(url, callback=self.parse)


logging.disable()
items = Site().start(use_uvloop=True).items
Path(OUTPUT).write_text("".join(json.dumps(item) + "\n" for item in items))
