"""Each rule on a site that is sound but for one planted fault, and how findings are merged, ordered and chosen."""

import json
import re
from pathlib import Path

import pytest

from sitecomb import SitecombError, UsageError, page_check
from sitecomb.reports.audit.checks import RULES, delivery
from tests.support import faulty
from tests.support.reports import canonical, hreflang, listed, make_audit, make_sitemap, page, write_files
from tests.support.running import crawl, sitecomb
from tests.support.server import Answer, redirect, robots, urlset

BASE = "https://h.test/"
PNG = Answer(b"PNG", type="image/png")


def sound(name, head="", body="", links=()):
    """A page on which no rule finds anything."""
    words = " ".join(f"{name}{number}" for number in range(80))
    anchors = "".join(f'<a href="{href}">to {href}</a>' for href in links)
    return f"""<!doctype html><html lang="en"><head><meta charset="utf-8"><title>Title of {name}</title>
        <meta name="description" content="About {name}"><meta name="viewport" content="width=device-width">
        <meta property="og:title" content="{name}"><meta property="og:image" content="https://cdn.test/{name}.png">
        {head}</head><body><main><h1>{name}</h1><p>{words}</p>{body}</main><nav>{anchors}</nav></body></html>"""


def json_ld(value):
    return f'<script type="application/ld+json">{value if isinstance(value, str) else json.dumps(value)}</script>'


def schema(kind, **properties):
    return json_ld({"@context": "https://schema.org", "@type": kind, **properties})


def audit_of_folder(files, **given):
    files = {"index.html": sound("home", links=["a.html", "b.html"]), "b.html": sound("b"), "i.png": "PNG"} | files
    write_files("public", files)
    return make_audit("public", base_url=BASE, **{"ignore": "no-sitemap"} | given)


def codes(audit):
    return [finding.code for finding in audit.findings]


A = sound("a")
PLANTED_IN_A_PAGE = [
    ("title-long", A.replace("Title of a", "long " * 20)),
    ("description-missing", A.replace('content="About a"', 'content=" "')),
    ("description-long", A.replace("About a", "long " * 70)),
    ("language-missing", A.replace(' lang="en"', "")),
    ("language-invalid", A.replace('lang="en"', 'lang="en_US"')),
    ("viewport-missing", A.replace("width=device-width", "width=1024")),
    ("open-graph-incomplete", A.replace("og:title", "og:type")),
    ("open-graph-incomplete", A.replace("https://cdn.test/a.png", "/i.png")),
    ("h1-missing", A.replace("<h1>a</h1>", "<h2>a</h2>")),
    ("h1-multiple", sound("a", body="<h1>Another</h1>")),
    ("image-alt-missing", sound("a", body="<img src=i.png width=1 height=1>")),
    ("image-size-missing", sound("a", body="<img src=i.png alt=''>")),
    ("link-text-missing", sound("a", body="<a href=b.html><i class=icon></i></a>")),
    ("mixed-content", sound("a", head="<script src=http://cdn.test/a.js></script>")),
    ("mixed-content", sound("a", body="<p style='background:url(http://cdn.test/a.png)'>")),
    ("form-insecure", sound("a", body="<form action=http://other.test/><input name=q></form>")),
    ("structured-data-invalid", sound("a", head=json_ld('{"@type": "Thing",}'))),
    ("structured-data-invalid", sound("a", head=json_ld({"@type": "Thing"}))),
    ("structured-data-incomplete", sound("a", head=schema("Product", name="Tea"))),
    ("structured-data-incomplete", sound("a", head=schema("Product", name="Tea", offers={"priceCurrency": "EUR"}))),
    (
        "structured-data-incomplete",
        sound("a", body="<p itemscope itemtype=https://schema.org/Recipe><b itemprop=name>a"),
    ),
    ("canonical-ignored", sound("a", body=canonical("b.html"))),
    ("canonical-ignored", sound("a", head=canonical("b.html") + canonical("a.html"))),
    ("hreflang-invalid", sound("a", head=hreflang(**{"en-UK": "a.html"}))),
    ("hreflang-invalid", sound("a", head=hreflang(jp="a.html"))),
    ("hreflang-invalid", sound("a", head=hreflang(english="a.html"))),
    ("noindex-hidden", sound("a", head="<meta name=googlebot content=noindex>")),
    ("noindex-hidden", sound("a", head="<meta name=robots content='noindex max-snippet:-1'>")),
    ("noindex-hidden", sound("a", head="<meta name=robots content='unavailable_after: 25 Jun 2010 15:00:00 PST'>")),
    ("link-to-non-canonical", sound("a", head=canonical("b.html"))),
    ("link-to-http", sound("a", links=["http://h.test/b.html"])),
    ("link-invalid", sound("a", links=["hhttps://h.test/"])),
    ("link-unknown-scheme", sound("a", links=["ourapp://open"])),
    ("description-duplicate", A.replace("About a", "About b")),
    ("content-thin", re.sub(r" a[2-7]\d", "", A)),
    ("content-near-duplicate", re.sub(r"\ba(?=\d)", "b", A)),
    ("page-heavy", sound("a", body=f"<!--{'x' * 2_100_000}-->")),
]
SOUND_PAGES = [
    A,
    sound("a", head=canonical("a.html") + canonical(f"{BASE}a.html") + hreflang(**{"x-default": "a.html"})),
    sound("a", head=hreflang(**{"zh-Hant-TW": "a.html", "es-419": "a.html", "uk": "a.html"})),
    sound("a", head="<meta name=robots content='max-image-preview:none, unavailable_after: 2999-01-01'>"),
    sound("a", head="<meta name=robots content=noindex><meta name=googlebot content=noindex>"),
    sound("a", head=schema("Product", name="Tea", offers=[{"price": 0}]) + schema("Article")),
    sound("a", head=schema("Review", author="Al", reviewRating=5, itemReviewed={"@type": "Product", "name": "Tea"})),
    sound("a", body="<a href=b.html><img src=i.png alt=B width=1 height=1></a><a href=b.html aria-label=B></a>"),
    sound("a", body="<template><h1>x</h1><img src=gone.png></template><img data-src='{{ url }}' hidden>"),
    sound("a", body="<a href=#tab data-bs-toggle=tab>t</a><a href=#L3-L9>l</a><a href=#n>n</a><p id=user-content-n>"),
    sound("a", body="<script src=http://localhost:35729/reload.js></script><form action=''></form>"),
]


