"""The orders of two accounts, each in a session of its own.

ALICE_PASSWORD=... BOB_PASSWORD=... sitecomb run examples/accounts.py -a url=https://shop.example/login
"""

import os

from sitecomb import Context, Spider


class Accounts(Spider):
    project = "accounts"
    url: str

    def start(self, ctx: Context) -> None:
        for user in ("alice", "bob"):
            ctx.dispatch(self.login, self.url, session=user)

    def login(self, ctx: Context) -> None:
        user = ctx.request.session
        ctx.submit_form(self.orders, {"user": user, "password": os.environ[f"{user}_password".upper()]})

    def orders(self, ctx: Context) -> None:
        for order in ctx.page.getall(".order::text"):
            ctx.save({"user": ctx.request.session, "order": order})
        ctx.enqueue_links("a[rel=next]")
