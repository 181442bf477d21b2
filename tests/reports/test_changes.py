"""What counts as a change, in a diff and in the dates."""

import csv
import random
import time
from itertools import count
from pathlib import Path

import pytest

from sitecomb import Crawler, diff_runs
from sitecomb.plugins.recrawls.verdicts import Verdicts
from tests.support.blog import WORDS, Blog, prose
from tests.support.running import sitecomb
from tests.support.server import Answer, redirect

NOINDEX = "<meta name=robots content=noindex>"
LISTS = {
    "named": ("<div class=more><h2>Related</h2><ul>{}</ul></div>", '<li><a href="/p{0}">Post {1}</a></li>'),
    "bare": ("<ul>{}</ul>", '<li><a href="/p{0}">Post {1}</a></li>'),
    "inline": ("<p>See: {}</p>", '<a href="/p{0}">Post {1}</a> '),
    "numbered": ("<aside><ul>{}</ul></aside>", '<li><a href="/p0?n={0}" rel=nofollow>Post {0}</a></li>'),
    "cards": (
        "<section>{}</section>",
        '<div class=card><img src="/{1}.png"><h3><a href="/p{0}">Post {1}</a></h3><p>{2}</p></div>',
    ),
}


@pytest.fixture
def blog(site):
    return Blog(site)


def related(style, draw, posts):
    outer, item = LISTS[style]
    return outer.format(
        "".join(item.format(each, WORDS[each], prose(each, 5)) for each in draw.sample(range(posts), 3))
    )


def follow(ctx):
    ctx.enqueue_links()


def pdf(etag):
    return Answer("%PDF-1.7", type="application/pdf", headers={"ETag": f'"{etag}"'})


@pytest.mark.parametrize(
    ("markup", "old", "new", "before", "after"),
    [
        ("<p>Sold by the sack for # a piece, tax included, in all shops</p>", "$10", "$25",
         "…by the sack for $10 a piece, tax included,…", "…by the sack for $25 a piece, tax included,…"),
        ("<table><tr><th>Price</th><td>#</td></tr></table>", "10", "25", "Price 10", "Price 25"),
        ("<aside>Take # daily</aside>", "5 mg", "50 mg", "Take 5 mg daily", "Take 50 mg daily"),
        ("<details><summary>Why?</summary>It is #</details>", "hot", "cold", "It is hot", "It is cold"),
        ("<button aria-controls=a>Why?</button><p id=a hidden>It is #</p>", "hot", "cold", "It is hot", "It is cold"),
        ("<p style='display:none'>Water # a week</p>", "once", "twice", "Water once a week", "Water twice a week"),
        ("<p>Read <a href='#'>this</a></p>", "/p0", "/p2", "Read this </p0>", "Read this </p2>"),
        ("<p>Open 9:00 to #</p>", "17:00", "18:00", "Open 9:00 to 17:00", "Open 9:00 to 18:00"),
        ("<p>价格是每件#元整</p>", "十", "廿", "…格是每件十元整", "…格是每件廿元整"),
    ],
)  # fmt: skip
def test_an_edit_is_one_change_with_its_words(blog, markup, old, new, before, after):
    for value in (old, new):
        blog.extra[1] = markup.replace("#", value)
        blog.crawl()
    assert blog.changes() == [("content", "/p1", before, after)]
    assert blog.dated() == ["/p1"]


def test_the_description_is_the_pages_own(blog):
    for word in ("Red", "Blue"):
        blog.heads[1] = f"<meta name=description content='{word} roses'>"
        blog.crawl()
    assert blog.changes() == [("content", "/p1", "Description: Red roses", "Description: Blue roses")]
    assert blog.dated() == ["/p1"]


def test_other_markup_around_the_same_words_is_no_change(blog):
    for markup in ("<p>One two. <a href=p0>Three</a></p>", "<div>One\n<b>two</b>.</div><a href=/p0?utm_id=1>Three</a>"):
        blog.extra[1] = markup
        blog.crawl()
    assert (blog.changes(), blog.dated()) == ([], [])


@pytest.mark.parametrize("holder", ["main", "div"])
def test_a_new_footer_is_one_change_and_moves_no_date(blog, holder):
    blog.holder = holder
    blog.crawl()
    blog.footer = "Write to us at 2 Garden Lane."
    blog.crawl()
    assert blog.changes() == [("frame", "/", "Write to us at 1 Garden Lane.", "Write to us at 2 Garden Lane.")]
    assert blog.dated() == []


