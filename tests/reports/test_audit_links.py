"""Hrefs that a browser cannot follow, and links that work in a browser although a robot's request fails."""

import ssl
from datetime import UTC, datetime, timedelta

import pytest
import trustme

from sitecomb import Page
from sitecomb.formats.links.bad_hrefs import UNKNOWN_SCHEME, href_fault
from sitecomb.formats.links.resources import addresses_in_css
from tests.support.reports import make_audit, page, tagged, write_files
from tests.support.server import Answer, robots

BASE = "https://h.test/"


def found(audit):
    return [(finding.code, finding.url) for finding in audit.findings]


def serving(certificate):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    certificate.configure_cert(context)
    return context


@pytest.fixture
def authority(tmp_path, monkeypatch):
    trusted = trustme.CA()
    trusted.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return trusted


@pytest.mark.parametrize(
    "href",
    [
        *("hhttp://h/a", "htps://h/", "ttp://h/", "http://h:80:80/b", "https://", "http://a b/", "see-https://h/"),
        *("file:///C:/notes.doc", "C:\\notes.doc", "localhost:8000/a", "www.h.test:443", "mailo:a@h", "mail:a@h"),
    ],
)
def test_a_mistyped_href_has_a_fault(href):
    assert href_fault(href, BASE) not in (None, UNKNOWN_SCHEME)


@pytest.mark.parametrize(
    "href", ["mailto:a@h", " MAILTO:a@h", "tel:+1", "whatsapp://send", "ms-word:ofe", "JavaScript:;", "./a:b", "//h/"]
)
def test_the_schemes_of_common_apps_have_no_fault(href):
    assert href_fault(href, BASE) is None


def test_each_href_that_cannot_be_followed_is_a_finding_with_its_pages(site):
    hrefs = ["file:///C:/notes.doc", "hhttp://h/a", "http://h:80:80/b"]
    site.update({"/": page("Home", "/a", "ourapp://open", "tel:1", *hrefs), "/a": page("A", *hrefs)})
    audit = make_audit(site.url, only="links")
    assert found(audit) == [*(("link-invalid", href) for href in hrefs), ("link-unknown-scheme", "ourapp://open")]
    assert [each.url for each in audit.findings[0].pages] == [site.url, site("/a")]


@pytest.mark.parametrize("url", ["https://https//h.test/", "http://.h.test/", "http://h..test/", "http://h.test,/"])
@pytest.mark.parametrize("external", [False, True])
def test_a_host_that_cannot_exist_is_a_finding_with_no_request(site, url, external):
    site["/"] = page("Home", url)
    assert found(make_audit(site.url, only="links", external=external)) == [("link-invalid", url)]


@pytest.mark.parametrize(
    ("css", "addresses"),
    [
        ('p { background: image-set("a" type("image/avif"), "b" 96dpi, url("c(1)") 2x); content: "d" }', "a b c(1)"),
        (r".bg-\[url\(\'a\'\)\] { background: url('b') }", "b"),
        (r"p { cursor: url(\000061 b), url('\d800'), url('\ffffff') }", "ab \ufffd \ufffd"),
        ("@supports (background: url(a)) { p { background: url(b) } }", "b"),
        ('@import"a"; @import url( b ) supports(display: grid);', "a b"),
    ],
)
def test_a_stylesheet_names_what_a_browser_loads(css, addresses):
    assert list(addresses_in_css(css)) == addresses.split()


@pytest.mark.parametrize(
    "html",
    [
        "<svg><filter><feImage href=a /></filter></svg>",
        "<svg><script xlink:href=a /></svg>",
        "<iframe srcdoc='<img src=a>'></iframe>",
        "<link rel=prefetch href=a>",
        "<meta property=og:video content=a>",
    ],
)
def test_a_page_names_what_it_loads(html):
    assert list(Page(html, BASE).resources) == [f"{BASE}a"]


