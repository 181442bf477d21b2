"""Count the requests that each crawler makes on sites that have far more URLs than real pages.

Every site is behind one server, which counts the requests and caches the answers. To run only some sites:

    benchmarks/.venv/bin/python benchmarks/suite_requests.py Shop gitweb
"""

import http.client
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager, nullcontext
from functools import cache, partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from timing import BIN, HERE, script

CAP = 1_000  # requests, at which a peer is stopped
OUR_CAP = 20_000
POLITE_DELAY = 1.0  # seconds
PACKAGES = (
    *("wordpress", "wordpress-theme-twentytwentyone", "mariadb-server-core", "php-cli", "php-mysql", "php-xml"),
    *("mediawiki", "php-sqlite3", "php-intl", "dokuwiki", "gitweb", "libcgi-pm-perl", "cgit", "lighttpd"),
    *("shaarli", "fossil"),
)


class Front(ThreadingHTTPServer):
    """Answers from a function of the path and query, and keeps each request's target and status."""

    def __init__(self, address):
        super().__init__((address, 0), _Handler)
        self.host = f"{address}:{self.server_port}"
        self.answer = None
        self.log = []

    def handle_error(self, request, client_address):
        """A peer that is stopped breaks its connections."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        status, headers, body = self.server.answer(self.path)
        self.server.log.append((self.path, status))
        self.send_response_only(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def generated(pages, target):
    html = pages(target)
    return 200 if html else 404, {"Content-Type": "text/html"}, (html or "").encode()


def relayed(host, front, target):
    """A real program's answer, with the front's address in place of its own. No redirect leads to another host."""
    with closing(http.client.HTTPConnection(host, timeout=300)) as connection:
        connection.request("GET", target)
        response = connection.getresponse()
        body = response.read().replace(host.encode(), front.encode())
    kept = ("Content-Type", "Location", "X-Robots-Tag")
    headers = {name: response.headers[name].replace(host, front) for name in kept if name in response.headers}
    if "//" in headers.get("Location", "").replace(f"//{front}", ""):
        return 404, {}, b""
    is_text = any(kind in headers.get("Content-Type", "") for kind in ("html", "xml")) or target == "/robots.txt"
    return response.status, headers, body if is_text else b""


def sites():
    """Each site's name, with a function that starts it and any function that generates its pages."""
    import software

    from tests.support import generated_sites as made

    def fixed(real, shows=lambda target: target):
        return partial(nullcontext, software.Site("", set(real), shows))

    def topic(target):
        return made.split(target)[1].get("t", "home") if "PHPSESSID" in target or target == "/" else None

    return {
        "MediaWiki": (partial(software.mediawiki, 40), None),
        "MediaWiki-x10": (partial(software.mediawiki, 400), None),
        "WordPress": (partial(software.wordpress, 60), None),
        "WordPress-x10": (partial(software.wordpress, 600), None),
        "Shop": (fixed(f"/product/{number}" for number in range(200)), made.shop),
        "Forum": (fixed(["home", *"12345"], topic), made.forum),
        "Calendar": (fixed(["/", *(f"/page/{number}" for number in range(1, 200))]), made.calendar),
        "DokuWiki": (software.dokuwiki, None),
        "gitweb": (software.gitweb, None),
        "cgit": (software.cgit, None),
        "Shaarli": (software.shaarli, None),
        "Fossil": (software.fossil, None),
    }


@contextmanager
def serving(site, pages):
    from software import ADDRESS

    with Front(ADDRESS) as front:
        front.answer = partial(generated, pages) if pages else cache(partial(relayed, site.host, front.host))
        threading.Thread(target=front.serve_forever, daemon=True).start()
        yield front
        front.shutdown()


def contenders(url, is_nofollow):
    """Scrapy and Crawlee do not read nofollow. The others are told to ignore it on a site that has it everywhere."""
    ours = ["--ignore-nofollow"] if is_nofollow else []
    wgets = ["--robots=off"] if is_nofollow else []
    return {
        "sitecomb": [BIN / "sitecomb", "crawl", url, "-q", *ours],
        "Scrapy": script("scrapy_spider", url, "out.jsonl", "filter"),
        "Crawlee": script("crawlee_script", url, "out.jsonl"),
        "wget2": ["wget2", "--no-config", "--no-proxy", "-r", "-l0", "-q", *wgets, url],
    }


def requests_of(command, front, cap):
    """Run a crawler until it ends or reaches the cap, and return the log of its requests."""
    front.log = log = []
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with tempfile.TemporaryDirectory() as work, subprocess.Popen(command, cwd=work, **silent) as crawler:
        while crawler.poll() is None and len(log) < cap:
            time.sleep(0.05)
        crawler.kill()

    # The requests that a stopped crawler had sent must not count for the next.
    seen = None
    while seen != len(log):
        seen = len(log)
        time.sleep(2)
    return log[:cap]


def found(site, log):
    return len(site.real & {site.shows(target) for target, status in log if status == 200})


def run(rounds):
    """The counts do not depend on the machine, so there is one round. It runs where sitecomb is installed."""
    subprocess.run([BIN / "python", HERE / "suite_requests.py"], check=True)


def main(names):
    for name, (start, pages) in sites().items():
        if names and name not in names:
            continue
        with start() as site, serving(site, pages) as front:
            print(f"\n{name}: {len(site.real):,} real pages")
            for crawler, command in contenders(f"http://{front.host}/", site.is_nofollow).items():
                cap = OUR_CAP if crawler == "sitecomb" else CAP
                log = requests_of(command, front, cap)
                minutes = len(log) * POLITE_DELAY / 60
                early = f", {found(site, log[:CAP]):,} of them in the first {CAP:,}" if len(log) > CAP else ""
                stopped = " (stopped)" if len(log) == cap else ""
                figures = f"{len(log):7,} requests{minutes:7.1f} min{found(site, log):6,} found"
                print(f"  {crawler:10}{figures}{early}{stopped}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
