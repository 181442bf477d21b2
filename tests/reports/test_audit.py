import csv
import json
import threading
from functools import partial
from pathlib import Path

import pytest

from sitecomb import SitecombError, UsageError
from sitecomb.reports.audit.checks import RULES
from tests.support import faulty, reports
from tests.support.reports import ADVICE, hreflang, page, tagged, write_files
from tests.support.running import ROOT, Names, crawl, sitecomb, start, wait_until
from tests.support.server import OPEN_ENDED, Answer, held, redirect, robots, urlset

pytestmark = pytest.mark.usefixtures("quick_retries")
make_audit = partial(reports.make_audit, ignore=ADVICE)


def found(audit, *codes):
    return [
        (each.code, each.url)
        for each in audit.findings
        if each.code != "no-sitemap" and (not codes or each.code in codes)
    ]


def mentions(finding):
    return [(each.url, each.text) for each in finding.pages]


@pytest.mark.parametrize("is_faulty", [True, False], ids=["planted", "repaired"])
def test_a_site_with_one_fault_of_every_code_yields_exactly_those_and_its_twin_none(site, sites, is_faulty):
    other = sites("127.0.0.2")
    expected = faulty.build(site, other, sites(), is_faulty)
    audit = make_audit(site.url, external=True, resources=True, scope="same-domain")
    assert sorted((each.code, each.url) for each in audit.findings) == sorted(expected)
    assert audit.unjudged == []
    assert not is_faulty or set(dict(expected)) == faulty.CODES
    site.hits.clear()
    other.hits.clear()
    assert make_audit(site.url, crawl=False).findings == audit.findings
    assert site.hits == []
    assert other.hits == []
    assert make_audit(site.url, external=True, resources=True, scope="same-domain").findings == audit.findings


def test_the_docs_give_every_code():
    text = (ROOT / "docs/audit-rules.md").read_text("utf-8")
    assert [code for code in RULES if f"`{code}`" not in text] == []


def test_a_site_with_no_sitemap_is_told_so_once(site):
    site.update({"/": page("Home", "/a"), "/a": page("A")})
    audit = make_audit(site.url)
    assert audit.counts == {"no-sitemap": 1}
    assert repr(audit) == "<Audit {'no-sitemap': 1}>"
    unasked = make_audit(site.url, discover_sitemaps=False)
    assert unasked.findings == []
    assert unasked.unjudged == ["sitemaps, since none was looked for"]


def test_a_broken_link_comes_with_every_page_and_text_that_holds_it(site):
    site["/"] = tagged('<title>H</title><a href="/d/x">Our <b>prices</b></a><a href=/d/>d</a><a href="/via">via</a>')
    site["/d/"] = '<title>D</title><a href="x?utm_source=n#y"><img alt="Logo"></a><template><a href=x>no</a></template>'
    site.update({"/via": redirect("/down"), "/down": Answer(status=500)})
    for _ in range(2):
        direct, redirected = (each for each in make_audit(site.url).findings if each.code == "broken-link")
        assert mentions(direct) == [(site.url, "Our prices"), (site("/d/"), "Logo")]
        assert redirected.url == site("/via")
        assert redirected.detail == f"it redirects to {site('/down')}: the server answered 500"


def test_fragments_are_judged_as_a_browser_would(site):
    passed = ["#!/route", "#/route", "#page=2", "#:~:text=word", "#here:~:text=word", "#TOP", "/f.pdf#x", "/own#x"]
    site["/"] = page("Home", *passed, "#Here", "/old#gone", "/missing#x", text="<p id=here>text")
    site.update({"/old": redirect("/new"), "/own": redirect("/new#there"), "/new": page("New", text="<p id=there>new")})
    site["/f.pdf"] = Answer("%PDF", type="application/pdf")
    assert found(make_audit(site.url)) == [
        ("broken-link", site("/missing")),
        ("broken-fragment", site("/old#gone")),
        ("broken-fragment", site("/#Here")),
    ]


def test_copies_that_search_engines_need_not_choose_between_are_no_duplicates(site):
    both = hreflang(**{"en-US": "/us", "en-GB": "/uk"})
    site["/"] = page("Home", "/us", "/uk", "/print", "/shell-1", "/shell-2", "/photo-1", "/photo-2")
    site.update({"/us": page("Same", head=both), "/uk": page("Same", head=both)})
    site["/print"] = page("Home", head="<meta name=robots content=noindex>")
    site.update({f"/shell-{n}": f"<title>Shell {n}</title><div id=app></div>" for n in (1, 2)})
    site.update({f"/photo-{n}": page(f"Photo {n}", text=f"A photo <img src=i.php?id={n}>") for n in (1, 2)})
    assert found(make_audit(site.url, only="content")) == []


