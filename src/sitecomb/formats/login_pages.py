"""Telling a login page from a page that only has a password field somewhere."""

import re

from sitecomb.formats.logins import is_login_url, names_login
from sitecomb.formats.page import Page

_PASSWORD = re.compile(rb"password", re.IGNORECASE)
_REFRESH = re.compile(rb"http-equiv\W{1,4}refresh", re.IGNORECASE)
_ASIDE = "aside, nav, footer, dialog, [role=dialog], [hidden], template"
_MOST_TEXT = 600  # characters outside its links and forms, on a page that does nothing but ask


def login_field(page: Page) -> str | None:
    """The name of the field in which a login page asks for its password. None for any other page."""
    if isinstance(page.source, bytes) and not _PASSWORD.search(page.source):
        return None
    names = _lone_password_fields(page)
    if not names:
        return None
    heading = page.css_first("h1")
    is_named = is_login_url(page.url) or names_login(f"{page.title or ''} {heading.text if heading else ''}")
    return names[0] if is_named or _has_little_else(page) else None


def refresh_target(page: Page) -> str | None:
    """Where a prompt meta refresh leads. A page that has none is seldom parsed for it."""
    if isinstance(page.source, bytes) and not _REFRESH.search(page.source):
        return None
    return page.refresh


def _lone_password_fields(page: Page) -> list[str]:
    """A form that sets a password has two such fields, or says that it wants a new one."""
    names = []
    for field in page.node.select("input[type=password i]:not([autocomplete=new-password i])"):
        form = field.closest("form") or page.node
        if len(form.select("input[type=password i]")) == 1 and field.closest(_ASIDE) is None:
            names.append(field.attr("name") or "")
    return names


def _has_little_else(page: Page) -> bool:
    outside = "not(ancestor::a or ancestor::form or ancestor::script or ancestor::style or ancestor::footer)"
    texts = page.xpath(f"//body//text()[{outside}]")
    return sum(len(str(text).strip()) for text in texts) <= _MOST_TEXT
