"""The frame that a crawl learns, and that exported Markdown leaves out."""

import pytest

from sitecomb import Page, prune_project
from tests.support.blog import FOOTER, WORDS, Blog, prose


@pytest.fixture
def blog(site):
    return Blog(site)


def markdown(blog, **options):
    blog.crawl(**options)
    return blog.exported("markdown")


def test_what_pages_repeat_around_their_own_is_left_out(blog):
    for number in range(6):
        url = blog.site(f"/p{number}")
        blog.site[f"/p{number}"] = f"""<main><h1>{WORDS[number]}</h1><a href=#top>Jump to navigation</a>
            <h2>Care <span>[<a href="/edit?p={number}" rel=nofollow>edit</a>]</span></h2><p>{prose(number)}</p>
            <div class=a><p>Retrieved from <a href="{url}">{url}</a></p></div>
            <div class=b><h3>Have your say</h3><p>Your address stays secret.</p></div></main>"""
    assert markdown(blog, exclude="/edit*")["/p1"] == f"# rose\n\n## Care\n\n{prose(1)}"


@pytest.mark.parametrize("shared", ["<p>In stock</p>", "<h2>In stock</h2>"])
def test_a_repeated_block_amid_a_pages_own_stays(blog, shared):
    blog.extra = dict.fromkeys(range(6), shared)
    page = markdown(blog)["/p1"]
    assert "In stock" in page
    assert FOOTER not in page


@pytest.mark.parametrize(
    "shared",
    ["<pre>make 10</pre>", "<table><tr><th>a</th><th>b</th></tr><tr><td>c</td><td>10</td></tr></table>", "<p>$10</p>"],
)
def test_code_cells_and_prices_stay_even_at_the_end(blog, shared):
    blog.tail = shared
    assert "10" in markdown(blog)["/p1"]


def test_a_last_section_like_the_pages_others_stays(blog):
    blog.extra = {number: f"<h2>On {WORDS[number]}</h2>" for number in range(6)}
    blog.tail = "<h2>Authors</h2><p>Written by us.</p>"
    assert markdown(blog)["/p1"].endswith("## Authors\n\nWritten by us.")


def test_a_block_that_says_something_else_on_one_page_stays(blog):
    blog.tail = "<p class=stock>In stock</p>"
    blog.site["/p3"] = blog.post(3).replace("In stock", "Sold out")
    assert "In stock" in markdown(blog)["/p1"]


def test_copies_of_a_page_do_not_make_its_text_the_frame(blog):
    blog.extra[0] = "".join(f"<a href=/v{number}>v{number}</a> " for number in range(4))
    for number in range(4):
        blog.site[f"/v{number}"] = f"<main><h1>Guide</h1><p>Version {number}.</p><p class=z>{prose(99)}</p></main>"
    assert prose(99) in markdown(blog)["/v1"]


def test_a_page_with_nothing_but_repeated_text_keeps_it(blog):
    blog.site["/p3"] = f"<main><h1>Contact</h1><div class=x9><p>{FOOTER}</p></div></main>"
    assert FOOTER in markdown(blog)["/p3"]


def test_a_new_post_changes_no_other_pages_markdown(site):
    blog = Blog(site, posts=2)
    blog.tail = "<p class=thanks>Thank you for reading.</p>"
    before = markdown(blog)
    blog.posts = 3
    blog.crawl()
    prune_project(site.host)
    after = blog.exported("markdown")
    assert {path: after[path] for path in before} == before


def test_nor_does_its_entry_in_a_list_of_the_latest_posts(blog):
    pages = []
    for blog.posts in (6, 7):
        for number in range(blog.posts):
            entries = [
                f"<li{' class=current' if each == number else ''}><a href=/p{each}>{WORDS[each]}</a></li>"
                for each in range(blog.posts - 3, blog.posts)
            ]
            blog.tail = f"<div class=q><h3>Latest</h3><ul>{''.join(entries)}</ul></div>"
            blog.site[f"/p{number}"] = blog.post(number)
        pages.append(markdown(blog))
    assert pages[0].items() < pages[1].items()
    assert [change[:2] for change in blog.changes()] == [("added", "/p6"), ("frame", "/")]


def test_a_short_first_run_does_not_bind_the_whole_site(blog):
    assert FOOTER in markdown(blog, max_pages=2)["/"]
    assert FOOTER not in markdown(blog)["/p1"]


def test_a_new_footer_is_learnt(blog):
    before = markdown(blog)
    blog.footer = "We have moved."
    assert markdown(blog) == before


def test_the_users_choice_of_content_keeps_the_frame(blog):
    assert FOOTER in markdown(blog, content="main")["/p1"]


def test_a_page_alone_knows_no_frame(blog):
    assert prose(1) in Page(blog.post(1), blog.site("/p1")).markdown


def test_the_first_line_of_a_pages_own_tree_stays(blog):
    for number in range(6):
        tree = f"<div class=tree><a href=/p0>Plants</a><div class=tree>{WORDS[number]} family</div></div>"
        blog.site[f"/p{number}"] = f"<main><h1>{WORDS[number]}</h1>{tree}<p>{prose(number)}</p></main>"
    assert "[Plants]" in markdown(blog)["/p1"]


@pytest.mark.parametrize("place", [0, 10, 20])
def test_a_long_page_loses_its_frame_at_either_end_and_its_controls_anywhere(blog, place):
    frame = "<div><a href=?reply rel=nofollow>Reply</a></div>" if place == 10 else "<div><a href=/>Reply</a></div>"
    for number in range(6):
        blocks = [f"<p>{prose(100 * number + each)}</p>" for each in range(20)]
        blocks.insert(place, frame)
        blog.site[f"/p{number}"] = f"<main><h1>{WORDS[number]}</h1>{''.join(blocks)}</main>"
    assert "Reply" not in markdown(blog)["/p1"]


def test_a_post_keeps_what_the_archives_repeat_of_it(blog):
    def post(number):
        tags = f"<div class=tags>Filed under {WORDS[number]}</div>"
        return f"<article class='post-{number} post'><p>{prose(number)}</p>{tags}</article>"

    blog.posts = 9
    for number in range(9):
        blog.site[f"/p{number}"] = f"<main><h1>{WORDS[number]}</h1>{post(1 if number < 4 else number)}</main>"
    assert f"Filed under {WORDS[1]}" in markdown(blog)["/p1"]


def test_archives_that_all_list_one_post_keep_it(blog):
    teaser = f"<div class=teaser><h2><a href=/p0>The only post</a></h2><p>{prose(0)}</p></div>"
    for number in range(1, 6):
        blog.site[f"/p{number}"] = f"<main><h1>{WORDS[number]}</h1><p>{number} posts</p>{teaser}</main>"
    assert prose(0) in markdown(blog)["/p1"]
