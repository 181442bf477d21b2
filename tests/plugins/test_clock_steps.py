"""A clock that is set back an hour holds up no retry."""

import time

import pytest

from sitecomb import Crawler
from tests.support.running import crawl
from tests.support.server import Answer, links

pytestmark = pytest.mark.timeout(30)


@pytest.fixture
def set_back(monkeypatch):
    """Returns a function that sets this process's clock back an hour."""
    true_time = time.time
    monkeypatch.setattr("sitecomb.plugins.clock_steps._SETTLING", 0.2)
    return lambda: monkeypatch.setattr(time, "time", lambda: true_time() - 3600)


@pytest.mark.parametrize("is_postgres", [False, True])
def test_during_a_crawl(site, set_back, request, is_postgres):
    if is_postgres:
        request.getfixturevalue("database")
    site.update({"/": links("/a", "/b"), "/a": [Answer("busy", 500), "end"], "/b": Answer(links("/c"), delay=0.2)})
    site["/c"] = lambda hit: set_back() or "end"
    assert crawl(site.url).ok == ["/", "/a", "/b", "/c"]


def test_between_a_stop_and_the_resume(site, set_back):
    site.update({"/": links("/a", "/b"), "/a": [Answer("busy", 500), "end"], "/b": Answer("end", delay=0.2)})
    stops = [SystemExit]

    def page(ctx):
        ctx.enqueue_links()
        if ctx.url.endswith("/b") and stops:
            raise stops.pop()

    crawler = Crawler()
    crawler.handler(page)
    with pytest.raises(SystemExit):
        crawler.run_sync(site.url)
    set_back()
    assert crawler.run_sync(site.url).ok == 3
