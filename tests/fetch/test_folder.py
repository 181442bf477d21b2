"""A built static site in place of a server. Its base URL names a host that no test could reach."""

import time
from pathlib import Path

import pytest

from sitecomb import Resolver
from tests.support.reports import entries, listed, make_audit, make_sitemap, page, write_files
from tests.support.running import sitecomb
from tests.support.server import urlset

H = "https://example.invalid"


class NoNetwork(Resolver):
    async def resolve(self, hostname):
        pytest.fail(f"{hostname} was looked up")


@pytest.fixture
def public():
    hrefs = ["about", "docs", "docs/a b.html", "é.html?x=1", "private/", "gone.html", "https://elsewhere.invalid/"]
    files = ["about.html", "docs/index.html", "docs/a b.html", "é.html", "private/index.html", "draft.html", "404.html"]
    write_files(
        "public", {name: page(name) for name in files} | {"index.html": page("Home", *hrefs, text="<img src=x.png>")}
    )
    write_files("public", {"robots.txt": "User-agent: *\nCrawl-delay: 60\nDisallow: /private/\n"})
    return ["/", "/%C3%A9.html?x=1", "/about", "/docs/", "/docs/a%20b.html"]


def test_a_folder_is_read_as_a_server_would_serve_it(public):
    started = time.monotonic()
    result = make_sitemap("public", base_url=H)
    assert listed(H) == public
    assert set(entries(H, "lastmod").values()) == {None}
    assert result.left_out == {"redirect": 1, "robots": 1, "error-status": 1}
    assert result.unreached_files == [f"{H}/draft.html"]
    assert time.monotonic() - started < 30
    write_files("public", {"about.html": page("Changed")})
    make_sitemap(Path("public"), base_url=H, all_files=True)
    assert [path for path, date in entries(H, "lastmod").items() if date] == ["/about"]
    assert listed(H) == [*public, "/draft.html"]


def test_an_audit_of_a_folder_needs_no_network(public):
    write_files("public", {"robots.txt": "Sitemap: https://cdn.invalid/map.xml"})
    audit = make_audit("public", NoNetwork(), base_url=H)
    assert [(each.code, each.url) for each in audit.findings if each.code == "broken-link"] == [
        ("broken-link", f"{H}/gone.html")
    ]


def test_checks_of_a_folders_own_files_stay_in_it_and_others_go_out(site, sites):
    other = sites("127.0.0.2")
    write_files(
        "public", {"index.html": page("Home", other("/gone"), text="<img src=a.png><img src=b.png>"), "a.png": ""}
    )
    audit = make_audit("public", base_url=site.url, external=True, resources=True, only="links")
    assert [each.url for each in audit.findings] == [other("/gone"), site("/b.png")]
    assert site.hits == []


def test_a_site_beneath_a_path_has_its_own_sitemap_and_its_parts_are_placed_by_it(public):
    write_files("public", {"sitemap.xml": urlset(f"{H}/repo/draft.html"), "maps/.keep": ""})
    make_sitemap("public", "public/maps/map.xml", base_url=f"{H}/repo", part_size=4)
    assert listed(H, "public/maps/map.xml") == ["/repo/maps/map-1.xml", "/repo/maps/map-2.xml"]
    assert "/repo/draft.html" in listed(H, "public/maps/map-2.xml")


def test_nothing_outside_the_folder_is_read():
    hrefs = [
        "/..%2fsecret.html",
        "/%2e%2e%2fsecret.html",
        "/link.html",
        f"/{Path('secret.html').resolve()}",
        "/a%00.html",
        f"/{'x' * 999}",
    ]
    write_files(".", {"secret.html": page("Secret"), "public/index.html": page("Home", *(H + href for href in hrefs))})
    Path("public/link.html").symlink_to("../secret.html")
    assert make_sitemap("public", base_url=H).left_out == {"error-status": 6}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["./public"], "say where it is published"),
        (["./pubic", "--base-url", H], "neither a folder nor a web address"),
        ([".", "--base-url", H], "has no index.html"),
    ],
)
@pytest.mark.parametrize("command", ["sitemap", "audit"])
def test_a_wrong_folder_is_explained(public, command, arguments, said):
    result = sitecomb(command, *arguments)
    assert result.returncode == 2
    assert said in result.stderr


def test_a_script_that_is_a_symbolic_link_out_of_the_folder_is_not_broken():
    write_files(
        ".", {"public/index.html": page("Home", text="<script src=a.js></script><img src=..%2fa.js>"), "a.js": ""}
    )
    Path("public/a.js").symlink_to("../a.js")
    audit = make_audit("public", base_url="https://h.test/", only="links")
    assert [each.url for each in audit.findings] == ["https://h.test/..%2fa.js"]
