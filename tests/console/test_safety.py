import socket
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.reports import page, write_files
from tests.support.running import Names, crawl, sitecomb
from tests.support.server import Answer, redirect
from tests.support.spiders import spider

MARKUP = (
    "\"'></textarea></pre></title><img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>"
)


def test_crawled_titles_texts_and_addresses_stay_text(site, console, tab):
    escaped = MARKUP.replace("&", "&amp;").replace("<", "&lt;")
    links = f'<a href="/a?q=\'><b>">{escaped}</a><a href="javascript:alert(1)">js</a>'
    links += f'<a href="/gone">{escaped}</a><a href=/js>x</a>'
    site["/"] = Answer(
        page(escaped, text=f"{escaped}{links}<script>document.title='ran'</script>"), headers={"X-A": MARKUP}
    )
    site.update(
        {"/js": redirect("javascript:alert(1)"), "*": page(escaped, head="<link rel=canonical href='javascript:x'>")}
    )
    site["/gone"] = Answer(status=404)
    console.crawl(site.url)
    site["*"] = page(f"New {escaped}")
    run = console.crawl(site.url)
    first = console.json(f"{run}/pages")["pages"][0]["id"]
    complaints = []
    tab.on("console", lambda message: complaints.append(message.text))
    tab.on("request", lambda request: request.url.startswith(console.url) or complaints.append(request.url))
    for path in ("", "/pages", f"/pages/{first}", "/tree", "/audit", "/diff"):
        answer = tab.goto(console.link(run + path))
        expect(tab.locator("main")).to_contain_text(MARKUP)
        assert tab.title() != "ran"
        assert tab.locator("main img, main script, a[href^=javascript]").count() == 0
        assert "default-src 'none'; script-src 'self'" in answer.headers["content-security-policy"]
    tab.goto(console.url)
    tab.get_by_label("URL", exact=True).fill(MARKUP)
    tab.get_by_role("button", name="Crawl").click()
    expect(tab.get_by_label("URL", exact=True)).to_have_value(MARKUP)
    assert [each for each in complaints if "422" not in each] == []


def test_another_site_in_the_browser_can_neither_start_a_crawl_nor_read_one(site, sites, console, tab):
    other = sites("127.0.0.2")
    site["/"] = page("Secret")
    other["/"] = (
        f'<form method=post action="{console.url}/"><input name=url value="{site.url}"></form>'
        f'<iframe src="{console.url}/">'
    )
    tab.goto(console.link())  # so the browser has the cookie
    tab.goto(other.url)
    attempts = """async ([api, url]) => {
        await fetch(api + "crawls", {method: "POST", mode: "no-cors", body: JSON.stringify({url})}).catch(() => {});
        return fetch(api + "projects").then((answer) => answer.text(), () => "unread");
    }"""
    assert tab.evaluate(attempts, [f"{console.url}/api/", site.url]) == "unread"
    assert "Crawl a site" not in tab.frames[1].content()
    with tab.expect_navigation():
        tab.evaluate("document.forms[0].submit()")
    assert "Another site may not" in tab.content()
    assert site.hits == []
    assert console.json("/projects") == []


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.test"},
        {"Host": "127.0.0.1.rebound.test:80"},
        {"Host": "x@localhost"},
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_a_foreign_host_or_origin_is_refused(site, console, headers):
    assert console.get("/api/projects", **headers).status == 403
    assert console.post("/api/crawls", {"url": site.url}, **headers).status == 403
    assert console.get("/", Host=f"localhost:{console.port}", Origin=f"http://localhost:{console.port}").status == 200


