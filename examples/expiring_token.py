"""All the records of an API whose token expires on the way.

API_SECRET=... sitecomb run examples/expiring_token.py -a url=https://api.example/items
"""

import os

from sitecomb import Context, Request, Spider, schedule


class Api(Spider):
    project = "api"
    url: str
    token = ""

    def before_request(self, request: Request) -> None:
        request.headers["Authorization"] = f"Bearer {self.token}"

    def start(self, ctx: Context) -> None:
        ctx.dispatch(self.page, self.url)

    @schedule.handle_non_200(401)
    def page(self, ctx: Context) -> None:
        if ctx.response.status == 401:
            secret = {"secret": os.environ["API_SECRET"]}
            ctx.dispatch(self.renew, "/token", json=secret, meta={"url": ctx.url}, again=True)
            return
        answer = ctx.response.json()
        for item in answer["items"]:
            ctx.save(item)
        if answer["next"]:
            ctx.dispatch(self.page, answer["next"])

    def renew(self, ctx: Context) -> None:
        self.token = ctx.response.json()["token"]
        ctx.dispatch(self.page, ctx.meta["url"], again=True)
