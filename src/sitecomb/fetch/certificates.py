"""Which authorities are trusted, when a server's certificate expires, and why one was refused.

The HTTP library does not say why, so a second handshake finds out.
"""

import asyncio
import os
import re
import ssl
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from urllib.parse import urlsplit

from sitecomb import system
from sitecomb.fetch.lookups import IpAddress

_TIMEOUT = 3.0
_MOST_REMEMBERED = 1_000
# A certificate's Validity in DER: two times, each with a year of two or of four digits (RFC 5280, 4.1.2.5).
_TIME = rb"(?:\x17\x0d|\x18\x0f)(\d{12}|\d{14})Z"
_VALIDITY = re.compile(rb"\x30[\x1e\x20\x22]" + _TIME + _TIME)

NO_INTERMEDIATE = "an intermediate certificate is missing"
_NO_ISSUER = (
    f"{NO_INTERMEDIATE}. The server must send its full chain, even if browsers manage without. "
    "If the authority is a private one, give its certificate with --ca-bundle"
)
_UNKNOWN_AUTHORITY = "no known authority has signed it. To trust its own authority, give that with --ca-bundle"
_CAUSES = {  # by OpenSSL's code
    2: _NO_ISSUER,
    9: "it is not valid yet, or this machine's clock is wrong",
    10: "it has expired",
    18: _UNKNOWN_AUTHORITY,
    19: _UNKNOWN_AUTHORITY,
    20: _NO_ISSUER,
    21: _NO_ISSUER,
    62: "it is for another host",
    64: "it is for another host",
}


def expiry_of(certificate: bytes) -> datetime | None:
    """When a certificate in DER expires."""
    validity = _VALIDITY.search(certificate)
    if not validity:
        return None
    digits = validity[2].decode()
    year = "%y" if len(digits) == len("YYMMDDhhmmss") else "%Y"
    with suppress(ValueError):
        return datetime.strptime(digits, f"{year}%m%d%H%M%S").replace(tzinfo=UTC)
    return None


def system_authorities() -> list[bytes] | None:
    """The authorities that the system trusts, in DER. None means those that OpenSSL finds by itself."""
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return None
    certificates = system.trusted_certificates()
    if certificates is None:
        return None

    # Systems keep expired certificates, and one of those would be chosen over its successor of the same name.
    now = datetime.now(UTC)
    return [each for each in certificates if (expiry_of(each) or now) >= now]


class CertificateFaults:
    """Finds out once for each origin what is wrong with its certificate. It sends no request."""

    def __init__(self, authorities: Sequence[str]) -> None:
        self._authorities = authorities
        self._causes: dict[str, str | None] = {}

    async def cause(self, origin: str, address: IpAddress) -> str | None:
        """What is wrong with the certificate that the origin shows at this address, or None if that is unclear."""
        if origin not in self._causes:
            if len(self._causes) > _MOST_REMEMBERED:
                self._causes.clear()
            self._causes[origin] = await self._shake_hands(origin, address)
        return self._causes[origin]

    @cached_property
    def _context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Python's default context is stricter than the HTTP library
        trusted = system_authorities()
        if trusted is None:
            context.set_default_verify_paths()
        for certificate in trusted or ():
            with suppress(ssl.SSLError):  # the HTTP library skips a damaged one too
                context.load_verify_locations(cadata=certificate)
        if self._authorities:
            context.load_verify_locations(cadata="\n".join(self._authorities))
        return context

    async def _shake_hands(self, origin: str, address: IpAddress) -> str | None:
        parts = urlsplit(origin)
        with suppress(OSError, ValueError):
            try:
                async with asyncio.timeout(_TIMEOUT):
                    _, writer = await asyncio.open_connection(
                        str(address), parts.port or 443, ssl=self._context, server_hostname=parts.hostname
                    )
            except ssl.SSLCertVerificationError as error:
                return _CAUSES.get(error.verify_code, error.verify_message)
            writer.transport.abort()
        return None