@pytest.mark.parametrize(("code", "html"), PLANTED_IN_A_PAGE, ids=[code for code, _ in PLANTED_IN_A_PAGE])
def test_a_fault_in_a_page_gives_its_finding_and_no_other(code, html):
    assert codes(audit_of_folder({"a.html": html})) == [code]


@pytest.mark.parametrize("html", SOUND_PAGES, ids=range(len(SOUND_PAGES)))
def test_a_sound_page_gives_no_finding(html):
    assert audit_of_folder({"a.html": html}).findings == []


def site_of_pages(pages):
    """A folder's files, in which each of these variants of `A` has a name, a title and words of its own."""
    files = {}
    for name, html in pages.items():
        html = html.replace("a.html", f"{name}.html").replace("Title of a", name).replace("About a", name)
        files[f"{name}.html"] = re.sub(r"\ba(?=\d)", name.replace("-", ""), html)
    return files | {"index.html": sound("home", links=[*files, "b.html"])}


def test_a_site_with_every_fault_of_a_page_gives_each_finding_once():
    planted = dict(PLANTED_IN_A_PAGE)
    assert sorted(codes(audit_of_folder(site_of_pages(planted)))) == sorted(planted)


def test_the_mended_twin_of_that_site_gives_none():
    assert audit_of_folder(site_of_pages({code: A for code, _ in PLANTED_IN_A_PAGE})).findings == []


def test_the_summary_of_many_kinds_of_fault_fits_a_screen_and_names_each():
    planted = dict(PLANTED_IN_A_PAGE)
    write_files("public", site_of_pages(planted) | {"b.html": sound("b"), "i.png": "PNG"})
    summary = sitecomb("audit", "public", "--base-url", BASE).stdout
    assert len(summary.splitlines()) <= 40
    assert [code for code in planted if f" {code} (1)" not in summary] == []


def chain(length):
    return {f"/{n}": sound(f"n{n}x", links=[f"/{n + 1}"] if n < length else []) for n in range(1, length + 1)}