def test_translations_may_be_named_in_the_sitemap_or_a_header(site):
    link = f'<x:link xmlns:x="http://www.w3.org/1999/xhtml" rel="alternate" hreflang="de" href="{site("/de")}"/>'
    site["/sitemap.xml"] = urlset(site.url, site("/de")).replace("</loc>", f"</loc>{link}", 1)
    site.update({"/": page("Home", "/de"), "/de": page("De")})
    assert found(make_audit(site.url)) == [("hreflang-no-return", site.url)]
    site["/de"] = Answer(page("De"), headers={"Link": '</>; rel="alternate"; hreflang="en"'})
    assert found(make_audit(site.url)) == []


@pytest.mark.parametrize(
    ("limit", "hub"),
    [({"max_pages": 2}, None), ({"max_depth": 1}, None), ({}, Answer(status=503))],
)
def test_a_page_is_not_called_an_orphan_by_a_run_that_missed_some_pages(site, limit, hub):
    site.update(
        {"/": Answer(page("Home", "/hub"), delay=0.2), "/hub": hub or page("Hub", "/leaf"), "/leaf": page("Leaf")}
    )
    site["/sitemap.xml"] = urlset(site.url, site("/leaf"), site("/hub"))
    audit = make_audit(site.url, sitemaps=[site("/sitemap.xml")], **limit)
    assert found(audit, "orphan", "unreachable") == []
    assert "max_pages" in limit or audit.unjudged[-1].startswith("orphans, since")


def test_no_page_is_missing_from_a_sitemap_that_could_not_be_read(site):
    site.update({"/": page("Home"), "/sitemap.xml": Answer(status=500)})
    assert found(make_audit(site.url)) == [("sitemap-unreadable", site("/sitemap.xml"))]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (urlset("{}/?a=1&b=2"), "line 1: it is not well-formed XML"),
        (urlset("/"), "'/' is not a whole URL"),
        (urlset("{}/").replace("http://www.s", "https://www.s"), "the namespace of <urlset>"),
        (urlset("{}/").replace("</loc>", "</loc><lastmod>soon</lastmod>"), "not a clear date"),
    ],
)
def test_what_the_crawl_forgives_in_a_sitemap_is_a_finding(site, caplog, text, said):
    site.update({"*": page("Home"), "/robots.txt": "", "/sitemap.xml": text.format(site.origin)})
    [finding] = [each for each in make_audit(site.url).findings if each.code == "sitemap-invalid"]
    assert said in finding.detail
    assert "well-formed" not in caplog.text


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Disallow: /a\nUser-agent: *", "line 1: no User-agent line comes before this"),
        ("User-agent: *\nDisallow: admin", "line 2: a path must begin with / or *"),
        ("User-agent: *\nDisallow /admin", "line 2: this should begin with Disallow and a colon"),
        ("User-agent: *\nNoindex: /a", "line 2: this is no directive"),
        ("User-agent: other\nCrawl-delay: slow", "line 2: this is no number of seconds"),
        ("Sitemap: /sitemap.xml", "line 1: a sitemap needs its whole URL"),
        ("<html>Welcome", "it is an HTML page"),
        ("\ufeff# ours\r\nUSER-AGENT : *\r\n\r\nDisallow:\r\nAllow: *.css # styles\r\nHost: x", None),
    ],
)
def test_faults_in_robots_txt_are_named_by_their_line(site, text, said):
    site.update({"/": page("Home"), "/robots.txt": text, "/sitemap.xml": urlset(site.url)})
    assert [each.detail[: len(said or "")] for each in make_audit(site.url).findings] == ([said] if said else [])


def test_other_sites_are_left_alone_unless_asked_and_then_treated_as_a_good_guest_would(site, sites):
    other = sites("127.0.0.2")
    resting = sites("127.0.0.3")
    closed = sites("127.0.0.4")
    closed.close()
    hrefs = [
        other("/private"),
        other("/skip"),
        other("/moved"),
        resting("/1"),
        closed.url,
        "http://unknown.invalid.example/",
    ]
    site["/"] = page("Home", *hrefs, "/a", "/b")
    other.update({"/robots.txt": robots("Disallow: /private"), "/moved": redirect("/gone")})
    resting["*"] = Answer(status=429, headers={"Retry-After": "3600"})
    make_audit(site.url, max_pages=1)
    with pytest.raises(UsageError, match="crawled without --external"):
        make_audit(site.url, external=True, crawl=False)
    assert other.hits == []
    audit = make_audit(site.url, external=True, max_pages=1, exclude="/skip", headers={"Authorization": "dummy"})
    assert found(audit, "broken-external-link") == [("broken-external-link", url) for url in (hrefs[2], *hrefs[4:])]
    assert found(audit, "link-unchecked") == [("link-unchecked", hrefs[0]), ("link-unchecked", hrefs[3])]
    assert other.pages() == ["/moved", "/gone"]
    assert site.pages() == ["/", "/"]
    assert len(resting.hits) == 1
    assert not any("authorization" in hit.headers for hit in other.hits)
    assert audit.basis.summary.state == "limited"
    assert audit.basis.summary.done == 1
    assert audit.basis.summary.failed == 0