@pytest.mark.parametrize(("old", "new"), [("© 2026", "© 2027"), ("Acme", "Acme Ltd")])
def test_so_is_a_footer_that_also_has_something_of_each_page(blog, old, new):
    for text in (old, new):
        for number in range(6):
            footer = f"<footer>{text} | <a href=/p{number}.txt>Source</a></footer>"
            blog.site[f"/p{number}"] = blog.post(number) + footer
        blog.crawl()
    assert blog.changes() == [("frame", "/", f"{old} | Source", f"{new} | Source")]


def test_a_main_heading_that_names_the_site_is_frame(blog):
    for name in ("Garden", "Gardens"):
        for number in range(6):
            header = f"<header><h1>{name}</h1><p>All about {name}</p></header>"
            blog.site[f"/p{number}"] = f"{header}<h2>{WORDS[number]}</h2><p>{prose(number)}</p>"
        blog.crawl()
    assert ([change[0] for change in blog.changes()], blog.dated()) == (["frame"], [])


def test_a_trail_of_links_above_the_heading_is_not_the_pages_own(blog):
    for section in ("Plants", "Flowers"):
        blog.site["/p1"] = blog.post(1).replace("<h1>", f"<p><a href=/>Home</a> > <a href=/p0>{section}</a></p><h1>")
        blog.crawl()
    assert (blog.changes(), blog.dated()) == ([], [])


def test_a_pages_source_and_the_feed_do_not_repeat_its_change(blog):
    for word in ("Red", "Blue"):
        blog.extra[1] = f"<p>{word}</p><a href=/sources/p1.rst.txt>Source</a> <a href=/feed>Feed</a>"
        blog.site["/sources/p1.rst.txt"] = Answer(word, type="text/plain")
        blog.site["/feed"] = Answer(f"<rss>{word}</rss>", type="application/rss+xml")
        blog.crawl()
    assert [change[:2] for change in blog.changes()] == [("content", "/p1")]


def test_an_edit_beside_a_new_footer_is_still_found(blog):
    blog.crawl()
    blog.footer = "We have moved."
    blog.extra[2] = "<p>Now in blue.</p>"
    blog.crawl()
    assert [change[:2] for change in blog.changes()] == [("content", "/p2"), ("frame", "/")]
    assert blog.dated() == ["/p2"]


def test_a_block_that_all_pages_shared_is_the_own_of_the_page_that_changes_it(blog):
    blog.tail = "<p class=stock>In stock</p>"
    blog.crawl()
    blog.site["/p3"] = blog.post(3).replace("In stock", "Sold out")
    blog.crawl()
    assert blog.changes() == [("content", "/p3", "In stock", "Sold out")]


def test_so_is_one_of_two_states_that_many_pages_share(blog):
    for sold_out in ({0, 1}, {0, 1, 2, 3}, {0, 1, 2, 3, 4}):
        for number in range(6):
            blog.tail = f"<p class=stock>{'Sold out' if number in sold_out else 'In stock'}</p>"
            blog.site[f"/p{number}"] = blog.post(number)
        blog.crawl()
    assert blog.changes(old=1, new=2) == [("content", path, "In stock", "Sold out") for path in ("/p2", "/p3")]
    assert blog.changes() == [("content", "/p4", "In stock", "Sold out")]


def test_a_warning_amid_the_text_changes_every_page_that_has_it(blog):
    for word in ("gloves", "goggles"):
        blog.extra = dict.fromkeys(range(6), f"<p>Wear {word}.</p>")
        blog.crawl()
    assert len(blog.dated()) == 6


def test_a_box_beside_the_content_counts_where_each_page_has_its_own(blog):
    for weight in (1, 2):
        for number in range(6):
            box = f"<aside><p>{WORDS[number]} weighs {weight if number == 4 else 1} kg</p></aside>"
            blog.site[f"/p{number}"] = blog.post(number) + box
        blog.crawl()
    assert [change[:2] for change in blog.changes()] == [("content", "/p4")]


@pytest.mark.parametrize("style", LISTS)
def test_random_related_posts_hide_no_edit_and_make_none(site, style):
    blog = Blog(site, posts=12)
    draw = random.Random(1)
    blog.tail = lambda: related(style, draw, blog.posts)
    for target in ("/p0", "/p2"):
        blog.extra = {1: f"<ul><li><a href={target}>Manual</a></li></ul>", 2: f"<p><a href={target}>Manual</a></p>"}
        blog.crawl(exclude="re:n=")
    assert [change[:2] for change in blog.changes()] == [("content", "/p1"), ("content", "/p2")]
    assert blog.dated() == ["/p1", "/p2"]


