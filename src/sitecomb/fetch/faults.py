"""The HTTP library's errors in words. Its messages are dumps of Rust values, and its types hardly tell causes apart."""

import re

import wreq

from sitecomb.model.errors import RequestError
from sitecomb.model.reasons import Reason

ERRORS = (
    wreq.ConnectionError,
    wreq.ConnectionResetError,
    wreq.ProxyConnectionError,
    wreq.TlsError,
    wreq.RequestError,
    wreq.BodyError,
    wreq.DecodingError,
    wreq.TimeoutError,
    wreq.BuilderError,
)
WRONG_LOGIN = "it wants another user or password"

_CAUSES = {
    "IncompleteBody": "the connection closed before the whole body had come",
    "TunnelUnsuccessful": "the proxy could not reach the site, or would not",
    "Socks(": "the proxy could not reach the site, or would not",
    "UnexpectedEof": "the connection closed before the whole body had come",
    "IncompleteMessage": "the connection closed with no answer",
    "TooLarge": "the headers of the answer are too large",
    "Parse(": "the answer is not HTTP",
    "WRONG_VERSION_NUMBER": "the server does not speak TLS on this port",
}


def explain(error: Exception) -> RequestError:
    text = re.sub(r"uri: \S+", "", str(error))
    if isinstance(error, wreq.BuilderError):
        return RequestError("this address cannot be requested", Reason.NETWORK)
    if "CERTIFICATE_VERIFY_FAILED" in text:
        return RequestError("the server's TLS certificate is not trusted or not for this host", Reason.CERTIFICATE)
    cause = next((cause for sign, cause in _CAUSES.items() if sign in text), None)
    if cause is None:
        detail = re.search(r'(?:message|reason): (?:Some\()?"([^"]+)"', text)
        cause = detail[1].lower().replace("_", " ") if detail else "the connection broke"
    return RequestError(cause, Reason.NETWORK, transient=True)


def fault_of_proxy(error: Exception) -> str | None:
    """If the proxy itself is at fault, and so nothing has been sent."""
    text = re.sub(r"uri: \S+", "", str(error))
    if not isinstance(error, wreq.ProxyConnectionError):
        return None
    if "Auth" in text:
        return WRONG_LOGIN
    return str(explain(error)) if "ConnectError" in text or "ConnectFailed" in text else None
