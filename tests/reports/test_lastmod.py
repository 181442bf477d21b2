import os
import time
from datetime import datetime
from email.utils import formatdate
from pathlib import Path

import pytest

from sitecomb import prune_project
from tests.support.reports import MARCH, entries, make_sitemap, page, tagged
from tests.support.running import sitecomb
from tests.support.server import Answer

IN_MARCH = "2024-03-05T23:30:00+00:00"
JUNE = "Sat, 01 Jun 2024 08:00:00 GMT"
IN_JUNE = "2024-06-01T08:00:00+00:00"


def lastmod(site, **options):
    make_sitemap(site.url, **options)
    return entries(site.origin, "lastmod")["/"]


def is_now(date):
    return abs(datetime.fromisoformat(date).timestamp() - time.time()) < 60


def served(body, modified):
    return Answer(body, headers={"Last-Modified": modified})


def test_a_date_is_the_same_instant_in_any_zone_and_junk_is_none(site):
    site.update({"/": page("Home", "/a", "/b", "/c"), "/a": served("a", MARCH), "/b": "b", "/c": served("c", "junk")})
    assert sitecomb("sitemap", site.url, env=os.environ | {"TZ": "Asia/Tokyo"}).returncode == 0
    assert entries(site.origin, "lastmod") == {"/": None, "/a": IN_MARCH, "/b": None, "/c": None}


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<meta property="article:modified_time" content="2024-06-01T10:00:00+02:00">', IN_JUNE),
        ('<meta name="DCTERMS.modified" content="2024-06-01">', "2024-06-01"),
        ('<meta http-equiv="last-modified" content="2024-06-01 10:00">', "2024-06-01"),
        ('<time itemprop="dateModified" datetime="2024-06-01T08:00Z">then</time>', IN_JUNE),
        ('<time itemprop="dateModified">2024-06-01</time><time itemprop="dateModified">2024-06-02</time>', IN_MARCH),
        (
            '<script type="application/ld+json">{"@graph": [{"@type": "WebSite", "dateModified": "2020-01-01"},'
            '{"@type": ["Article"], "dateModified": "2024-06-01T08:00:00.123Z"}]}</script>',
            IN_JUNE,
        ),
        ('<script type="application/ld+json">{"dateModified": </script>', IN_MARCH),
        ('<meta property="og:updated_time" content="2999-01-01">', IN_MARCH),
        ('<meta property="og:updated_time" content="2024">', IN_MARCH),
    ],
)
def test_the_pages_own_date_outranks_the_servers(site, markup, expected):
    site["/"] = served(page("Home", head=markup), MARCH)
    assert lastmod(site) == expected


@pytest.mark.parametrize(
    "headers",
    [
        lambda now: {"Last-Modified": formatdate(now, usegmt=True)},
        lambda now: {"Last-Modified": (slow := formatdate(now - 7200, usegmt=True)), "Date": slow},
        lambda now: {"Last-Modified": formatdate(now - 600, usegmt=True), "Age": "600"},
        lambda now: {"Last-Modified": formatdate(now + 86400, usegmt=True)},
        lambda now: {"Last-Modified": formatdate(1, usegmt=True)},
    ],
    ids=["now", "now by a slow clock", "now as a cache has it", "future", "epoch"],
)
def test_a_header_that_says_nothing_of_the_page_is_not_believed(site, headers):
    site["/"] = lambda hit: Answer(page("Home"), headers=headers(time.time()))
    assert lastmod(site) is None
    assert lastmod(site) is None


@pytest.mark.parametrize("main", ["<main>{}</main>", "<div>{}</div>"])
def test_only_a_change_of_the_main_content_moves_the_date(site, main):
    def version(number, text):
        frame = "<script>nonce=#</script><nav># new</nav><aside>ad #</aside><footer>12:0#</footer>".replace(
            "#", str(number)
        )
        noise = f'<input type=hidden value={number}><!-- {number} --><img src="/i.png?v={number}">{" " * number}'
        return f"<title>Shop</title><body>{main.format(text + noise)}{frame}<div class=footer>{number} ms</div>"

    site["/"] = served(version(1, "Costs 5"), MARCH)
    assert lastmod(site) == IN_MARCH
    site["/"] = served(version(2, "Costs 5"), JUNE)
    assert lastmod(site) == IN_MARCH
    site["/"] = served(version(3, "Costs 6"), "Sun, 02 Jun 2024 08:00:00 GMT")
    assert lastmod(site) == "2024-06-02T08:00:00+00:00"
    site["/"] = served(version(4, "Costs 7"), "Sun, 02 Jun 2024 08:00:00 GMT")
    assert is_now(lastmod(site))


