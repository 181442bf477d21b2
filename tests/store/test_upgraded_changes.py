"""The first run after an upgrade. Release 0.1.0 crawled the blog twice, and `/p1` was edited in between."""

from pathlib import Path

import pytest

from tests.support.blog import restless_blog
from tests.support.released import restore


@pytest.fixture(params=["sqlite", "postgresql"])
def blog(request, site):
    if request.param == "postgresql":
        request.getfixturevalue("database")
    restore(site.host, Path(__file__).with_name("format_1_blog.jsonl"), site.host)
    blog = restless_blog(site)
    blog.extra[1] = "<p>Now in blue.</p>"
    return blog


def test_an_unchanged_site_shows_no_change_and_keeps_its_dates(blog):
    dates = blog.exported("lastmod")
    assert blog.dated() == ["/p0", "/p1"]
    assert blog.crawl().run == 3
    assert blog.changes() == []
    assert blog.exported("lastmod") == dates


def test_an_edit_that_the_release_overlooked_is_found_at_once(blog):
    blog.site["/p2"] = blog.post(2).replace("5 mg", "50 mg")
    blog.crawl()
    assert blog.changes() == [("content", "/p2", "Take 5 mg of this", "Take 50 mg of this")]


def test_a_change_between_the_releases_own_runs_gets_its_words(blog):
    assert blog.changes() == [("content", "/p1", "…soil prune frost frost.", "…soil prune frost frost. Now in blue.")]
