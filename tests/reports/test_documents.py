"""Markdown, llms.txt and downloads."""

import json
from pathlib import Path

import pytest

from sitecomb import Page, UsageError, export_pages
from tests.support.reports import canonical, page
from tests.support.running import crawl, read_lines, sitecomb
from tests.support.server import Answer, links, redirect, robots
from tests.support.spiders import files

FRAMED = """<header><a href="/">Brand</a></header><nav>Menu</nav><div class="sidebar">Beside</div>{}
<div id="cookie-banner">We use cookies</div><footer>Imprint</footer>"""
CONTENT = """<h1>Title<a class="headerlink" href="#t">¶</a></h1><p>See <a href="../b?x=1" title="tip">this</a>,
<a href="javascript:go()">not this</a> <img src="data:image/png;base64,AA" alt="dot"><img src="i.png" alt="i"></p>
<div class="highlight-python3"><div class="highlight"><pre>if a:\n    b()</pre></div><button>Copy</button></div>
<table><tr><th>A</th><th>B</th></tr><tr><td>1 | 2</td><td>&lt;b&gt;</td></tr></table><p hidden>Unseen</p>"""
MARKDOWN = """# Title

See [this](https://h.test/b?x=1), not this dot![i](https://h.test/a/i.png)

```python
if a:
    b()
```

| A | B |
| --- | --- |
| 1 \\| 2 | \\<b> |"""


def markdown(html):
    return Page(html, "https://h.test/a/").markdown


@pytest.mark.parametrize("holder", ["<main>{}</main>", '<div role="main">{}</div>', "<article>{}</article>", "{}"])
def test_markdown_is_the_main_content_with_its_structure_and_absolute_links(holder):
    assert markdown(FRAMED.format(holder.format(CONTENT))) == MARKDOWN


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p>Hi", "Hi"),
        ("", ""),
        ("<main></main><p>Outside", "Outside"),
        ("<main><aside>A footnote</aside><aside><a href=/x>Related</a></aside></main>", "A footnote"),
        ("<table><tr><td><h1>Laid out</h1><pre>a\nb</pre></td></tr></table>", "# Laid out\n\n```\na\nb\n```"),
        ("<main><div role=tabpanel hidden><pre>go</pre></div></main>", "```\ngo\n```"),
        ("<body class=has-sidebar><section id=cookies><h2>Cookies</h2></section>", "## Cookies"),
        (
            "<table><tr><th colspan=2>A<th>B<tr><td rowspan=2 onclick=x>1<td>2<td>3<tr><td>4<td>5</table>",
            "| A |  | B |\n| --- | --- | --- |\n| 1 | 2 | 3 |\n| 1 | 4 | 5 |",
        ),
        ("<table><tr><th>A<th>B<tr><td onclick=x>1</table>", "| A | B |\n| --- | --- |\n| 1 |  |"),
        ("<table><tr><td><h1>T</h1><table><tr><th>A<tr><td>1</table></table>", "# T\n\n| A |\n| --- |\n| 1 |"),
        ("<div class='wrapper sticky-footer'><p>All of it</p><div class=footer>x</div></div>", "All of it"),
        ("<h1>T</h1><main>10<sup>3</sup><p hidden=until-found>Folded</main>", "# T\n\n10^3^\n\nFolded"),
        ("<main><math><semantics><mi>x</mi><annotation encoding=application/x-tex>x^2</annotation></math>", "$x^2$"),
        ("<dl><dt>Term<dd><code><a href=b>name</a></code></dl>", "**Term**\n\n[`name`](https://h.test/a/b)"),
        ('<a href="http://[name">a</a> <a href="b#c">d</a><img src="//[" alt=e>', "a [d](https://h.test/a/b#c)e"),
        ("<p><svg><text>SELECT</text><text>x</text></svg><svg><title>Icon</title></svg>", "SELECT x"),
        (
            "<div id=path><a href=/>Home</a></div>Text<a href=#t><img src=up.gif alt=top></a><a href=#>Back to top</a>",
            "Text",
        ),
        ("<a href=#top>top</a>", "[top](https://h.test/a/#top)"),
        ('<h2 style="white-space:pre-wrap">A</h2><p style="white-space: pre-wrap;">Text', "## A\n\nText"),
        ("<frameset><frame src=a></frameset>", ""),
    ],
)
def test_content_is_not_taken_for_the_frame(html, expected):
    assert markdown(html) == expected


def test_description_language_open_graph_and_json_ld_are_fields(site):
    site["/"] = """<html lang="de"><meta property="og:description" content=" Über\n uns ">
        <meta property="og:image" content="i.png"><script type="application/ld+json">{"@type": "Thing"}</script>
        <script type="application/ld+json">{</script><script type="application/ld+json">["\\ud800"]</script>
        <a href=/a>a</a>"""
    site["/a"] = Answer('<meta name="Description" content="Own">', headers={"Content-Language": "fr"})
    sitecomb("crawl", site.url, "-o", "out.jsonl", "--fields", "description,language,open_graph,json_ld")
    home, other = read_lines("out.jsonl")
    assert home["description"] == "Über uns"
    assert home["language"] == "de"
    assert home["open_graph"]["image"] == site("/i.png")
    assert home["json_ld"][0]["@type"] == "Thing"
    assert len(home["json_ld"]) == 1
    assert other == {"description": "Own", "language": "fr", "open_graph": {}, "json_ld": []}


