"""The HTTP library's errors in plain words.

Its exception types hardly tell causes apart, so the cause is read from the message, which is a dump of Rust values.
"""

import errno
import re

import wreq

from sitecomb.fetch.shortages import shortage
from sitecomb.model.errors import RequestError, ShortageError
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
UNTRUSTED = "the server's TLS certificate is not trusted"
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
_ERRNO = re.compile(r"Os \{ code: (\d+)")
_TO_IPV6 = re.compile(r'ConnectError\("[^"]*", \[')


def explain(error: Exception) -> RequestError:
    """Turn one of `ERRORS` into an error of ours."""
    if isinstance(error, wreq.BuilderError):
        return RequestError("this address cannot be requested", Reason.NETWORK)

    message = _message(error)
    if "CERTIFICATE_VERIFY_FAILED" in message:
        return RequestError(f"{UNTRUSTED}, lacks an intermediate or is not for this host", Reason.CERTIFICATE)
    return RequestError(_cause(message), Reason.NETWORK, transient=True)


def local_shortage(error: Exception) -> ShortageError | None:
    """The error, if this machine is at fault. Otherwise None."""
    message = _message(error)
    found = _ERRNO.search(message)
    code = int(found[1]) if found else None
    if code == errno.EADDRNOTAVAIL and _TO_IPV6.search(message):  # the machine has no IPv6, and waiting brings none
        return None
    return shortage(code)


def requires_http1(error: Exception) -> bool:
    """Whether the server has refused a request over HTTP/2, and wants it over HTTP/1.1."""
    return "HTTP_1_1_REQUIRED" in _message(error)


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
