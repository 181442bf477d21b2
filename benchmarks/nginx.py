"""Debian's manuals, served by nginx on loopback."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

MANUALS = {
    "PostgreSQL": ("postgresql-doc-15", Path("/usr/share/doc/postgresql-doc-15/html")),
    "Python": ("python3.11-doc", Path("/usr/share/doc/python3.11/html")),
    "JDK": ("openjdk-17-doc", Path("/usr/share/doc/openjdk-17-jre-headless/api")),
}
OTHER_MANUALS = {
    "SQLite": ("sqlite3-doc", Path("/usr/share/doc/sqlite3")),
    "Git": ("git-doc", Path("/usr/share/doc/git-doc")),
    "Apache": ("apache2-doc", Path("/usr/share/doc/apache2-doc/manual")),
}

CONFIG = """
daemon off; master_process off; pid {work}/pid; error_log {work}/errors;
events {{ worker_connections 4096; }}
http {{
    types {{ text/html html; text/xml xml; text/css css; image/png png; image/svg+xml svg; }}
    default_type application/octet-stream;
    log_format brief '$msec $request_uri $status'; access_log {log};
    sendfile on; keepalive_requests 100000;
    client_body_temp_path {work}; proxy_temp_path {work}; fastcgi_temp_path {work};
    uwsgi_temp_path {work}; scgi_temp_path {work};
    {in_http}
    server {{ listen 127.0.0.1:{port} {how}; root {root}; {more} }}
}}
"""


def find_nginx():
    return shutil.which("nginx", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))


@contextmanager
def serving(root, log=None, more="", tls=None, port=0, in_http=""):
    """Yields the site's URL. With the file of a certificate, it speaks HTTP/2.

    `more` goes into its server block, and `in_http` before that. Port 0 is any free port.
    """
    more += f"ssl_certificate {tls}; ssl_certificate_key {tls};" if tls else ""
    with socket.create_server(("127.0.0.1", port)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as work:
        config = Path(work, "nginx.conf")
        config.write_text(
            CONFIG.format(
                how="ssl http2" if tls else "",
                work=work,
                port=port,
                root=root,
                more=more,
                in_http=in_http,
                log=f"{log} brief" if log else "off",
            )
        )
        server = subprocess.Popen([find_nginx(), "-e", f"{work}/errors", "-c", config])
        try:
            for _ in range(500):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.01)
            yield f"http{'s' if tls else ''}://127.0.0.1:{port}/"
        finally:
            server.terminate()
            server.wait()


def pages_by_wget(url):
    """The HTML pages that `wget -r -l0` finds."""
    with tempfile.TemporaryDirectory() as work:
        command = ["wget", "--no-config", "--no-proxy", "-r", "-l0", "-nv", "--delete-after", url]
        log = subprocess.run(command, cwd=work, capture_output=True, text=True, timeout=300).stderr
    return {found for found in re.findall(r"URL:(\S+) \[", log) if re.search(r"(/|\.html)(\?|$)", found)}
