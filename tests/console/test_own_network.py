"""The console on a network that a test has to itself, with its own addresses and names, and no way out."""

import functools
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.console import Console
from tests.support.http2 import server_context, trusted_authority
from tests.support.reports import page
from tests.support.running import ROOT
from tests.support.screens import shown, texts
from tests.support.server import Site, redirect

CONSOLE = "10.43.0.1"
INTRANET = "10.43.0.2"
PUBLIC = "11.43.0.3"  # it only looks public: the namespace has no interface but its own loopback

UNSHARE = ["unshare", "--map-root-user", "--net", "--mount"]
SET_UP = f"""
    set -e
    PATH="$PATH:/usr/sbin:/sbin"
    ip link set lo up
    for address in {CONSOLE} {INTRANET} {PUBLIC}; do ip address add "$address/32" dev lo; done
    printf '127.0.0.1 localhost\\n{PUBLIC} shop.test\\n{INTRANET} intranet.test\\n' > hosts
    echo 'hosts: files' > nsswitch.conf
    mount --bind hosts /etc/hosts
    mount --bind nsswitch.conf /etc/nsswitch.conf
    exec "$@"
"""


def in_own_network(test):
    """Run a test in a process that has a network of its own, where only the names above resolve."""

    @functools.wraps(test)
    def outside():
        if sys.platform != "linux" or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
            pytest.skip("needs network namespaces")
        code = f"import runpy; runpy.run_path({__file__!r})[{test.__name__!r}].__wrapped__()"
        paths = os.pathsep.join([str(ROOT), *sys.path])
        command = [*UNSHARE, "sh", "-c", SET_UP, "sh", sys.executable, "-c", code]
        done = subprocess.run(command, env={**os.environ, "PYTHONPATH": paths}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return outside


def submitted(console, url):
    """The results of a crawl from the form, once it has ended."""
    answer = console.submit(url=url, max_depth="", retries=0)
    assert answer.status == 303, answer.text
    console.wait_for(answer.headers["location"], "finished", "failed", "stopped")
    return shown(console, answer.headers["location"])


@in_own_network
def test_the_form_crawls_an_https_site_and_explains_a_bad_certificate_and_an_unknown_name():
    certificate = trusted_authority().issue_cert("shop.test")
    os.environ["SSL_CERT_FILE"] = str(Path("ca.pem").resolve())
    with closing(Site(PUBLIC, server_context(certificate), 443)) as site, closing(Console(is_forked=False)) as console:
        site.update({"/": page("Home", "/a"), "/a": page("A")})
        results = submitted(console, "shop.test")
        assert texts(results, "h1 .badge") == ["finished"]
        assert "https://shop.test/" in texts(results, "#standing p")[0]
        assert site.pages()[-2:] == ["/", "/a"]

        assert texts(submitted(console, f"https://{PUBLIC}/"), ".diagnosis h2") == [
            "The site's certificate is not trusted"
        ]
        [notice] = texts(submitted(console, "shpo.test"), ".diagnosis")
        assert "The site's name was not found" in notice
        assert "cannot find the host shpo.test" in notice


@in_own_network
def test_off_loopback_the_console_wants_its_token_and_crawls_only_public_addresses():
    with (
        closing(Site(PUBLIC, port=80)) as shop,
        closing(Site(INTRANET, port=80)) as intranet,
        closing(Console("--host", CONSOLE, is_forked=False, host=CONSOLE)) as console,
    ):
        assert f"is at {console.url}/?token=" in console.said()
        assert console.ask("GET", "/").status == 401
        for url in ("intranet.test", intranet.url):
            assert "private address" in console.submit(url=url).text

        shop.update({"/": page("Home", "/in"), "/in": redirect("http://intranet.test/")})
        assert texts(submitted(console, "shop.test"), "h1 .badge") == ["finished"]
        shop["/"] = redirect("http://intranet.test/")
        assert texts(submitted(console, "shop.test"), ".diagnosis h2") == ["The site has a private address"]
        assert intranet.hits == []
