"""A project as release 0.1.0 stored it, in format 1, with the site and the spider that made it.

`tests/store/format_1.jsonl` holds its rows. The spider ran twice, `/b` changed in between, and a third run was
stopped in the handler of `/c`.
"""

from sitecomb import Spider, schedule
from tests.support.server import Answer, redirect


def serve_shop(site):
    """Give the site the shop's pages."""
    site["/login"] = '<form method="post" action="/in"><input name="user"><input type="password" name="pw"></form>'
    site["/in"] = redirect("/home", **{"Set-Cookie": "session=1"})
    site.update({"/home": "home", "/a": "a", "/b": "b", "/c": "c", "/terms": "terms"})
    site["/Price.pdf"] = Answer("%PDF", type="application/pdf")


def shop(origin, stop_at=None):
    """The shop's spider. It exits at the page whose URL ends in `stop_at`."""

    class Shop(Spider):
        project = "shop"

        def start(self, ctx):
            ctx.dispatch(self.login, f"{origin}/login")

        def login(self, ctx):
            ctx.submit_form(self.home, {"user": "me", "pw": "correct-horse-battery"})

        def home(self, ctx):
            ctx.dispatch(self.terms, "/terms", headers={"Accept-Language": "de"})
            ctx.download_and_save_file("/Price.pdf", "Price.pdf")
            ctx.dispatch(self.product, "/a", headers={"Accept-Language": "de"})

        @schedule.age(weeks=5000)
        def terms(self, ctx):
            pass

        def product(self, ctx):
            if stop_at and ctx.url.endswith(stop_at):
                raise SystemExit
            ctx.save({"text": ctx.page.text}, "plain")
            ctx.save({"page": ctx.url[-1], "text": ctx.page.text}, "keyed", key="page")
            following = {"a": "/b", "b": "/c", "c": "/a"}[ctx.url[-1]]
            ctx.dispatch(self.product, following, headers={"Accept-Language": "de"})

    return Shop()
