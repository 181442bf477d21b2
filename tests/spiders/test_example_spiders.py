"""The spiders in examples/."""

import json
from urllib.parse import parse_qsl

from sitecomb import Options, run_spiders
from tests.support.running import ROOT
from tests.support.server import Answer, redirect
from tests.support.spiders import items


def run(example, url):
    [summary] = run_spiders(ROOT / "examples" / example, Options(arguments={"url": url}))
    assert summary.complete
    return items(summary.project)


def test_the_shop_has_every_page_and_survives_missing_fields(site):
    site["/tea"] = '<a class="product" href="/green">Green</a> <a rel="next" href="?page=2">Next</a>'
    site["/tea?page=2"] = '<a class="product" href="/black">Black</a>'
    site["/green"] = '<h1>Green</h1><p class="price">€ 4.50</p><p class="stock">3</p>'
    site["/black"] = "<h1>Black</h1>"
    assert run("shop.py", site("/tea")) == [
        {"url": site("/green"), "name": "Green", "price": "4.50", "stock": "3"},
        {"url": site("/black"), "name": "Black", "price": None, "stock": "unknown"},
    ]


def test_the_api_gives_every_record_though_its_tokens_expire(site, monkeypatch):
    uses_left = {}

    def token(hit):
        assert json.loads(hit.body) == {"secret": "hush"}
        name = f"t{len(uses_left)}"
        uses_left[f"Bearer {name}"] = 3
        return Answer(json.dumps({"token": name}), type="application/json")

    def page(hit):
        bearer = hit.headers["authorization"]
        if not uses_left.get(bearer):
            return Answer(status=401)
        uses_left[bearer] -= 1
        first = int(hit.path.partition("=")[2])
        following = f"/items?cursor={first + 2}" if first < 18 else None
        return Answer(json.dumps({"items": [{"n": first}, {"n": first + 1}], "next": following}), type="text/plain")

    monkeypatch.setenv("API_SECRET", "hush")
    site.update({"/robots.txt": "", "/token": token, "*": page})
    assert run("expiring_token.py", site("/items?cursor=0")) == [{"n": n} for n in range(20)]


def test_each_account_has_its_own_orders(site, monkeypatch):
    def login(hit):
        if hit.method == "GET":
            return '<form method="post"><input name="user"><input name="password" type="password"></form>'
        form = dict(parse_qsl(hit.body.decode()))
        assert form["password"] == form["user"][::-1]
        return redirect("/orders", **{"Set-Cookie": f"id={form['user']}"})

    def orders(hit):
        return f'<p class="order">{hit.headers["cookie"]} {hit.path}</p><a rel="next" href="/orders/2">Next</a>'

    monkeypatch.setenv("ALICE_PASSWORD", "ecila")
    monkeypatch.setenv("BOB_PASSWORD", "bob")
    site.update({"/login": login, "/orders": orders, "/orders/2": orders})
    assert sorted((item["user"], item["order"]) for item in run("accounts.py", site("/login"))) == [
        (user, f"id={user} {path}") for user in ("alice", "bob") for path in ("/orders", "/orders/2")
    ]


def test_the_feed_gives_each_entry_with_its_article(site):
    entry = f"<title><![CDATA[Rain & wind]]></title><link>{site('/rain')}</link><pubDate>4 Jan 2027</pubDate>"
    site["/rss.xml"] = Answer(f"<rss><channel><item>{entry}</item></channel></rss>", type="application/rss+xml")
    site["/rain"] = "<p>It rained.</p>"
    [item] = run("feed.py", site("/rss.xml"))
    assert (item["title"], item["date"], item["text"].strip()) == ("Rain & wind", "4 Jan 2027", "It rained.")
