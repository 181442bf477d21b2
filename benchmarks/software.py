"""Real programs from Debian's packages, each serving a site on loopback.

Each function is a context manager that yields a `Site`.
"""

import json
import random
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from timing import HERE

sys.path.append(str(HERE.parent))

from tests.support.generated_sites import WORDS, prose
from tests.support.real_software.mediawiki import MediaWiki
from tests.support.real_software.wordpress import WordPress

ADDRESS = "127.0.23.10"
RELEASE = "5c4f704"  # the repository browsers show this project as it was then: 61 commits and 434 files
_PHP_OPTIONS = ("-dopcache.enable_cli=1", "-dallow_url_fopen=0")
_SHAARLI = Path("/usr/share/shaarli")


@dataclass
class Site:
    """Where a site is served, its real pages, and which of them a path with its query shows."""

    host: str
    real: set[str]
    shows: Callable[[str], str | None]
    is_nofollow: bool = False  # every page says nofollow, so a crawler must be told to go on


@contextmanager
def _php(program):
    with program as site:
        real = {url.removeprefix(site.url[:-1]) for url in site.real_pages if url != site.private_page}
        yield Site(site.url.split("/")[2], real, lambda target: target)


def wordpress(posts):
    return _php(WordPress(posts, ADDRESS))


def mediawiki(articles):
    return _php(MediaWiki(articles, ADDRESS))


@contextmanager
def dokuwiki():
    """100 pages in ten namespaces."""
    pages = [f"{space}:{name}" for space in WORDS[:10] for name in WORDS[7:]]
    with tempfile.TemporaryDirectory() as work:
        for name in ("attic", "cache", "index", "locks", "log", "media", "media_attic", "media_meta", "meta", "tmp"):
            Path(work, name).mkdir()
        for page in ["start", *pages]:
            links = pages[::10] if page == "start" else [*random.Random(page).sample(pages, 2), _after(page, pages)]
            file = Path(work, "pages", f"{page.replace(':', '/')}.txt")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(
                f"====== {page} ======\n{prose(page)}\n\n" + "".join(f"  * [[:{each}]]\n" for each in links)
            )

        settings = f"$conf['savedir'] = '{work}'; $conf['indexdelay'] = 0; $conf['updatecheck'] = 0;"
        Path(work, "local.php").write_text(f"<?php {settings} $conf['dnslookups'] = 0; $conf['useacl'] = 0;")
        Path(work, "first.php").write_text(f"<?php define('DOKU_CONF', '{work}/');")
        host = _free_host()
        options = [f"-dauto_prepend_file={work}/first.php", *_PHP_OPTIONS]
        with _running(["php", *options, "-S", host, "-t", "/usr/share/dokuwiki"], host):
            yield Site(host, set(pages), lambda target: unquote(target).removeprefix("/doku.php?id="))


@contextmanager
def shaarli():
    """300 notes, one a day, with three tags each."""
    with tempfile.TemporaryDirectory() as work:
        files = ("datastore", "ban_file", "updates", "log", "history")
        folders = ("data_dir", "raintpl_tmp", "thumbnails_cache", "page_cache")
        settings = {
            "resource": {name: f"{work}/{name}" for name in files} | dict.fromkeys(folders, f"{work}/"),
            "credentials": {"login": "nobody", "hash": "none", "salt": "none"},
            "updates": {"check_updates": False},
            "thumbnails": {"mode": "none"},
        }
        Path(work, "config.json.php").write_text(f"<?php /*\n{json.dumps(settings)}\n*/ ?>")

        # Debian's entry point has its settings in a fixed place.
        entry = (_SHAARLI / "index.php").read_text().replace("__DIR__", f"'{_SHAARLI}'")
        entry = entry.replace("new ConfigManager()", f"new ConfigManager('{work}/config')")
        Path(work, "index.php").write_text(entry.replace("<?php", f"<?php chdir('{_SHAARLI}');", 1))

        notes = [[prose(-n, 4), prose(n), random.Random(n).sample(WORDS, 3)] for n in range(300)]
        filling = ["php", HERE / "shaarli_notes.php", f"{work}/config"]
        paths = subprocess.check_output(filling, input=json.dumps(notes), text=True, cwd=_SHAARLI).split()

        host = _free_host()
        with _running(["php", *_PHP_OPTIONS, "-S", host, "-t", work], host):
            yield Site(host, set(paths), lambda target: target)