def test_nor_do_they_hide_a_new_entry_in_a_list_of_the_same_markup(site):
    blog = Blog(site, posts=8)
    draw = random.Random(1)
    blog.tail = lambda: related("bare", draw, blog.posts)
    for newest in (6, 7):
        entries = "".join(f"<li><a href=/p{number}>{WORDS[number]}</a></li>" for number in range(newest + 1))
        site["/"] = f"<main><h1>Home</h1><ul>{entries}</ul></main>"
        blog.crawl()
    assert [change[:2] for change in blog.changes()] == [("content", "/")]


@pytest.mark.parametrize("style", ["named", "bare", "inline", "cards"])
def test_markdown_loses_random_related_posts_once_they_are_known(site, style):
    blog = Blog(site, posts=12)
    draw = random.Random(1)
    blog.tail = lambda: related(style, draw, blog.posts)
    blog.crawl()
    blog.crawl()
    assert blog.exported("markdown")["/p1"] == f"# Post rose\n\n{prose(1)}\n\n{prose(-2)}"


def test_an_excerpt_leaves_out_the_address_of_a_new_revision(blog):
    for revision, addition in enumerate(["", "<p>One more line.</p>"]):
        for number in range(6):
            url = blog.site(f"/p{number}?oldid={revision}")
            source = f"<div class=source>Retrieved from <a href={url}>{url}</a></div>"
            text = f"<p>{prose(number)}</p>{addition if number == 1 else ''}"
            blog.site[f"/p{number}"] = f"<main><h1>{WORDS[number]}</h1>{text}{source}</main>"
        blog.crawl(exclude="re:oldid")
    [(_, path, before, after)] = blog.changes()
    assert (path, after) == ("/p1", f"{before} One more line.")


def test_only_a_few_pages_are_asked_for_again_and_only_once(site):
    blog = Blog(site, posts=12)
    draw = random.Random(1)
    blog.tail = lambda: related("named", draw, blog.posts)
    requests = []
    for _ in range(3):
        site.hits.clear()
        blog.crawl()
        requests.append(len(site.pages()))
    assert requests[0] == requests[2] < requests[1] <= requests[0] + 6


def test_related_posts_that_a_cache_holds_still_are_no_change_either(site):
    blog = Blog(site, posts=12)
    draw = random.Random(1)
    blog.tail = lambda: related("named", draw, blog.posts)
    for _ in range(2):
        site.update({f"/p{number}": blog.post(number) for number in range(blog.posts)})
        blog.crawl()
    assert (blog.changes(), blog.dated()) == ([], [])


def test_a_list_in_random_order_still_shows_its_edits(blog):
    draw = random.Random(1)
    prices = dict.fromkeys(WORDS[:8], 5)
    blog.extra[1] = lambda: "".join(f"<li>{name} at {prices[name]}</li>" for name in draw.sample(WORDS[:8], 8))
    blog.extra[2] = blog.extra[1]
    blog.crawl()
    blog.crawl()
    assert blog.changes() == []
    prices["rose"] = 6
    blog.crawl()
    assert [change[1:] for change in blog.changes()] == [(path, "rose at 5", "rose at 6") for path in ("/p1", "/p2")]


@pytest.mark.parametrize(
    "markup", ["<p>Seen {} times</p>", "<p>Request a{}f00dbeef</p>", "<p>Then <a href='/p0?t={}'>share</a> it now</p>"]
)
def test_a_counter_hides_no_price_beside_it(blog, markup):
    counter = count()
    for price in (10, 25):
        blog.extra = dict.fromkeys(range(6), lambda: markup.format(next(counter)))
        blog.extra[4] = lambda price=price: f"{markup.format(next(counter))}<p>Costs {price} now</p>"
        blog.crawl(exclude="re:t=")
    assert blog.changes() == [("content", "/p4", "Costs 10 now", "Costs 25 now")]


def test_an_edit_made_during_the_crawl_is_not_taken_for_a_counter(blog):
    versions = []
    for price in (10, 25, 30):
        blog.extra[1] = f"<p>Costs {price} now</p>"
        versions.append(blog.post(1))
    blog.site["/p1"] = versions
    for _ in range(3):
        blog.crawl()
    assert blog.changes() == [("content", "/p1", "Costs 25 now", "Costs 30 now")]


