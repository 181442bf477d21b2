"""A sample of a re-crawl's pages shows whether the host's 304s can be believed."""

import pytest

from sitecomb import Crawler
from tests.support.reports import page
from tests.support.running import crawl, read_lines
from tests.support.server import Answer

PATHS = [f"/{folder}/{number}" for folder in ("docs", "blog") for number in range(30)]


def serve(site, headers=lambda path: {}, text="old"):
    """Every page keeps its ETag, and its 304 has no other header."""

    def answer(hit):
        if "if-none-match" in hit.headers:
            return Answer(status=304, type=None)
        hrefs = PATHS if hit.path == "/" else []
        return Answer(page(hit.path, *hrefs, text=f"{text} {hit.path}"), headers={"ETag": '"1"', **headers(hit.path)})

    site.update(dict.fromkeys(["/", *PATHS], answer))
    site.hits.clear()


def unconditional(site):
    return [hit.path for hit in site.page_hits() if "if-none-match" not in hit.headers]


def noindex_in(folder):
    return lambda path: {"X-Robots-Tag": "noindex"} if path.startswith(folder) else {}


@pytest.fixture
def site(site):
    serve(site)
    crawl(site.url)
    return site


def test_the_sample_is_small(site):
    serve(site)
    crawl(site.url)
    assert 1 <= len(unconditional(site)) <= 5


@pytest.mark.parametrize(("folder", "count"), [("/", 61), ("/blog/", 30)])
def test_a_new_header_is_found_on_every_page_that_has_it(site, folder, count):
    serve(site, noindex_in(folder))
    assert len(crawl(site.url).paths(noindex=True)) == count


def test_in_postgres_too(database, site):
    serve(site, noindex_in("/"))
    assert len(crawl(site.url).paths(noindex=True)) == 61


def test_the_run_says_why_it_fetches_everything(site, caplog):
    serve(site, text="new")
    crawl(site.url)
    assert caplog.text.count("it has changed, which a 304 would have hidden") == 1


def test_a_resumed_run_still_trusts_no_304(site):
    serve(site, noindex_in("/"))
    crawl(site.url, max_pages=20)
    serve(site, noindex_in("/"))
    crawl(site.url, resume=True)
    assert unconditional(site) == site.pages()


def test_trust_comes_back_after_a_run_with_no_false_304(site):
    counts = []
    for _ in range(3):
        serve(site, text="new")
        crawl(site.url)
        counts.append(len(set(unconditional(site))))
    assert [count == 61 for count in counts] == [True, True, False]


def test_a_handler_saves_one_true_item_for_each_page(site):
    crawler = Crawler(project="items")
    crawler.handler(lambda ctx: ctx.enqueue_links() or ctx.save({"is_new": "new" in ctx.page.text}))
    crawler.run_sync(site.url)
    serve(site, text="new")
    crawler.run_sync(site.url)
    crawler.export("items.jsonl")
    assert [item["is_new"] for item in read_lines("items.jsonl")] == [True] * 61
