"""Scrapy with its default settings, or with AutoThrottle as well. It prints each page's title."""

import sys

import scrapy
from scrapy.crawler import CrawlerProcess

START, *MORE = sys.argv[1:]


class Site(scrapy.Spider):
    name = "site"

    async def start(self):
        yield scrapy.Request(START)

    def parse(self, response):
        print(response.css("title::text").get(), flush=True)
        yield from response.follow_all(css="a")


settings = {"TELNETCONSOLE_ENABLED": False, "LOG_ENABLED": False, "AUTOTHROTTLE_ENABLED": "autothrottle" in MORE}
process = CrawlerProcess(settings)
process.crawl(Site)
process.start()
