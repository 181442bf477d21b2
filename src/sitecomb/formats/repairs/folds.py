"""What a control on the page unfolds, such as the answer to a question, is content although it is hidden."""

import re
from functools import cached_property

import turbohtml

from sitecomb.formats.repairs import names
from sitecomb.formats.repairs.nodes import (
    HEADINGS,
    class_of,
    element_after,
    element_before,
    find,
    first_child,
    has,
    parent_of,
)

_DISPLAY_NONE = re.compile(r"display\s*:\s*none[^;]*;?", re.IGNORECASE)
_PANELS = "[role=tabpanel], [role=region], [hidden=until-found], [itemprop~=acceptedAnswer], dd, details > *"
_MENUS = "nav, dialog, [role=navigation], [role=banner], [role=dialog], [role=menu], [role=listbox], [aria-modal]"
_CONTROLS = "[aria-controls], [data-target], [data-bs-target], [onclick], a[href^='#']"
_DISCLOSURES = "[aria-expanded]:not([aria-haspopup], [role=combobox])"
_ID = re.compile(r"[^\s#'\"(),;]+")
_QUESTION_END = re.compile(r"[?\N{FULLWIDTH QUESTION MARK}\N{ARABIC QUESTION MARK}]\W*\Z")  # an icon may follow
_LONGEST_QUESTION = 300


def unfold(root: turbohtml.Node) -> None:
    """Show what is folded away, and turn the buttons that are its titles into text. Menus and dialogs stay hidden."""
    controls = _Controls(root)
    for element in find(root, "[hidden]", "[style*=none]"):
        if _is_hidden(element) and _may_be_content(element) and _is_folded(element, controls):
            reveal(element)

    for button in root.select("button"):
        if _is_title(button):
            button.tag = "span" if button.closest(f"{HEADINGS}, dt, p") else "div"
            if button.attr("role") is not None:
                del button.attrs["role"]


def reveal(element: turbohtml.Element) -> None:
    """Take away what hides an element, and mark it `data-unfolded`."""
    for name in ("hidden", "aria-hidden"):
        element.attrs.pop(name, None)
    if style := element.attr("style"):
        element.attrs["style"] = _DISPLAY_NONE.sub("", style)
    element.attrs["data-unfolded"] = ""


def targets_of(control: turbohtml.Element) -> list[str]:
    """The words by which a control may name the ids of what it shows."""
    return [word for name in names.TARGET_ATTRIBUTES for word in _ID.findall(control.attr(name) or "")]


def is_in_menu(element: turbohtml.Element) -> bool:
    """Whether an element lies in a menu, a dialog, or the header or footer of the whole page."""
    if element.closest(_MENUS):
        return True
    bar = element.closest("header, footer")
    return bar is not None and bar.closest("main, article, section, [role=main]") is None


class _Controls:
    """A page's controls, which are only looked for if something is hidden."""

    def __init__(self, root: turbohtml.Node) -> None:
        self._root = root

    def name(self, element: turbohtml.Element | None) -> bool:
        """Whether a control outside the menus names this element."""
        target = element.attr("id") if element else None
        control = self._by_target.get(target) if target else None
        return control is not None and control.attr("aria-haspopup") in (None, "false") and not is_in_menu(control)

    @cached_property
    def _by_target(self) -> dict[str, turbohtml.Element]:
        return {target: control for control in self._root.select(_CONTROLS) for target in targets_of(control)}


def _is_hidden(element: turbohtml.Element) -> bool:
    return element.attr("hidden") is not None or bool(_DISPLAY_NONE.search(element.attr("style") or ""))


def _may_be_content(element: turbohtml.Element) -> bool:
    if element.tag in ("svg", "script", "style", "form") or next(element.stripped_strings, None) is None:
        return False
    is_overlay = names.OVERLAY.search(f"{element.attr('id')} {class_of(element)} {element.attr('role')}")
    return not is_overlay and not is_in_menu(element)


def _is_folded(element: turbohtml.Element, controls: _Controls) -> bool:
    if element.matches(_PANELS) or element.matches(names.TAB_PANELS):
        return True
    if has(element, "textarea") or element.select_one("input[type=password i], input[type=email i]"):
        return False  # a form to reply, log in or subscribe
    if controls.name(element) or controls.name(first_child(element)):  # a wrapper may do the hiding
        return True

    title = element_before(element)
    if title is None:
        return False
    return _asks(title) or title.matches(_DISCLOSURES) or _holds_only_a_control(title)


def _holds_only_a_control(title: turbohtml.Element) -> bool:
    control = title.select_one(f"{_DISCLOSURES}, :is({HEADINGS}) button")
    return control is not None and (title.matches(HEADINGS) or control.text.strip() == title.text.strip())


def _is_title(button: turbohtml.Element) -> bool:
    """Whether a button is the title of what follows it, and not a command such as "Copy"."""
    if button.attr("aria-expanded") is None and button.attr("data-target") is None and not _asks(button):
        return False
    if is_in_menu(button) or button.attr("aria-haspopup") not in (None, "false"):
        return False

    holder: turbohtml.Element | None = button
    while holder is not None and holder.text.strip() == button.text.strip():
        if panel := element_after(holder):
            return panel.tag != "button" and not _is_hidden(panel) and _may_be_content(panel)
        holder = parent_of(holder)
    return False


def _asks(element: turbohtml.Element) -> bool:
    text = element.text.strip()
    return len(text) <= _LONGEST_QUESTION and bool(_QUESTION_END.search(text))
