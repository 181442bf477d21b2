"""The manual as a site with search. Its sources are read from the repository's root, so each link works in both."""

project = "sitecomb"
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/*.md", "docs/tutorials/*.md"]

extensions = ["myst_parser"]
myst_heading_anchors = 4
html_theme = "furo"
html_title = "sitecomb"
html_show_copyright = False
