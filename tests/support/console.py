"""A console in its own process, and a plain HTTP client for it."""

import json
import os
import re
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import urlencode

from tests.support.running import wait_until
from tests.support.workers import Processes


@dataclass
class Got:
    """An answer of the console."""

    status: int
    headers: dict
    body: bytes

    @property
    def text(self):
        """The body as text."""
        return self.body.decode()

    def json(self):
        """The body as JSON."""
        return json.loads(self.body)


class Console:
    """`sitecomb serve` on a free port. It is forked, unless `is_forked` is false. Its client connects to `host`."""

    def __init__(self, *arguments, is_forked=True, host="127.0.0.1"):
        self._host = host
        self._processes = Processes(is_forking=is_forked)
        self.process = self._processes.start("serve", "--port", 0, *arguments)
        wait_until(lambda: "\n" in self.said())

        first_line = self.said().splitlines()[0]
        self.port, self.token = re.search(r":(\d+)/(?:\?token=(\S+))?$", first_line).groups()
        self.url = f"http://{self._host}:{self.port}"

    def said(self):
        """All that it has written so far."""
        return os.pread(self.process.said.fileno(), 1 << 20, 0).decode()  # a seek would move its writer too

    def link(self, path="/"):
        """The address that lets a browser in at this page."""
        return f"{self.url}{path}?token={self.token}"

    def ask(self, method, path, body=None, headers=()):
        """Send one request as it is given, with no token."""
        connection = HTTPConnection(self._host, int(self.port), timeout=60)
        try:
            connection.request(method, path, body, dict(headers))
            answer = connection.getresponse()
            return Got(answer.status, {name.lower(): value for name, value in answer.getheaders()}, answer.read())
        finally:
            connection.close()

    def get(self, path, **headers):
        """Send a GET with the token."""
        return self.ask("GET", path, headers=self._with_token(headers))

    def post(self, path, data=None, **headers):
        """Send JSON with the token."""
        return self.ask(
            "POST", path, json.dumps(data), self._with_token({"Content-Type": "application/json", **headers})
        )

    def submit(self, **fields):
        """Submit the form that starts a crawl."""
        return self.ask("POST", "/", urlencode(fields), self._with_token({}))

    def json(self, path):
        """The API's answer at this path, once the console has worked it out."""
        answer = None

        def is_ready():
            nonlocal answer
            answer = self.get(f"/api{path}")
            return answer.status != 202

        wait_until(is_ready)
        assert answer.status == 200, answer.text
        return answer.json()

    def crawl(self, url, **options):
        """Returns the path of its run, once that has ended."""
        started = self.post("/api/crawls", {"url": url, **options})
        assert started.status == 201, started.text
        path = "/projects/{project}/runs/{run}".format(**started.json())
        self.wait_for(path, "finished", "limited")
        return path

    def wait_for(self, path, *phases):
        """Return once the run at `path` is in one of these phases."""
        wait_until(lambda: self.json(path)["phase"] in phases)

    def close(self):
        """Stop the console. It must not have written a traceback."""
        with closing(self._processes):
            self.process.terminate()
            _, said = self._processes.ends(self.process)
        assert "sitecomb/console" not in said, said

    def _with_token(self, headers):
        return {**({"Authorization": f"Bearer {self.token}"} if self.token else {}), **headers}
