"""ultimate-sitemap-parser, going by robots.txt alone."""

import logging
import sys

from usp.tree import sitemap_tree_for_homepage

logging.disable()
tree = sitemap_tree_for_homepage(sys.argv[1], use_known_paths=False)
sys.stdout.write("".join(page.url + "\n" for page in tree.all_pages()))
