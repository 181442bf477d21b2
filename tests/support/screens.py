"""Reading the console's pages and downloads without a browser."""

import csv
import io

from parsel import Selector

from tests.support.running import wait_until


def shown(console, path):
    """The page at this path, once nothing on it is still being worked out."""
    page = None

    def is_ready():
        nonlocal page
        got = console.get(path)
        assert got.status == 200, got.text
        page = Selector(got.text)
        return not page.css("noscript")  # only a page that is waiting asks to be refreshed

    wait_until(is_ready)
    return page


def texts(page, selector):
    """The text of each element that the selector finds."""
    return [" ".join(each.xpath("string()").get().split()) for each in page.css(selector)]


def link(page, text):
    """Where the first link with this text leads."""
    return page.xpath("//a[normalize-space() = $text]/@href", text=text).get()


def csv_rows(got):
    """The rows of a download, with the header first."""
    assert got.status == 200, got.text
    return list(csv.reader(io.StringIO(got.text)))
