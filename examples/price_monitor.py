"""A shop's prices every hour. Each change is posted, and so is a run that finds no price.

sitecomb schedule examples/price_monitor.py -a url=https://shop.example/ --notify https://chat.example/hooks/secret
sitecomb diff prices --dataset prices
"""

from sitecomb import Context, Spider, schedule


class Prices(Spider):
    project = "prices"
    expect = {"prices": 1}
    url: str

    @schedule.cron("0 * * * *")
    def start(self, ctx: Context) -> None:
        ctx.dispatch(self.listing, self.url)

    def listing(self, ctx: Context) -> None:
        for product in ctx.page.css(".product"):
            ctx.save({"name": product.get("h2::text"), "price": product.get(".price::text")}, "prices", key="name")
        ctx.enqueue_links("a.next")
