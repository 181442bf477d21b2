"""Sites that tempt a crawl to skip real pages."""

from datetime import date, timedelta

import pytest

from tests.support.canned import crawl_canned
from tests.support.generated_sites import NOINDEX, WORDS, calendar, page, path_url, prose, shop, split

MANY = 160  # more than any shape but a numbered chain may go without paying


def listing(urls, pages, head=""):
    return {"/": page("Home", prose("home"), urls, head), **dict(zip(urls, pages, strict=True))}


def ids(form="/item?id={}"):
    return [form.format(number) for number in range(1, MANY + 1)]


def assert_nothing_is_left(site):
    crawled = crawl_canned(site)
    assert set(site) <= set(crawled.asked)
    assert crawled.summary.skipped_shapes == []


@pytest.mark.parametrize("form", ["/item?id={}", "/?p={}", "/index.php?view=article&id={}"])
@pytest.mark.parametrize("hidden", [5, 140])
def test_pages_named_by_an_id_are_kept_when_the_first_are_noindex(form, hidden):
    pages = [page("Gone", "Withdrawn.", head=NOINDEX) if n < hidden else page("Item", prose(n)) for n in range(MANY)]
    assert_nothing_is_left(listing(ids(form), pages))


@pytest.mark.parametrize("real", [range(380, 400), [0, 399]])
def test_a_catalogue_is_kept_when_nearly_all_its_items_are_withdrawn(real):
    urls = [f"/item?id={number}" for number in range(400)]
    pages = [page("Item", prose(n)) if n in real else page("Gone", "Withdrawn.", head=NOINDEX) for n in range(400)]
    assert_nothing_is_left(listing(urls, pages))


@pytest.mark.parametrize("original", ["/", "/item"])
def test_pages_with_text_of_their_own_are_kept_when_a_template_gives_all_one_canonical_link(original):
    head = f'<link rel="canonical" href="{original}">'
    assert_nothing_is_left(listing(ids(), [page("Item", prose(n), head=head) for n in range(MANY)]))


@pytest.mark.parametrize("form", ["/?id={}", "/read?book=1&verse={}", "/item?id=2{:03}"])
@pytest.mark.parametrize("text", ["Item {}", "In stock: {}", "Minutes of 1 May 1{:03}"])
def test_short_pages_that_differ_by_a_number_are_kept(form, text):
    assert_nothing_is_left(listing(ids(form), [page("Item", text.format(n)) for n in range(1, MANY + 1)]))


def test_pages_that_are_named_by_two_known_values_are_kept():
    site = {"/": page("Home", prose("home"), [f"/read?book={book}" for book in range(20)])}
    for book in range(20):
        verses = {f"/read?book={book}&verse={verse}": page(f"Book {book}, verse {verse}") for verse in range(15)}
        site |= {f"/read?book={book}": page(f"Book {book}", links=verses), **verses}
    assert_nothing_is_left(site)


@pytest.mark.parametrize("form", ["/list?page={}", "/list?n={}", "/list/{}"])
@pytest.mark.parametrize("head", [NOINDEX, '<link rel="canonical" href="/">', ""])
def test_pagination_is_followed_past_pages_that_bring_nothing(form, head):
    site = {"/": page("Home", prose("home"), [form.format(1)])}
    for number in range(1, 60):
        items = {f"/post/{number}": page("Post", prose(number))} if number > 30 else {}
        site |= {form.format(number): page("List", "", [form.format(number + 1), *items], head), **items}
    assert_nothing_is_left(site)


@pytest.mark.parametrize("head", [NOINDEX, ""])
def test_pagination_is_kept_when_its_items_are_all_found_elsewhere(head):
    posts = [f"/post/{number}" for number in range(2 * MANY)]
    site = listing(posts, [page("Post", prose(post), ["/list?page=0"]) for post in posts])
    for number in range(MANY):
        links = [f"/list?page={number + 1}", *posts[2 * number : 2 * number + 2]]
        site[f"/list?page={number}"] = page("List", "", links, head)
    assert_nothing_is_left(site)


@pytest.mark.parametrize(("form", "title"), [("/n/{}", ""), ("/n/{}", "Node {}"), ("/n?id={}", "Node {}")])
def test_a_wide_tree_of_pages_with_next_to_no_text_is_kept(form, title):
    site = {"/": page("Home", prose("home"), [form.format(1)])}
    for number in range(1, 512):
        children = [form.format(2 * number + step) for step in (0, 1)] if number < 256 else []
        site[form.format(number)] = page(title.format(number), links=children)
    assert_nothing_is_left(site)


@pytest.mark.parametrize("view", ["?colour=red", "?seite_nr=2"])
def test_a_page_that_only_one_of_many_filtered_lists_leads_to_is_found(view):
    posts = [f"/post/{number}" for number in range(120)]
    lists = [f"/list/{number}" for number in range(60)]
    site = listing(posts + lists, [page("Post", prose(post)) for post in posts] + [page("", "", [view])] * 60)
    site |= {each + view: page("List", "", posts[2 * n : 2 * n + 2], NOINDEX) for n, each in enumerate(lists)}
    site |= {f"/list/47{view}": page("List", "", ["/rare"], NOINDEX), "/rare": page("Rare", prose("rare"))}
    assert_nothing_is_left(site)


def test_a_tree_of_bare_lists_is_followed_to_its_leaves():
    def site(target):
        place = split(target)[1].get("at", "1")
        if len(place) == 6:
            return page("Shop", prose(place))
        return page("Places", "", [(f"/dir?at={place}{branch}", prose(place + branch, 3)) for branch in "123"])

    assert crawl_canned(site).summary.skipped_shapes == []


