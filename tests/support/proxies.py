"""Debian's tinyproxy and microsocks, on loopback."""

import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.running import wait_until


class RealProxy:
    """Its connections to sites come from `source`, so that a site can tell who sent a request."""

    def __init__(self, source, kind="http", login=None):
        if not shutil.which(program := "tinyproxy" if kind == "http" else "microsocks"):
            pytest.skip(f"needs {program}")
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        self.source = source
        self._folder = tempfile.TemporaryDirectory()
        self.url = f"{kind}://{':'.join(login) + '@' if login else ''}127.0.0.1:{self.port}"
        if kind == "http":
            lines = [f"Port {self.port}", "Listen 127.0.0.1", f"Bind {source}", "MaxClients 200", "LogLevel Critical"]
            config = Path(self._folder.name, "config")
            config.write_text("\n".join([*lines, f"BasicAuth {' '.join(login)}" if login else "", ""]))
            self._command = [program, "-d", "-c", config]
        else:
            self._command = [program, "-i", "127.0.0.1", "-p", str(self.port), "-b", source]
            self._command += ["-u", login[0], "-P", login[1]] if login else []
        self.start()

    def start(self):
        """Start the proxy, and return once it listens."""
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(self._is_listening)

    def kill(self):
        """End the proxy. `start` brings it back on the same port."""
        self._process.kill()
        self._process.wait()

    def close(self):
        """End the proxy and delete its files."""
        self.kill()
        self._folder.cleanup()

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
