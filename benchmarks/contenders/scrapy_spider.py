"""Scrapy, with tuned settings.

With `follow`, Scrapy's own scheduler drops the links that it has seen. With `filter`, the spider does
that by hand before any Request is built, which is much quicker but cannot be resumed.
"""

import sys
from urllib.parse import urljoin

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse
from scrapy_settings import tuned

START, OUTPUT, LINKS = sys.argv[1:]


class Site(scrapy.Spider):
    name = "site"

    async def start(self):
        self.seen = {START}
        yield scrapy.Request(START)

    def parse(self, response):
        if not isinstance(response, HtmlResponse):
            return
        yield {"url": response.url, "title": response.xpath("//title/text()").get()}
        hrefs = response.xpath("//a/@href").getall()
        if LINKS == "follow":
            urls = [url for url in map(response.urljoin, hrefs) if url.startswith(START)]
        else:
            urls = {urljoin(response.url, href) for href in {href.partition("#")[0] for href in hrefs}} - self.seen
            urls = {url for url in urls if url.startswith(START)}
            self.seen |= urls
        yield from map(scrapy.Request, urls)


process = CrawlerProcess(tuned(OUTPUT))
process.crawl(Site)
process.start()