PLANTED_IN_A_SITE = [
    ("site-noindex", {"/": sound("home", head="<meta name=robots content='noindex, nofollow'>")}),
    ("site-nofollow", {"/": sound("home", head="<meta name=robots content=nofollow>")}),
    ("site-blocked", {"/robots.txt": robots("Disallow: /")}),
    ("site-blocked", {"/robots.txt": "User-agent: Googlebot\nDisallow: /"}),
    ("crawlers-blocked", {"/robots.txt": "User-agent: GPTBot\nDisallow: /"}),
    ("link-to-redirect", {"/1": redirect("/new", 301), "/new": sound("new")}),
    ("page-deep", chain(6)),
    ("compression-missing", {"/1": sound("one", body=f"<!--{'x' * 10_000}-->")}),
    (
        "image-heavy",
        {"/1": sound("one", body="<video poster=/big.png>"), "/big.png": Answer(b"x" * 600_000, type="image/png")},
    ),
    ("canonical-ignored", {"/1": Answer(sound("one", head=canonical("/1")), headers={"Link": "</>; rel=canonical"})}),
    ("canonical-chain", {"/1": sound("one", head=canonical("/old")), "/old": redirect("/", 301)}),
    ("hreflang-chain", {"/1": sound("one", head=hreflang(de="/old")), "/old": redirect("/de"), "/de": sound("de")}),
]


@pytest.mark.parametrize(("code", "pages"), PLANTED_IN_A_SITE, ids=[code for code, _ in PLANTED_IN_A_SITE])
def test_a_fault_in_a_site_gives_its_finding_and_no_other(site, code, pages):
    site.update({"/": sound("home", links=["/1"]), "/1": sound("one")} | pages)
    assert codes(make_audit(site.url, ignore="no-sitemap link-to-non-canonical")) == [code]


def test_a_slow_page_is_a_notice(site, monkeypatch):
    monkeypatch.setattr(delivery, "_SLOWEST_ANSWER", 0.05)
    site["/"] = Answer(sound("home"), delay=0.06)
    assert codes(make_audit(site.url, ignore="no-sitemap")) == ["page-slow"]


def test_every_rule_is_planted_in_some_test():
    planted = {*dict(PLANTED_IN_A_PAGE), *dict(PLANTED_IN_A_SITE), *faulty.CODES}
    with_tests_of_their_own = {"page-slow", "certificate-expiring", "soft-404", "no-sitemap", "kind-not-in-sitemap"}
    assert set(RULES) - planted == with_tests_of_their_own


@pytest.mark.parametrize(
    ("head", "headers", "is_listed"),
    [
        ("<meta name=googlebot content=noindex>", {}, False),
        ("<meta name=robots content='noindex max-snippet:-1'>", {}, False),
        ("", {"X-Robots-Tag": "otherbot: nofollow, googlebot: noindex"}, False),
        ("", {"X-Robots-Tag": "unavailable_after: Friday, 25-Jun-10 15:00:00 GMT"}, False),
        ("", {"X-Robots-Tag": "otherbot: noindex, nofollow"}, True),
        (canonical("/") + canonical("/other"), {}, True),
        ("<p>" + canonical("/"), {}, True),
    ],
)
def test_the_sitemap_reads_directives_as_google_does(site, head, headers, is_listed):
    site.update({"/": page("Home", "/a"), "/a": Answer(page("A", head=head), headers=headers)})
    make_sitemap(site.url)
    assert ("/a" in listed(site.origin)) == is_listed


def test_own_resources_are_checked_unasked_however_they_are_named(site, sites):
    other = sites("127.0.0.2")
    names = ["img", "set", "lazy", "inline", "block", "svg", "input", "preload", "share", "sheet", "imported"]
    names += ["lazy-background", "lazy-style"]
    head = f"""<style>/* url(/comment.png) */ body {{ background: url("block.png") }}</style>
        <link rel=stylesheet href=/css/s.css><link rel=preload as=image imagesrcset='preload.png 2x'>
        <meta name=twitter:image content={site("/share.png")}><script src={other("/lib.js")}></script>"""
    body = """<img src=img.png srcset='set.png 2x' data-src=lazy.png><p style='background:url(/inline.png)'>
        <svg><image href=svg.png /></svg><input type=image src=input.png><img src=/moved.png>
        <p data-bg=lazy-background.png data-background=dark data-background-image="url('lazy-style.png')">"""
    site["/"] = page("Home", head=head, text=body)
    site["/css/s.css"] = Answer(
        "@import 't.css'; p { content: 'url(no)'; background: URL(../sheet.png) }", type="text/css"
    )
    site["/css/t.css"] = Answer("p { background: url( '/imported.png' ), url(data:,x), url(#id) }", type="text/css")
    site["/moved.png"] = redirect(other("/moved.png"))

    audit = make_audit(site.url, only="links")
    assert sorted(finding.url for finding in audit.findings) == sorted(site(f"/{name}.png") for name in names)
    assert [each.pages[0].url for each in audit.findings if "imported" in each.url] == [site("/css/t.css")]
    assert other.hits == []
    assert "not checked without --resources" in audit.unjudged[0]


