"""A page's blocks as plain values, which can be compared with those of other pages and of other runs."""

import re
import sys
from enum import IntEnum
from hashlib import blake2b
from urllib.parse import unquote

import turbohtml
from msgspec import Struct

from sitecomb.formats.blocks import Block, blocks_of
from sitecomb.formats.content import MEDIA_TAGS, cut, is_hidden, media_source
from sitecomb.formats.frame.zones import Zone, Zones
from sitecomb.formats.links.hrefs import cut_fragment, resolve_hrefs
from sitecomb.model.urls import origin_of, public_form

_SLOT_DEPTH = 3
_LINKING_TAGS = ("a", *MEDIA_TAGS)
_WIDGET_TAGS = ("button", "select", "textarea", "svg")
_NOTABLE_TAGS = (*_LINKING_TAGS, *_WIDGET_TAGS)
_OBJECT = "\ufffc"  # stands beside an image for a moment, since a block with no text would be passed over
_NAMED_BY_ID = frozenset({"div", "ul", "aside", "form"})  # the ids of sections and headings are one page's
# Not a name such as `post-7` or `is-active`, which the same element lacks on the next page.
_STEADY_NAME = re.compile(r"(?<!\S)(?!\S*(?:current|active|selected)|(?:first|last|odd|even)\b)[^\s\d]+(?!\S)")
_NUMBERED_CLASS = re.compile(r"(?<!\S)[^\s\d]+\d(?!\S)")  # such as `col-8`. It serves where there is no other
_FILE_PARAMETER = re.compile(r"[^?&]+\.(?:jpe?g|png|gif|webp|avif|svg|mp[34])(?=&|$)", re.IGNORECASE)


class Role(IntEnum):
    """What a passage is, by its markup."""

    PROSE = 0
    MAIN_HEADING = 1
    HEADING = 2
    ITEM = 3  # of a list
    DATA = 4  # a table cell, or code
    MEDIA = 5  # with no text
    TITLE = 6  # a part of <title>
    DESCRIPTION = 7
    CONTROL = 8  # a link such as "Reply", which acts on the page itself


_ROLES = {
    "h1": Role.MAIN_HEADING,
    **dict.fromkeys(("h2", "h3", "h4", "h5", "h6"), Role.HEADING),
    **dict.fromkeys(("li", "dt", "dd"), Role.ITEM),
}


class Passage(Struct, frozen=True, gc=False):
    """One block of a page."""

    text: str
    targets: tuple[str, ...]  # the addresses of its links and media
    slot: str  # its place in the template: the page's language and the nearest elements, with their names
    key: int  # the same on every page that has this block in this slot
    role: Role = Role.PROSE
    zone: Zone = Zone.OWN
    is_link: bool = False  # whether most of its text is that of links

    @property
    def step(self) -> str:
        """The tag and the first name of its own element, as in `div.note`."""
        return self.slot.rpartition(" ")[2]

    @property
    def is_heading(self) -> bool:
        """Whether it is a heading of any level."""
        return self.role in (Role.MAIN_HEADING, Role.HEADING)

    @property
    def is_metadata(self) -> bool:
        """Whether it comes from the page's `<head>`."""
        return self.role in (Role.TITLE, Role.DESCRIPTION)


class PageAddress(Struct, frozen=True):
    """What is needed to resolve a page's links."""

    url: str
    base: str
    encoding: str


def key_of(*parts: str) -> int:
    """A hash that is the same in every process, so that it can be stored."""
    data = "\n".join(parts).encode(errors="replace")
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)


def language_of(document: turbohtml.Document) -> str:
    """The language that begins each slot, since each translation of a site has a frame of its own."""
    return next(document.iter_elements("html")).attr("lang") or ""


def read_passages(
    root: turbohtml.Element, address: PageAddress, language: str, zones: Zones | None = None
) -> list[tuple[Block, Passage]]:
    """Each block beneath `root`, with its passage. This cuts scripts and styles out of the tree."""
    reader = PassageReader(root, address, language, zones)
    return [(block, reader.read(block)) for block in reader.blocks]


def _blocks_with_media(root: turbohtml.Element) -> list[Block]:
    placeholders = []
    for media in list(root.iter_elements(MEDIA_TAGS)):
        placeholders.append(turbohtml.Text(_OBJECT))
        media.insert_after(placeholders[-1])

    blocks = blocks_of(root)
    for placeholder in placeholders:
        placeholder.extract()
    return blocks


class _Context(Struct, gc=False):
    """What an element passes down to the blocks inside it."""

    steps: tuple[str, ...]
    zone: Zone
    role: Role
    link: turbohtml.Element | None  # a link that lies around whole blocks


