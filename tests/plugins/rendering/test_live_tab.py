"""Handlers of rendered pages."""

import time

import pytest

from sitecomb import Crawler, Options, project_status, replay_spiders, run_spiders, schedule
from tests.support.scripts import as_json, scripted, writing
from tests.support.server import links, redirect, robots
from tests.support.spiders import files, items, paths, saving, spider, write_spider

pytestmark = pytest.mark.usefixtures("chromium")


def test_an_endless_scroll_is_followed_as_far_as_asked(site):
    site["/"] = scripted("""
        let n = 0;
        const more = async () => {
            await fetch('/more');
            app.innerHTML += `<p style="height:2000px"><a href="/${++n}">x</a>`;
        };
        more(); onscroll = () => innerHeight + scrollY > app.offsetHeight - 50 && more();""")
    site["*"] = as_json(1)

    @schedule.render()
    async def page(self, ctx):
        await ctx.scroll(times=4)
        ctx.enqueue_links(handler=self.item)

    assert spider(site.url, page=page, item=saving()).run_sync().rendered == 1
    assert paths() == ["/1", "/2", "/3", "/4", "/5"]


def test_a_handler_that_scrolls_is_replayed_on_what_its_tab_showed_last(site):
    site["/"] = scripted("onscroll = () => app.textContent = 'end'", '<p id=app style="height:3000px">top')
    source = """
        class Feed(Spider):
            project = "p"

            def start(self, ctx):
                ctx.dispatch(self.page, "$url")

            @schedule.render
            async def page(self, ctx):
                await ctx.scroll(times=1)
                ctx.save({"text": ctx.page.get("$selector")})
    """
    run_spiders(write_spider("feed.py", source, url=site.url, selector="h1::text"))
    replay_spiders(write_spider("feed.py", source, url=site.url, selector="p::text"))
    assert items() == [{"text": "end"}]


def test_a_handler_can_click_wait_and_take_a_screenshot(site):
    site["/"] = scripted(
        "go.onclick = async () => app.textContent = await (await fetch('/api')).json()",
        "<button id=go>Go</button><p id=app>",
    )
    site["/api"] = as_json("clicked")
    crawler = Crawler(render=True, project="p")

    @crawler.handler
    async def page(ctx):
        async with ctx.tab.expect_response("**/api") as answer:
            await ctx.tab.locator("button").filter(has=ctx.tab.get_by_text("Go")).first.click()
        await ctx.settle()
        ctx.save_file("shot.png", await ctx.tab.screenshot())
        ctx.save({"text": ctx.page.css_first("#app").text, "status": (await answer.value).status, "url": ctx.tab.url})

    assert crawler.run_sync([site.url]).complete
    assert items() == [{"text": "clicked", "status": 200, "url": site.url}]
    assert files()["shot.png"][:4] == b"\x89PNG"


def test_wait_for_outlasts_a_quiet_page_and_fails_one_that_never_shows_it(site):
    site.update({"/late": scripted(f"setTimeout(() => {{ {writing('<b>here</b>')} }}, 3200)"), "/never": "no"})
    made = spider(
        site("/late"),
        site("/never"),
        page=schedule.render(wait_for="b")(saving()),
        options=Options(timeout=12, retries=0),
    )
    made.run_sync()
    assert paths() == ["/late"]
    assert project_status("p").failures[0].error == "b did not appear in 12 s"


def test_a_login_in_the_tab_holds_for_plain_requests_and_its_navigation_obeys_the_crawl(site):
    form = '<form method="post" action="/login"><input name="password"><button>In</button></form>'
    site.update({"/": form + links("/secret"), "/login": redirect("/home", **{"Set-Cookie": "session=1"})})
    site.update({"/home": links("/data", "/logout"), "/data": "x", "/robots.txt": robots("Disallow: /secret")})

    @schedule.render
    async def page(self, ctx):
        await ctx.tab.click("a")
        await ctx.tab.fill("input", "hush")
        await ctx.tab.click("button")
        await ctx.settle()
        ctx.enqueue_links(handler=self.data)

    assert spider(site.url, page=page, data=saving(), options=Options(delay=0.3)).run_sync().complete
    hits = site.page_hits()
    assert [(hit.path, hit.headers.get("cookie")) for hit in hits[2:]] == [
        ("/home", "session=1"),
        ("/data", "session=1"),
    ]
    assert hits[1].body == b"password=hush"
    assert hits[2].time - hits[1].time > 0.25


def test_a_plain_handler_has_no_tab_and_one_that_blocks_holds_up_no_other_page(site):
    site["*"] = scripted("setTimeout(() => app.textContent = 'late', 300)")

    def page(self, ctx):
        if ctx.url == site("/0"):
            time.sleep(11)
        ctx.save({"text": ctx.page.text})
        if ctx.url == site("/2"):
            ctx.tab.click("a")

    spider(
        *(site(f"/{n}") for n in range(3)), page=page, options=Options(render=True, timeout=10, retries=0)
    ).run_sync()
    assert items() == [{"text": "late"}] * 2
    assert "only an async handler" in project_status("p").failures[0].error
