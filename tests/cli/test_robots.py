from pathlib import Path

from tests.support.running import sitecomb
from tests.support.server import Answer

RULES = "User-agent: *\nDisallow: /p\nCrawl-delay: 600\n\nUser-agent: Googlebot\nDisallow: /a\nSitemap: /map.xml\n"


def test_each_url_gets_its_verdict_and_each_site_its_delay_and_sitemaps(site, sites):
    site["/robots.txt"] = [Answer(status=503), RULES]
    bare = sites()
    result = sitecomb("robots", site("/p/1"), site("/a"), f"{bare.host}/p")
    assert result.stdout.splitlines() == [
        f"disallowed  {site('/p/1')}  (line 2: Disallow: /p)",
        f"allowed     {site('/a')}  (no rule matches)",
        "Crawl-delay: 600",
        "Sitemap: /map.xml",
        f"allowed     {bare('/p')}  (there is no robots.txt)",
    ]
    assert result.returncode == 0
    assert site.paths() == ["/robots.txt"] * 2


def test_a_draft_is_tried_for_another_agent_with_no_request(site):
    Path("draft.txt").write_text(RULES)
    result = sitecomb("robots", "/p", site("/a"), "--file", "draft.txt", "--user-agent", "googlebot")
    assert result.stdout.splitlines()[:2] == [
        "allowed     /p  (no rule matches)",
        f"disallowed  {site('/a')}  (line 6: Disallow: /a)",
    ]
    assert site.hits == []
    assert sitecomb("robots", "/p", "--file", "absent.txt").returncode == 2


def test_a_robots_txt_that_cannot_be_read_allows_nothing(site):
    site["/robots.txt"] = Answer(status=500)
    result = sitecomb("robots", site.url, "--retries", 0)
    assert result.returncode == 1
    assert result.stdout.split()[0] == "disallowed"
    assert "answered 500" in result.stdout