def test_a_link_in_an_svg_is_checked(site):
    site["/"] = page("Home", text="<svg><a xlink:href=/gone><text>Box</text></a></svg>")
    [finding] = make_audit(site.url, only="links").findings
    assert (finding.url, finding.pages[0].url) == (site("/gone"), site.url)


def test_the_audit_of_a_plain_crawl_says_that_resources_were_not_checked(site):
    site["/"] = page("Home", text="<img src=gone.png>")
    crawl(site.url)
    assert "images, scripts and styles" in make_audit(site.url, crawl=False, only="links").unjudged[0]


def test_a_crawl_of_a_folder_checks_its_links_to_the_rest_of_the_site(site):
    site.update({"/blog/": page("Blog", "/about", "/gone"), "/about": page("About", "/beyond")})
    audit = make_audit(site("/blog/"), only="links")
    assert [(finding.code, finding.url) for finding in audit.findings] == [("broken-link", site("/gone"))]
    assert audit.caveat is None
    assert not site.times("/beyond")


@pytest.mark.parametrize("limit", [("--max-depth", 0), ("--max-pages", 1), ("--exclude", "/gone*")])
def test_the_first_line_says_how_many_links_went_unchecked(site, limit):
    site["/"] = page("Home", "/gone-1", "/gone-2")
    assert sitecomb("audit", site.url, *limit).stdout.startswith("2 links went unchecked: 2 ")


def test_orphans_are_found_under_a_pattern_with_a_word_on_what_it_hid(site):
    site.update({"/": page("Home", "/?replytocom=1"), "/alone": page("Alone")})
    site["/sitemap.xml"] = urlset(site.url, site("/alone"))
    [orphan] = make_audit(site.url, exclude="re:replytocom", only="orphan").findings
    assert "unless a page that your patterns left out" in orphan.detail


def test_a_kind_of_url_that_the_sitemap_leaves_out_is_one_notice(site):
    posts = ["/2024/01/one/", "/2024/02/two/"]
    unlisted = ["/2024/01/", "/2024/02/", "/page/2/", "/2024/03/forgotten/"]
    site.update({path: page(path) for path in posts + unlisted} | {"/": page("Home", *posts, *unlisted)})
    site["/sitemap.xml"] = urlset(site.url, *map(site, posts))
    assert [(each.code, each.url, len(each.pages)) for each in make_audit(site.url, only="sitemaps").findings] == [
        ("not-in-sitemap", site("/2024/03/forgotten/"), 0),
        ("kind-not-in-sitemap", site("/2024/01/"), 2),
        ("kind-not-in-sitemap", site("/page/2/"), 1),
    ]


def test_one_cause_is_one_finding_and_the_heaviest_comes_first():
    footer = "<footer><a href=z-gone.html>Terms</a></footer>"
    files = {f"{name}.html": sound(name).replace(' lang="en"', "") + footer for name in "abc"}
    files["b.html"] += "<a href=c.html>c</a>"
    files["c.html"] += "<a href=a-gone.html>once</a>"
    in_footer, once, in_template = audit_of_folder(files).findings
    assert in_footer.where == "in the footer of 3 pages"
    assert once.url == f"{BASE}a-gone.html"
    assert [each.url for each in in_template.pages] == [f"{BASE}{name}.html" for name in "abc"]


def test_a_function_is_a_check():
    seen = []

    def price_missing(page):
        seen.append(page.url)
        return "it shows no price" if page.url.endswith("a.html") else None

    [finding] = audit_of_folder({"a.html": A}, checks=[price_missing]).findings
    assert (finding.code, finding.url, finding.detail) == ("price-missing", f"{BASE}a.html", "it shows no price")
    assert len(seen) == 3


def test_a_file_of_checks_can_fail_the_command():
    write_files("public", {"index.html": A})
    Path("mine.py").write_text(
        "from sitecomb import page_check\n@page_check('error', remedy='Add it.')\ndef no_logo(page): yield 'no logo'"
    )
    result = sitecomb("audit", "public", "--base-url", BASE, "--check", "mine.py")
    assert result.returncode == 1
    assert "ERROR no-logo (1): Add it." in result.stdout


def test_a_check_that_raises_or_takes_a_known_code_is_an_error():
    def title_missing(page):
        return None

    with pytest.raises(UsageError, match="there is a check title-missing already"):
        audit_of_folder({}, checks=[title_missing])
    with pytest.raises(SitecombError, match=r"failed on https://h.test/: ZeroDivisionError"):
        audit_of_folder({}, checks=[page_check()(lambda page: 1 / 0)])
