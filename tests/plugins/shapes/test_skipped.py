"""Sites with far more URLs than pages."""

import re
from datetime import date, timedelta
from functools import partial
from urllib.parse import quote

import pytest

from tests.support.canned import ORIGIN, crawl_canned
from tests.support.generated_sites import (
    NOINDEX,
    WORDS,
    calendar,
    forum,
    matching_products,
    page,
    path_url,
    prose,
    query_url,
    random_products,
    shop,
    split,
    wiki,
)


@pytest.mark.parametrize("shown", [matching_products, random_products])
def test_a_shop_gives_all_its_products_for_few_of_its_filtered_lists(shown):
    crawled = crawl_canned(partial(shop, shown=shown))
    assert len(crawled.having("/product/")) == 200
    assert len(crawled.asked) <= 600
    assert [each.shape for each in crawled.summary.skipped_shapes] == [f"{ORIGIN}/shop?... (combined filters)"]


@pytest.mark.parametrize(
    "spell",
    [
        lambda choices: "f=" + ",".join(choices),
        lambda choices: "&".join(f"f[{place}]={choice}" for place, choice in enumerate(choices)),
    ],
)
def test_combined_filters_end_however_they_are_written(spell):
    def site(target):
        chosen = re.findall(r"(?<=[=,])\w+", target)
        further = [f"/?{spell([*chosen, word])}" for word in WORDS if word not in chosen]
        return page(f"Shop: {' '.join(chosen)}", f"{len(target)} results", further)

    assert len(crawl_canned(site).asked) < 200


@pytest.mark.parametrize("url", [query_url, path_url])
def test_an_empty_calendar_ends(url):
    crawled = crawl_canned(partial(calendar, url=url))
    assert len(crawled.having("/page/")) == 199
    assert len(crawled.asked) <= 500


def test_a_calendar_whose_urls_only_count_ends():
    def site(target):
        query = split(target)[1]
        first = date(2027, 1, 1) + timedelta(28 * int(query.get("m", 0)))
        if "n" in query:
            return page(first + timedelta(int(query["n"])), "Nothing is planned.")
        days = [f"/c?m={query.get('m', 0)}&n={day}" for day in range(28)]
        return page(f"From {first}", "", [f"/c?m={int(query.get('m', 0)) + 1}", *days])

    assert len(crawl_canned(site).asked) < 500


@pytest.mark.parametrize("session", ["PHPSESSID", "sid", "visit"])
def test_a_fresh_session_id_makes_no_new_page(session):
    crawled = crawl_canned(partial(forum, session=session))
    assert all(crawled.having(f"t={topic}") for topic in range(1, 6))
    assert len(crawled.asked) <= 30


def test_a_parameter_that_proves_to_change_nothing_is_dropped():
    def site(target):
        number = int(target.partition("?")[0].removeprefix("/") or 0)
        return page("Page", prose(number), [f"/{(number + step) % 100}?from={number}" for step in range(1, 11)])

    crawled = crawl_canned(lambda target: site(target) if "." not in target and "-" not in target else None)
    assert {target.partition("?")[0] for target in crawled.asked} >= {f"/{number}" for number in range(100)}
    assert len(crawled.asked) < 350  # of 1,000 URLs


@pytest.mark.parametrize(
    ("form", "head"),
    [
        ("/wiki/{}?action=edit", NOINDEX),
        ("/edit.php?title={}", NOINDEX),
        ("/wiki/{}/history", NOINDEX),
        ("/wiki/{}?reply=1", '<link rel="canonical" href="/">'),
        ("/wiki/{}?print=yes", ""),
    ],
)
def test_a_view_of_each_page_is_only_sampled(form, head):
    crawled = crawl_canned(partial(wiki, view=form, head=head))
    [skipped] = crawled.summary.skipped_shapes
    assert skipped.count >= 60


def test_a_setting_that_every_link_passes_on_does_not_multiply_the_site():
    def site(target):
        path, query = split(target)
        version = query.get("version", 0)
        pages = [f"/docs/{word}?version={version}" for word in WORDS]
        versions = [f"/?version={number}" for number in range(50)] if path == "/" else []
        return page(path, prose(path), pages + versions)

    assert len(crawl_canned(site).having("/docs/")) < 200  # of 850


