"""Converting a piece of markup as the whole content of a page."""

from sitecomb import Page

URL = "http://example.test/"


def markdown(html):
    return Page(f"<main>{html}</main>", URL).markdown


def text(html):
    return Page(f"<main>{html}</main>", URL).text
