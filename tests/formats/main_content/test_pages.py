"""Each kind of page is tried plain, and dressed as a publisher would, which gives the model the most say."""

import random

import msgspec
import pytest
import turbohtml

from sitecomb import Page
from sitecomb.formats import main_content
from sitecomb.formats.main_content.boxes import Layout
from sitecomb.formats.main_content.claims import Claims
from sitecomb.formats.main_content.features import Features, Lexicon
from sitecomb.formats.main_content.model import MODEL_FILE, Weights

VOCABULARY = "the council said that a new bridge would open in spring after years of work on its piers and deck"
SENTENCES = {
    "zh": "市议会表示，经过多年的施工，新的大桥将于明年春天正式通车。",  # noqa: RUF001
    "ja": "市議会は、長年の工事を経て新しい橋が来年の春に開通すると発表しました。",
    "th": "สภาเมืองกล่าวว่าสะพานแห่งใหม่จะเปิดใช้ในฤดูใบไม้ผลิหลังจากก่อสร้างมาหลายปี",
}


def prose(seed, words=45):
    return " ".join(random.Random(seed).choices(VOCABULARY.split(), k=words)).capitalize() + "."


def paragraphs(first, count):
    return "".join(f"<p>{prose(seed)}</p>" for seed in range(first, first + count))


def link_list(label, count):
    return f"<ul>{''.join(f'<li><a href=/{label}/{n}>{label} number {n}</a>' for n in range(count))}</ul>"


def plain(content):
    return f"<title>T</title><body>{content}"


def dressed(content, teasers=6):
    cards = "".join(f"<div class=card><h3><a href=/t{n}>Teaser {n}</a></h3></div>" for n in range(teasers))
    return f"""<meta property="og:title" content="T"><body><div class=top>{link_list("Menu", 60)}</div>
        <div class=page><div class=left>{content}
          <div class=share-buttons><a href=/f>Share on Facebook</a> <a href=/m>Share by email</a></div></div>
          <div class=right><h2>Most read</h2>{cards}
            <div class=newsletter><p>Subscribe to our newsletter for free.</p></div></div></div>
        <div class=bottom>{link_list("Legal", 20)}<p>Copyright 2027. All rights reserved.</p></div>"""


def markdown(html):
    return Page(html, "https://h.test/").markdown


ARTICLE = f"""<div class=head><h1>Bridge opens</h1></div><div class=story>{paragraphs(0, 3)}<p>Not yet.</p>
    <div class=heading><h2>Costs</h2></div>{paragraphs(3, 2)}<div class=highlight><pre>make bridge</pre></div>
    <div class=scroll><table><tr><th>Part<th>Cost<tr><td>Deck<td>12</table></div>
    <div class="admonition warning"><p>Mind the gap.</p></div>
    <figure><img src=b.png><figcaption>The deck</figcaption></figure>
    <h2>See also</h2><ul><li><a href=/tunnel>The tunnel</a></ul></div><div class=footnotes><p>A source.</p></div>"""
PRODUCT = f"""<div class=product><h1>Kettle</h1><div class=buy><span class=price>$25.00</span></div>
    <div class=stock>In stock</div><div class=description>{paragraphs(0, 2)}</div>
    <div class=faq><button aria-expanded=false aria-controls=a>Is it loud?</button><div id=a hidden>No.</div></div>
    </div>"""
POSTS = [prose(1, 80), prose(2), "Thanks!", prose(3, 60)]
THREAD = "<h1>Which bridge?</h1>" + "".join(
    f"<div class=post><div class=who>user{n}</div><div class=message>{text}</div></div>" for n, text in enumerate(POSTS)
)
REPLIES = "<h1>Ask us</h1><p>Which one?</p><div class=comments>{}</div>".format(
    "".join(f"<div class=comment><p>{text}</p></div>" for text in POSTS)
)
KINDS = {
    "article": (
        ARTICLE,
        ["# Bridge opens", prose(4), "Not yet.", "## Costs", "make bridge", "| Deck | 12 |", "Mind the gap."],
    ),
    "article's end": (ARTICLE, ["The deck", "## See also", "[The tunnel]", "A source."]),
    "product": (PRODUCT, ["# Kettle", "$25.00", "In stock", prose(1), "Is it loud?", "No."]),
    "thread": (THREAD, POSTS),
    "replies": (REPLIES, ["Which one?", *POSTS]),
    **{
        language: (
            f"<h1>橋</h1><div>{''.join(f'<p>{n}{text * 2}</p>' for n in range(4))}<p>はい</p></div>",
            [text, "はい"],
        )
        for language, text in SENTENCES.items()
    },
}


