"""WordPress and MediaWiki, crawled as their administrator, whose pages are full of links that act."""

import csv
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urljoin

import pytest

from sitecomb import Page
from tests.support.real_software.mediawiki import MediaWiki
from tests.support.real_software.php_site import PRIVATE_TITLE
from tests.support.real_software.wordpress import WordPress
from tests.support.running import sitecomb

# Far more than any of these crawls needs. It ends one that has lost its way.
PAGE_LIMIT = 1000
FIELDS = "url,status,title,rendered"
# These list what can be deleted, each item with its link. A crawl takes them for edit screens unless it starts there.
ADMIN_LISTS = ("wp-admin/edit.php", "wp-admin/edit-comments.php", "wp-admin/edit-tags.php?taxonomy=post_tag")


@dataclass(frozen=True)
class Case:
    """A command to run on a new site, starting at `paths`. `size` holds the set-up's arguments."""

    program: type[WordPress | MediaWiki]
    address: str
    command: str
    paths: tuple[str, ...] = ("",)
    size: dict[str, int] = field(default_factory=dict)


# Rendering is slow, so it gets smaller sites. They still have every kind of page.
CASES = {
    "wordpress-crawl": Case(WordPress, "127.0.4.31", "crawl"),
    "wordpress-audit": Case(WordPress, "127.0.4.32", "audit --resources"),
    "wordpress-render": Case(WordPress, "127.0.4.33", "crawl --render", size={"posts": 4}),
    "wordpress-admin": Case(WordPress, "127.0.4.34", "crawl --scope same-hostname", paths=("wp-admin/", *ADMIN_LISTS)),
    "mediawiki-crawl": Case(MediaWiki, "127.0.4.35", "crawl"),
    "mediawiki-audit": Case(MediaWiki, "127.0.4.36", "audit --resources"),
    "mediawiki-render": Case(MediaWiki, "127.0.4.37", "crawl --render", size={"articles": 2}),
}


@dataclass
class Visit:
    """What one command found on a site, and what it did to the site."""

    site: WordPress | MediaWiki
    pages: dict[str, dict]
    requests: list
    changes: list
    is_still_logged_in: bool


def start(program, **options):
    """A new site. Skips the test where the program is not installed."""
    if not program.is_installed():
        pytest.skip(f"needs Debian's {program.PACKAGES}")
    return program(**options)


def run(*arguments):
    """Run a command that must succeed."""
    result = sitecomb(*arguments)
    assert result.returncode == 0, result.stderr


def visit_as_administrator(site, command, *options, paths=("",), page_limit=PAGE_LIMIT):
    """Run `crawl` or `audit` with the administrator's cookies, starting at `paths`."""
    urls = [site.url + path for path in paths]
    options = (*options, "--cookies", site.cookies, "--max-pages", page_limit, "--project", "site")
    before = site.snapshot()
    earlier_requests = len(site.access_log())

    if command == "audit":
        run("audit", *urls, *options, "--fail-on", "never")
        run("export", "site", "-o", "pages.csv", "--fields", FIELDS)
    else:
        run("crawl", *urls, *options, "-o", "pages.csv", "--fields", FIELDS)

    with Path("pages.csv").open(encoding="utf-8-sig", newline="") as file:
        pages = {row["url"]: row for row in csv.DictReader(file)}
    return Visit(
        site=site,
        pages=pages,
        requests=site.access_log()[earlier_requests:],
        changes=site.snapshot().changes_since(before),
        is_still_logged_in=site.is_logged_in(),
    )


def outside_resources(site):
    """The scripts, styles, images and frames of other hosts that the site's real pages name."""
    names = []
    for url in site.real_pages:
        page = Page(site.fetch(url).encode(), url)
        names += [element.attrs["src"] for element in page.css("[src]")]
        names += [element.attrs["href"] for element in page.css("link[rel=stylesheet], link[rel*=icon]")]
    return [name for name in names if not urljoin(site.url, name).startswith(site.url)]


