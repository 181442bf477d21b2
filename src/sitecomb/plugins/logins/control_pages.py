"""Asking a control page whether the login is lost, or only one page wants its own password."""

from contextlib import suppress

from sitecomb.engine.retries import HostNotReadyError
from sitecomb.formats.login_pages import login_field
from sitecomb.formats.logins import is_login_url, login_place
from sitecomb.formats.page import Page
from sitecomb.model import limits
from sitecomb.model.errors import RequestError
from sitecomb.model.request import Request
from sitecomb.plugins.control_pages import ControlPages


async def asks_for_login(controls: ControlPages, url: str, forms: set[str]) -> bool:
    """Whether the URL now leads to a login page. `forms` are the places of the known login pages."""
    with suppress(RequestError, HostNotReadyError):  # a site that is failing says nothing of the login
        for hop in range(limits.REDIRECT_HOPS):
            answer = await controls.ask(Request(url))
            page = Page.of(answer.response) if answer.response.is_html and not answer.target else None
            target = page.refresh if page else answer.target
            if not target:
                has_form = page is not None and login_field(page) is not None
                return has_form or (hop > 0 and is_login_url(url))
            if login_place(target) in forms:
                return True
            if not await controls.may_follow(url, target):
                return is_login_url(target)
            url = target
    return False
