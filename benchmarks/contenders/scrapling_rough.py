"""Scrapling with its default settings, or with its AutoThrottle as well. It prints each page's title."""

import logging
import sys

from scrapling.spiders import Spider

START, *MORE = sys.argv[1:]


class Site(Spider):
    name = "site"
    start_urls = (START,)
    autothrottle_enabled = "autothrottle" in MORE

    async def parse(self, response):
        if response.status != 200:
            return
        print(response.css("title::text").get(), flush=True)
        for href in response.css("a::attr(href)").getall():
            yield response.follow(href)


logging.disable()
Site().start()
