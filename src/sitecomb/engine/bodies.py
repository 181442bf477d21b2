"""Reading an answer's body into memory, if its handler has a use for it."""

from sitecomb.fetch.protocol import Reply
from sitecomb.formats.outline import check_html
from sitecomb.model import limits
from sitecomb.model.request import CHOSEN_SOURCES, Policy, Request
from sitecomb.model.response import HTML_TYPES, PageRecord, Response

_TEXT_ENDINGS = ("json", "xml", "javascript", "yaml")


async def read_body(request: Request, policy: Policy, reply: Reply, record: PageRecord) -> Response:
    """Read an answer within the limits. The response has no body if its handler has no use for one of its type."""
    response = Response(
        request.url, reply.status, reply.headers, None, record.content_type, record.charset, record.fetched_at
    )
    if response.content_type and not _is_wanted(request, policy, response.content_type):
        length = reply.headers.get("content-length", "")
        record.size = int(length) if length.isdecimal() and len(length) < 19 else None
        return response

    chunks = []
    size = 0
    async for chunk in reply.body:
        chunks.append(chunk)
        size += len(chunk)
        if response.content_type is None and chunk.strip():
            response.content_type = _sniff(chunk)
            if not _is_wanted(request, policy, response.content_type):
                return response
            if response.content_type not in HTML_TYPES:  # a stored body with no type is taken for HTML
                record.content_type = response.content_type
        if size > limits.PAGE_BYTES:
            limits.check_page_size(size)

    response.body = b"".join(chunks)
    record.size = size
    if response.is_html:
        check_html(response.body)
    return response


def _is_wanted(request: Request, policy: Policy, media_type: str) -> bool:
    if media_type in HTML_TYPES:
        return True
    if policy.links_only:
        return False
    if request.source in CHOSEN_SOURCES or media_type.startswith("text/"):
        return True
    return media_type.startswith("application/") and media_type.endswith(_TEXT_ENDINGS)


def _sniff(start: bytes) -> str:
    """The type of a body that was sent with none."""
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        return "text/html"
    is_binary = b"\0" in start[:512] or start.startswith(b"%PDF")
    return "application/octet-stream" if is_binary else "text/plain"
