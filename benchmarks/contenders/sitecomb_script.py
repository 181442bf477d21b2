import sys

from sitecomb import Crawler

crawler = Crawler(concurrency=32)


@crawler.handler
def page(ctx):
    ctx.save({"url": ctx.url, "title": ctx.page.title})
    ctx.enqueue_links()


crawler.run_sync([sys.argv[1]])
crawler.export(sys.argv[2])
