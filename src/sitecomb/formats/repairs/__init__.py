"""Making a page's tree into what a reader gets, before its content is chosen, compared or written."""

import turbohtml


def repair(root: turbohtml.Node) -> None:
    """Change the tree in place. Nothing is cut for being the site's frame, and ids and classes stay."""
