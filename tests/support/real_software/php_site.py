"""What every PHP program's site has: a folder, a web server on loopback, an access log and an administrator."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from abc import ABC, abstractmethod
from contextlib import ExitStack
from dataclasses import dataclass
from http.cookiejar import MozillaCookieJar
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from tests.support.running import wait_until

PHP_FILES = Path(__file__).parent / "php"
ADMINISTRATOR = "Keeper"
PASSWORD = "only-for-these-tests"
PRIVATE_TITLE = "Harbour accounts"

# Whatever a program's own settings say, PHP is left with no way to call out or to send mail.
_OFFLINE = [
    "-dallow_url_fopen=0",
    "-ddisable_functions=curl_exec,curl_multi_exec,fsockopen,pfsockopen,stream_socket_client,mail,"
    "gethostbyname,gethostbynamel,gethostbyaddr,dns_get_record",
]


def has_php(*extensions):
    """Whether PHP is installed with all of these extensions."""
    if not shutil.which("php"):
        return False
    loaded = subprocess.run(["php", "-m"], capture_output=True, text=True, timeout=60).stdout
    return set(extensions) <= set(loaded.split())


@dataclass(frozen=True)
class LoggedRequest:
    """A line of the access log. `target` is the path with its query."""

    method: str
    target: str
    status: int


class PhpSite(ABC):
    """A running site. Use it in a `with` block, or call `close`.

    Attributes:
        url: The front page.
        cookies: The path of the administrator's cookies.txt.
        real_pages: The URL of every page of content, as the program itself names it.
        private_page: The real page that only the administrator may read. Its title holds `PRIVATE_TITLE`.
    """

    def __init__(self, address):
        self._host = f"{address}:{_free_port(address)}"
        self.url = f"http://{self._host}/"

        # A set-up that fails halfway is undone too.
        with ExitStack() as self._cleanup:
            self.folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sitecomb-site-")))
            self.cookies = self.folder / "cookies.txt"
            self._jar = MozillaCookieJar(self.cookies)

            document_root = self._install()
            pages = json.loads((self.folder / "pages.json").read_text())
            self.private_page = pages["private"]
            self.real_pages = [*pages["public"], self.private_page]

            self._serve(document_root)
            self.log_in()
            self._cleanup = self._cleanup.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        """Stop the site's processes and delete its files."""
        self._cleanup.close()

    def log_in(self):
        """Begin a new session of the administrator, and write it to `cookies`."""
        self._jar.clear()
        self._submit_login()
        assert self.is_logged_in(), f"could not log in to {self.url}"
        self._jar.save(ignore_discard=True)

    def is_logged_in(self):
        """Whether the server still accepts the session in `cookies`."""
        return f"<title>{PRIVATE_TITLE}" in self.fetch(self.private_page)

    def fetch(self, url, form=None):
        """The body that the administrator gets, whatever its status. With a `form`, the request is a POST."""
        opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(self._jar))
        body = urlencode(form).encode() if form else None
        try:
            response = opener.open(urljoin(self.url, url), body, timeout=60)
        except HTTPError as refusal:
            response = refusal
        with response:
            return response.read().decode()

    def access_log(self):
        """Every request so far, including those of `log_in` and `fetch`."""
        lines = (self.folder / "access.jsonl").read_text().splitlines()
        return [LoggedRequest(**json.loads(line)) for line in lines]

    @abstractmethod
    def snapshot(self):
        """A `Snapshot` of the content tables."""

    @abstractmethod
    def end_session(self):
        """End the administrator's session on the server. The file `cookies` stays as it is."""

    @abstractmethod
    def _install(self):
        """Install the program, fill it, write pages.json, and return the folder to serve."""

    @abstractmethod
    def _submit_login(self):
        """Send the administrator's name and password, as the program's login asks."""

    def _environment(self):
        """What the PHP files know about their site."""
        return {
            "PATH": os.environ["PATH"],
            "TMPDIR": str(self.folder),
            "SITE_FOLDER": str(self.folder),
            "SITE_HOST": self._host,
            "SITE_ADMINISTRATOR": ADMINISTRATOR,
            "SITE_PASSWORD": PASSWORD,
            "SITE_PRIVATE_TITLE": PRIVATE_TITLE,
        }

    def _run_php(self, script, *arguments):
        command = ["php", *_OFFLINE, script, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=self.folder, env=self._environment(), capture_output=True, text=True, timeout=600
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def _serve(self, document_root):
        command = [
            "php",
            *_OFFLINE,
            "-dopcache.enable_cli=1",  # or else each request compiles the whole program
            "-dopcache.validate_timestamps=0",
            f"-dsession.save_path={self.folder}",
            "-S",
            self._host,
            "-t",
            document_root,
            PHP_FILES / "router.php",
        ]
        environment = self._environment() | {"PHP_CLI_SERVER_WORKERS": "2"}
        log_path = self.folder / "server.log"
        with log_path.open("w") as log:
            # In a process group of its own, so that one id stands for the server and its workers.
            server = subprocess.Popen(
                command, cwd=self.folder, env=environment, stdout=log, stderr=log, process_group=0
            )
        self._cleanup.callback(_stop, server)

        def has_started():
            assert server.poll() is None, f"PHP did not start:\n{log_path.read_text()}"
            return "started" in log_path.read_text()

        wait_until(has_started)


def _free_port(address):
    with socket.socket() as free:
        free.bind((address, 0))
        return free.getsockname()[1]


def _stop(server):
    if server.poll() is not None:
        return
    os.killpg(server.pid, signal.SIGINT)  # on this signal alone, PHP waits for its workers
    try:
        server.wait(timeout=10)
    except subprocess.TimeoutExpired:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
