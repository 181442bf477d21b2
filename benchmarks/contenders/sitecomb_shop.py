import os

from sitecomb import Options, Spider, export_items, schedule


class Shop(Spider):
    project = "shop"
    options = Options(concurrency=32)

    def start(self, ctx):
        ctx.dispatch(self.listing, os.environ["SHOP"])

    def listing(self, ctx):
        for link in ctx.page.css("ul.products h3 a"):
            ctx.dispatch(self.product, link.attrs["href"])
        for link in ctx.page.css(".pager a"):
            ctx.dispatch(self.listing, link.attrs["href"])

    @schedule.return_result("products")
    def product(self, ctx):
        first = ctx.page.css_first
        return {
            "name": first("h1").text,
            "price": first(".buy .price").text,
            "sku": first("table.facts td.sku").text,
            "image": first(".gallery img").attrs["src"],
            "description": first("#description p").text,
        }


if __name__ == "__main__":
    Shop().run_sync()
    export_items("shop", "out.jsonl", dataset="products")
