"""A small text file that an option names."""

import re
from pathlib import Path

import webencodings

from sitecomb.model.errors import UsageError
from sitecomb.model.limits import MIB

_LARGEST = 32 * MIB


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