def test_a_clock_in_seconds_is_given_time_to_move(blog):
    blog.extra[1] = "<p>Served at 1700000000</p>"
    blog.crawl()
    blog.extra[1] = lambda: f"<p>Served at {int(time.time())}</p>"
    blog.crawl()
    assert (blog.changes(), blog.dated()) == ([], [])


def test_a_count_of_views_and_a_nonce_need_not_move_between_two_requests(blog):
    for run in (1, 2):
        blog.extra[1] = f"<p>{run}00 views</p><p>Now <a href='/p0?_wpnonce={run}'>buy</a> it at once</p>"
        blog.crawl(exclude="re:nonce")
    assert (blog.changes(), blog.dated()) == ([], [])


def test_todays_date_and_an_age_are_no_changes(blog, monkeypatch):
    for age in ("5 minutes ago", "3 days ago"):
        today = time.strftime("%A, %d %B %Y", time.gmtime(time.time()))
        blog.extra[1] = f"<p>Today is {today}</p><p>Posted {age}</p>"
        blog.footer = f"Built on {today}"
        blog.crawl()
        monkeypatch.setattr(time, "time", lambda real=time.time: real() + 3 * 86400)
    assert (blog.changes(), blog.dated()) == ([], [])


def test_a_link_to_a_random_page_is_no_change(blog):
    targets = (f"/p{number % 6}" for number in count())
    blog.extra[1] = "<a href=/random>Any post</a>"
    blog.site["/random"] = lambda hit: redirect(next(targets))
    blog.crawl()
    blog.crawl()
    assert blog.changes() == []


def test_a_file_of_the_same_size_with_a_new_etag_has_changed(blog):
    blog.extra[1] = "<a href=/a.pdf>Prices</a>"
    for etag in ("one", "two"):
        blog.site["/a.pdf"] = pdf(etag)
        blog.crawl()
    assert blog.changes() == [("content", "/a.pdf", "8 bytes, ETag one", "8 bytes, ETag two")]
    assert blog.dated() == ["/a.pdf"]


def test_an_etag_that_is_new_each_time_says_nothing(blog):
    etags = count()
    blog.extra[1] = "<a href=/a.pdf>Prices</a>"
    blog.site["/a.pdf"] = lambda hit: pdf(next(etags))
    blog.crawl()
    blog.crawl()
    assert (blog.changes(), blog.dated()) == ([], [])


def upload_twice(blog, page_etags):
    blog.extra[1] = "".join(f"<a href=/{name}.pdf>{name}</a>" for name in WORDS[:5])
    for upload, etag in enumerate(page_etags):
        blog.site.update({f"/{name}.pdf": pdf(f"{name}{upload}") for name in WORDS[:5]})
        blog.site.update({f"/p{number}": Answer(blog.post(number), headers={"ETag": etag}) for number in range(6)})
        blog.crawl()


def test_nor_do_the_etags_of_a_site_that_was_uploaded_again(blog):
    upload_twice(blog, page_etags=['"one"', '"two"'])
    assert (blog.changes(), blog.dated()) == ([], [])


def test_all_files_may_be_replaced_while_the_pages_stay(blog):
    upload_twice(blog, page_etags=['"one"', '"one"'])
    assert [path for _, path, _, _ in blog.changes()] == sorted(f"/{name}.pdf" for name in WORDS[:5])


@pytest.mark.parametrize(
    ("body", "kinds"),
    [(prose(1, 60), ["moved", "content"]), ("Coming soon", ["added", "removed"])],
    ids=["long", "stub"],
)
def test_a_page_that_moves_with_no_redirect_may_have_a_new_heading(blog, body, kinds):
    for name in ("team", "crew"):
        blog.site["/"] = f"<nav><a href=/{name}>Us</a></nav>"
        blog.site[f"/{name}"] = f"<main><h1>{name}</h1><p>{body}</p></main>"
        blog.crawl()
    assert [kind for kind, *_ in blog.changes() if kind != "frame"] == kinds