def test_off_loopback_it_demands_its_token_and_crawls_no_private_address(site, consoles):
    site.update({"/": page("Home", "/a"), "/a": Answer(status=503)})
    crawl(site.url, retries=0)
    site.hits.clear()
    console = consoles("--host", "0.0.0.0")
    run = f"/projects/{site.host}/runs/1"
    for path in ("/", "/api/projects", "/api/openapi.json", f"/api{run}/files/pages.csv", "/?token=wrong"):
        assert console.ask("GET", path).status == 401
        assert console.ask("GET", path, headers={"Authorization": "Bearer é"}).status == 401
    cookie = console.ask("GET", f"/?token={console.token}").headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert console.ask("GET", "/", headers={"Cookie": cookie.split(";")[0]}).status == 200
    for url in (site.url, f"localhost:{site.port}"):
        assert "--allow-private" in console.post("/api/crawls", {"url": url}).json()["fields"]["url"]
    assert "--allow-private" in console.post(f"/api{run}/retry").json()["error"]
    assert console.json(run)["pulse"]["failed"] == 1
    assert site.hits == []
    allowed = consoles("--host", "0.0.0.0", "--allow-private")
    assert allowed.crawl(site.url, max_depth=0) == f"{run[:-1]}2"
    assert site.pages() == ["/"]


def test_with_public_only_a_named_private_sitemap_is_not_read_either(site, sites):
    inside = sites("127.0.0.2")
    site["/"] = page("Home")
    assert crawl(site.url, Names(public=["127.0.0.1"]), public_only=True, sitemaps=[inside("/sitemap.xml")]).ok == ["/"]
    assert inside.hits == []


def test_no_request_names_a_file_or_a_folder(site, console, tmp_path):
    write_files(".", {"public/index.html": "Secret", "map.xml": "Secret", "spider.py": "open('ran', 'w')"})
    for name in ("./public", "public", str(tmp_path / "public"), f"file://{tmp_path}/map.xml", "./spider.py"):
        assert console.post("/api/crawls", {"url": name}).status == 422
        assert console.post("/api/crawls", {"url": site.url, "sitemaps": [name]}).status == 422
    site["/"] = page("Home")
    places = {"storage": "elsewhere", "project": "../out", "output": "out.csv"}
    assert console.post("/api/crawls", {"url": site.url, **places}).json()["fields"].keys() == places.keys()
    run = console.submit(url=site.url, **places).headers["location"]
    console.wait_for(run, "finished")
    paths = [f"/api{run}/files/{name}" for name in ("..%2Fout.csv", "pages.csv%2F..%2Fx", "pages.py")]
    paths += [
        "/static/..%2Fapp.py",
        "/static/../app.py",
        "/api/projects/..%2F..%2Fpublic/runs",
        f"/api/projects/{site.host}/items?dataset=a&format=/../x",
    ]
    for path in paths:
        assert console.get(path).status == 404, path
    assert {path.name for path in Path().iterdir()} == {"public", "map.xml", "spider.py", "sitecomb-data"}
    assert console.submit(url="x" * 70_000).status == 413


def test_credentials_are_never_shown(site, console):
    site["/"] = Answer(page("Home"), headers={"Set-Cookie": "session=hush1", "X-Auth-Token": "hush2"})
    spider(
        start=lambda self, ctx: ctx.dispatch(self.page, site.url, form={"p": "hush3"}, headers={"X-Key": "hush4"}),
        page=lambda self, ctx: None,
    ).run_sync()
    typed = console.crawl(f"http://user:hush5@{site.host}/", headers=["X-Key: hush6"])
    shown = [console.get(path).text for path in ("/", "/api/projects", "/spiders", "/projects/p/spider")]
    for run in ("/projects/p/runs/1", typed):
        [listed] = console.json(f"{run}/pages")["pages"]
        for path in ("", f"/pages/{listed['id']}", f"/why?url={site.url}"):
            shown += [str(console.json(run + path)), console.get(run + path).text]
    assert "(hidden)" in "".join(shown)
    assert "hush" not in "".join(shown)


def test_a_port_that_is_taken_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = sitecomb("serve", "--port", taken.getsockname()[1])
    assert result.returncode == 2
    assert "choose another --host or --port" in result.stderr
