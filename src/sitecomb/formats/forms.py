"""A form, filled in as a person would."""

from collections.abc import Mapping

import turbohtml
from msgspec import Struct

from sitecomb.formats.page import Page
from sitecomb.formats.selectors import select
from sitecomb.model.errors import UsageError


class FilledForm(Struct):
    """The request that submits a form."""

    url: str
    method: str
    fields: list[tuple[str, object]]
    has_password: bool


def fill_form(page: Page, values: Mapping[str, object], selector: str | None) -> FilledForm:
    """Fill in the form that `selector` matches, or else the first that has a field for each value.

    Other fields keep what the page gave them, and a value of None leaves its field out.
    """
    form = _find_form(page, values, selector)
    url = _action_of(form, page)

    fields: list[tuple[str, object]] = [pair for pair in form.form_data() if pair[0] not in values]
    buttons = form.select("input[type=submit i], button:not([type]), button[type=submit i]")
    if buttons and not _any_is_given(buttons, values):
        pressed = buttons[0]
        if name := pressed.attr("name"):
            fields.append((name, pressed.attr("value") or ""))
    fields += [(name, value) for name, value in values.items() if value is not None]

    # A password always goes by POST. In a URL, it would be in every export.
    has_password = _any_is_given(form.select("input[type=password i]"), values)
    if has_password or (form.attr("method") or "").lower() == "post":
        return FilledForm(url, "POST", fields, has_password)
    return FilledForm(url.partition("?")[0], "GET", fields, has_password)


def _find_form(page: Page, values: Mapping[str, object], selector: str | None) -> turbohtml.Element:
    forms = [element for element in select(page.node, selector or "form", None) if element.tag == "form"]
    for form in forms:
        if selector or _field_names(form) >= values.keys():
            return form

    wanted = selector or f"with the fields {', '.join(values)}"
    message = f"{page.url} has no form {wanted}"
    if offered := "; ".join(", ".join(sorted(names)) for names in map(_field_names, forms) if names):
        message += f": its forms have {offered}"
    raise UsageError(message)


def _action_of(form: turbohtml.Element, page: Page) -> str:
    action = (form.attr("action") or "").strip()
    if not action:
        return page.url
    if urls := page.resolve([action]):
        return urls[0]
    raise UsageError(f"the form on {page.url} is sent by a script: render the page, and fill it in through ctx.tab")


def _field_names(form: turbohtml.Element) -> set[str]:
    return {field.attr("name") or "" for field in form.select("[name]")}


def _any_is_given(fields: list[turbohtml.Element], values: Mapping[str, object]) -> bool:
    return any(field.attr("name") in values for field in fields)
