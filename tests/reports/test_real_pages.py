"""One answer to "is this a real page?", and the probe for soft 404s."""

from pathlib import Path

import pytest

from sitecomb import Crawler, diff_runs, explain_url, export_pages
from tests.support.reports import canonical, listed, make_audit, make_sitemap, page
from tests.support.running import crawl, crawl_summary, sitecomb
from tests.support.server import Answer, redirect, robots

NOINDEX = '<meta name="robots" content="noindex">'
SHELL = '<title>App</title><div id="root">Loading…</div><script src="/app.js"></script>'
DEAD = ["/dead/1", "/dead/2", "/a"]


def not_found(hit):
    if hit.path.startswith(("/robots", "/sitemap")):
        return None
    return page("Oops", "/", text=f"Sorry, {hit.path} is not a page of ours.")


def in_folder(site, **options):
    """The paths of the pages that the Markdown folder gets."""
    export_pages(site.host, "docs/", fields="url", **options)
    urls = (path.read_text().split('"')[1] for path in Path("docs").rglob("*.md"))
    return sorted(url.removeprefix(site.origin) for url in urls)


def in_llms(site, **options):
    export_pages(site.host, "llms.txt", **options)
    lines = Path("llms.txt").read_text().splitlines()
    return sorted(line.partition(site.origin)[2].removesuffix(")") for line in lines if line.startswith("- "))


def in_sitemap(site, **options):
    make_sitemap(site.url, crawl=False, force=True, **options)
    return sorted(listed(site.origin))


def probes(site):
    return [path for path in site.paths() if path.startswith("/sitecomb-not-found-")]


@pytest.fixture
def messy(site):
    post = page("Post")
    pages = {
        "/post?replytocom=1": post,
        "/post": post,
        "/post?ref=top": post,
        "/post?page=2": page("Post", text="The second half"),
        "/mirror": post,
        "/print": page("Print", head=canonical("/post")),
        "/edit": page("Edit", head=NOINDEX),
    }
    site.update({"/": page("Home", *pages, *DEAD), "*": not_found, **pages})
    crawl_summary(site.url)
    return site


@pytest.mark.parametrize("output", [in_folder, in_llms, in_sitemap])
def test_every_output_has_the_same_real_pages(messy, output):
    assert output(messy) == ["/", "/mirror", "/post", "/post?page=2"]


@pytest.mark.parametrize("output", [in_folder, in_llms, in_sitemap])
def test_all_pages_brings_the_others_back(messy, output):
    assert len(output(messy, all_pages=True)) == 11


def test_the_commands_take_all_pages(messy):
    assert "Wrote 11 records" in sitecomb("export", messy.host, "-o", "docs/", "--all-pages").stderr
    assert "Wrote 11 URLs" in sitecomb("sitemap", messy.url, "--no-crawl", "--all-pages").stderr


def test_the_plain_export_has_all_that_was_fetched_but_the_probe(messy):
    assert export_pages(messy.host, "pages.csv")[0] == 11


def test_why_names_the_original_of_a_copy(messy):
    assert explain_url(messy("/post?ref=top")).left_out.instead == messy("/post")


def test_the_audit_reports_soft_404s_and_judges_only_real_pages(messy):
    findings = make_audit(messy.url, crawl=False, only="soft-404 title-duplicate content-duplicate").findings
    assert [(each.code, each.url, [mention.url for mention in each.pages]) for each in findings] == [
        *(("soft-404", messy(path), [messy.url]) for path in sorted(DEAD)),
        ("title-duplicate", messy("/mirror"), [messy("/post"), messy("/post?page=2")]),
        ("content-duplicate", messy("/mirror"), [messy("/post")]),
    ]


def test_an_audit_of_all_pages_counts_the_copies(messy):
    findings = make_audit(messy.url, crawl=False, all_pages=True).findings
    [duplicate] = [each for each in findings if each.code == "content-duplicate"]
    assert len(duplicate.pages) == 3


def test_a_host_is_probed_once_even_if_its_run_is_resumed(messy):
    crawl_summary(messy.url, resume=True)
    assert len(probes(messy)) == 1


def test_the_last_soft_404_is_still_known_in_a_later_run(messy):
    messy["/"] = page("Home", "/post", DEAD[0])
    crawl_summary(messy.url)
    assert in_folder(messy) == ["/", "/post"]


def test_a_page_that_becomes_a_soft_404_is_removed(messy):
    del messy.routes["/mirror"]
    crawl_summary(messy.url)
    assert [(each.change, each.url) for each in diff_runs(messy.host).changes] == [("removed", messy("/mirror"))]


def test_soft_404s_are_found_on_postgresql(database, messy):
    assert not set(DEAD) & set(in_sitemap(messy))


def test_pages_that_only_share_a_title_cause_no_probe(site):
    site.update(
        {"/": page("Site", *DEAD), "*": lambda hit: page("Site", text=f"Number {len(hit.path)} {hit.path[-1]}")}
    )
    crawl_summary(site.url)
    assert probes(site) == []


def test_the_probe_obeys_robots_txt(site):
    site.update({"/": page("Home", *DEAD), "*": not_found, "/robots.txt": robots("Disallow: /sitecomb")})
    crawl_summary(site.url)
    assert probes(site) == []


def test_a_program_makes_no_probe(site):
    site.update({"/": page("Home", *DEAD), "*": not_found})
    crawler = Crawler()
    crawler.handler(lambda ctx: ctx.enqueue_links())
    crawler.run_sync([site.url])
    assert probes(site) == []