@pytest.mark.parametrize("old_address", [redirect("/new", 301), Answer(status=404)], ids=["redirected", "gone"])
def test_a_moved_page_shows_its_other_changes_too(blog, old_address):
    blog.crawl()
    blog.heads[5] = NOINDEX
    blog.site["/new"] = blog.post(5).replace("Post seed |", "Seeds |")
    blog.site["/p5"] = old_address
    blog.site["/sitemap.xml"] = Answer(blog.site("/new"), type="text/plain")
    blog.crawl()
    assert blog.changes() == [
        ("moved", "/p5", "/p5", "/new"),
        ("title", "/new", "Post seed | Garden", "Seeds | Garden"),
        ("indexability", "/new", "indexable", "noindex"),
    ]


def test_only_real_pages_have_changes(blog):
    blog.heads[1] = NOINDEX
    blog.crawl()
    blog.heads[2] = NOINDEX
    blog.extra[1] = "<p>Other words</p>"
    blog.crawl()
    assert [change[:2] for change in blog.changes()] == [("indexability", "/p2")]
    assert [change[:2] for change in blog.changes(all_pages=True)] == [("content", "/p1"), ("indexability", "/p2")]


def test_selectors_decide_what_can_change(blog):
    blog.extra[1] = "<p class=ad>Buy hoses</p>"
    blog.crawl()
    blog.extra[1] = "<p class=ad>Buy rakes</p>"
    blog.crawl(drop=".ad")
    assert (blog.changes(), blog.dated()) == ([], [])
    assert blog.changes(drop=".other") == [("content", "/p1", "Buy hoses", "Buy rakes")]
    assert blog.changes(content="h1", drop=".other") == []


def test_a_run_that_is_given_up_leaves_no_false_date(blog, monkeypatch):
    async def crash(*arguments):
        raise RuntimeError

    blog.crawl()
    blog.footer = "We have moved."
    blog.extra[2] = "<p>Now in blue.</p>"
    with monkeypatch.context() as patch:
        patch.setattr(Verdicts, "settle", crash)
        with pytest.raises(RuntimeError):
            blog.crawl()
    blog.crawl(fresh=True)
    assert blog.dated() == ["/p2"]


def test_the_pages_of_a_programs_crawl_are_judged_alike(blog):
    for _ in range(2):
        crawler = Crawler(project=blog.site.host)
        crawler.handler(follow)
        crawler.run_sync([blog.site.url])
        blog.footer = "We have moved."
        blog.extra[2] = "<p>Now in blue.</p>"
    assert [change[:2] for change in blog.changes()] == [("content", "/p2"), ("frame", "/")]


def test_all_of_it_works_on_postgres(database, site):
    blog = Blog(site, posts=8)
    draw = random.Random(1)
    blog.tail = lambda: related("named", draw, blog.posts)
    for version in ("one", "two"):
        blog.extra[1] = f"<p>Version {version} of <a href=/a.pdf>this</a></p>"
        site["/a.pdf"] = pdf(version)
        blog.footer = f"Footer {version}"
        blog.crawl()
    assert [change[:2] for change in blog.changes()] == [("content", "/a.pdf"), ("content", "/p1"), ("frame", "/")]
    assert blog.dated() == ["/a.pdf", "/p1"]


class TestTheCommand:
    @pytest.fixture(autouse=True)
    def edited(self, blog):
        for price in (10, 25):
            blog.extra = {1: f"<p>Costs ${price}</p>", 2: f"<p>=Sum {price}</p>"}
            blog.crawl()

    def test_prints_the_words_of_the_chosen_pages(self, site):
        result = sitecomb("diff", site.host, "--include", "/p*", "--exclude", "/p2")
        assert result.stdout == f'content       {site("/p1")}  "Costs $10" -> "Costs $25"\n'

    def test_prints_and_writes_the_whole_difference(self, site):
        assert "\n    - Costs $10\n    + Costs $25\n" in sitecomb("diff", site.host, "--text").stdout
        sitecomb("diff", site.host, "--text", "-o", "diff.csv")
        records = list(csv.DictReader(Path("diff.csv").read_text("utf-8-sig").splitlines(keepends=True)))
        assert records[0]["text"].endswith("- Costs $10\n+ Costs $25")
        assert not records[1]["after"].startswith("=")

    @pytest.mark.parametrize(("kinds", "status"), [("removed,content", 1), ("any", 1), ("title", 0), ("price", 2)])
    def test_fails_on_the_kinds_that_it_is_given(self, site, kinds, status):
        assert sitecomb("diff", site.host, "--fail-on", kinds).returncode == status

    def test_the_library_gives_the_whole_difference_only_when_asked(self, site):
        assert diff_runs(site.host).changes[0].text is None
