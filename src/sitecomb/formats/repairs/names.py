"""The class names and attributes that the repairs know, for where a page's structure does not tell enough."""

import re

# Code
LANGUAGE_ATTRIBUTES = ("data-language", "data-lang")
LANGUAGE_CLASS = re.compile(
    r"(?:^|\s)(?:highlight-source-|mw-highlight-lang-|highlight-|language-|lang-|brush: ?|sourceCode |(?=mermaid\b))"
    r"([\w+#-]+)"
)
NO_LANGUAGE = frozenset({"default", "none", "text", "txt", "plain", "plaintext", "auto", "undefined", "wrapper"})
LANGUAGE_LABEL = re.compile(r"(?:^|[\s_-])lang(?:uage)?(?:[_-]?(?:name|label))?(?:\s|$)", re.IGNORECASE)
GUTTER = re.compile(r"line[_-]?n(?:o|um|r)|gutter|\b(?:ln|lnt|lntd|blob-num|crayon-nums|select-none)\b", re.IGNORECASE)
CODE_LINE = "[class*=line i], [data-line]"

# Formulas that a script would typeset
TEX_HOLDERS = ("span.math", "div.math", "span.arithmatex", "div.arithmatex", "span.math-container")
TEX_SCRIPTS = ("script[src*=mathjax i]", "script[src*=katex i]")
TYPESET_PREFIX = "MathJax"  # of the classes of what MathJax 2 puts before a formula's script

# Folds and tabs
TAB_PANELS = ".tab-pane, .tab-panel, .tab-content, .tab__content, .tabcontent"
TARGET_ATTRIBUTES = ("aria-controls", "data-target", "data-bs-target", "href", "onclick")
TABS = ("[role=tab]", "a[data-toggle=tab]", "a[data-bs-toggle=tab]", "button[data-bs-toggle=tab]")
OVERLAY = re.compile(r"modal|dialog|pop-?(?:up|over)|tooltip|drawer|dropdown|menu|overlay|cookie", re.IGNORECASE)

# Callouts. Each word maps to one of the five kinds of alert that GitHub has, from the mildest to the gravest.
CALLOUT_KINDS = {
    "note": "NOTE",
    "info": "NOTE",
    "seealso": "NOTE",
    "tip": "TIP",
    "hint": "TIP",
    "important": "IMPORTANT",
    "attention": "IMPORTANT",
    "warning": "WARNING",
    "warn": "WARNING",
    "caution": "CAUTION",
    "danger": "CAUTION",
}
CALLOUT_CLASSES = (
    "admonition",
    "admonitionblock",
    "callout",
    "note",
    "tip",
    "important",
    "warning",
    "caution",
    "danger",
)
CALLOUT_BOXES = (
    "admonition",
    "callout",
    "alert",
    "aside",
    "notice",
    "box",
    "custom-block",
    "hint",
)  # these need a kind
CALLOUT_TITLE = re.compile(r"title|heading|header|label", re.IGNORECASE)

# Where an image's address may be. A page that loads images lazily has a placeholder in `src`.
IMAGE_ATTRIBUTES = ("data-src", "data-lazy-src", "data-original", "src", "data-srcset", "data-lazy-srcset", "srcset")

# Comments
COMMENTS = "li article, article article, [class*=comment i], [id*=comment i], [itemprop~=comment]"
AUTHORS = "time, cite, [rel~=author], [itemprop~=author], [class*=author i]"