@contextmanager
def fossil():
    """100 wiki pages and 100 tickets. Visitors get links, which Fossil hides from robots by default."""

    def shows(target):
        found = re.fullmatch(r"/wiki\?name=(\w+)|/(?:tktview|info)(?:/|\?name=)(\w{10})\w*", target)
        return found and (found[1] or found[2])

    with tempfile.TemporaryDirectory() as work:
        repository = f"{work}/project.fossil"
        program = ["env", f"FOSSIL_HOME={work}", "USER=owner", "fossil"]

        def command(*arguments, text=None):
            return subprocess.check_output([*program, *arguments, "-R", repository], input=text, text=True)

        subprocess.run([*program, "init", repository], check=True, stdout=subprocess.DEVNULL)
        command("user", "capabilities", "nobody", "ghjorz")
        command("settings", "auto-hyperlink", "0")
        real = {f"{first}_{second}" for first in WORDS[:10] for second in WORDS[7:]}
        for name in sorted(real):
            command("wiki", "create", name, text=prose(name))
            added = command("ticket", "add", "title", prose(name, 4), "comment", prose(name * 2), "status", "Open")
            real.add(added.split()[-1][:10])

        host = _free_host()
        with _running([*program, "server", "--nojail", "--port", host, repository], host):
            yield Site(host, real, shows)


def gitweb():
    def shows(target):
        found = re.search(r";a=commit;h=(\w+)|;a=blob;f=([^;]+)", target)
        return found and unquote(found[1] or found[2])

    settings = "$projectroot = '{repositories}'; $git_temp = '{repositories}'; $maxload = undef;"
    return _git_browser("/usr/share/gitweb/gitweb.cgi", "GITWEB_CONFIG", settings, shows)


def cgit():
    def shows(target):
        found = re.search(r"/commit/[^?]*\?id=(\w+)|/tree/([^?]+)", target)
        return found and unquote(found[1] or found[2])

    return _git_browser("/usr/lib/cgit/cgit.cgi", "CGIT_CONFIG", "virtual-root=/\nscan-path={repositories}\n", shows)


@contextmanager
def _git_browser(program, variable, settings, shows):
    """The real pages are each commit, and each file of the last commit."""
    with tempfile.TemporaryDirectory() as work:
        repository = Path(work, "repositories", "project.git")
        subprocess.run(["git", "init", "-q", "--bare", "-b", "main", repository], check=True)
        subprocess.run(["git", "push", "-q", repository, f"{RELEASE}:refs/heads/main"], cwd=HERE, check=True)
        real = _git(repository, "rev-list", "main") + _git(repository, "ls-tree", "-r", "--name-only", "main")

        host = _free_host()
        Path(work, "settings").write_text(settings.format(repositories=repository.parent))
        Path(work, "lighttpd.conf").write_text(f"""
            server.modules = ("mod_alias", "mod_setenv", "mod_cgi")
            server.bind = "{ADDRESS}"
            server.port = {host.partition(":")[2]}
            server.document-root = "{work}"
            alias.url = ("/" => "{program}/")
            cgi.assign = (".cgi" => "")
            setenv.add-environment = ("{variable}" => "{work}/settings")
        """)
        with _running(["lighttpd", "-D", "-f", Path(work, "lighttpd.conf")], host):
            yield Site(host, set(real), shows, is_nofollow=True)


def _git(repository, *arguments):
    return subprocess.check_output(["git", "-C", repository, *arguments], text=True).splitlines()


def _after(page, pages):
    return pages[(pages.index(page) + 1) % len(pages)]


def _free_host():
    with socket.socket() as free:
        free.bind((ADDRESS, 0))
        return f"{ADDRESS}:{free.getsockname()[1]}"


@contextmanager
def _running(command, host):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(300):
                with suppress(OSError), socket.create_connection(host.split(":")):
                    break
                time.sleep(0.1)
            yield
        finally:
            server.terminate()
