"""Asking for reports as a program does, and reading sitemaps with a strict parser."""

import asyncio
import gzip
from pathlib import Path
from xml.etree import ElementTree

from sitecomb import Options, SitemapStyle, audit_site, generate_sitemap
from sitecomb.reports.audit.page_rules import PAGE_RULES
from tests.support.running import Names
from tests.support.server import Answer

NS = "{http://www.sitemaps.org/schemas/sitemap/0.9}"
# The notices that pages as bare as `page` makes them would all give.
ADVICE = [code for code, each in PAGE_RULES.items() if each.rule.severity == "notice"]
ADVICE += ["detours", "delivery", "content-thin"]
MARCH = "Tue, 05 Mar 2024 23:30:00 GMT"


def _take(kind, given):
    return kind(**{name: given.pop(name) for name in list(given) if name in kind.__dataclass_fields__})


def make_sitemap(site, path="sitemap.xml", **given):
    """Call `generate_sitemap`. Each keyword goes to the options, the style or the call, by its name."""
    options = _take(Options, given)
    style = _take(SitemapStyle, given)
    return asyncio.run(generate_sitemap(site, path, options, style=style, resolver=Names(), **given))


def make_audit(site, resolver=None, **given):
    """Call `audit_site`. Each keyword goes to the options or the call, by its name."""
    return asyncio.run(audit_site(site, _take(Options, given), resolver=resolver or Names(), **given))


def read_xml(path):
    """The root element of a file, which may be gzipped."""
    data = Path(path).read_bytes()
    return ElementTree.fromstring(gzip.decompress(data) if str(path).endswith(".gz") else data)


def entries(origin, field="loc", path="sitemap.xml"):
    """Each entry's path, with one of its fields."""
    return {each.findtext(f"{NS}loc").removeprefix(origin): each.findtext(NS + field) for each in read_xml(path)}


def listed(origin, path="sitemap.xml"):
    """The paths that a sitemap lists, in order."""
    return list(entries(origin, path=path))


def page(name, *hrefs, head="", text=None):
    """A page with this title, some text of its own, and these links."""
    anchors = "".join(f'<a href="{href}">to {href}</a>' for href in hrefs)
    return (
        f"<meta charset=utf-8><title>{name}</title>{head}<main>{text or f'All about {name}'}</main><nav>{anchors}</nav>"
    )


def canonical(href):
    """A canonical link."""
    return f'<link rel="canonical" href="{href}">'


def hreflang(**hrefs):
    """An alternate link for each language."""
    return "".join(f'<link rel="alternate" hreflang="{language}" href="{href}">' for language, href in hrefs.items())


def tagged(body, **headers):
    """A route that answers 304 to its own ETag."""
    tag = f'"{hash(body)}"'

    def answer(hit):
        is_same = hit.headers.get("if-none-match") == tag
        return Answer("" if is_same else body, 304 if is_same else 200, {"ETag": tag, **headers})

    return answer


def dated_urlset(dates):
    """A sitemap of these URLs, each with its lastmod."""
    entries = "".join(f"<url><loc>{url}</loc><lastmod>{date}</lastmod></url>" for url, date in dates.items())
    return f'<urlset xmlns="{NS[1:-1]}">{entries}</urlset>'


def write_files(root, files):
    """Write each text under its relative name."""
    for name, text in files.items():
        Path(root, name).parent.mkdir(parents=True, exist_ok=True)
        Path(root, name).write_text(text, "utf-8")
