import pytest

from tests.support.running import crawl
from tests.support.server import links, redirect, robots, urlset


def test_a_redirect_is_a_record_and_its_target_is_fetched_once_at_the_same_depth(site):
    site.update({"/": links("/a", "/b"), "/a": redirect("/new", 301), "/b": redirect("new#part", 308), "/new": "<p>"})
    crawled = crawl(site.url)
    assert crawled["/a"]["status"] == 301
    assert crawled["/a"]["location"] == site("/new")
    assert crawled["/new"]["depth"] == 1
    assert site.paths().count("/new") == 1


def test_a_redirect_out_of_scope_or_to_an_excluded_page_is_not_followed(site, sites):
    other = sites("127.0.0.2")
    site.update({"/": links("/out", "/in"), "/out": redirect(other("/x")), "/in": redirect("/private/x")})
    crawled = crawl(site.url, exclude="/private/**")
    assert crawled[other("/x")]["reason"] == "out-of-scope"
    assert crawled["/private/x"]["reason"] == "filtered"
    assert other.hits == []
    assert sorted(site.pages()) == ["/", "/in", "/out"]


def test_a_cookie_check_that_leads_back_is_followed(site):
    site["/"] = lambda hit: links(title="In") if hit.headers.get("cookie") == "ok=1" else redirect("/check")
    site["/check"] = redirect("/", **{"Set-Cookie": "ok=1; Path=/"})
    crawled = crawl(site.url)
    assert crawled["/"]["title"] == "In"
    assert crawled["/check"]["status"] == 302
    assert site.pages() == ["/", "/check", "/"]


def test_a_redirect_that_strips_a_tracking_parameter_is_followed(site):
    site.update({"/": links("/a?utm_source=x"), "/a?utm_source=x": redirect("/a"), "/a": "<p>"})
    assert crawl(site.url).ok == ["/", "/a"]


@pytest.mark.parametrize("step", [lambda n: n + 1, lambda n: n, lambda n: 1 - n])
def test_a_chain_ends_at_ten_hops(site, step):
    site.update(
        {"/": links("/r/0"), "*": lambda hit: redirect(f"/r/{step(int(hit.path[3:]))}") if "/r/" in hit.path else None}
    )
    crawled = crawl(site.url)
    assert len(site.pages()) == 1 + 11
    assert [crawled[path]["error"] for path in crawled.paths(reason="bad-redirect")] == [
        "more than 10 redirects in a row"
    ]


@pytest.mark.parametrize("location", ["file:///etc/passwd", "http://[", "mailto:a@b.test"])
def test_a_redirect_to_no_http_url_is_recorded(site, location):
    site.update({"/": links("/go"), "/go": redirect(location)})
    assert crawl(site.url)["/go"]["reason"] == "bad-redirect"


def test_a_location_keeps_its_escapes_and_its_raw_bytes(site):
    site.update({"/": links("/a&amp;b", "/go"), "/a&b": redirect("/a%26b", 301), "/go": redirect("/k\xf8b")})
    site.update({"/a%26b": "<p>", "/k%F8b": "<p>"})
    assert crawl(site.url).ok == ["/", "/a%26b", "/k%F8b"]


def test_a_start_url_that_redirects_to_www_takes_the_scope_and_the_sitemaps_along(sites):
    bare = sites()
    www = sites()
    there = f"http://www.example.test:{www.port}"
    bare["/"] = redirect(f"{there}/", 301)
    www.update({"/": links("/a"), "/robots.txt": robots("Sitemap: /map"), "/map": urlset(f"{there}/b"), "*": "<p>"})
    assert crawl(f"http://example.test:{bare.port}/").ok == [f"{there}/", f"{there}/a", f"{there}/b"]


def test_one_of_many_start_urls_that_points_elsewhere_does_not_bring_in_that_site(site, sites):
    other = sites("127.0.0.2")
    site.update({"/a": "<p>", "/b": redirect(other("/there"))})
    other["/there"] = links("/more")
    crawl([site("/a"), site("/b")])
    assert other.paths() == ["/robots.txt", "/there"]


def test_credentials_follow_a_redirect_only_within_their_origin(site, sites):
    other = sites()
    site.update({"/": links("/go", "/same"), "/go": redirect(other("/x")), "/same": redirect("/a"), "/a": "<p>"})
    secrets = {"authorization": "Bearer dummy", "cookie": "id=dummy", "x-api-key": "dummy"}
    crawl(site.url, headers={**secrets, "Accept-Language": "de"}, scope="all")
    assert all(secrets.items() <= hit.headers.items() for hit in site.hits)
    assert other.paths() == ["/robots.txt", "/x"]
    assert all("dummy" not in str(hit.headers) and hit.headers["accept-language"] == "de" for hit in other.hits)


def test_no_header_is_stored_and_no_cookie_exported(site, tmp_path):
    site["/"] = redirect("/a", **{"Set-Cookie": "session=key3"})
    site["/a"] = "<p>"
    crawled = crawl(site.url.replace("//", "//me:hush1@"), headers={"X-Key": "hush2"})
    assert crawled.summary.ok == 1
    assert site.page_hits()[-1].headers["authorization"] == "Basic bWU6aHVzaDE="
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"hush" not in stored
    assert b"key3" not in (tmp_path / "all.jsonl").read_bytes()
    assert b"bWU6aHVzaDE" not in stored


@pytest.fixture
def checked(site):
    """A site that sends each visitor with no cookie to one address, which gives it and sends them back."""

    def page(hit):
        if "ok=1" in hit.headers.get("cookie", ""):
            return "<p>"
        return redirect("/check", **{"Set-Cookie": f"back={hit.path}; Path=/"})

    def check(hit):
        return redirect(hit.headers["cookie"].partition("back=")[2].partition(";")[0], **{"Set-Cookie": "ok=1; Path=/"})

    site.update({"/": links(*range(9)), "/check": check} | {f"/{n}": page for n in range(9)})
    return site


@pytest.mark.parametrize("concurrency", [1, 2, 9])
def test_a_cookie_check_that_many_pages_share_loses_none_of_them(checked, concurrency):
    assert len(crawl(checked.url, concurrency=concurrency).ok) == 10


def test_a_cookie_check_is_passed_again_after_a_resume(checked):
    crawl(checked.url, max_pages=3, concurrency=1)
    assert len(crawl(checked.url, resume=True).ok) == 10


def test_a_loop_is_reported_even_if_each_of_its_pages_is_linked(site):
    site.update({"/": links("/a", "/b"), "/a": redirect("/b", 301), "/b": redirect("/a", 301)})
    assert crawl(site.url).paths(reason="bad-redirect")
    assert len(site.pages()) < 25


def test_chains_that_meet_are_followed_once(site):
    site.update({"/": links("/a", "/b"), "/a": redirect("/hop"), "/b": redirect("/hop"), "/hop": redirect("/end")})
    crawl(site.url, concurrency=1)
    assert sorted(site.pages()) == ["/", "/a", "/b", "/end", "/hop"]


def test_a_password_goes_to_its_own_origin_and_not_to_a_sitemaps(site, sites):
    other = sites()
    site["/"] = "<p>"
    other["/map"] = urlset()
    crawl(site.url.replace("//", "//me:dummy@"), sitemaps=[other("/map")])
    assert "authorization" in site.hits[-1].headers
    assert "authorization" not in other.hits[-1].headers
