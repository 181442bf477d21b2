"""Tabs, whose labels stand in a row and whose panels follow. Each label is moved to the top of its own panel."""

from collections import defaultdict
from itertools import islice

import turbohtml

from sitecomb.formats.repairs import names
from sitecomb.formats.repairs.folds import is_in_menu, reveal, targets_of
from sitecomb.formats.repairs.nodes import child_elements, element_after, find, has, parent_of

_LEVELS = 3  # between a row of labels and the element that also holds their panels
# Tabs that need no script: a style sheet shows the panel whose radio button is checked.
_RADIO_LABELS = "label[for*=tab i]:not(form *)"

_Elements = list[turbohtml.Element]


def label_tabs(root: turbohtml.Node) -> None:
    """Show every panel, each under its label in bold."""
    rows = _rows_of_labels(root)
    if not rows:
        return

    by_id = {element.attr("id") or "": element for element in root.select("[id]")}
    by_label = {panel.attr("aria-labelledby"): panel for panel in root.select("[role=tabpanel][aria-labelledby]")}
    for row, labels in rows.items():
        panels = [_named_panel(label, by_id) or by_label.get(label.attr("id")) for label in labels]
        if row is not None and not any(panels):
            panels = [*_panels_in_order(row, labels, by_id)]
        for label, panel in zip(labels, panels, strict=False):
            if panel is not None and panel not in (label, *label.ancestors) and not is_in_menu(panel):
                _move_label(label, panel)


def _rows_of_labels(root: turbohtml.Node) -> dict[turbohtml.Element | None, _Elements]:
    rows = defaultdict(list)
    for label in find(root, *names.TABS, _RADIO_LABELS):
        rows[_row_of(label)].append(label)
    return {row: labels for row, labels in rows.items() if not _are_filters(labels)}


def _are_filters(labels: _Elements) -> bool:
    """Whether several labels share one panel, as the buttons that filter a table do."""
    panels = {label.attr("aria-controls") for label in labels}
    return len(labels) > 1 and len(panels) == 1 and any(panels)


def _row_of(tab: turbohtml.Element) -> turbohtml.Element | None:
    parent = parent_of(tab)
    return parent_of(parent) if parent is not None and parent.tag == "li" else tab.closest("[role=tablist]") or parent


def _named_panel(label: turbohtml.Element, by_id: dict[str, turbohtml.Element]) -> turbohtml.Element | None:
    return next((by_id[name] for name in targets_of(label) if name in by_id), None)


def _panels_in_order(row: turbohtml.Element, labels: _Elements, by_id: dict[str, turbohtml.Element]) -> _Elements:
    """The panels of labels that name none: one after each label, or as many side by side after the row."""
    if labels[0].tag == "label":
        button = by_id.get(labels[0].attr("for") or "")
        if button is None or button.attr("type") != "radio":
            return []
        following = [element_after(label) for label in labels]
        panels = [panel for panel in following if panel is not None and panel.tag in ("div", "section")]
        if len(panels) == len(labels):
            return panels

    for holder in (row, *islice(row.ancestors, _LEVELS - 1)):
        if first := element_after(holder):
            is_panel = first.attr("role") == "tabpanel"
            panels = _run_of_panels(first) if is_panel else child_elements(first)
            are_panels = labels[0].tag == "label" or all(panel.attr("role") == "tabpanel" for panel in panels)
            return panels if are_panels and len(panels) == len(labels) else []
    return []


def _run_of_panels(first: turbohtml.Element) -> _Elements:
    panels = [first]
    while (following := element_after(panels[-1])) and following.attr("role") == "tabpanel":
        panels.append(following)
    return panels


def _move_label(label: turbohtml.Element, panel: turbohtml.Element) -> None:
    reveal(panel)
    if label in panel.ancestors:  # an item of an accordion, whose title is in its place already
        return

    for icon in list(label.iter_elements(("svg", "style"))):
        icon.extract()
    text = " ".join(label.stripped_strings)
    item = label.closest("li")
    label.extract()
    if item is not None and not item.text.strip():
        item.extract()

    opening = next(panel.stripped_strings, None)
    is_empty = opening is None and not has(panel, "img")
    if is_empty or text in ("", opening) or text.isdecimal():  # a number is the dot of a slide show
        return
    title = turbohtml.Element("p", children=[turbohtml.Element("strong", children=[turbohtml.Text(text)])])
    if panel.tag in ("div", "section", "article"):
        panel.insert(0, title)
    elif panel.parent is not None:
        panel.insert_before(title)
