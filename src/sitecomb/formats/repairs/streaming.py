"""Pages that the server streams: a placeholder comes first, and a script later swaps the real part in."""

import re

import turbohtml

from sitecomb.formats.repairs.nodes import element_after

# React's <template id="B:0"> or "P:0" awaits the element "S:0". Solid's <template id="pl-0"> awaits the template "0".
_PLACEHOLDER = re.compile(r"(?P<prefix>.*)(?P<kind>[BP]):(?P<number>[\da-f]+)|pl-(?P<solid>.+)")
_REACT_OPENINGS = frozenset({"$", "$?", "$!", "$~"})
_REACT_CLOSING = "/$"


def place_streamed_parts(root: turbohtml.Node) -> None:
    """Move each part that came late to its placeholder, and remove what was shown while it loaded."""
    templates = root.select("template[id]")
    waiting = [(each, match) for each in templates if (match := _PLACEHOLDER.fullmatch(each.attr("id") or ""))]
    if not waiting:
        return

    parts = {element.attr("id"): element for element in root.select("[id*='S:'], template[id]")}
    for placeholder, match in waiting:
        part = parts.pop(match["solid"] or f"{match['prefix']}S:{match['number']}", None)
        if part is None or placeholder.parent is None or part in placeholder.ancestors:
            continue

        part.extract()
        if match["kind"] != "P":  # which is a gap, and shows nothing meanwhile
            for node in _fallback_of(placeholder):
                node.extract()
        content = part[0] if part.tag == "template" and len(part) else part
        placeholder.replace_with(*content.children)


def _fallback_of(placeholder: turbohtml.Element) -> list[turbohtml.Node]:
    """The nodes from a placeholder to the comment that closes it. If comments were stripped, the next element."""
    nodes: list[turbohtml.Node] = []
    depth = 0
    for node in placeholder.next_siblings:
        if isinstance(node, turbohtml.Comment):
            depth += (node.data in _REACT_OPENINGS) - (node.data == _REACT_CLOSING)
            if depth < 0 or node.data == placeholder.attr("id"):
                return nodes
        elif depth == 0 and isinstance(node, turbohtml.Element) and node.matches("template[id*='B:']"):
            break  # the next placeholder, so no comment closes this one
        nodes.append(node)

    following = element_after(placeholder)
    if following is None:
        return nodes[:1] if nodes and isinstance(nodes[0], turbohtml.Text) else []
    return [] if following.tag == "template" else [following]
