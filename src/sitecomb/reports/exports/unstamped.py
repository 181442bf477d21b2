"""Whether anyone has edited a Markdown file that has no stamp, as release 0.1.0 wrote them.

The Markdown is written differently now, so only the words can tell.
"""

import re
from collections import Counter

from sitecomb.formats.markdown.page_files import PageFile, page_file
from sitecomb.formats.page import Page
from sitecomb.reports.exports.editions import Edition
from sitecomb.reports.exports.fields import markdown_reader

_WORD = re.compile(r"[^\W_]+")
_MARKUP = re.compile(r"\[![A-Z]+\]|```.*|^[ >]*\d+\. |</?(?:strong|em|del|br)>|&#\d+;", re.MULTILINE)
_DATES = re.compile(r'\n(?:lastmod|fetched_at): "[^"\n]*"')


def has_only_the_pages_words(file: PageFile, edition: Edition) -> bool:
    """Whether the file has every word of a stored version of its page's content, and no word that the page lacks."""
    seen = set()
    for each in (*edition.earlier, edition):
        row = each.view.look_up(file.url)
        page = each.view.page(row) if row else None
        if page and page.source not in seen:
            seen.add(page.source)
            if _is_head_of(file, page) and _is_body_of(file, page, markdown_reader(edition.view)(page)):
                return True
    return False


def _is_head_of(file: PageFile, page: Page) -> bool:
    values = {"url": file.url, "title": page.title, "description": page.description, "language": page.language}
    return _DATES.sub("", file.head) == page_file(values, "").head


def _is_body_of(file: PageFile, page: Page, content: str) -> bool:
    words = _words(file.body)
    on_the_page = _words(page.markdown) | _words(page.node.to_markdown())
    return _words(content) <= words <= on_the_page


def _words(markdown: str) -> Counter[str]:
    return Counter(_WORD.findall(_MARKUP.sub(" ", markdown)))