@pytest.mark.parametrize("dress", [plain, dressed])
@pytest.mark.parametrize("kind", KINDS)
def test_a_page_keeps_all_of_its_content(kind, dress):
    content, wanted = KINDS[kind]
    text = markdown(dress(content))
    assert [each for each in wanted if each not in text] == []


@pytest.mark.parametrize("kind", ["article", "thread", "replies", *SENTENCES])
def test_a_page_loses_the_clutter_around_its_content(kind):
    text = markdown(dressed(KINDS[kind][0]))
    assert [each for each in ("Menu", "Share", "Teaser", "Subscribe", "Legal", "Copyright") if each in text] == []


def test_a_long_article_loses_its_comments():
    comments = "".join(f"<div class=comment>{paragraphs(seed, 3)}</div>" for seed in range(20, 50, 3))
    assert prose(20) not in markdown(dressed(f"<h1>T</h1><div>{paragraphs(0, 15)}</div><div>{comments}</div>"))


def test_a_long_post_in_a_forum_keeps_its_replies():
    comments = "".join(f"<div class=comment>{paragraphs(seed, 3)}</div>" for seed in range(20, 50, 3))
    thread = f"<h1>T</h1><div>{paragraphs(0, 15)}</div><div>{comments}</div>"
    assert prose(20) in markdown(dressed(f'<div itemtype="https://schema.org/DiscussionForumPosting">{thread}</div>'))


def test_a_paragraph_comes_once_if_the_page_has_a_second_layout():
    assert markdown(dressed(f"<h1>T</h1>{f'<div>{paragraphs(0, 3)}</div>' * 2}")).count(prose(0)) == 1


def test_the_replies_to_a_very_long_post_stay():
    posts = "".join(
        f"<div class=post><div class=text>{text}</div></div>" for text in (paragraphs(0, 40), prose(50, 20))
    )
    assert prose(50, 20) in markdown(dressed(f"<h1>T</h1>{posts}"))


@pytest.mark.parametrize("name", ["faq", "recipe__ingredients"])
def test_questions_and_ingredients_beside_an_article_stay(name):
    html = f"<h1>T</h1><div>{paragraphs(0, 15)}</div><div class={name}><div>Two cups of flour</div></div>"
    assert "Two cups of flour" in markdown(dressed(html))


def test_products_that_cost_the_same_keep_their_prices():
    cards = "".join(f"<div class=item><div>{prose(seed, 20)}</div><div>$25</div></div>" for seed in range(8))
    assert markdown(dressed(f"<h1>Kettles</h1><div>{cards}</div>")).count("$25") == 8


def test_a_long_text_stays_although_its_name_is_like_a_footers():
    html = f"<h1>T</h1>{paragraphs(50, 4)}<div class=body-and-footer>{paragraphs(0, 45)}</div>"
    assert prose(44) in markdown(html)


def test_a_plain_page_loses_only_its_menus_and_what_is_named_as_clutter():
    html = f"""<div><a href=/>Home</a> <a href=/about>About</a></div><div><h1>T</h1><p>{prose(0)}</p><div>Short</div>
        <div class=share><a href=/f>Share this</a></div></div><div><a href=/terms>Terms</a></div>"""
    assert markdown(html) == f"# T\n\n{prose(0)}\n\nShort"


def test_a_plain_page_keeps_its_comments_with_their_authors():
    comment = "<li class=comment><div class=meta><a href=/ann>Ann</a> <a href=#c>May 1</a></div><div>Good.</div>"
    html = f"<main><article><h1>T</h1>{paragraphs(0, 4)}</article><ol>{comment}</ol><form id=respond>Reply</form>"
    assert markdown(html).endswith("(https://h.test/#c)\n\n   Good.")


def test_a_manual_is_plain_although_it_has_the_metadata_of_a_publisher(monkeypatch):
    monkeypatch.delattr(main_content, "shipped_model")
    assert "Last" in markdown(dressed("<main><h1>T <a href=#t>#</a></h1><div>Last</div></main>"))


