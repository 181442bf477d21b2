import sys

from sitecomb import Options, Spider, export_items


class Articles(Spider):
    project = "articles"
    options = Options(concurrency=32)

    def start(self, ctx):
        ctx.dispatch(self.listing, sys.argv[1])

    def listing(self, ctx):
        for href in ctx.page.getall("a::attr(href)"):
            ctx.dispatch(self.article, href)

    def article(self, ctx):
        get = ctx.page.get
        description = get("meta[name=description]::attr(content)")
        ctx.save({"url": ctx.url, "title": get("title::text"), "h1": get("h1 ::text"), "description": description})


Articles().run_sync()
export_items("articles", "out.jsonl")
