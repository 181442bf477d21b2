"""E-mail addresses that Cloudflare has masked, and that its script would show to a visitor."""

import turbohtml

from sitecomb.formats.repairs.nodes import find

_MASKED_LINK = "/cdn-cgi/l/email-protection#"


def unmask_emails(root: turbohtml.Node) -> None:
    """Put each address back, in the text and in `mailto:` links."""
    for element in find(root, f"a[href*='{_MASKED_LINK}']", "a[data-cfemail]", "span[data-cfemail]"):
        if target := _decode((element.attr("href") or "").partition(_MASKED_LINK)[2]):
            element.attrs["href"] = f"mailto:{target}"
        if address := _decode(element.attr("data-cfemail") or ""):
            element.set_text(address)
            if not target:  # the page had plain text here, and the link is the mask's own
                element.tag = "span"


def _decode(digits: str) -> str | None:
    """The first byte is a key, with which each of the others was XORed."""
    try:
        key, *masked = bytes.fromhex(digits)
        return bytes(byte ^ key for byte in masked).decode()
    except ValueError:
        return None
