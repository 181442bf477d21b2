"""A map of redirects, and staging against production."""

import asyncio
from pathlib import Path

import pytest

from sitecomb import Options, audit_migration, diff_runs, write_audit
from tests.support.reports import canonical, page
from tests.support.running import Names, crawl_summary, sitecomb
from tests.support.server import redirect, robots

NOINDEX = '<meta name="robots" content="noindex">'


def test_each_fault_of_a_move_has_its_code(sites):
    old, new = sites(), sites("127.0.0.2")
    new.update({"/a": page("A", "/unlisted"), "/b": page("B"), "/c": page("C", head=NOINDEX), "/d/": page("D")})
    new.update({"/d": redirect("/d/", 301), "/lost": redirect("/b", 301)})
    leads_to = {"/good": "/a", "/wrong": "/b", "/dead": "/none", "/hidden": "/c", "/slash": "/d/", "/chain": "/d"}
    old.update({path: redirect(new(target), 301) for path, target in (leads_to | {"/home": "/b"}).items()})
    old.update({"/robots.txt": robots("Disallow: /shut"), "/stays": page("Old"), "/loop": redirect("/loop", 301)})
    old["/for-now"] = redirect(new("/a"), 302)
    old["/meta"] = page("Moved", head=f'<meta http-equiv="refresh" content="0; url={new("/a")}">')

    moves = dict.fromkeys(["/good", "/wrong", "/missing", "/stays", "/loop", "/for-now", "/meta", "/shut"], "/a")
    moves |= {"/dead": "/none", "/hidden": "/c", "/slash": "/d", "/chain": "/d", "/home": "/lost"}
    audit = asyncio.run(audit_migration({old(path): new(to) for path, to in moves.items()}, resolver=Names()))

    assert {finding.url.removeprefix(old("")): finding.code for finding in audit.findings} == {
        **dict.fromkeys(["/missing", "/dead", "/loop"], "old-url-broken"),
        **dict.fromkeys(["/wrong", "/stays", "/home"], "wrong-target"),
        "/shut": "old-url-unchecked",
        "/chain": "redirect-chain",
        "/for-now": "move-not-permanent",
        "/hidden": "target-noindex",
    }
    assert not new.times("/unlisted")


def test_a_list_whose_every_redirect_is_lost_still_replaces_its_report(site):
    Path("report.json").write_text("[]")
    write_audit(asyncio.run(audit_migration({site("/old"): site("/new")}, resolver=Names())), "report.json")
    assert "old-url-broken" in Path("report.json").read_text()


def test_credentials_stay_away_from_the_host_of_a_target(sites):
    old, other = sites(), sites()
    old["/video"] = redirect(other("/watch"), 301)
    other["/watch"] = page("Video")
    audit = asyncio.run(audit_migration({old("/video"): other("/watch")}, Options(bearer="secret"), resolver=Names()))
    assert not audit.findings
    assert not any("authorization" in hit.headers for hit in other.hits)


@pytest.mark.parametrize(("row", "status"), [("/old;/new\n/offer;410", 0), ("/old;/", 1), ("/offer;", 1)])
def test_the_command_fails_on_a_wrong_target_or_a_404(site, row, status):
    site.update({"/": page("Home"), "/new": page("New"), "/old": redirect("/new", 301)})
    Path("map.csv").write_text(f"Old;New\n{row}\n")
    assert sitecomb("audit", site("/"), "--from", "map.csv").returncode == status


def publish(site, base, head="", canonical_base=None, **texts):
    """A site whose every link and canonical link is absolute."""
    texts = {"": "Welcome", "a": "Apples are red", "b": "Beans are green", "c": "Corn is yellow"} | texts
    names = [name for name, text in texts.items() if text]
    folder = base.removeprefix(site(""))
    for name in names:
        text = f'<p>{texts[name]}, says <a href="{base}a">{base}a</a>.</p>'
        own_head = head + canonical(f"{canonical_base or base}{name}")
        site[folder + name] = page(name or "Home", *(base + each for each in [*names, "old"]), head=own_head, text=text)
    site[f"{folder}old"] = redirect(f"{base}a", 301)


@pytest.fixture
def production(sites):
    site = sites()
    publish(site, site("/"))
    crawl_summary(site("/"), project="production")
    return site


@pytest.mark.parametrize("folder", ["/", "/preview/"])
@pytest.mark.parametrize("names_production", [False, True])
def test_a_staging_site_is_not_changed_by_its_host_or_its_noindex(production, sites, folder, names_production):
    staging = sites()
    publish(staging, staging(folder), NOINDEX, production("/") if names_production else None)
    crawl_summary(staging(folder), project="staging")

    diff = diff_runs("staging", against="production")
    assert (diff.changes, diff.uncompared) == ([], 0)
    assert "noindex" in diff.notes[0]


@pytest.mark.parametrize("project", ["staging", "production"])
def test_two_sites_are_compared_by_path_also_in_one_project(production, sites, project):
    staging = sites()
    publish(staging, staging("/"), NOINDEX, a="Apples are blue", b="", d="Dill is new here")
    crawl_summary(staging("/"), project=project)

    diff = diff_runs(project, against="production" if project == "staging" else None)
    found = [(each.change, each.url) for each in diff.changes if each.change != "frame"]
    assert found == [("added", staging("/d")), ("removed", production("/b")), ("content", staging("/a"))]


def test_pages_behind_a_nofollow_are_not_removed(production, sites):
    staging = sites()
    publish(staging, staging("/"), '<meta name="robots" content="noindex, nofollow">')
    crawl_summary(staging("/"), project="staging")

    diff = diff_runs("staging", against="production")
    assert (diff.changes, diff.uncompared) == ([], 3)
    assert diff.is_inconclusive
    assert "--ignore-nofollow" in diff.notes[-1]
