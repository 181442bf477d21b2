"""The links in a page's Markdown: changing where they lead, and telling a page that has nothing else."""

import re
from collections.abc import Callable

from sitecomb.formats.markdown.tidying import LITERAL
from sitecomb.model.urls import identity, origin_of

_ADDRESS = r"https?://(?:\\.|[^\s()\\]|\([^\s()]*\))++"
_TARGET = re.compile(rf"{LITERAL}|\]\((?P<url>{_ADDRESS})\)|<(?P<bare>https?://[^\s<>]+)>", re.DOTALL)
_ESCAPE = re.compile(r"\\([()])")

_IMAGE = re.compile(rf"!\[(?:\\.|[^\[\]\\])*+\]\({_ADDRESS}\)")
_LINK = re.compile(rf"\[(?:\\.|[^\[\]\\])*+\]\(({_ADDRESS})\)")
_HEADING = re.compile(r"[ >*-]*(#{1,6}) ")
_LETTER = re.compile(r"[^\W\d_]")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_ARCHIVE = re.compile(
    r"/(?:19|20)\d\d(?:/\d\d?){0,2}/?(?:index\.html?)?$"
    r"|/(?:archives?|authors?|category|categories|tags?|page/\d+)(?:/|$)"
    r"|[?&](?:m|author|cat|tag|paged)="
)
_FEWEST_ENTRIES = 3  # of a list, unless its URL is an archive's
_LETTERS_OF_A_CAPTION = 30  # such as a date and an author
_LETTERS_OF_A_LIST = 30  # beyond its headings, entries and captions


def with_links(markdown: str, change: Callable[[str], str]) -> str:
    """The Markdown with the URL of each link and image put through `change`. Code stays as it is."""

    def changed(found: re.Match[str]) -> str:
        if found["literal"]:
            return found[0]
        url = found["bare"] or _ESCAPE.sub(r"\1", found["url"])
        new = change(url)
        if new == url:
            return found[0]

        target = new.replace("(", "%28").replace(")", "%29")
        if found["url"]:
            return f"]({target})"
        return f"<{new}>" if "://" in new else f"[{url}]({target})"

    return _TARGET.sub(changed, markdown)


def is_only_a_list(markdown: str, url: str) -> bool:
    """Whether a page only lists other pages of its site, as an archive does, with at most an excerpt of each.

    An excerpt is what stands under a heading that is a link to another page.
    """
    site = f"{origin_of(url)}/"
    is_archive = bool(_ARCHIVE.search(url))
    entries = set()
    own_letters = 0
    excerpt_level = None

    def take_entry(link: re.Match[str]) -> str:
        target = identity(link[1].partition("#")[0])
        if not target.startswith(site) or target == identity(url):
            return link[0]
        entries.add(target)
        return ""

    for line in _IMAGE.sub("", markdown).splitlines():
        rest = _LINK.sub(take_entry, line)
        letters = len(_LETTER.findall(rest))
        if heading := _HEADING.match(line):
            level = len(heading[1])
            if rest != line and not letters:
                excerpt_level = level
            elif excerpt_level and level <= excerpt_level:
                excerpt_level = None
        elif not excerpt_level:
            letters = len(_LETTER.findall(rest.replace(f"]({url})", "]")))  # a caption may link to the list itself
            is_caption = letters <= _LETTERS_OF_A_CAPTION and (rest != line or _YEAR.search(rest))
            own_letters += 0 if is_caption else letters
            if own_letters > _LETTERS_OF_A_LIST:
                return False
    return len(entries) >= (1 if is_archive else _FEWEST_ENTRIES)