def front_matter(path):
    head = path.read_text("utf-8").split("---\n")[1]
    return {name: json.loads(value) for name, _, value in (line.partition(": ") for line in head.split("\n") if line)}


def test_each_page_gets_a_file_of_its_own_inside_the_folder(site, tmp_path):
    paths = [
        "/a",
        "/A",
        "/a.html",
        "/a/",
        "/a?x=1",
        "/a?x-1",
        "/a.md/b",
        "/a%2Fb",
        "/..%2F..%2Fout",
        "/con",
        "/" + "é" * 300,
        "/index.html",
    ]
    site.update({"/": links(*paths, "/gone"), "*": '<title>"x":\n---\n\x85</title><p>text', "/gone": None})
    crawl(site.url, project="p")
    for _ in range(2):
        assert sitecomb("export", "p", "-o", "out/docs/", "--format", "markdown", "--all-pages").returncode == 0
        written = [path for path in tmp_path.rglob("*.md") if path.is_file()]
        assert (
            len({str(path).casefold() for path in written})
            == len({front_matter(path)["url"] for path in written})
            == 13
        )
    assert all(path.is_relative_to(tmp_path / "out/docs") for path in written)
    assert front_matter(Path("out/docs/a/index.md"))["title"] == '"x": ---'
    assert Path("out/docs/a/index.md").read_text().endswith("---\n\ntext\n")


def test_a_file_of_the_users_own_is_never_replaced(site):
    site["/"] = "home"
    Path("docs").mkdir()
    Path("docs/index.md").write_text("mine")
    result = sitecomb("crawl", site.url, "-o", "docs/")
    assert Path("docs/index.md").read_text() == "mine"
    assert len(list(Path("docs").iterdir())) == 2
    assert "sitecomb did not write it" in result.stderr


def test_llms_txt_lists_each_indexable_page_once_by_section(site):
    site["/"] = page(
        "Shop",
        "/z",
        "/api/a_(b)",
        "/copy",
        "/hidden",
        "/z?from=menu",
        "/index.html",
        head='<meta name="description" content="All <of> it">',
    )
    site.update({"/z": page("[Z](x)\n# no"), "/api/a_(b)": page("A"), "/copy": page("Copy", head=canonical("/z"))})
    site.update(
        {"/hidden": page("Hidden", head='<meta name="robots" content="noindex">'), "/index.html": site.routes["/"]}
    )
    site["/z?from=menu"] = site.routes["/z"]
    assert sitecomb("crawl", site.url, "-o", "llms.txt", "--project", "p").returncode == 0
    assert Path("llms.txt").read_text().replace(site.origin, "") == (
        "# Shop\n\n> All \\<of\\> it\n\n## Pages\n\n- [Shop](/): All \\<of\\> it\n- [\\[Z\\](x) # no](/z)\n"
        "\n## api\n\n- [A](/api/a_%28b%29)\n"
    )
    assert export_pages("p", "llms-full.txt")[0] == Path("llms-full.txt").read_text().count("\nSource: <") == 3


@pytest.mark.parametrize(
    "given",
    [{"path": "a.md", "format": "markdown"}, {"path": "llms.txt", "fields": "url"}, {"path": "d/", "skipped": True}],
)
def test_options_that_do_not_fit_the_output_are_refused(site, given):
    crawl(site.url, project="p")
    with pytest.raises(UsageError):
        export_pages("p", **given)


def test_matching_files_are_saved_from_anywhere_on_the_site_and_not_twice(site, sites):
    other = sites("127.0.0.2")
    large = b"%PDF" + bytes(40 << 20)
    site["/docs/"] = links("/files/a.pdf", "b.PDF", "c.zip", "no.pdf", "login.pdf", other("/x.pdf")) + "<img src=i.png>"
    whole = Answer(large, type="application/pdf", headers={"ETag": '"1"'})
    site["/files/a.pdf"] = lambda hit: Answer(status=304) if "if-none-match" in hit.headers else whole
    site.update(
        {"/docs/b.PDF": redirect("/docs/get?id=1"), "/docs/login.pdf": "<p>Log in", "*": Answer(b"data", type=None)}
    )
    site["/robots.txt"] = robots("Disallow: /docs/no.pdf")
    for _ in range(2):
        crawled = crawl(site("/docs/"), download=["*.pdf", "*.png"], project="p", max_depth=0)
        saved = {name.partition("/")[2]: data for name, data in files().items()}
        assert saved == {"files/a.pdf": large, "docs/b.PDF": b"data", "docs/i.png": b"data"}
        assert crawled.summary.downloaded == 3
        assert other.hits == []
    assert crawled.summary.unchanged == 1
    assert crawled["/files/a.pdf"]["file"].endswith("/files/a.pdf")
