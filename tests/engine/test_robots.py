import pytest

from tests.support.running import crawl, sitecomb
from tests.support.server import Answer, links, raw, redirect, robots

pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.fixture
def site(site):
    site.update({"/": links("/p", "/a"), "/p": "<p>", "/a": "<p>"})
    return site


def test_a_byte_order_mark_does_not_hide_the_first_group(site):
    site["/robots.txt"] = b"\xef\xbb\xbfUser-agent: *\nDisallow: /p\n"
    crawled = crawl(site.url)
    assert site.pages() == ["/", "/a"]
    assert crawled["/p"]["error"] == "robots.txt: disallowed by line 2: Disallow: /p"


@pytest.mark.parametrize("fault", [Answer("<h1>busy</h1>", 503), Answer(status=429), raw(b"")])
def test_no_page_is_fetched_while_robots_txt_cannot_be_read(site, fault):
    site["/robots.txt"] = fault
    summary = crawl(site.url).summary
    assert site.paths() == ["/robots.txt"] * 4
    assert not summary.complete
    assert "robots.txt could not be read" in summary.problems[0]


def test_robots_txt_that_fails_once_is_asked_for_again_and_no_url_is_lost(site):
    site["/robots.txt"] = [Answer(status=503), robots("Disallow: /p")]
    assert crawl([site.url, site("/a"), site("/p")]).ok == ["/", "/a"]


@pytest.mark.parametrize("status", [404, 403, 401])
def test_a_missing_robots_txt_allows_everything_on_its_own_port_only(site, sites, status):
    other = sites()
    site.update({"/robots.txt": Answer(status=status), "/": links("/p", other.url)})
    other.update({"/robots.txt": robots("Disallow: /p"), "/": links("/p")})
    crawl(site.url, scope="all")
    assert site.pages() == ["/", "/p"]
    assert other.pages() == ["/"]


def test_a_redirect_to_a_forbidden_page_is_not_followed(site):
    site.update({"/robots.txt": robots("Disallow: /p"), "/": links("/go"), "/go": redirect("/p")})
    assert crawl(site.url)["/p"]["reason"] == "robots"
    assert "/p" not in site.paths()


def test_an_html_page_in_place_of_robots_txt_allows_everything_with_a_note(site, caplog):
    site["/robots.txt"] = "<html><body>Welcome</body></html>"
    assert crawl(site.url).ok == ["/", "/a", "/p"]
    assert "is an HTML page" in caplog.text


def test_rules_that_are_served_as_html_are_obeyed(site):
    site["/robots.txt"] = Answer("User-agent: *\nDisallow: /p\n", type="text/html")
    assert crawl(site.url).ok == ["/", "/a"]


def test_wildcards_match_the_query_and_the_longest_rule_wins(site):
    site["/robots.txt"] = robots("Disallow: /*sort=\nDisallow: /c/\nAllow: /c/*/n=*/$")
    site["/"] = links("/?sort=up", "/c/1/n=2/", "/c/1/n=2/x")
    crawl(site.url)
    assert site.pages() == ["/", "/c/1/n=2/"]


def test_a_url_with_no_path_does_not_escape_a_ban_and_the_command_says_why(site):
    site["/robots.txt"] = robots("Disallow: /")
    result = sitecomb("crawl", site.origin, f"{site.origin}?x=1")
    assert result.returncode == 1
    assert site.paths() == ["/robots.txt"]
    assert "no page could be fetched" in result.stderr
    assert "line 2: Disallow: /" in result.stderr


def test_agents_match_by_whole_token_in_any_case_and_their_groups_are_merged(site):
    site["/robots.txt"] = (
        "User-agent: comb\nDisallow: /a\n\nUser-agent: SITECOMB\nDisallow: /b\n\n"
        "User-agent: *\nDisallow: /\n\nUser-agent: sitecomb\nDisallow: /c\n"
    )
    site["/"] = links("/a", "/b", "/c")
    crawl(site.url)
    assert site.pages() == ["/", "/a"]
    assert all(hit.headers["user-agent"].startswith("sitecomb/") for hit in site.hits)


def test_a_group_with_only_a_crawl_delay_runs_on_into_the_next_and_the_line_is_named(site):
    site["/robots.txt"] = robots("Crawl-delay: 0.01\n\nUser-agent: otherbot\nDisallow: /")
    assert "line 5: Disallow: /" in crawl(site.url).summary.problems[0]


