"""Serve a small site on each of 127.0.0.1 to 127.0.0.N, with every answer 100 ms late. Prints the port.

With `mixed`, every tenth host never answers for a page, and another tenth have a Crawl-delay of 1 s.
"""

import asyncio
import sys

import uvloop

HOSTS, PAGES = map(int, sys.argv[1:3])
IS_MIXED = "mixed" in sys.argv
LETTERS = str.maketrans("0123456789", "bcdfghklmn")  # or the pages would be taken for an endless site
SLOWLY = b"HTTP/1.1 200 OK\r\nContent-Length: 29\r\n\r\nUser-agent: *\nCrawl-delay: 1\n"


def answer(path):
    number = int(path[1:] or 0) if path[1:].isdigit() or path == b"/" else None
    if number is None:
        return b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"
    links = "".join(f'<a href="/{n}">page {n}</a>' for n in range(number * 8 + 1, min(PAGES, number * 8 + 9)))
    body = f"<title>Page {str(number).translate(LETTERS)}</title><p>{'Some words. ' * 400}</p>{links}".encode()
    return b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


class Host(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport
        self.kind = transport.get_extra_info("sockname")[0][-1] if IS_MIXED else ""

    def data_received(self, data):
        is_rules = (path := data.split()[1]) == b"/robots.txt"
        if is_rules or self.kind != "0":
            reply = SLOWLY if is_rules and self.kind == "5" else answer(path)
            asyncio.get_running_loop().call_later(0.1, self.send, reply)

    def send(self, data):
        if not self.transport.is_closing():
            self.transport.write(data)


async def main():
    loop = asyncio.get_running_loop()
    port = (await loop.create_server(Host, "127.0.0.1", 0)).sockets[0].getsockname()[1]
    await loop.create_server(Host, [f"127.0.0.{n}" for n in range(2, HOSTS + 1)], port)
    print(port, flush=True)
    await asyncio.sleep(3600)


uvloop.run(main())
