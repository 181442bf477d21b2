"""A site with one planted fault for each rule on links, sitemaps and copies, and its repaired twin."""

from tests.support.reports import canonical, hreflang, page
from tests.support.server import Answer, index, redirect, robots, urlset

_CODES = """
    broken-link broken-external-link broken-resource redirect-loop canonical-broken sitemap-unreadable sitemap-invalid
    sitemap-too-large sitemap-dead sitemap-blocked sitemap-noindex robots-unreachable broken-fragment redirect-chain
    canonical-invalid canonical-elsewhere sitemap-redirect sitemap-not-canonical sitemap-foreign orphan not-in-sitemap
    robots-invalid hreflang-no-return hreflang-broken title-missing title-duplicate content-duplicate unreachable
    link-unchecked
"""
CODES = set(_CODES.split())


def build(site, other, down, faulty):
    """`other` is another site, and `down` is this one on another port. Returns the findings to expect."""

    def either(fault, repair):
        return fault if faulty else repair

    plain = [
        "/guide",
        "/end",
        "/copy",
        "/original",
        "/same-1",
        "/same-2",
        "/untitled",
        "/forgotten",
        "/en",
        "/de",
        "/fr",
    ]
    plain += ["/bad-canonical", "/dead-canonical", "/syndicated", "/orphan", "/behind-orphan"]
    site.update({path: page(path) for path in plain})
    linked = [*plain[:-2], *either([], plain[-2:])]
    planted = ["/missing", "/loop", "/chain", "/guide#nope", other("/gone"), other("/members"), down("/app")]
    sound = ["/guide#intro", "/guide#caf%C3%A9", "/guide#named", "/guide#top", "/one-hop#intro", "#", other("/fine")]
    image = f'<img src="{either("/lost.png", "/logo.png")}" alt="Logo"><script src="{other("/lib.js")}"></script>'
    site.update(
        {
            "/": page("Home", *linked, *sound, *either(planted, []), text=f"Welcome {image}"),
            "/logo.png": Answer(b"PNG", type="image/png"),
            "/guide": page("Guide", "#intro", text='<h2 id="intro">Intro</h2><p id="café"><a name="named">'),
            "/one-hop": redirect("/guide", 301),
            "/loop": redirect("/loop-2"),
            "/loop-2": redirect("/loop"),
            "/chain": redirect("/chain-2", 301),
            "/chain-2": redirect("/end", 301),
            "/copy": page("Copy", text=either("All about /original", None)),
            "/same-2": page(either("/same-1", "/same-2"), text="Other words"),
            "/untitled": page(either("", "Titled"), text="Some words"),
            "/en": page("En", head=hreflang(en="/en", de="/de")),
            "/de": page("De", head=hreflang(de="/de", **either({}, {"en": "/en"}))),
            "/fr": page("Fr", head=hreflang(fr="/fr", **either({"it": "/it"}, {}))),
            "/bad-canonical": page("Bad", head=canonical(either("file:///a.html", "/bad-canonical"))),
            "/dead-canonical": page("Dead", head=canonical(either("/nowhere", "/dead-canonical"))),
            "/syndicated": page("Syndicated", head=canonical(either(other("/fine"), "/syndicated"))),
            "/orphan": page("Orphan", "/", "/behind-orphan", "#"),
            "/hidden": page("Hidden", head="<meta name=robots content=noindex>"),
            "/moved": redirect("/end", 301),
            "/variant": page("Variant", head=canonical("/end")),
        }
    )
    other.update({"/fine": "ok", "/lib.js": Answer("", type="text/javascript"), "/members": Answer(status=403)})
    down["/robots.txt"] = Answer(status=500)
    entries = [site(path) for path in ["/", *plain] if path not in either(["/forgotten", "/syndicated"], [])]
    entries += either([*map(site, ["/deleted", "/private", "/hidden", "/moved", "/variant"]), "http://other.test/"], [])
    parts = ["/pages.xml", *either(["/absent.xml", "/sloppy.xml", "/huge.xml"], [])]
    site.update(
        {
            "/robots.txt": robots(
                f"Disallow: /private\n{either('Disalow', 'Disallow')}: /x\nSitemap: {site('/i.xml')}"
            ),
            "/i.xml": index(*map(site, parts)),
            "/pages.xml": urlset(*entries),
            "/sloppy.xml": f"\n<?xml version='1.0'?>{urlset(site.url)}",
            "/huge.xml": urlset(*[site.url] * 50_001),
        }
    )
    found = {
        "broken-link": site("/missing"),
        "broken-external-link": other("/gone"),
        "broken-resource": site("/lost.png"),
        "redirect-loop": site("/loop"),
        "canonical-broken": site("/dead-canonical"),
        "sitemap-unreadable": site("/absent.xml"),
        "sitemap-invalid": site("/sloppy.xml"),
        "sitemap-too-large": site("/huge.xml"),
        "sitemap-dead": site("/deleted"),
        "sitemap-blocked": site("/private"),
        "sitemap-noindex": site("/hidden"),
        "robots-unreachable": down("/robots.txt"),
        "broken-fragment": site("/guide#nope"),
        "redirect-chain": site("/chain"),
        "canonical-invalid": site("/bad-canonical"),
        "canonical-elsewhere": site("/syndicated"),
        "sitemap-redirect": site("/moved"),
        "sitemap-not-canonical": site("/variant"),
        "sitemap-foreign": site("/pages.xml"),
        "orphan": site("/orphan"),
        "not-in-sitemap": site("/forgotten"),
        "robots-invalid": site("/robots.txt"),
        "hreflang-no-return": site("/en"),
        "hreflang-broken": site("/fr"),
        "title-missing": site("/untitled"),
        "title-duplicate": site("/same-1"),
        "content-duplicate": site("/copy"),
        "unreachable": site("/behind-orphan"),
        "link-unchecked": other("/members"),
    }
    return either(list(found.items()), [])
