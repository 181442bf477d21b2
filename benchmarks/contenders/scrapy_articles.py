import sys

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy_settings import tuned


class Articles(scrapy.Spider):
    name = "articles"
    start_urls = (sys.argv[1],)

    def parse(self, response):
        return response.follow_all(css="a", callback=self.article)

    def article(self, response):
        return {
            "url": response.url,
            "title": response.css("title::text").get(),
            "h1": response.css("h1 ::text").get(),
            "description": response.css("meta[name=description]::attr(content)").get(),
        }


process = CrawlerProcess(tuned("out.jsonl"))
process.crawl(Articles)
process.start()
