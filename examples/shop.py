"""A shop's products, through all the pages of its list. A field that a product lacks is None.

sitecomb run examples/shop.py -a url=https://shop.example/tea
"""

from sitecomb import Context, Spider


class Shop(Spider):
    project = "shop"

    def __init__(self, url: str) -> None:
        self.url = url

    def start(self, ctx: Context) -> None:
        ctx.dispatch(self.listing, self.url)

    def listing(self, ctx: Context) -> None:
        ctx.enqueue_links("a.product", handler=self.product)
        ctx.enqueue_links("a[rel=next]")

    def product(self, ctx: Context) -> None:
        item = {
            "url": ctx.url,
            "name": ctx.page.get("h1::text"),
            "price": ctx.page.get(".price::text", re=r"[\d.]+"),
            "stock": ctx.page.get(".stock::text", default="unknown"),
            "tags": ctx.page.getall(".tags li::text"),
        }
        ctx.save(item)
