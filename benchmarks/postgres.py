"""A throwaway PostgreSQL on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from itertools import count
from pathlib import Path

PASSWORD = "s3cret-w0rd"


def find_postgres():
    """The folder of its programs, which Debian keeps off the PATH."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]
    return next((Path(path).resolve().parent for path in found if path), None)


class Postgres:
    def __init__(self, *settings):
        self._programs, self._numbers, self._settings = find_postgres(), count(1), settings
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self.folder = Path(tempfile.mkdtemp(prefix="sitecomb-postgres-"))
        (self.folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self.folder, self._user)
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        self._run(
            "initdb", "-D", "data", "-U", "crawler", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "-N"
        )
        self.start()

    def url(self, database="postgres"):
        return f"postgresql://crawler:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        name = f"d{next(self._numbers)}"
        self._run("psql", self.url(), "-c", f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def size(self, url):
        """In bytes, less that of an empty database."""
        sql = "SELECT pg_database_size(current_database()) - pg_database_size('template1')"
        return int(self._run("psql", url, "-Atc", sql))

    def start(self):
        settings = (f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories=", *self._settings)
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", " ".join(f"-c {each}" for each in settings))

    def stop(self, mode="immediate"):
        self._run("pg_ctl", "stop", "-D", "data", "-m", mode)

    def close(self):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self._user, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
