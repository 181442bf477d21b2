"""`sitecomb get` and `get_page`."""

import json
from pathlib import Path

import pytest

from sitecomb import SitecombError, get_page
from tests.support.running import sitecomb
from tests.support.server import Answer, redirect, robots

PAGE = "<title>T</title><nav>Menu</nav><main><h1>Café</h1><p class=price><a href=/b>$5</a></p></main>"


@pytest.mark.parametrize(
    ("given", "printed"),
    [
        ([], "# Café\n\n[$5](/b)"),
        (["--select", ".price"], "[$5](/b)"),
        (["--select", ".price", "--format", "text"], "$5"),
        (["--select", "h1", "--format", "html"], "<h1>Café</h1>"),
        (["--format", "html"], PAGE),
    ],
)
def test_get_prints_the_page_and_leaves_nothing_behind(site, given, printed):
    site["/a"] = PAGE
    result = sitecomb("get", site("/a"), *given)
    assert result.stdout.replace(site.origin, "") == printed + "\n"
    assert list(Path().iterdir()) == []
    assert [hit.path for hit in site.hits] == ["/robots.txt", "/a"]


def test_json_has_the_metadata_and_the_markdown(site):
    site["/"] = PAGE
    record = json.loads(sitecomb("get", site.url, "--format", "json").stdout)
    assert (record["url"], record["title"], record["links"]) == (site("/"), "T", [site("/b")])
    assert record["markdown"].startswith("# Café")


async def test_a_redirect_is_followed_to_another_host(site, sites):
    other = sites("127.0.0.2")
    site["/a"] = redirect(other("/b"))
    other["/b"] = PAGE
    assert (await get_page(site("/a"))).url == other("/b")


async def test_a_meta_refresh_is_followed(site):
    site.update({"/old": '<meta http-equiv="refresh" content="0; url=/new">Redirecting', "/new": PAGE})
    assert (await get_page(site("/old"))).title == "T"


async def test_plain_text_is_a_block_of_code(site):
    site["/"] = Answer("a <b>\n", type="text/plain")
    assert (await get_page(site.url)).markdown == "```\na <b>\n```"


@pytest.mark.parametrize(
    ("path", "select", "message"),
    [
        ("/gone", None, "answered 404"),
        ("/banned", None, "robots.txt"),
        ("/image", None, "image/png"),
        ("/", "table", "nothing in .* matches table"),
    ],
)
async def test_what_cannot_be_given_is_an_error(site, path, select, message):
    site.update({"/": PAGE, "/robots.txt": robots("Disallow: /banned"), "/image": Answer(b"x", type="image/png")})
    with pytest.raises(SitecombError, match=message):
        await get_page(site(path), select=select)