def test_no_file_is_requested_for_rules_that_are_off(site):
    site["/"] = page("Home", text="<img src=a.png>")
    make_audit(site.url, only="broken-link")
    assert not site.times("/a.png")


def test_a_line_break_in_a_fragment_is_dropped_as_a_browser_drops_it(site):
    site["/"] = page("Home", text="<a href='#long-\nname' id=long-name>a</a>")
    assert make_audit(site.url, only="links").findings == []


def test_a_masked_address_gets_no_request_and_no_finding(site):
    site["/"] = page("Home", "/cdn-cgi/l/email-protection", "/cdn-cgi/l/email-protection#2a4b6a48")
    audit = make_audit(site.url, only="links", external=True)
    assert (audit.findings, audit.caveat) == ([], None)
    assert not [path for path in site.paths() if "cdn-cgi" in path]


@pytest.mark.parametrize("answer", [Answer(status=503), Answer(status=404, headers={"cf-mitigated": "challenge"})])
def test_another_sites_challenge_is_no_broken_link(site, sites, answer):
    other = sites("127.0.0.2")
    other["/a"] = answer
    site["/"] = page("Home", other("/a"))
    assert found(make_audit(site.url, only="links", external=True, retries=0)) == [("link-unchecked", other("/a"))]


def test_another_sites_missing_intermediate_is_no_broken_link(site, sites, authority):
    certificate = authority.create_child_ca().issue_cert("other.test")
    alone = trustme.LeafCert(certificate.private_key_pem.bytes(), certificate.cert_chain_pems[0].bytes(), [])
    url = f"https://other.test:{sites(tls=serving(alone)).port}/"
    site["/"] = page("Home", url)
    audit = make_audit(site.url, only="links", external=True, retries=0)
    assert found(audit) == [("link-unchecked", url)]
    assert "intermediate" in audit.findings[0].detail


@pytest.mark.parametrize(
    ("html", "is_broken"),
    [
        ("<div id=root></div><script src=app.js></script>", False),
        ("<nav><a href=/>Home</a></nav><main>Loading…</main><script src=app.js></script>", False),
        (f"<p>{'Words. ' * 30}</p><script>made.id = 'part'</script>", False),
        (f"<p>{'Words. ' * 30}</p><div id=ad></div><script>go('#part')</script>", True),
        ("<div id=root></div>", True),
    ],
)
def test_a_fragment_that_scripts_may_make_is_not_called_broken(html, is_broken):
    write_files("public", {"index.html": page("Home", "a.html#part"), "a.html": html, "app.js": ""})
    audit = make_audit("public", base_url=BASE, only="links")
    assert (bool(audit.findings), bool(audit.unjudged)) == (is_broken, not is_broken)


@pytest.mark.parametrize(("days", "codes"), [(5, ["certificate-expiring"]), (60, []), (20_000, [])])
def test_a_certificate_that_is_about_to_expire_is_found_also_in_a_recrawl(sites, authority, days, codes):
    site = sites(tls=serving(authority.issue_cert("127.0.0.1", not_after=datetime.now(UTC) + timedelta(days))))
    site["/"] = tagged(page("Home"))
    for _ in range(2):
        audit = make_audit(f"https://127.0.0.1:{site.port}/", only="certificate-expiring")
        assert list(audit.counts) == codes


def test_a_site_that_robots_forbids_is_an_error_though_the_crawl_ignores_that(site):
    site.update({"/": page("Home"), "/robots.txt": robots("Disallow: /")})
    assert list(make_audit(site.url, only="indexing", ignore_robots=True).counts) == ["site-blocked"]


@pytest.mark.parametrize("ignore_robots", [False, True])
def test_a_folder_that_robots_forbids_is_an_error(ignore_robots):
    write_files("public", {"index.html": page("Home"), "robots.txt": "User-agent: *\nDisallow: /"})
    [finding] = make_audit("public", base_url=BASE, only="indexing", ignore_robots=ignore_robots).findings
    assert (finding.code, finding.place) == ("site-blocked", "public/robots.txt:2")