class PassageReader:
    """Makes the passages of one tree's `blocks`, as they are asked for. It cuts scripts and styles out of the tree."""

    def __init__(
        self, root: turbohtml.Element, address: PageAddress, language: str, zones: Zones | None = None
    ) -> None:
        cut(root.iter_elements(("script", "style", "template")))
        self.blocks = _blocks_with_media(root)
        self._language = language
        self._zones = zones or Zones()
        self._contexts: dict[turbohtml.Element, _Context] = {}
        self._own_url = public_form(address.url)
        self._origin = origin_of(address.url)
        hrefs = map(_address_in, root.iter_elements(_LINKING_TAGS))
        self._urls = resolve_hrefs(hrefs, address.base, address.encoding)

    def read(self, block: Block) -> Passage:
        """The passage of one of the tree's blocks."""
        context = self._context_of(block.element)
        slot = sys.intern(" ".join((self._language, *context.steps)))
        text = _one_line(block.text) if _OBJECT in block.text else block.text
        role = context.role if text else Role.MEDIA

        elements = [context.link] if context.link else []
        for node in block.nodes:
            if isinstance(node, turbohtml.Element):
                elements += node.iter_elements(_NOTABLE_TAGS, include_self=True)
        if not elements:  # as most blocks are
            return Passage(text, (), slot, key_of(slot, text.replace(" ", "")), role, context.zone)

        targets = {element: target for element in elements if (target := self._target_of(element))}
        links = [element for element in targets if element.tag == "a"]
        is_link = bool(links) and 2 * sum(len(_one_line(link.text)) for link in links) >= len(text)
        if is_link and all(self._acts_on_page(link, targets[link]) for link in links):
            role = Role.CONTROL
        key = key_of(slot, *self._shared_parts(text, elements, targets))
        return Passage(text, tuple(targets.values()), slot, key, role, context.zone, is_link)

    def _shared_parts(
        self, text: str, elements: list[turbohtml.Element], targets: dict[turbohtml.Element, str]
    ) -> list[str]:
        """A block's text and targets as other pages would have them, and as Markdown leaves them.

        So the page's own address is left out, as in "Retrieved from https://…", and so are buttons and hidden links.
        """
        shared_targets = []
        for element in elements:
            label = _one_line(element.text)
            if element.tag in _WIDGET_TAGS or is_hidden(element) or label.startswith(self._origin):
                text = text.replace(label, "", 1) or text
            elif element in targets and not self._names_own_page(targets[element]):
                is_listing_itself = targets[element] == "#" and "#" not in _address_in(element)  # as a menu does
                shared_targets.append(self._own_url if is_listing_itself else targets[element])
        return [text.replace(" ", ""), *shared_targets]

    def _acts_on_page(self, link: turbohtml.Element, target: str) -> bool:
        return "nofollow" in (link.attr("rel") or "") and self._names_own_page(target)

    def _target_of(self, element: turbohtml.Element) -> str:
        """Where a link leads, or what an image shows. Empty for what varies by its nature."""
        if element.tag in _WIDGET_TAGS:
            return ""
        written = _address_in(element)
        url = self._urls.get(cut_fragment(written))
        if element.tag != "a":
            return _media_target(element, url or "")
        if url is None:
            return written if written.startswith(("mailto:", "tel:")) else ""

        url = public_form(url)
        _, mark, fragment = written.partition("#")
        if url == self._own_url:
            return f"#{fragment}"  # the same wherever the page moves
        return f"{url}{mark}{fragment}"

    def _names_own_page(self, target: str) -> bool:
        """Whether a link leads to the page itself, or passes its address on, as to a login or a social network."""
        address, _, query = target.partition("?")
        return bool(query) and (address == self._own_url or self._own_url in unquote(query))

    def _context_of(self, element: turbohtml.Element) -> _Context:
        unknown = []
        context = _Context((), self._zones.default, Role.PROSE, None)
        node: turbohtml.Node | None = element
        while isinstance(node, turbohtml.Element):  # a loop, since a page may be nested deeper than Python can recurse
            if known := self._contexts.get(node):
                context = known
                break
            unknown.append(node)
            node = node.parent

        for each in reversed(unknown):
            context = self._contexts[each] = _Context(
                steps=(*context.steps[1 - _SLOT_DEPTH :], _step_of(each)),
                zone=self._zones.marked.get(each, context.zone),
                role=_role_of(each, context.role),
                link=each if each.tag == "a" else context.link,
            )
        return context


def _one_line(text: str) -> str:
    return " ".join(text.replace(_OBJECT, "").split())


def _address_in(element: turbohtml.Element) -> str:
    return (element.attr("href") or "") if element.tag == "a" else media_source(element)


def _media_target(element: turbohtml.Element, url: str) -> str:
    """The address with an image's text. Of the query, which may be a signature, only a file's name counts."""
    path, _, query = url.partition("?")
    if "captcha" in path:
        return ""
    names = _FILE_PARAMETER.findall(query) if query else []
    return " ".join(["?".join([path, *names]), *(element.attr("alt") or "").split()]).strip()


def _role_of(element: turbohtml.Element, inherited: Role) -> Role:
    tag = element.tag
    if inherited is Role.DATA or tag == "pre":
        return Role.DATA
    if tag == "table" and not _is_layout(element):
        return Role.DATA
    return _ROLES.get(tag, inherited)


def _is_layout(table: turbohtml.Element) -> bool:
    """Whether a table only arranges the page, or is a box of one column inside such a table."""
    if table.attr("role") == "presentation" or next(table.iter_elements(("h1", "table")), None) is not None:
        return True
    return table.closest("td") is not None and table.select_one("th, td + td") is None


def _step_of(element: turbohtml.Element) -> str:
    """An element's tag and first name. The later classes tend to tell a state or a category."""
    tag = element.tag
    if tag in ("html", "body"):
        return tag
    classes = element.attr("class") or ""
    names = classes or (tag in _NAMED_BY_ID and element.attr("id"))
    if names and (name := _STEADY_NAME.search(names[:200]) or _NUMBERED_CLASS.search(classes[:200])):
        return f"{tag}.{name[0]}"
    if tag == "ul" and not any(getattr(later, "tag", None) == tag for later in element.next_siblings):
        return "ul:last"  # all that may tell a template's list from an author's
    return tag