@pytest.mark.parametrize(
    ("scrap", "is_kept"),
    [
        ("<span class=sr-only>Scrap</span>", False),
        ("<label>Scrap</label>", False),
        ("<img src='data:,' alt=Scrap>", False),
        ("<label>Scrap for $5</label>", True),
        ("<img src='data:,' data-src=a.png alt=Scrap>", True),
        ("<table><tr><th>A<tr><td><span class=sr-only>Scrap</span></table>", True),
    ],
)
def test_a_publishers_page_loses_the_scraps_of_its_interface(scrap, is_kept):
    assert ("Scrap" in markdown(dressed(ARTICLE.replace("<p>Not yet.</p>", scrap)))) == is_kept


def test_an_index_keeps_its_links():
    assert "Chapter number 9" in markdown(f"<div><a href=/>Home</a></div><h1>Guide</h1>{link_list('Chapter', 10)}")


def test_a_section_of_a_manual_is_not_judged_by_the_id_of_its_heading():
    html = "<main><h1>T</h1><section id=related><h2>Related</h2><a href=/a>A</a></section></main>"
    assert "## Related" in markdown(html)


@pytest.mark.parametrize(
    "holder",
    [
        *("aside", "nav", "footer", "header", "form", "noscript", "dialog", "object", "button"),
        *("div hidden", "div role=navigation", "div class=sidebar", "div class=newsletter", "div id=footer"),
    ],
)
@pytest.mark.parametrize("around", ["{}", "<main>Loading</main>{}", "<div>My site</div>{}<footer>Legal</footer>"])
def test_an_article_is_found_whatever_element_it_lies_in(holder, around):
    article = f"<{holder}><h1>T</h1>{paragraphs(0, 5)}</{holder.split()[0]}>"
    assert prose(4) in markdown(around.format(article))


@pytest.mark.parametrize(
    "html",
    [
        "<nav><a href=/a>Words</a></nav>",
        "<footer><aside><nav>Words",
        "<main><nav>Words</nav></main>",
        "<div class=ad>Words</div><div class=share>More</div>",
        "<noscript>Words</noscript>",
        "<textarea>Words</textarea>",
        "<select><option>Words</select>",
        "<aside>" * 10 + "Words",
    ],
)
def test_a_page_with_text_never_gives_empty_markdown(html):
    assert markdown(html) != ""


def test_a_declared_shadow_root_is_content():
    assert markdown("<h1>T</h1><x-a><template shadowrootmode=open><p>Shown</p></template></x-a>") == "# T\n\nShown"


def test_a_long_footer_is_not_taken_for_the_article_of_a_short_page():
    assert markdown(f"<h1>Contact</h1><p>Call us.</p><footer>{paragraphs(0, 4)}</footer>") == "# Contact\n\nCall us."


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("<div class=hero><h1>Title</h1></div>", "# Title\n\nText"),
        ("<header><h1>Site</h1></header>", "Text"),
        ("<div><h1><a href=/>Site</a></h1></div>", "Text"),
    ],
)
def test_a_title_outside_main_is_kept_unless_it_is_the_name_of_the_site(before, expected):
    assert markdown(f"{before}<main>Text</main>") == expected


@pytest.mark.parametrize("teasers", [1, 7, 30])
def test_a_new_entry_in_the_sidebar_changes_nothing(teasers):
    assert markdown(dressed(ARTICLE, teasers)) == markdown(dressed(ARTICLE))


@pytest.mark.parametrize("words", [2, 20, 300])
def test_an_edit_changes_only_its_own_paragraph(words):
    edited = markdown(dressed(ARTICLE.replace(prose(1), prose(99, words))))
    assert edited == markdown(dressed(ARTICLE)).replace(prose(1), prose(99, words))


@pytest.mark.parametrize("html", [f"<nav>Menu</nav><main>{ARTICLE}</main>", ARTICLE])
def test_a_page_that_marks_its_content_plainly_needs_no_model(html, monkeypatch):
    monkeypatch.delattr(main_content, "shipped_model")
    assert markdown(html).startswith("# Bridge opens")


def test_a_page_that_is_nested_deeper_than_python_can_recurse_keeps_its_text():
    assert prose(1) in markdown(dressed("<div><p>Level</p>" * 1500 + paragraphs(0, 2)))


def test_the_shipped_model_was_trained_on_these_features():
    layout = Layout(turbohtml.parse(ARTICLE).select_one("body"))
    row = next(Features(layout, Lexicon({}, {}), Claims()).rows())
    assert msgspec.json.decode(MODEL_FILE.read_bytes(), type=Weights).feature_count == len(row)