def test_an_undated_page_gets_the_time_of_the_fetch_that_saw_it_change_and_keeps_it(site, monkeypatch):
    site["/"] = tagged(page("Home", text="one"))
    assert lastmod(site) is None
    assert lastmod(site) is None
    site["/"] = tagged(page("Home", text="two"))
    assert is_now(changed := lastmod(site))
    prune_project(site.host)
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + 3600)
    assert [lastmod(site), lastmod(site, refetch=True), lastmod(site, crawl=False)] == [changed] * 3


def test_history_outlives_a_limited_run_and_a_failure(site):
    site.update({"/": page("Home", "/a"), "/a": served(page("A"), MARCH)})
    make_sitemap(site.url)
    make_sitemap(site.url, max_pages=1)
    site["/a"] = Answer(status=503)
    make_sitemap(site.url, retries=0)
    prune_project(site.host)
    site["/a"] = served(page("A"), JUNE)
    make_sitemap(site.url)
    assert entries(site.origin, "lastmod")["/a"] == IN_MARCH


def test_a_site_that_begins_to_date_its_pages_is_believed(site):
    site["/"] = page("Home")
    assert lastmod(site) is None
    site["/"] = page("Home", head='<meta name="last-modified" content="2024-06-01">')
    assert lastmod(site) == "2024-06-01"


def test_the_time_of_the_fetch_is_only_for_those_who_ask_and_it_stays(site, monkeypatch):
    site.update({"/": page("Home", "/a"), "/a": served("a", MARCH)})
    assert is_now(first := lastmod(site, lastmod="fetched"))
    assert entries(site.origin, "lastmod")["/a"] == IN_MARCH
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + 3600)
    assert lastmod(site, lastmod="fetched") == first
    make_sitemap(site.url, lastmod="none", crawl=False)
    assert "lastmod" not in Path("sitemap.xml").read_text()


@pytest.mark.parametrize(
    ("markup", "counts"),
    [
        *(
            (f"<div class='a {name}'>#</div>", False)
            for name in ("site-footer", "footerBottom", "sidebar", "navbar", "copyright")
        ),
        ("<div id=colophon>#</div><header>#</header>", False),
        ("<span hidden>#</span><p style='display: none'>#</p><img src=/captcha/#.png>", False),
        ("<time datetime=2024-01-01># minutes ago</time>", False),
        ("<div class=has-sidebar>#</div>", True),
        ("<div class=card-footer>Costs #</div>", True),
        ("<div class=sticky-footer><h1>Title</h1>#</div>", True),
        ("<video src=#.mp4></video>", True),
    ],
)
def test_with_no_main_element_names_tell_the_frame_from_the_content(site, markup, counts):
    site["/"] = [f"<p>Words</p>{markup.replace('#', str(number))}" for number in (1, 2)]
    assert lastmod(site) is None
    assert bool(lastmod(site)) == counts


def test_a_date_that_keeps_step_with_the_clock_is_withdrawn(site, monkeypatch):
    site["/"] = lambda hit: served(page("Home"), formatdate(time.time() - 5 * 3600, usegmt=True))
    assert lastmod(site)
    for _ in range(2):
        monkeypatch.setattr(time, "time", lambda real=time.time: real() + 3600)
        assert lastmod(site) is None


def test_one_empty_answer_does_not_move_the_date(site):
    site["/"] = [served(page("Home"), MARCH), "", served(page("Home"), MARCH)]
    assert [lastmod(site) for _ in range(3)] == [IN_MARCH] * 3


def test_one_refusal_does_not_bring_back_a_date_that_is_known_to_be_false(site):
    site["/"] = page("Home", "/a")
    site["/a"] = [
        served(page("One"), MARCH),
        served(page("Two"), MARCH),
        Answer(status=403),
        served(page("Two"), MARCH),
    ]
    for _ in range(4):
        make_sitemap(site.url)
    assert is_now(entries(site.origin, "lastmod")["/a"])
