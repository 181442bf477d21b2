"""The second process. Its standard input is a socket, on which it answers each page with its skim, in order."""

import gc
import socket
import struct

import msgspec

from sitecomb.formats.page import Page

QUESTION = struct.Struct("!III")  # the lengths of the URL, the charset and the source, which follow it
ANSWER = struct.Struct("!I")  # the length of the skim. The first is empty, and says that the process is up


def main() -> None:
    """It ends when its parent does, however that happens. A fault ends it too, and the parent then does its work."""
    gc.set_threshold(100_000)
    parent = socket.socket(fileno=0)
    read = parent.makefile("rb").read
    parent.sendall(ANSWER.pack(0))
    while head := read(QUESTION.size):
        url, charset, source = map(read, QUESTION.unpack(head))
        skim = msgspec.msgpack.encode(Page(source, url.decode(), charset.decode() or None, _is_normal=True).skim())
        parent.sendall(ANSWER.pack(len(skim)) + skim)


if __name__ == "__main__":
    main()