def test_a_check_from_a_public_site_reaches_no_private_address(site, sites):
    inside = sites("127.0.0.2")
    site["/"] = page("Home", inside("/a"), text=f"<img src={inside('/b')}>")
    audit = make_audit(site.url, Names(public=["127.0.0.1"]), external=True, resources=True)
    assert audit.counts["link-unchecked"] == 2
    assert inside.hits == []


def test_resources_are_found_in_srcset_and_are_no_pages(site):
    site["/"] = page(
        "H",
        head="<link rel=stylesheet href=a.css><link rel=preconnect href=/p>",
        text="<img srcset='b,c.png 1x, d.png 2x'>",
    )
    assert [url for _, url in found(make_audit(site.url, resources=True))] == [
        site(f) for f in ("/a.css", "/b,c.png", "/d.png")
    ]
    assert sitecomb("export", site.host, "--skipped").stdout.count("\n") == 1


def test_an_audit_that_is_killed_among_its_checks_resumes_there(site, sites):
    other = sites("127.0.0.2")
    release = threading.Event()
    site["/"] = page("Home", other("/slow"), other("/gone"))
    other["/slow"] = held(release, b"", OPEN_ENDED)
    process = start("audit", site.url, "--external")
    wait_until(lambda: other.times("/slow"))
    process.kill()
    process.communicate()
    release.set()
    assert found(make_audit(site.url, external=True)) == [("broken-external-link", other("/gone"))]
    assert site.pages() == ["/"]


def test_a_plain_crawl_can_be_audited_later(site):
    site["/"] = page("Home", "/gone")
    crawl(site.url)
    assert found(make_audit(site.url, crawl=False)) == [("broken-link", site("/gone"))]


def test_a_site_that_cannot_be_fetched_does_not_pass(site):
    with pytest.raises(SitecombError, match=r"nothing to audit: .* answered 404"):
        make_audit(site.url)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ([], 1),
        (["--fail-on", "never"], 0),
        (["--ignore", "broken-link"], 0),
        (["--ignore", "BROKEN_LINK", "--fail-on", "Warning"], 1),
        (["--ignore", "broken-link, title-missing", "--fail-on", "warning"], 0),
        (["--ignore", "broken-links"], 2),
        (["-o", "report.pdf"], 2),
    ],
)
def test_the_exit_status_is_for_ci(site, arguments, status):
    site.update({"/": page("", "/down"), "/down": Answer(status=500)})
    assert sitecomb("audit", site.url, "--retries", 0, *arguments).returncode == status
    assert bool(site.hits) == (status != 2)


def test_findings_are_written_as_data_and_crawled_text_stays_text(site):
    site["/"] = '<title>H</title><a href="/gone">=cmd()</a><a href="/gone">\x1b[2Jtwo</a>'
    result = sitecomb("audit", site.url, "--only", "links", "-o", "a.json", "-o", "a.csv")
    [record] = json.loads(Path("a.json").read_text())
    assert record["code"] == "broken-link"
    assert record["severity"] == "error"
    assert record["remedy"] == RULES["broken-link"].remedy
    assert [row["text"] for row in csv.DictReader(Path("a.csv").read_text().splitlines())] == ["\x1b[2Jtwo", "'=cmd()"]
    assert "\x1b" not in result.stdout
    assert "1 error, 0 warnings, 0 notices in 2 URLs." in result.stdout
    assert json.loads(sitecomb("audit", site.url, "--no-crawl", "--only", "links", "-o", "-").stdout) == record


def test_a_slow_host_holds_up_no_audit_and_its_checks_are_no_other_commands_work(site, sites):
    slow = sites("127.0.0.2")
    stalled = sites("127.0.0.3")
    release = threading.Event()
    site["/"] = page("Home", slow("/1"), slow("/2"))
    slow["/robots.txt"] = robots("Crawl-delay: 3600")
    assert make_audit(site.url, external=True).counts["link-unchecked"] == 2
    site["/"] = page("Home", stalled("/a"))
    stalled["/a"] = held(release)
    process = start("audit", site.url, "--external")
    wait_until(lambda: stalled.times("/a"))
    process.kill()
    process.communicate()
    release.set()
    assert crawl(site.url).summary.run == 2
    assert stalled.pages() == ["/a"]


def test_the_audit_of_a_folder_says_that_it_has_not_read_a_file_that_nothing_leads_to():
    write_files("public", {"index.html": page("Home"), "alone.html": page("Alone")})
    of_linked_files = make_audit("public", base_url="https://h.test/", all_files=False)
    of_all_files = make_audit("public", base_url="https://h.test/", all_files=True)
    assert "https://h.test/alone.html" in " ".join(of_linked_files.unjudged)
    assert "https://h.test/alone.html" not in " ".join(of_all_files.unjudged)
