"""Use an installed sitecomb from outside the checkout. The arguments name the extras that it has."""

import functools
import http.server
import re
import subprocess
import sys
import tempfile
import threading
import urllib.request
from pathlib import Path

COMMAND = Path(sys.executable).with_name("sitecomb")


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


with tempfile.TemporaryDirectory() as work:
    Path(work, "index.html").write_text("<title>Plain</title><script>document.title = 'Rendered'</script><p>Text")
    site = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=work))
    threading.Thread(target=site.serve_forever, daemon=True).start()

    def run(command, *arguments):
        given = [COMMAND, command, f"http://127.0.0.1:{site.server_port}/", *arguments]
        done = subprocess.run(given, cwd=work, capture_output=True, text=True, timeout=120)
        return done.stdout + done.stderr

    for arguments, expected in [(("crawl", "-o", "-"), '"Plain"'), (("audit", "-o", "audit.html"), "audit.html")]:
        assert expected in (said := run(*arguments)), said
    for extra, arguments, expected in [
        ("browser", ("--render", "-o", "-"), '"Rendered"'),
        ("parquet", ("-o", "pages.parquet"), "Wrote 1 record"),
        ("pdf", ("--pdf", "-o", "-"), '"Plain"'),
        ("postgres", ("--storage", f"postgresql:///none?host={work}"), "cannot connect"),
    ]:
        expected = expected if extra in sys.argv else f"pip install 'sitecomb[{extra}]'"
        assert expected in (said := run("crawl", *arguments)), said
    served = subprocess.run([COMMAND, "mcp"], cwd=work, input="", capture_output=True, text=True, timeout=120)
    assert served.returncode == 0 if "mcp" in sys.argv else "pip install 'sitecomb[mcp]'" in served.stderr, served
    with subprocess.Popen([COMMAND, "serve", "--port", "0"], cwd=work, stderr=subprocess.PIPE, text=True) as console:
        try:
            url, token = re.search(r"(http\S+)\?token=(\S+)", console.stderr.readline()).groups()
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            direct.addheaders = [("Authorization", f"Bearer {token}")]
            for path, expected in {"": f"127.0.0.1:{site.server_port}", "static/console.css": "{"}.items():
                assert expected in direct.open(url + path, timeout=60).read().decode()
        finally:
            console.terminate()
print("The installed package works, with the extras:", ", ".join(sys.argv[1:]) or "none")
