"""Rules for what a page loads or sends without TLS."""

from collections.abc import Iterator

from sitecomb.formats.outline import shown
from sitecomb.formats.page import Page
from sitecomb.model.urls import hostname_of, is_loopback
from sitecomb.reports.audit.page_rules.declaring import page_check

_UPGRADES = "meta[http-equiv='content-security-policy' i][content*='upgrade-insecure-requests' i]"


@page_check(
    "warning",
    finds="A file or frame that an https page loads by http",
    reason="Browsers block scripts, styles and frames that an https page loads by http. They ask for images by https.",
    remedy="Load it by https.",
    all_pages=True,
)
def mixed_content(page: Page) -> Iterator[str]:
    """Files that https pages load by http."""
    if not page.url.startswith("https:"):
        return
    frames = page.resolve(frame.attr("src") or "" for frame in shown(page.node.select("iframe[src]")))
    loaded = [url for url, label in page.resources.items() if label != "<meta>"]  # only other sites load a preview
    insecure = [url for url in (*loaded, *frames) if _is_insecure(url)]
    if insecure and not page.node.select_one(_UPGRADES):
        yield from (f"it loads {url}" for url in insecure)


@page_check(
    "warning",
    finds="A form that an https page sends by http, or a password field on an http page",
    reason="Anyone on the network can read what is typed, and browsers warn the visitor.",
    remedy="Serve the page by https, and send the form by https.",
    all_pages=True,
)
def form_insecure(page: Page) -> Iterator[str]:
    """Forms that are sent without TLS."""
    for form in shown(page.node.select("form")):
        if page.url.startswith("https:"):
            buttons = [button.attr("formaction") or "" for button in form.select("[formaction]")]
            for url in filter(_is_insecure, page.resolve([form.attr("action") or "", *buttons])):
                yield f"a form is sent to {url}"
        elif _is_insecure(page.url) and form.select_one("input[type=password i]"):
            yield "it asks for a password, and is served by http"


def _is_insecure(url: str) -> bool:
    """Browsers trust their own machine."""
    return url.startswith("http:") and not is_loopback(hostname_of(url))
