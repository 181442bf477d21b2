"""Making the links and images of a page's content fit for Markdown."""

import re

import turbohtml

from sitecomb.formats.hrefs import resolve_hrefs
from sitecomb.formats.repairs import names
from sitecomb.formats.repairs.nodes import HEADINGS, parent_of
from sitecomb.model.routes import route_of

_PERMALINK_TEXTS = frozenset({"", "#", "¶", "§", "🔗", "\u200b", "↩", "↩\ufe0e"})
_TO_THE_TOP = re.compile(r"(?:back|go|return) to (?:the )?top|↑", re.IGNORECASE)


def mend_links(part: turbohtml.Element, base: str, encoding: str) -> None:
    """Make links and images absolute, and drop their titles. One that cannot be followed becomes text."""
    elements = list(part.iter_elements(("a", "img")))
    hrefs = [_address_of(element) for element in elements]
    urls = resolve_hrefs(filter(None, hrefs), base, encoding)

    for element, href in zip(elements, hrefs, strict=True):
        if element.attr("title") is not None:
            del element.attrs["title"]

        start, mark, fragment = href.partition("#")
        url = urls.get(start + mark)
        if element.tag == "img":
            _mend_image(element, url)
        elif mark and _is_signpost(element, is_within_page=not start):
            _cut_signpost(element)
        elif mark and _is_own_heading(element, href):
            element.tag = "span"
        elif url:
            element.attrs["href"] = f"{url}{mark}{fragment.strip()}"
        elif start.startswith(("mailto:", "tel:")):
            element.attrs["href"] = start
        else:
            element.tag = "span"
    _put_links_around_code(part)


def _address_of(element: turbohtml.Element) -> str:
    if element.tag == "a":
        return element.attr("href") or ""

    picture = parent_of(element)
    sources = picture.iter_elements("source") if picture is not None and picture.tag == "picture" else ()
    for holder in (element, *sources):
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
