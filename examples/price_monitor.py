"""Watch a shop's prices every hour, and post each change.

sitecomb schedule price_monitor.py -a shop=https://shop.example/ --notify https://chat.example/hooks/secret
sitecomb diff prices --dataset prices
"""

from sitecomb import Spider, schedule


class Prices(Spider):
    """A run that finds no price fails, so a broken selector is posted too."""

    project = "prices"
    expect = {"prices": 1}

    def __init__(self, shop):
        self.shop = shop

    @schedule.cron("0 * * * *")
    def start(self, ctx):
        ctx.dispatch(self.listing, self.shop)

    def listing(self, ctx):
        for product in ctx.page.css(".product"):
            ctx.save({"name": product.get("h2::text"), "price": product.get(".price::text")}, "prices", key="name")
        for href in ctx.page.getall("a.next::attr(href)"):
            ctx.dispatch(self.listing, href)
