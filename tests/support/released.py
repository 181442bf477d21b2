"""A project as release 0.1.0 stored it, in format 1, with the site and the spider that made it.

`tests/store/format_1.jsonl` holds its rows. The spider ran twice, `/b` changed in between, and a third run was
stopped in the handler of `/c`.
"""

import json

import pytest
import zstandard

from sitecomb import Spider, schedule
from sitecomb.store.postgres import schema as postgres_schema
from sitecomb.store.projects import open_store
from sitecomb.store.sql import schema
from tests.support.server import Answer, redirect


def restore(project, rows, host):
    """Make a project in format 1 from a file of its rows, with this host in place of `HOST`."""
    with pytest.MonkeyPatch.context() as first_version:
        first_version.setattr(schema, "MIGRATIONS", schema.MIGRATIONS[:1])
        first_version.setattr(schema, "VERSION", 1)
        first_version.setattr(postgres_schema, "_OWN", postgres_schema._OWN[:1])
        with open_store(None, project, create=True) as store:
            db = store._db
            for table, row in _stored_rows(rows, host):
                db.execute(
                    f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values()
                )
            for table in ("requests", "contents", "items") if store.cluster else ():
                db.query(f"SELECT setval('{table}_id_seq', (SELECT max(id) FROM {table}))")


def _stored_rows(rows, host):
    for line in rows.read_text().replace("HOST", host).splitlines():
        table, row = json.loads(line).values()
        yield (
            table,
            {name: zstandard.compress(v["zstd"].encode()) if isinstance(v, dict) else v for name, v in row.items()},
        )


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
