"""A page that a re-crawl reuses gets today's reading of its directives."""

from datetime import UTC, datetime

from sitecomb.formats import directives
from sitecomb.formats.page import Page
from sitecomb.store.projects import open_store
from sitecomb.store.sql.project_state import LAST_RUN_OF_FORMAT_1
from tests.support.reports import canonical, listed, make_sitemap, page, tagged
from tests.support.running import sitecomb


def test_an_unchanged_page_expires(site, monkeypatch):
    expiring = "<meta name=robots content='unavailable_after: 2999-01-01'>"
    site.update({"/": page("Home", "/a"), "/a": tagged(page("A", head=expiring))})
    make_sitemap(site.url)
    assert listed(site.origin) == ["/", "/a"]

    monkeypatch.setattr(directives, "parse_date", lambda text: datetime(2001, 1, 1, tzinfo=UTC))
    make_sitemap(site.url, force=True)
    assert listed(site.origin) == ["/"]
    assert "noindex" in sitecomb("diff", site.url).stdout


def test_a_new_reading_of_an_unchanged_page_is_no_change(site, monkeypatch):
    site.update({"/": page("Home", "/a"), "/a": tagged(page("A", text=f"<p>Words{canonical('/')}"))})
    with monkeypatch.context() as older_release:
        older_release.setattr(Page, "canonical", site.url)
        make_sitemap(site.url)
    assert listed(site.origin) == ["/"]
    with open_store(None, site.host) as store:
        store.state.remember(LAST_RUN_OF_FORMAT_1, 1)

    make_sitemap(site.url)
    assert listed(site.origin) == ["/", "/a"]
    assert site("/a") not in sitecomb("diff", site.url).stdout
