"""A form, filled in as a person would."""

from collections.abc import Mapping

from msgspec import Struct

from sitecomb.formats.elements import select
from sitecomb.formats.page import Page
from sitecomb.model.errors import UsageError


class Filled(Struct):
    url: str
    method: str
    fields: list[tuple[str, object]]
    has_password: bool


def fill_form(page: Page, values: Mapping[str, object], selector: str | None) -> Filled:
    """Without a selector, it is the first form that has a field for each value."""
    forms = [each for each in select(page.node, selector or "form") if each.tag == "form"]
    names = [{each.attr("name") or "" for each in form.select("[name]")} for form in forms]
    fitting = [form for form, own in zip(forms, names, strict=True) if selector or own >= values.keys()]
    if not fitting:
        has = "; ".join(", ".join(sorted(own)) for own in names if own)
        wanted = selector or f"with the fields {', '.join(values)}"
        raise UsageError(f"{page.url} has no form {wanted}" + (f": its forms have {has}" if has else ""))
    form = fitting[0]
    fields: list[tuple[str, object]] = [pair for pair in form.form_data() if pair[0] not in values]
    buttons = form.select("input[type=submit i], button:not([type]), button[type=submit i]")
    if buttons and (name := buttons[0].attr("name")) and not any(each.attr("name") in values for each in buttons):
        fields.append((name, buttons[0].attr("value") or ""))
    fields += [(name, value) for name, value in values.items() if value is not None]
    if not (urls := page.resolve([action]) if (action := (form.attr("action") or "").strip()) else [page.url]):
        raise UsageError(f"the form on {page.url} is sent by a script: render the page, and fill it in through ctx.tab")
    has_password = any(each.attr("name") in values for each in form.select("input[type=password i]"))
    # In a URL, a password would be in every export.
    is_post = has_password or (form.attr("method") or "").lower() == "post"
    return Filled(urls[0] if is_post else urls[0].partition("?")[0], "POST" if is_post else "GET", fields, has_password)