@pytest.mark.parametrize("answer", [None, Answer(status=302, headers={"Location": "/"})])
def test_equal_pages_stay_if_the_site_does_not_answer_200_for_a_missing_one(site, answer):
    site.update({"/": page("Home", *DEAD), "*": answer, **dict.fromkeys(DEAD, page("Coming soon"))})
    crawl_summary(site.url)
    assert len(in_folder(site)) == 4


@pytest.mark.parametrize("echo", [str, lambda path: path.rpartition("/")[2]])
@pytest.mark.parametrize(("title", "text"), [("{} not found", "We lack {}, sorry."), ("Oops: {}", "{} was not found.")])
def test_a_soft_404_may_repeat_its_url_in_its_title(site, echo, title, text):
    def missing(hit):
        return not_found(hit) and page(title.format(echo(hit.path)), "/", text=text.format(echo(hit.path)))

    site.update({"/": page("Home", "/dead/x", "/dead/y", "/z"), "*": missing})
    crawl_summary(site.url)
    assert in_folder(site) == ["/"]


def test_pages_whose_titles_are_their_paths_are_no_soft_404s(site):
    site.update({"/": page("Home", *DEAD), "*": lambda hit: not_found(hit) and page(hit.path, text="Open daily.")})
    crawl_summary(site.url)
    assert len(in_folder(site)) == 4


def test_the_probe_follows_a_redirect_that_adds_a_slash(site):
    def missing(hit):
        return not_found(hit) and (not_found(hit) if hit.path.endswith("/") else redirect(f"{hit.path}/"))

    site.update({"/": page("Home", *DEAD), "*": missing})
    crawl_summary(site.url)
    assert in_folder(site) == ["/"]


@pytest.mark.parametrize(("title", "real"), [("Page not found", 1), ("Log in", 4)])
def test_a_page_that_the_probe_is_sent_to_must_say_that_it_is_missing(site, title, real):
    pages = dict.fromkeys([*DEAD, "/other"], page(title, text="Please try the menu."))
    site.update({"/": page("Home", *DEAD), "*": lambda hit: not_found(hit) and redirect("/other"), **pages})
    crawl_summary(site.url)
    assert len(in_folder(site)) == real


def test_the_start_page_is_never_a_soft_404(site):
    site.update({"*": page("Home", "/real", *DEAD), "/real": page("Real")})
    crawl_summary(site.url)
    assert in_folder(site) == ["/", "/real"]


def test_the_shells_of_an_app_are_neither_copies_nor_soft_404s(site):
    paths = ["/app?view=1", "/app?view=2", *DEAD]
    site.update({"/": page("Home", *paths), "*": SHELL})
    crawl_summary(site.url)
    assert in_sitemap(site) == sorted(["/", *paths])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("<main>Price 1</main>", "<main>Price 2</main>"),
        ("<main><img src='/i.php?n=1'></main>", "<main><img src='/i.php?n=2'></main>"),
        ("<main><a href='/x'>More</a></main>", "<main><a href='/y'>More</a></main>"),
        ("<title>A</title>Text", "<title>B</title>Text"),
    ],
)
def test_pages_of_one_path_that_differ_at_all_are_both_real(site, first, second):
    site.update({"/": page("Home", "/p?id=1", "/p?id=2"), "/p?id=1": first, "/p?id=2": second})
    crawl_summary(site.url)
    assert in_folder(site) == ["/", "/p?id=1", "/p?id=2"]


def test_a_copy_that_the_plain_url_names_as_canonical_is_the_one_kept(site):
    post = page("Post", head=canonical("/post?lang=en"))
    site.update({"/": page("Home", "/post", "/post?lang=en"), "/post": post, "/post?lang=en": post})
    crawl_summary(site.url)
    assert in_folder(site) == ["/", "/post?lang=en"]


@pytest.mark.parametrize("target", ["/", "http://elsewhere.test/latest/"])
def test_a_canonical_link_that_every_page_has_costs_the_folder_no_page(site, target):
    site.update({"/": page("Home", "/a", head=canonical(target)), "/a": page("A", head=canonical(target))})
    crawl_summary(site.url)
    assert in_folder(site) == ["/", "/a"]


@pytest.fixture
def staging(site):
    site.update({"/": page("Home", "/a", head=NOINDEX), "/a": page("", head=NOINDEX)})
    crawl_summary(site.url)
    return site


@pytest.mark.parametrize(("output", "paths"), [(in_folder, ["/", "/a"]), (in_llms, []), (in_sitemap, [])])
def test_a_noindex_of_the_whole_site_counts_only_for_what_is_published(staging, output, paths):
    assert output(staging) == paths


def test_a_site_that_is_all_noindex_is_audited(staging):
    assert "title-missing" in make_audit(staging.url, crawl=False).counts


def test_a_noindex_start_page_does_not_speak_for_the_site(site):
    site.update({"/": page("Home", "/a", "/b", head=NOINDEX), "/a": page("A"), "/b": page("B", head=NOINDEX)})
    crawl_summary(site.url)
    assert in_folder(site) == ["/a"]


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/wiki.php?id=garden:roses", "wiki-id-garden-roses.md"),
        ("/index.php?title=Caf%C3%A9_au+lait&v=1.2", "index-title-Café_au-lait-v-1.2.md"),
        ("/?p=../../7", "index-p-..-..-7.md"),
    ],
)
def test_a_file_is_named_after_the_words_of_its_query(site, path, name):
    site[path] = page("Page")
    crawl(site(path))
    export_pages(site.host, "docs/")
    assert [file.name for file in Path("docs").iterdir()] == [name]
