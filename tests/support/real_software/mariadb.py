"""A throwaway MariaDB, which listens on a socket file and on no port."""

import os
import shutil
import subprocess
from xml.etree import ElementTree

from tests.support.running import wait_until


def find_mariadb():
    """The server's program, which Debian keeps off an ordinary user's PATH."""
    return shutil.which("mariadbd", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))


class MariaDb:
    """A server with one empty database, which keeps all its files in `folder`. It asks for no password."""

    def __init__(self, folder, database):
        self.socket = folder / "mariadb.sock"
        self._database = database
        self._log = folder / "mariadb.log"

        data = folder / "mariadb"
        (data / database).mkdir(parents=True)  # to MariaDB, a database is a folder
        command = [
            find_mariadb(),
            "--no-defaults",
            f"--datadir={data}",
            f"--tmpdir={folder}",
            f"--socket={self.socket}",
            "--skip-networking",
            # With no accounts there are no system tables to install, which saves seconds.
            "--skip-grant-tables",
            "--skip-innodb",
            "--default-storage-engine=MyISAM",
        ]
        if os.geteuid() == 0:
            command.append("--user=root")  # it runs as root only when told to
        with self._log.open("w") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)

    def wait_until_ready(self):
        """Return once the server takes connections."""
        wait_until(self._is_ready)

    def query(self, sql):
        """Run one statement. Each row is a dict of strings, with None for an empty value."""
        command = ["mariadb", "--no-defaults", f"--socket={self.socket}", "--xml", "--execute", sql, self._database]
        done = subprocess.run(command, capture_output=True, timeout=60)
        assert done.returncode == 0, done.stderr.decode()

        if not done.stdout:
            return []
        rows = ElementTree.fromstring(done.stdout)
        return [{field.get("name"): field.text for field in row} for row in rows]

    def close(self):
        """Stop the server. Its data is thrown away, so it needs no orderly shutdown."""
        self._process.kill()
        self._process.wait()

    def _is_ready(self):
        assert self._process.poll() is None, f"MariaDB did not start:\n{self._log.read_text()}"
        return "ready for connections" in self._log.read_text()
