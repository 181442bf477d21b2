"""A shop's products, through all the pages of its list. A product may lack any field.

sitecomb run examples/shop.py -a url=https://shop.example/tea
"""

from sitecomb import Context, Spider


class Shop(Spider):
    project = "shop"
    url: str

    def start(self, ctx: Context) -> None:
        ctx.dispatch(self.listing, self.url)

    def listing(self, ctx: Context) -> None:
        ctx.enqueue_links("a.product", handler=self.product)
        ctx.enqueue_links("a[rel=next]")

    def product(self, ctx: Context) -> None:
        price = ctx.page.get(".price::text", re=r"[\d.]+")
        stock = ctx.page.get(".stock::text", default="unknown")
        ctx.save({"url": ctx.url, "name": ctx.page.get("h1::text"), "price": price, "stock": stock})
