"""What this machine can run short of: how many sockets a crawl may open, and how a shortage shows."""

import errno
import os
from typing import Self

from msgspec import Struct

from sitecomb import system
from sitecomb.model.errors import ShortageError

_SHORT_OF = {
    errno.EMFILE: "open files (raise the limit with `ulimit -n`)",
    errno.ENFILE: "open files",
    errno.ENOMEM: "memory",
    errno.ENOBUFS: "memory for sockets",
    errno.EADDRINUSE: "local ports",
    errno.EADDRNOTAVAIL: "local ports",
}
_PLENTY = 16_384
_FEWEST_SOCKETS = 6
_KEPT_FREE = 32  # descriptors for the store, output files and imports
_KEPT_FREE_A_CORE = 3  # for the pipes of the process pool


class SocketBudget(Struct, frozen=True):
    """A share of the process's file descriptors for each use. What is left over is for the files of downloads."""

    requests: int  # at once
    connections: int  # busy or idle
    lookups: int  # at once

    @classmethod
    def of_process(cls) -> Self:
        """Share out the descriptors that this process may still open."""
        free = system.free_descriptors(_PLENTY)
        kept_free = min(free // 2, _KEPT_FREE + _KEPT_FREE_A_CORE * (os.cpu_count() or 1))
        sockets = max(_FEWEST_SOCKETS, free - kept_free)
        return cls(requests=sockets // 3, connections=sockets // 2, lookups=sockets // 6)


def shortage(code: int | None) -> ShortageError | None:
    """The error for an `errno` that blames this machine, or None for any other."""
    if code not in _SHORT_OF:
        return None
    return ShortageError(f"this machine is short of {_SHORT_OF[code]}")