def test_another_user_agent_gets_its_own_group(site):
    site["/robots.txt"] = "User-agent: mybot\nDisallow: /a\n\nUser-agent: *\nDisallow: /p\n"
    assert crawl(site.url, user_agent="Mozilla/5.0 (compatible; MyBot/2.1)").ok == ["/", "/p"]


def test_robots_txt_may_redirect_to_another_host(site, sites):
    other = sites("127.0.0.2")
    other["/rules"] = robots("Disallow: /p")
    site["/robots.txt"] = redirect(other("/rules"))
    assert crawl(site.url).ok == ["/", "/a"]


def test_robots_txt_that_redirects_for_ever_counts_as_missing(site):
    site["/robots.txt"] = redirect("/robots.txt")
    assert crawl(site.url).ok == ["/", "/a", "/p"]


def test_only_the_start_of_an_endless_robots_txt_is_read(site):
    async def endless(writer):
        writer.write(b"HTTP/1.1 200 OK\r\n\r\nUser-agent: *\nDisallow: /p\n")
        for _ in range(20_000):
            writer.write(b"# filler\n" * 1000)
            await writer.drain()

    site["/robots.txt"] = endless
    assert crawl(site.url).ok == ["/", "/a"]


@pytest.mark.parametrize("rules", [robots("Disallow: /\nCrawl-delay: 600"), Answer(status=500)])
def test_an_owner_may_ignore_robots_txt(site, rules):
    site["/robots.txt"] = rules
    crawled = crawl(site.url, ignore_robots=True)
    assert crawled.ok == ["/", "/a", "/p"]
    assert crawled.summary.complete is True


@pytest.mark.parametrize(
    "home",
    [
        Answer('<meta name="Robots" content="NOINDEX,nofollow">' + links("/a")),
        Answer('<meta name="sitecomb" content="none">' + links("/a")),
        Answer(links("/a"), headers={"X-Robots-Tag": "noindex, nofollow"}),
    ],
)
def test_nofollow_is_obeyed_and_noindex_is_stored(site, home):
    site["/"] = home
    crawled = crawl(site.url)
    assert site.pages() == ["/"]
    assert crawled["/"]["noindex"] is True
    assert crawled.summary.skipped == {"nofollow": 1}


def test_directives_for_other_robots_are_not_ours(site):
    meta = '<meta name="otherbot" content="none"><meta name="robots" content="max-image-preview:none">'
    site["/"] = Answer(meta + links("/a"), headers={"X-Robots-Tag": "otherbot: noindex, nofollow"})
    crawled = crawl(site.url)
    assert crawled.ok == ["/", "/a"]
    assert crawled["/"]["noindex"] is False


def test_a_forbidden_tracking_parameter_does_not_cost_the_page(site):
    site.update({"/robots.txt": robots("Disallow: /*utm_"), "/": links("/a?utm_source=x", "/a")})
    assert crawl(site.url).ok == ["/", "/a"]
    assert site.pages() == ["/", "/a"]


def test_more_rules_than_the_cache_holds_still_let_every_page_go(sites, monkeypatch):
    monkeypatch.setattr("sitecomb.engine.robots._MAX_RULES", 1)
    many = [sites() for _ in range(4)]
    for site in many:
        site.update({"/robots.txt": robots("Crawl-delay: 0.05\nDisallow: /p"), "/": links("/a", "/p"), "/a": "<p>"})
    assert crawl([site.url for site in many], discover_sitemaps=False).summary.ok == 8
    assert all(len(site.hits) <= 5 and "/p" not in site.paths() for site in many)


def test_a_site_that_is_down_when_its_run_is_resumed_keeps_its_queue(site):
    crawl(site.url, max_pages=1)
    site["/robots.txt"] = Answer(status=503)
    summary = crawl(site.url, resume=True, max_outage=0).summary
    assert summary.state == "unfinished"
    assert summary.queued == 2
    assert summary.failed == 0
    assert summary.complete is False
    site["/robots.txt"] = None
    crawled = crawl(site.url)
    assert crawled.summary.run == 1
    assert crawled.ok == ["/", "/a", "/p"]
