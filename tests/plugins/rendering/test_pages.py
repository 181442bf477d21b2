"""Pages in a real Chromium."""

import os
import signal
import threading

import pytest

from sitecomb import UsageError
from tests.support.running import Names, crawl, read_lines, sitecomb, wait_until
from tests.support.scripts import as_json, browsers_among, descendants, is_running, scripted, writing
from tests.support.server import Answer, held, links, redirect, robots
from tests.support.workers import standing

pytestmark = pytest.mark.usefixtures("chromium")

LINK = "app.innerHTML = '<a href=a>a</a>'"
LATE = "setTimeout(async () => { app.innerHTML = (await (await fetch('/api')).json()).html }, 600)"


def test_links_and_text_that_exist_only_after_a_late_request_are_found(site, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"].partition(os.pathsep)[2])  # without the tests' launcher
    site["/"] = scripted(LATE, '<div id="app"></div><noscript>Turn it on</noscript>')
    site.update({"/api": as_json({"html": '<p>Käse <a href="/a">a</a>'}, delay=0.7), "/a": "plain"})
    result = sitecomb("crawl", site.url, "--render", "-o", "out.jsonl", "--fields", "url,text,rendered")
    assert result.returncode == 0, result.stderr
    assert "Rendered in a browser: 2" in result.stderr, result.stderr
    assert [list(each.values()) for each in read_lines("out.jsonl")] == [
        [site.url, "Käse a", True],
        [site("/a"), "plain", True],
    ]
    assert site.pages() == ["/", "/api", "/a"]


def test_images_fonts_and_media_are_skipped_and_a_shared_script_is_loaded_once(site):
    body = '<img src="/i.png"><video src="/v.mp4" autoplay></video><script type="module" src="/old.js"></script>'
    body += "<style>@font-face { font-family: f; src: url(/f.woff) } * { font-family: f }</style><div id=app>x</div>"
    site.update(dict.fromkeys(["/", *(f"/{n}" for n in range(5))], Answer(body)))
    site.update(
        {"/old.js": redirect("/js/app.js"), "/js/app.js": Answer('import("./more.js")', type="text/javascript")}
    )
    site["/js/more.js"] = Answer(writing(links(*range(5))), type="text/javascript", delay=0.3)
    assert len(crawl(site.url, render=True).ok) == 6
    assert [path for path in site.pages() if "." in path and path != "/old.js"] == ["/js/app.js", "/js/more.js"]


def test_a_page_that_never_settles_is_taken_as_it_stands_and_a_clock_is_not_waited_for(site, caplog):
    site["/"] = scripted(writing(links("/clock")) + "(async () => { for (;;) await fetch('/poll') })()")
    site["/clock"] = scripted("setInterval(() => app.textContent = Date.now(), 10)")
    site["/poll"] = as_json(1, delay=0.2)
    assert crawl(site.url, render=True, timeout=10).ok == ["/", "/clock"]
    [warning] = [each for each in caplog.messages if "still busy" in each]
    assert site.url in warning
    assert "/clock" not in warning


def test_a_script_that_leaves_its_page_is_a_link_which_scope_and_robots_judge(site, sites):
    other = sites("127.0.0.2")
    site.update({"/": links("/moved", "/away", "/sly"), "/robots.txt": robots("Disallow: /secret"), "/new": "new"})
    site.update({"/moved": scripted("location = '/new'"), "/away": scripted(f"location.replace('{other.url}')")})
    site["/sly"] = scripted("open('/secret/1'); location = '/secret/2'", '<iframe src="/secret/3"></iframe>')
    crawled = crawl(site.url, render=True)
    assert crawled.ok == ["/", "/away", "/moved", "/new", "/sly"]
    assert other.hits == []
    assert crawled[other.url]["reason"] == "out-of-scope"
    assert crawled["/secret/2"]["reason"] == "robots"
    assert not any("secret" in path for path in site.paths())


def test_no_request_of_a_public_page_reaches_a_private_address(site, sites):
    inner = sites("127.0.0.2")
    names = Names({"inner.test": "127.0.0.2"}, public=["127.0.0.1"])
    script = f"""
        for (const url of ['{inner.url}', 'http://inner.test:{inner.port}/', '/bounce']) {{
            fetch(url, {{mode: 'no-cors'}}).catch(() => {{}});
            navigator.sendBeacon(url); new EventSource(url).onerror = event => event.target.close();
            document.head.append(Object.assign(document.createElement('script'), {{src: url}}));
            document.head.append(Object.assign(document.createElement('link'), {{rel: 'prefetch', href: url}}));
        }}
        new WebSocket('ws://{inner.host}/'); open('{inner.url}');
        new Worker(URL.createObjectURL(new Blob(["fetch('{inner.url}')"])));
        setTimeout(() => app.textContent = 'done', 500);"""
    site["/"] = scripted(script, f'<div id="app"></div><link rel="preconnect" href="{inner.url}">')
    site["/bounce"] = redirect(inner.url)
    assert crawl(f"http://public.test:{site.port}/", names, render=True).summary.rendered == 1
    assert "/bounce" in site.paths()
    assert inner.hits == []
    assert inner._connections == 0


def test_credentials_go_with_a_pages_requests_to_their_own_origin_alone(site, sites):
    other = sites("127.0.0.2")
    site["/"] = scripted(f"fetch('/api'); fetch('{other('/api')}'); fetch('/bounce')", links(other.url))
    site.update({"/api": as_json(1), "/bounce": redirect(other("/bounced"))})
    other["/"] = scripted(f"fetch('{site('/borrowed')}')")
    crawl(site.url, render=True, bearer="hush", scope="all")
    sent = {hit.path: hit.headers.get("authorization") for hit in site.page_hits()}
    assert sent == {"/": "Bearer hush", "/api": "Bearer hush", "/bounce": "Bearer hush", "/borrowed": None}
    assert {"/api", "/bounced"} <= set(other.paths())
    assert not any("hush" in str(hit.headers) for hit in other.hits)


def test_the_crawl_and_the_browser_have_the_same_cookies(site):
    script = "app.textContent = document.cookie; document.cookie = 'script=2'; fetch('/api')"
    site["/"] = scripted(script, '<div id="app"></div><a href="/next">next</a>', headers={"Set-Cookie": "server=1"})
    site.update({"/api": as_json(1, headers={"Set-Cookie": "api=3; HttpOnly"}), "/next": "next"})
    crawl(site.url, render=True)
    sent = {hit.path: sorted(hit.headers.get("cookie", "").split("; ")) for hit in site.page_hits()}
    assert sent["/api"] == ["script=2", "server=1"]
    assert sent["/next"] == ["api=3", "script=2", "server=1"]


def test_shadow_trees_are_read_and_links_resolve_against_the_address_that_a_script_has_set(site):
    script = """app.attachShadow({mode: 'open'}).innerHTML = '<h1>In <slot></slot></h1><a href="b">b</a>';
                history.replaceState(null, '', '/deep/a')"""
    site["/"] = scripted(script, '<div id="app">the shade</div>')
    sitecomb("crawl", site.url, "--render", "--max-pages", 1, "-o", "out.jsonl", "--fields", "markdown")
    assert read_lines("out.jsonl") == [{"markdown": f"# In the shade\n\n[b]({site('/deep/b')})"}]


def test_polls_chains_of_timers_and_unusual_documents_lose_no_link(site):
    pages = {
        "/poll/": scripted(f"let got; fetch('/api').then(() => got = 1); setInterval(() => got && ({LINK}), 200)"),
        "/sandbox/": scripted("", links("a"), headers={"Content-Security-Policy": "sandbox"}),
        "/timers/": scripted(f"const step = n => n ? setTimeout(step, 100, n - 1) : ({LINK}); step(6)"),
        "/xhtml/": Answer(
            '<html xmlns="http://www.w3.org/1999/xhtml"><script src="/x.js"/><body><a href="a">a</a></body></html>',
            type="application/xhtml+xml",
        ),
    }
    targets = {f"{path}a": path for path in pages}
    site.update({**pages, **targets, "/api": as_json(1, delay=0.5)})
    assert crawl(list(map(site, pages)), render=True, concurrency=1).ok == sorted([*pages, *targets])


def test_a_logged_in_page_does_not_prefetch_its_way_out_and_a_missing_script_is_named(site, caplog):
    site["/"] = scripted("fetch('/logout').catch(() => {})", '<script src="/app.js"></script>')
    crawl(site.url, render=True, bearer="x")
    assert site.pages() == ["/", "/app.js"]
    assert "app.js (the server answered 404)" in caplog.text


def test_a_failing_request_of_the_page_is_tried_again_and_then_named(site, caplog, quick_retries):
    site.update({"/": scripted("fetch('/flaky'); fetch('/broken')"), "/broken": Answer(status=500)})
    site["/flaky"] = [Answer(status=500), as_json(1)]
    crawl(site.url, render=True)
    assert sorted(site.pages()) == ["/", "/broken", "/broken", "/flaky", "/flaky"]
    assert "without" in caplog.text
    assert "/flaky" not in caplog.text


def test_a_retry_after_for_a_pages_request_is_obeyed(site):
    site.update(
        {"/": scripted(LATE), "/api": [Answer(status=429, headers={"Retry-After": 2}), as_json({"html": links("/a")})]}
    )
    assert "/a" in crawl(site.url, render=True).paths()
    assert site.times("/")[1] - site.times("/api")[0] > 1.9


def test_a_later_run_renders_again_though_the_document_is_unchanged(site):
    site["/"] = lambda hit: (
        Answer(status=304) if "if-none-match" in hit.headers else scripted(LATE, headers={"ETag": '"1"'})
    )
    site["/api"] = [as_json({"html": links("/a")}), as_json({"html": links("/b")})]
    assert crawl(site.url, render=False).paths() == ["/"]
    assert crawl(site.url, render=True).paths() == ["/", "/a"]
    assert crawl(site.url, render=True).paths() == ["/", "/b"]
    assert crawl(site.url, render=False).paths() == ["/"]


@pytest.mark.parametrize("script", ["for (;;) {}", "const all = []; for (;;) all.push(new Array(1e6).fill(0.5))"])
def test_a_hung_or_crashed_tab_costs_one_retry(site, script):
    site.update({"/": [scripted(script), scripted(writing(links("/a")))], "/a": "a"})
    assert crawl(site.url, render=True, timeout=7).ok == ["/", "/a"]
    assert site.pages() == ["/", "/", "/a"]


def browser_at_work(site, processes):
    site.update({"/": scripted(LATE), "/api": [held(threading.Event()), as_json({"html": links("/a")})], "/a": "a"})
    crawling = processes.start("crawl", site.url, "--render", "--project", "p")
    wait_until(lambda: "/api" in site.pages())
    return crawling, descendants(crawling.pid)


def test_a_killed_browser_costs_one_retry(site, processes):
    crawling, started = browser_at_work(site, processes)
    for process in browsers_among(started):
        os.kill(process, signal.SIGKILL)
    processes.succeed(crawling)
    assert site.pages() == ["/", "/api", "/", "/api", "/a"]
    assert standing().summary.rendered == 2


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_browser_is_left_after_a_stop_and_the_run_resumes(site, processes, how):
    crawling, started = browser_at_work(site, processes)
    crawling.send_signal(how)
    assert "Traceback" not in processes.ends(crawling)[1]
    wait_until(lambda: not any(map(is_running, started)))
    assert len(started) > 2
    assert crawl(site.url, render=True, project="p").summary.run == 1


def test_tabs_and_the_browser_are_replaced_as_the_crawl_goes_on(site, monkeypatch):
    monkeypatch.setattr("sitecomb.fetch.browser.pool._PAGES_A_TAB", 2)
    monkeypatch.setattr("sitecomb.fetch.browser.pool._PAGES_A_BROWSER", 5)
    browsers = []

    def page(hit):
        browsers.append(browsers_among(descendants(os.getpid())))
        return scripted(writing(links(*range(12))))

    site["*"] = page
    assert len(crawl(site.url, render=True, concurrency=2, discover_sitemaps=False).ok) == 13
    assert len(set().union(*browsers)) >= 3 > len(browsers[-1])


def test_a_missing_browser_is_named_before_anything_is_fetched(site, monkeypatch):
    with pytest.raises(UsageError, match="no program absent"):
        crawl(site.url, render=True, browser="absent")
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", "absent")
    with pytest.raises(UsageError, match="playwright install chromium"):
        crawl(site.url, render="auto")
    assert site.hits == []
