import calendar
import random
import time
from datetime import date, timedelta

import pytest

from sitecomb.plugins.shapes import patience
from tests.support.running import crawl, crawl_summary
from tests.support.server import links, urlset


@pytest.fixture(autouse=True)
def short_numbered_chains(monkeypatch):
    """A chain of pages that show their own number then ends after 170 pages, and not 1,400."""
    monkeypatch.setattr(patience, "_NUMBERED_STEPS", 15_000)


def number(hit):
    return int(hit.path.rpartition("=")[2])


def serve(site, start, page):
    site.update({"/": links(start, "/ok"), "/ok": "<p>", "*": lambda hit: page(hit) if "=" in hit.path else None})


def test_a_relative_link_on_a_catch_all_route_ends(site):
    site.update({"/": links("/e/", "/ok"), "*": links("x/", "y/"), "/ok": "<p>"})
    crawled = crawl(site.url)
    assert {"/ok", "/e/x/x/x/"} <= set(crawled.ok)
    assert crawled["/e/x/x/x/x/"]["reason"] == "repeating-path"
    assert crawled.summary.skipped["repeating-path"] > 0


def test_a_path_that_a_sitemap_or_the_user_names_is_no_trap(site):
    site.update({"/": links("/a/a/a/a"), "/sitemap.xml": urlset(site("/a/a/a/a")), "*": "<p>", "/robots.txt": None})
    assert crawl([site.url, site("/b/b/b/b")]).ok == ["/", "/a/a/a/a", "/b/b/b/b"]


def blank(hit):
    return links(f"/c?n={number(hit) + 1}", text="No events.")


def counted(hit):
    return links(f"/c?n={number(hit) + 1}", text=f"Week {number(hit)}: no events.")


def dated(hit):
    day = date(2027, 1, 1) + timedelta(number(hit))
    text = f"{day:%A, %B} {day.day}, {day.year} ({day}): nothing planned. Made at {time.strftime('%H:%M:%S')}."
    return (
        links(f"/c?n={number(hit) - 1}", f"/c?n={number(hit) + 1}", text=text) + f"<footer>{random.random()}</footer>"
    )


def month_grid(hit):
    if "day" in hit.path:
        return links(text="No events.")
    year, month = divmod(2027 * 12 + number(hit), 12)
    days = [f"/c?day={day}&n={number(hit)}" for day in (1, 15)]
    steps = [f"/c?n={number(hit) + step}" for step in (-12, -1, 1, 12)]
    return links(*steps, *days, text=calendar.month(year, month + 1))


def forking(hit):
    return links(*(f"/c?n={3 * number(hit) + branch}" for branch in (1, 2, 3)), text="No results.")


@pytest.mark.parametrize(
    ("page", "most"), [(blank, 150), (counted, 200), (dated, 150), (month_grid, 400), (forking, 200)]
)
def test_pages_that_lead_onward_with_no_new_text_end(site, page, most):
    serve(site, "/c?n=0", page)
    summary = crawl_summary(site.url, max_pages=most)
    assert summary.state == "finished"
    assert summary.complete is True
    assert summary.skipped["no-new-text"] > 0
    assert "/ok" in site.paths()


WORDS = ["red", "green", "blue", "old", "new", "tall", "short", "warm", "cold", "kind"]
# Each archive is longer than a trap that it could be taken for is allowed to get: `blank`, or `counted`.
PAST_BLANK = 150
PAST_COUNTED = 200
MARKUPS = [
    '<img src="/{}.jpg">',
    '<img data-src="/{}">',
    '<a href="/{}.pdf">Get</a>',
    "<title>{}</title>",
    "<header>{}",
]


def onward(hit):
    return [f"/a?n={number(hit) + 1}"]


def few_words(hit):
    return links(*onward(hit), text=" ".join(WORDS[int(digit)] for digit in str(number(hit))))


def only_figures(hit):
    return links(*onward(hit), text=f"Draw: {random.Random(number(hit)).sample(range(50), 6)}")


def only(markup):
    def page(hit):
        return f"<main>{links(*onward(hit))}</main>".replace("<title></title>", "") + markup.format(token(hit))

    return page


def token(hit):
    return f"x{random.Random(number(hit)).getrandbits(40):x}"


def only_its_items(hit):
    if "item" in hit.path:
        return links(text=" ".join(WORDS[int(digit)] for digit in str(number(hit))))
    return links(*onward(hit), *([f"/item?n={number(hit)}"] if number(hit) % 20 == 0 else []), text="Archive")


@pytest.mark.parametrize(
    ("page", "length"),
    [
        (few_words, PAST_COUNTED),
        (only_figures, PAST_COUNTED),
        (only_its_items, PAST_COUNTED),
        *((only(markup), PAST_BLANK) for markup in MARKUPS),
    ],
)
def test_a_long_archive_is_never_cut_short(site, page, length):
    serve(site, "/a?n=0", page)
    site[f"/a?n={length + 1}"] = "The end"
    assert crawl_summary(site.url).skipped == {}
    assert f"/a?n={length}" in site.paths()
