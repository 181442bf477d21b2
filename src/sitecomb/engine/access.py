"""The files that the options name for getting in: cookies, and authorities to trust."""

import re
from pathlib import Path

import webencodings

from sitecomb.formats.cookie_files import parse_cookies
from sitecomb.model.cookies import Login
from sitecomb.model.errors import UsageError
from sitecomb.model.limits import MIB

_LARGEST = 32 * MIB
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


def read_text(path: str) -> str:
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(_LARGEST + 1)
    except (OSError, ValueError) as error:
        shown = "that file" if re.search("[=@]", path) else path  # it may be a secret, given in the wrong place
        raise UsageError(f"cannot read {shown}: {getattr(error, 'strerror', error)}") from None
    if len(data) > _LARGEST:
        raise UsageError(f"{path} is larger than {_LARGEST // MIB} MiB")
    return str(webencodings.decode(data, "utf-8")[0])


def read_login(path: str | None) -> Login:
    return parse_cookies(read_text(path), path) if path else Login()


def read_authorities(path: str | None) -> list[str]:
    if not path:
        return []
    if not (found := _CERTIFICATE.findall(read_text(path))):
        raise UsageError(f"{path} holds no certificate in PEM, which begins with -----BEGIN CERTIFICATE-----")
    return found