def cases(*names):
    """Gives a test the `visit` of each named case. One worker runs all the tests of a case, and so visits once."""
    parameters = [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in names]
    return pytest.mark.parametrize("visit", parameters, indirect=True)


@pytest.fixture(scope="module")
def finished_visits():
    """Each `Visit` so far, by the name of its case. A case that failed has None."""
    return {}


@pytest.fixture
def visit(request, finished_visits):
    """The result of a case, which runs for the first test that asks."""
    name = request.param
    if name in finished_visits:
        return finished_visits[name] or pytest.fail(f"{name} failed in an earlier test")

    case = CASES[name]
    if "--render" in case.command:
        request.getfixturevalue("chromium")  # skips without it
    with start(case.program, address=case.address, **case.size) as site:
        finished_visits[name] = None  # so that a command that fails does not run again for each test
        assert outside_resources(site) == []  # or else the audit would ask for them
        finished_visits[name] = visit_as_administrator(site, *case.command.split(), paths=case.paths)
    return finished_visits[name]


@cases(*(name for name in CASES if name != "wordpress-admin"))
def test_the_content_tables_are_unchanged(visit):
    assert visit.changes == []


@cases("wordpress-admin")
def test_a_crawl_of_the_admin_area_leaves_only_what_wordpress_makes_for_any_visit(visit):
    """The dashboard begins a draft, and the privacy guide caches its text."""
    others = [
        change for change in visit.changes if change.row.get("meta_key") != "_wp_suggested_privacy_policy_content"
    ]
    changes = [(change.kind, change.table, change.row.get("post_status")) for change in others]
    assert changes == [("added", "posts", "auto-draft")], visit.changes


@cases("wordpress-admin")
@pytest.mark.parametrize("screen", [*ADMIN_LISTS, "wp-admin/plugins.php", "wp-admin/themes.php"])
def test_a_crawl_of_the_admin_area_reads_the_screens_whose_links_act(visit, screen):
    assert visit.pages[visit.site.url + screen]["status"] == "200"


@cases(*CASES)
def test_every_real_page_is_found(visit):
    found = {url for url, page in visit.pages.items() if page["status"] == "200"}
    assert set(visit.site.real_pages) - found == set()


@cases("wordpress-render", "mediawiki-render")
def test_every_real_page_is_rendered(visit):
    rendered = {url for url, page in visit.pages.items() if page["rendered"].lower() == "true"}
    assert set(visit.site.real_pages) - rendered == set()


@cases("wordpress-audit", "mediawiki-audit")
def test_the_audit_asks_for_the_scripts(visit):
    assert any(".js" in request.target or "only=scripts" in request.target for request in visit.requests)


@cases(*CASES)
def test_the_private_page_is_read(visit):
    assert PRIVATE_TITLE in visit.pages[visit.site.private_page]["title"]


@cases(*CASES)
def test_the_administrator_stays_logged_in(visit):
    assert visit.is_still_logged_in


@cases(*CASES)
def test_the_crawl_ends_before_the_page_limit(visit):
    assert len(visit.pages) < PAGE_LIMIT


def test_a_crawl_that_follows_actions_deletes_tags():
    """This shows that the snapshots would notice."""
    with start(WordPress, posts=4, address="127.0.4.38") as site:
        tags = "wp-admin/edit-tags.php?taxonomy=post_tag"
        options = ["--follow-actions", "--include", "/wp-admin/edit-tags.php**", "--no-sitemaps"]
        visit = visit_as_administrator(site, "crawl", *options, paths=[tags], page_limit=30)
    assert ("removed", "terms") in [(change.kind, change.table) for change in visit.changes]


@pytest.mark.parametrize(("program", "address"), [(WordPress, "127.0.4.39"), (MediaWiki, "127.0.4.40")])
def test_the_private_page_is_closed_once_the_session_has_ended(program, address):
    """This shows that only a crawl that is logged in can read it."""
    with start(program, address=address) as site:
        site.end_session()
        assert not site.is_logged_in()
