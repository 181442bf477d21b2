"""A small manual on a test's site, which a test edits between crawls."""

from tests.support.running import crawl_summary
from tests.support.server import links

NAMES = ("a", "b", "c", "d", "e", "f")


def chapter(name, usage="Call it.", more=""):
    """A page with three sections."""
    return (
        f"<title>{name} | Manual</title><main><h1 id=top>Chapter {name}</h1><p>About {name}.</p>"
        f"<h2 id=usage>Usage of {name}</h2><p>{usage} ({name})</p><h2 id=notes>Notes on {name}</h2>"
        f"<p>Nothing more of {name}.</p>{more}</main>"
    )


class Manual:
    """A start page whose menu links to each chapter. Its crawls are the project `p`."""

    def __init__(self, site):
        self.site = site
        site.update({f"/{name}": chapter(name) for name in NAMES})
        self.link_to(*NAMES)

    def link_to(self, *names):
        """Set the menu."""
        self.site["/"] = f"<nav>{links(*(f'/{name}' for name in names))}</nav><main><h1>Welcome</h1></main>"

    def crawl(self, **options):
        """Make a run, and return its number."""
        return crawl_summary(self.site.url, **{"project": "p", "retries": 0, **options}).run
