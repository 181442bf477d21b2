"""Rendering only where it adds something."""

import pytest

from sitecomb import Crawler
from tests.support.running import crawl
from tests.support.scripts import scripted, writing
from tests.support.server import Answer, links
from tests.support.spiders import items


@pytest.mark.usefixtures("chromium")
def test_only_the_kinds_of_page_that_gain_are_rendered(site):
    site["/"] = links(*(f"/{kind}/{n}" for kind in ("blog", "shop", "bare") for n in range(12)))
    banner = "document.body.insertAdjacentHTML('beforeend', '<div class=cookie-banner>We use cookies</div>')"
    for n in range(12):
        site[f"/blog/{n}"] = scripted(banner, f"<p>Post {n}")
        site[f"/bare/{n}"] = f"<p>Bare {n}"
        site[f"/shop/{n}"] = scripted(writing(f"{n} euros"), '<p>Price:<div id="app"></div>')
    rendered = [path.split("/")[1] for path in crawl(site.url, render="auto", concurrency=8).paths(rendered=True)]
    assert rendered.count("shop") == 12
    assert rendered.count("blog") == 3
    assert rendered.count("bare") == 0


@pytest.mark.usefixtures("chromium")
def test_a_kind_that_turns_out_to_need_a_browser_has_its_earlier_pages_done_again(site):
    site["/"] = links(*(f"/p/{n}" for n in range(30)))
    for n in range(30):
        site[f"/p/{n}"] = scripted(f"if ({n} > 5) app.innerHTML = 'late'", '<p>Early</p><div id="app"></div>')
    crawler = Crawler(render="auto", concurrency=1, project="p")

    @crawler.handler
    def page(ctx):
        ctx.enqueue_links()
        ctx.save({"url": ctx.url, "is_late": "late" in ctx.page.text})

    crawler.run_sync([site.url])
    assert len(items()) == 31
    assert sum(item["is_late"] for item in items()) == 24


@pytest.mark.parametrize(
    ("page", "needs_scripts"),
    [
        (
            Answer(
                '<div id="root"></div><noscript>Turn on JavaScript to go on</noscript><script src="/a.js"></script>'
            ),
            True,
        ),
        (Answer('<app-root>Loading...</app-root><script type="module" src="/a.js"></script>'), True),
        (Answer('<p>A page with words of its own, and more.</p><script src="/a.js"></script>'), False),
        (Answer('<div id="root"></div><script type="application/ld+json">{}</script>'), False),
    ],
)
def test_a_plain_crawl_says_when_it_meets_a_page_that_is_empty_without_its_scripts(site, caplog, page, needs_scripts):
    site.update({"/": links("/a", "/b", text="A home page"), "/a": page, "/b": page})
    assert crawl(site.url).summary.complete
    assert caplog.text.count("use --render") == needs_scripts