def test_sort_orders_are_only_sampled():
    def site(target):
        path = target.partition("?")[0]
        if path == "/":
            return page("Home", prose("home"), [f"/list/{number}" for number in range(100)])
        links = [f"{path}?sort={order}" for order in ("name", "price")]
        return page(path, prose(path), links + (["/"] if "name" in target else []))

    assert len(crawl_canned(site).having("sort=")) < 70


def test_logins_that_nest_their_next_page_end():
    def site(target):
        login = f"/login?next={quote(target, safe='')}"
        if target.startswith("/login"):
            return page("Log in", "Give your name and password.", [login])
        return page("Page", prose(target), [login, *(f"/page/{number}" for number in range(50))])

    assert len(crawl_canned(site).having("/login")) < 60


@pytest.mark.parametrize("start", ["/", "/list"])
def test_a_query_that_grows_by_repeating_itself_ends(start):
    def site(target):
        grown = [f"{target}{'&' if '?' in target else '?'}{pair}" for pair in ("dir=asc", "amp;x=1")]
        return page("List", prose("list"), grown if target.startswith(start) else [start])

    crawled = crawl_canned(site)
    assert crawled.summary.state == "finished"
    assert len(crawled.asked) < 400


def test_pagination_that_goes_on_past_its_last_item_ends():
    def site(target):
        if target.startswith("/post"):
            return page("Post", prose(target))
        number = int(target.partition("=")[2] or 0)
        return page("Posts", "", [f"/?page={number + 1}", *([f"/post/{number}"] if number < 40 else [])])

    crawled = crawl_canned(site)
    assert len(crawled.having("/post")) == 40
    assert len(crawled.asked) < 300


def test_a_page_limit_buys_real_pages_first():
    crawled = crawl_canned(wiki, max_pages=101)
    assert (len(crawled.having("/wiki/")), crawled.having("?")) == (100, set())


def test_links_that_the_page_limit_kept_waiting_are_queued_and_not_skipped():
    summary = crawl_canned(wiki, max_pages=101).summary
    assert (summary.state, summary.queued, summary.skipped_shapes) == ("limited", 100, [])


def test_the_next_run_starts_with_what_the_last_has_learnt():
    first, second = crawl_canned(wiki), crawl_canned(wiki)
    assert len(second.having("?")) < len(first.having("?"))


def test_a_shape_that_has_begun_to_pay_is_released_in_the_next_run():
    crawl_canned(wiki)
    improved = crawl_canned(lambda target: page("Notes", prose(target)) if "?" in target else wiki(target))
    assert len(improved.having("?")) == 100


def test_the_order_of_the_answers_does_not_change_what_is_fetched():
    runs = [crawl_canned(shop, seed, project=f"p{seed}", concurrency=2 + 6 * seed) for seed in range(2)]
    assert set(runs[0].asked) == set(runs[1].asked)


@pytest.mark.parametrize("options", [{"exhaustive": True}, {"include": ["/wiki/**"]}])
def test_exhaustive_and_include_fetch_every_view(options):
    crawled = crawl_canned(wiki, **options)
    assert (len(crawled.having("?")), crawled.summary.skipped_shapes) == (100, [])


def test_a_run_that_is_resumed_as_exhaustive_fetches_what_it_had_skipped():
    crawl_canned(lambda target: wiki(target) + '<a href="/wiki/more?id=1">' * (target == "/"), max_pages=110)
    assert crawl_canned(wiki, resume=True, exhaustive=True).summary.skipped == {}


def test_a_view_that_also_names_its_pages_namespace_is_one_shape():
    names = [f"{space}:{name}" for space in WORDS[:10] for name in WORDS[10:15]]
    site = {"/": page("Home", prose("home"), [f"/wiki?id={name}" for name in names])}
    for name in names:
        view = f"/wiki?id={name}&do=media&ns={name.partition(':')[0]}"
        site |= {f"/wiki?id={name}": page(name, prose(name), [view]), view: page("Media", "None.", head=NOINDEX)}
    assert len(crawl_canned(site).having("do=media")) < 25


def test_a_chain_of_alike_pages_costs_no_control_page_for_each_wave():
    def site(target):
        path, query = split(target)
        return page("List", "No results here.", [f"/?n={int(query.get('n', 0)) + 1}"]) if path == "/" else None

    asked = crawl_canned(lambda target: page("Home", prose(0), ["/?n=1"]) if target == "/" else site(target)).asked
    assert len(asked) - len(set(asked)) < 15
