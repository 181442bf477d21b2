"""One damaged body costs one page's content, until the next crawl."""

import pytest

from sitecomb import Crawler
from sitecomb.store.projects import open_store
from tests.support.reports import entries, make_sitemap, page, tagged
from tests.support.running import crawl, sitecomb

DAMAGES = {
    "garbage": lambda packed: b"garbage",
    "cut short": lambda packed: packed[:-9],
    "one bit": lambda packed: packed[:-12] + bytes([packed[-12] ^ 1]) + packed[-11:],
}


def damage(site, how=DAMAGES["garbage"], column="body", project=None):
    with open_store(None, project or site.host) as store:
        content = store.pages.row(store.pages.find(1, [site("/a")])[0]).page.content
        [(packed,)] = store._db.query(f"SELECT {column} FROM contents WHERE id = ?", content)
        store._db.execute(f"UPDATE contents SET {column} = ? WHERE id = ?", how(packed), content)


@pytest.fixture
def site(site):
    site.update({"/": tagged(page("Home", "/a")), "/a": tagged(page("A", "/b")), "/b": page("B")})
    return site


@pytest.mark.parametrize("how", DAMAGES)
def test_an_export_names_the_page_and_goes_on(site, how):
    crawl(site.url)
    damage(site, DAMAGES[how])
    result = sitecomb("export", site.host, "--fields", "url,text")
    assert result.stderr.count(f"{site('/a')}: its stored body is damaged") == 1
    assert "All about B" in result.stdout
    assert result.returncode == 1


@pytest.mark.parametrize("output", ["docs/", "llms-full.txt"])
def test_so_do_documents(site, output):
    crawl(site.url)
    damage(site)
    assert "Wrote 2 records" in sitecomb("export", site.host, "-o", output).stderr


def test_so_does_an_audit(site):
    crawl(site.url, max_pages=2)
    damage(site)
    result = sitecomb("audit", site.url, "--resume")
    assert "its stored body is damaged" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("column", ["body", "links"])
@pytest.mark.parametrize("has_etag", [True, False])
def test_the_next_crawl_has_the_page_whole(site, column, has_etag):
    if not has_etag:
        site["/a"] = page("A", "/b")
    crawl(site.url)
    damage(site, column=column)
    assert crawl(site.url).ok == ["/", "/a", "/b"]
    assert "All about A" in sitecomb("export", site.host, "--fields", "text").stdout


def test_in_postgres_too(database, site):
    crawl(site.url)
    damage(site)
    assert crawl(site.url)["/a"]["title"] == "A"


def test_damage_is_no_change_of_the_page(site):
    make_sitemap(site.url)
    before = entries(site.origin, "lastmod")
    damage(site)
    make_sitemap(site.url)
    assert entries(site.origin, "lastmod") == before
    assert site("/a") not in sitecomb("diff", site.host).stdout


def test_a_handler_gets_the_page_from_the_site(site):
    crawler = Crawler(project="shop")
    crawler.handler(lambda ctx: ctx.enqueue_links())
    crawler.run_sync(site.url)
    damage(site, project="shop")
    assert crawler.run_sync(site.url).ok == 3
