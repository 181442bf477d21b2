"""Making the links and images of a page's content fit for Markdown."""

import re

import turbohtml

from sitecomb.formats.links.hrefs import cut_fragment, resolve_hrefs
from sitecomb.formats.repairs import names
from sitecomb.formats.repairs.nodes import HEADINGS, parent_of
from sitecomb.model.routes import route_of

_PERMALINK_TEXTS = frozenset({"", "#", "¶", "§", "🔗", "\u200b", "↩", "↩\ufe0e"})
_TO_THE_TOP = re.compile(r"(?:back|go|return) to (?:the )?top|↑", re.IGNORECASE)


def mend_links(part: turbohtml.Element, base: str, encoding: str) -> None:
    """Make links and images absolute, and drop their titles. One that cannot be followed becomes text."""
    images = [(image, address_of(image)) for image in part.iter_elements("img")]
    links = [(link, link.attr("href") or "") for link in part.iter_elements("a")]
    urls = resolve_hrefs([address for _, address in images + links if address], base, encoding)
    for element in part.select("[title]"):
        del element.attrs["title"]

    for link, href in links:
        url = _url_with_fragment(link, href, urls) if "#" in href else urls.get(href)
        if url:
            link.attrs["href"] = url
        elif not href.startswith(("mailto:", "tel:")):
            link.tag = "span"
    for image, source in images:
        _mend_image(image, urls.get(cut_fragment(source)))
    _put_links_around_code(part)


def _url_with_fragment(link: turbohtml.Element, href: str, urls: dict[str, str]) -> str | None:
    """Where a link with a fragment leads, or None if it leads only to its own heading. A signpost is cut."""
    start, _, fragment = href.partition("#")
    if _is_signpost(link, is_within_page=not start):
        _cut_signpost(link)
        return None
    url = urls.get(f"{start}#")
    if url is None or _is_own_heading(link, href):
        return None
    return f"{url}#{fragment.strip()}"


def address_of(image: turbohtml.Element) -> str:
    """Where an image is, as the page wrote it, or an empty string if it has only a placeholder."""
    picture = parent_of(image)
    sources = picture.iter_elements("source") if picture is not None and picture.tag == "picture" else ()
    for holder in (image, *sources):
        for name in names.IMAGE_ATTRIBUTES:
            value = (holder.attr(name) or "").strip()
            if value and not value.startswith("data:"):  # which is a placeholder
                return value.split()[0].rstrip(",") if name.endswith("srcset") else value
    return ""


def _mend_image(image: turbohtml.Element, url: str | None) -> None:
    if url:
        image.attrs["src"] = url
    else:
        image.replace_with(turbohtml.Text(image.attr("alt") or ""))


def _is_signpost(link: turbohtml.Element, is_within_page: bool) -> bool:
    """Whether a link is only a heading's permalink, or the way back to the top."""
    text = link.text.strip()
    if text in _PERMALINK_TEXTS:
        image = next(link.iter_elements("img"), None)
        if image is None:
            return True
        text = text or f"back to {image.attr('alt')}"  # "top" is enough for an image, but as text it may be a name
    return is_within_page and bool(_TO_THE_TOP.fullmatch(text))


def _is_own_heading(link: turbohtml.Element, href: str) -> bool:
    """Whether a link with a fragment is a heading's link to itself. A route is a page, unless it names the heading."""
    heading = link.closest(HEADINGS)
    return heading is not None and (not route_of(href) or href.endswith(f"={heading.attr('id')}"))


def _cut_signpost(link: turbohtml.Element) -> None:
    before = link.previous_sibling
    if isinstance(before, turbohtml.Text) and before.data.endswith("\xa0"):  # which would be written as &#160;
        before.data = before.data[:-1] + " "
    link.extract()


def _put_links_around_code(part: turbohtml.Element) -> None:
    """Markdown has no links inside code, so turn `<code><a>` into `<a><code>`."""
    for link in part.select("code > a[href]:only-child:not(pre *)"):
        code = parent_of(link)
        if code is not None and link.text == code.text:
            code.attrs["href"] = link.attr("href") or ""
            code.tag = "a"
            link.tag = "code"
