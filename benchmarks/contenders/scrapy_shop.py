import os

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy_settings import tuned


class Shop(scrapy.Spider):
    name = "shop"

    async def start(self):
        yield scrapy.Request(os.environ["SHOP"])

    def parse(self, response):
        for href in response.css("ul.products h3 a::attr(href)").getall():
            yield response.follow(href, self.product)
        for href in response.css(".pager a::attr(href)").getall():
            yield response.follow(href)

    def product(self, response):
        return {
            "name": response.css("h1::text").get(),
            "price": response.css(".buy .price::text").get(),
            "sku": response.css("table.facts td.sku::text").get(),
            "image": response.css(".gallery img::attr(src)").get(),
            "description": response.css("#description p::text").get(),
        }


process = CrawlerProcess(tuned("out.jsonl"))
process.crawl(Shop)
process.start()
