"""Making a page's tree into what a reader gets, before its content is chosen, compared or written.

Each repair begins with a look into the parser's index of tags, so a page that lacks its construct pays almost nothing.
"""

import turbohtml

from sitecomb.formats.repairs.callouts import mark_callouts
from sitecomb.formats.repairs.code import clean_code
from sitecomb.formats.repairs.emails import unmask_emails
from sitecomb.formats.repairs.folds import unfold
from sitecomb.formats.repairs.formulas import write_formulas
from sitecomb.formats.repairs.items import keep_bylines, write_checkboxes
from sitecomb.formats.repairs.streaming import place_streamed_parts
from sitecomb.formats.repairs.tabs import label_tabs


def repair(root: turbohtml.Node) -> None:
    """Change the tree in place. Nothing is cut for being the site's frame, and ids and classes stay."""
    place_streamed_parts(root)
    unmask_emails(root)
    write_formulas(root)
    clean_code(root)
    label_tabs(root)
    unfold(root)
    mark_callouts(root)
    write_checkboxes(root)
    keep_bylines(root)
