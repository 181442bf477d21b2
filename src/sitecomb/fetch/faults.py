"""The HTTP library's errors in plain words.

Its exception types hardly tell causes apart, so the cause is read from the message, which is a dump of Rust values.
"""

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
_DETAIL = re.compile(r'(?:message|reason): (?:Some\()?"([^"]+)"')


def explain(error: Exception) -> RequestError:
    """Turn one of `ERRORS` into an error of ours."""
    if isinstance(error, wreq.BuilderError):
        return RequestError("this address cannot be requested", Reason.NETWORK)

    message = _message(error)
    if "CERTIFICATE_VERIFY_FAILED" in message:
        return RequestError("the server's TLS certificate is not trusted or not for this host", Reason.CERTIFICATE)
    return RequestError(_cause(message), Reason.NETWORK, transient=True)


def fault_of_proxy(error: Exception) -> str | None:
    """The cause, if the proxy itself is at fault and so nothing has been sent. Otherwise None."""
    if not isinstance(error, wreq.ProxyConnectionError):
        return None

    message = _message(error)
    if "Auth" in message:
        return WRONG_LOGIN
    if "ConnectError" in message or "ConnectFailed" in message:
        return str(explain(error))
    return None


def _message(error: Exception) -> str:
    """The message without its URL, whose words could pass for a cause."""
    return re.sub(r"uri: \S+", "", str(error))


def _cause(message: str) -> str:
    for sign, cause in _CAUSES.items():
        if sign in message:
            return cause
    if detail := _DETAIL.search(message):
        return detail[1].lower().replace("_", " ")
    return "the connection broke"
