"""The articles of an RSS feed, each with the text of its page.

sitecomb run examples/feed.py -a url=https://news.example/rss.xml
"""

from sitecomb import Context, Spider


class Feed(Spider):
    project = "feed"
    url: str

    def start(self, ctx: Context) -> None:
        ctx.dispatch(self.feed, self.url)

    def feed(self, ctx: Context) -> None:
        for entry in ctx.page.css("item"):
            fields = {"title": entry.get("title::text"), "date": entry.get("pubDate::text")}
            for link in entry.getall("link::text"):
                ctx.dispatch(self.article, link, meta=fields)

    def article(self, ctx: Context) -> None:
        ctx.save({**ctx.meta, "url": ctx.url, "text": ctx.page.markdown})
