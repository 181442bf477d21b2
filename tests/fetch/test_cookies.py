import time

import pytest

from tests.support.running import crawl
from tests.support.server import Answer, links


def setting(header, link):
    return Answer(f"<a href={link}></a>", headers={"Set-Cookie": header})


def sent(site):
    return [hit.headers.get("cookie") for hit in site.page_hits()]


def test_a_cookie_outside_ascii_goes_back_as_it_came_also_after_a_resume(site):
    header = "u=José".encode().decode("latin-1")
    site.update({"/": setting(header, "/a"), "/a": links("/b"), "/b": "end"})
    crawl(site.url, max_pages=2)
    crawl(site.url, resume=True)
    assert sent(site) == [None, header, header]


@pytest.mark.parametrize(("domain", "expected"), [("test", [None, None]), ("a.test", ["x=1", None])])
def test_a_cookie_for_a_public_suffix_goes_to_no_other_site(site, domain, expected):
    site["/"] = setting(f"x=1; Domain={domain}", f"http://www.a.test:{site.port}/a")
    site["/a"] = links(f"http://b.test:{site.port}/b")
    crawl(f"http://a.test:{site.port}/", scope="all")
    assert sent(site)[1:] == expected


def test_a_cookie_that_has_run_out_stays_so_in_a_resumed_run(site):
    site.update({"/": setting("m=1; Max-Age=1", "/a"), "/a": "end"})
    crawl(site.url, max_pages=1)
    time.sleep(2.1)
    crawl(site.url, resume=True)
    assert sent(site) == [None, None]


@pytest.mark.parametrize(
    "end",
    ["Max-Age=0", "Expires=Thu, 01 Jan 1970 00:00:00 UTC", "expires=Thu, 1-Jan-70 00:00:01 +0000", "Max-Age=-5"],
)
def test_a_cookie_is_deleted_however_its_end_is_spelt_and_however_often(site, end):
    site.update({"/": setting("d=1", "/a"), "/a": setting(f"d=; {end}", "/b"), "/b": setting(f"d=; {end}", "/c")})
    crawl(site.url)
    assert sent(site) == [None, "d=1", None, None]


def test_a_cookie_whose_folder_has_a_semicolon_outlasts_a_resume(site):
    site.update({"/app;v=1/b/1": setting("s=1", "2"), "/app;v=1/b/2": "end"})
    crawl(site("/app;v=1/b/1"), max_pages=1)
    crawl(site("/app;v=1/b/1"), resume=True)
    assert sent(site) == [None, "s=1"]