@pytest.mark.parametrize("head", [NOINDEX, '<link rel="canonical" href="/latest/">'])
def test_a_signal_that_the_start_page_shares_counts_for_nothing(head):
    site = {"/": page("Home", prose("home"), [f"/doc/{number}" for number in range(40)], head)}
    for number in range(40):
        views = {url: page("More", prose(url), head=head) for url in (f"/doc/{number}?tab=api", f"/doc/{number}/faq")}
        site |= {f"/doc/{number}": page("Doc", prose(number), views, head), **views}
    assert_nothing_is_left(site)


@pytest.mark.parametrize("form", ["/app?id={}", "/?id={}"])
def test_the_pages_of_an_app_that_all_have_the_same_shell_are_kept(form):
    urls = ids(form)
    shell = page("App", "", urls) + '<div id="root"></div><script src="/app.js"></script>'
    assert_nothing_is_left(dict.fromkeys(["/", *urls], shell))


@pytest.mark.parametrize("form", ["/product/{}?tab=reviews", "/product/{}/reviews"])
def test_a_view_that_is_real_for_only_some_pages_is_released_by_a_sample(form):
    products = [f"/product/{number}" for number in range(100)]
    site = listing(products, [page("Product", prose(n), [form.format(n)]) for n in range(100)])
    for number in range(100):
        has_reviews = number >= 30 and number % 2
        site[form.format(number)] = page("Reviews", prose(-number)) if has_reviews else page("None", head=NOINDEX)
    assert_nothing_is_left(site)


def test_a_url_with_no_query_is_kept_even_if_it_is_a_copy():
    posts = [f"/post/{number}" for number in range(40)]
    site = listing(
        [*posts, "/login"], [*(page("Post", prose(p), [f"{p}/print"]) for p in posts), page("", head=NOINDEX)]
    )
    assert_nothing_is_left(site | {f"{post}/print": page("Post", prose(post)) for post in posts})


@pytest.mark.parametrize("facet", ["/shop?stars=5", "/shop?brand=fern&colour=white"])
def test_a_page_that_only_one_facet_leads_to_is_found(facet):
    def site(target):
        if target == "/rare":
            return page("Rare", prose("rare"))
        html = shop(target)
        return html + '<a href="/rare">Rare</a>' if target == facet else html

    assert "/rare" in crawl_canned(site).asked


def test_a_page_that_only_an_old_month_leads_to_is_found():
    assert "/event" in crawl_canned(lambda target: calendar(target, path_url, event=date(2022, 3, 1))).asked


def test_a_diary_with_a_page_for_each_day_is_kept():
    days = [date(2020, 1, 1) + timedelta(step) for step in range(MANY)]
    site = {"/": page("Home", prose("home"), [f"/log/{days[0]}"])}
    for day in days:
        site[f"/log/{day}"] = page(day, f"Rain: {day.toordinal() % 977} mm", [f"/log/{day + timedelta(1)}"])
    assert_nothing_is_left(site)


def test_an_archive_with_only_figures_for_each_day_is_kept():
    urls = [f"/rates?date={date(2020, 1, 1) + timedelta(step)}" for step in range(60)]
    site = {url: page("Rates", 1000 + step, urls[step : step + 2]) for step, url in enumerate(urls)}
    assert_nothing_is_left({"/": page("Home", prose("home"), urls[:1]), **site})


def test_a_gallery_whose_pictures_are_backgrounds_is_kept():
    urls = ids("/photo?n={}")
    picture = '<span style="background: url(/{}.jpg)"></span>'
    site = {url: page("Holiday", picture.format(n), urls[n : n + 2]) for n, url in enumerate(urls)}
    assert_nothing_is_left({"/": page("Home", prose("home"), urls[:1]), **site})


def test_the_few_second_variants_are_found_when_each_first_variant_is_its_product():
    products = [f"/product/{number}" for number in range(150)]
    site = {"/": page("Home", prose("home"), products)}
    for number, product in enumerate(products):
        variants = [f"{product}?sku=A{number:04}{step}" for step in range(2 if number % 50 == 49 else 1)]
        site |= dict.fromkeys([product, variants[0]], page("Product", prose(product), variants))
        site |= {url: page("Product", prose(url), variants) for url in variants[1:]}
    assert_nothing_is_left(site)


def test_a_parameter_that_matters_on_only_some_pages_is_kept():
    pages = [f"/page/{number}" for number in range(60)]
    site = listing(pages, [page("Page", prose(each), [f"{each}?lang=de"]) for each in pages])
    for number, each in enumerate(pages):
        site[f"{each}?lang=de"] = page("Page", prose(number if number >= 40 else each), [f"{each}?lang=de"])
    assert_nothing_is_left(site)


def test_pages_that_differ_by_a_setting_that_links_pass_on_are_kept():
    site = {"/": page("Home", prose("home"), [f"/docs/?version={number}" for number in range(12)])}
    for number in range(12):
        urls = [f"/docs/{word}?version={number}" for word in ("", *WORDS)]
        site |= {url: page("Manual", prose(url), urls) for url in urls}
    assert_nothing_is_left(site)


def test_a_path_that_repeats_a_segment_may_be_real():
    paths = ["/v" + "/1" * length for length in range(1, 7)]
    site = {path: page("Version", prose(path), [f"{path}/1"]) for path in paths}
    assert_nothing_is_left({"/": page("Home", prose("home"), paths[:1]), **site})
