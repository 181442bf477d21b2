from pathlib import Path

import pytest

from sitecomb import ContentSelectors, Crawler, Options, Page, UsageError, export_pages
from tests.support.running import crawl, read_lines, sitecomb

PAGE = """<title>T</title><nav>Menu</nav><main><h1>Title</h1><p>Text <b class=ad>Buy</b></p>
    <table><tr><td class=cell>One<td class=cell>Two</table></main><footer><i>A</i><i>B</i></footer>"""


def markdown(**selectors):
    return Page(PAGE, "https://h.test/").markdown_with(ContentSelectors(**selectors))


@pytest.mark.parametrize(
    ("selectors", "expected"),
    [
        ({"content": "nav"}, "Menu"),
        ({"content": ["p", "h1"], "drop": ".ad"}, "# Title\n\nText"),
        ({"content": "p, p b"}, "Text **Buy**"),
        ({"content": "footer i"}, "*A*\n\n*B*"),
        ({"content": ".cell"}, "One\n\nTwo"),
        ({"content": "h1, b", "drop": "p"}, "# Title"),
        ({"content": "html", "drop": "main, footer"}, "Menu"),
        ({"content": "#absent", "drop": ["table", "p"]}, "# Title"),
        ({"content": "i", "drop": "i:first-child"}, "*B*"),
        ({"drop": "body"}, ""),
        ({"drop": "*"}, ""),
    ],
)
def test_selectors_decide_what_is_content(selectors, expected):
    assert markdown(**selectors) == expected


@pytest.mark.parametrize("selector", ["", "p[", "//p", "p::text", 3, [None]])
def test_an_option_that_is_no_css_is_refused_at_once(selector):
    with pytest.raises(UsageError, match="is not a CSS selector"):
        Options(drop=selector)


def test_a_run_keeps_its_selectors_for_later_exports(site):
    site["/"] = PAGE
    crawl(site.url, project="p", content="p", drop=".ad")
    export_pages("p", "llms-full.txt")
    assert Path("llms-full.txt").read_text().endswith("\nText\n")


def test_an_export_replaces_only_the_selectors_that_it_is_given(site):
    site["/"] = PAGE
    crawl(site.url, project="p", content="h1", drop=".ad")
    sitecomb("export", "p", "-o", "out.jsonl", "--fields", "markdown", "--content", "nav", "--content", "p")
    assert read_lines("out.jsonl") == [{"markdown": "Menu\n\nText"}]


def test_a_handler_gets_the_markdown_that_the_options_choose(site):
    site["/"] = PAGE
    crawler = Crawler(content="h1")
    seen = []

    @crawler.handler
    def handle(ctx):
        seen.append(ctx.page.markdown)

    crawler.run_sync([site.url])
    assert seen == ["# Title"]


def test_the_title_may_be_chosen_as_content():
    page = Page("<title>Roses</title><p>Prune them.</p>", "https://example.com/")
    assert page.markdown_with(ContentSelectors(content="title")) == "Roses"
