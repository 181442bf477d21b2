"""A small wiki on Debian's MediaWiki, stored in SQLite."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support.real_software.php_site import ADMINISTRATOR, PASSWORD, PHP_FILES, PhpSite, has_php
from tests.support.real_software.snapshots import Snapshot

_PROGRAM = Path("/usr/share/mediawiki")
_MAINTENANCE = _PROGRAM / "maintenance"
_CONTENT_TABLES = (
    "page",
    "revision",
    "text",
    "content",
    "slots",
    "comment",
    "archive",
    "redirect",
    "categorylinks",
    "image",
    "logging",
    "recentchanges",
    "change_tag",
    "watchlist",
    "page_restrictions",
    "protected_titles",
    "ipblocks",
    "user_groups",
    "user_properties",
)
# The other columns say when a user was last seen.
_USERS = "SELECT user_id, user_name, user_real_name, user_email, user_password, user_editcount FROM user"


class MediaWiki(PhpSite):
    """`articles` articles of three revisions by two users, then a category, a redirect and a private page."""

    PACKAGES = "mediawiki, php-cli and php-sqlite3"

    def __init__(self, articles=5, address="127.0.4.22"):
        self._articles = articles
        super().__init__(address)

    @staticmethod
    def is_installed():
        """Whether this machine has the `PACKAGES`."""
        return _MAINTENANCE.exists() and has_php("pdo_sqlite", "intl", "mbstring", "xml")

    def snapshot(self):
        """The content tables, and the users."""
        queries = {name: f"SELECT * FROM {name}" for name in _CONTENT_TABLES}
        queries["user"] = _USERS
        with closing(sqlite3.connect(self.folder / "data/wiki.sqlite", timeout=60)) as database:
            database.row_factory = sqlite3.Row
            return Snapshot({name: [dict(row) for row in database.execute(sql)] for name, sql in queries.items()})

    def end_session(self):
        """End the administrator's sessions with MediaWiki's own script."""
        self._run_php(_MAINTENANCE / "invalidateUserSessions.php", f"--user={ADMINISTRATOR}")

    def _environment(self):
        return super()._environment() | {"MW_CONFIG_FILE": str(self.folder / "LocalSettings.php")}

    def _install(self):
        self._run_php(
            _MAINTENANCE / "install.php",
            f"--confpath={self.folder}",
            f"--server={self.url.rstrip('/')}",
            "--scriptpath=",
            "--dbtype=sqlite",
            "--dbname=wiki",
            f"--dbpath={self.folder / 'data'}",
            "--skins=Vector",
            f"--pass={PASSWORD}",
            "Harbour Wiki",
            ADMINISTRATOR,
        )
        with (self.folder / "LocalSettings.php").open("a") as settings:
            settings.write((PHP_FILES / "mediawiki_settings.php").read_text().removeprefix("<?php"))

        self._run_php(PHP_FILES / "mediawiki_content.php", self._articles)
        # Jobs left waiting would change the tables during a crawl.
        self._run_php(_MAINTENANCE / "runJobs.php")
        return _PROGRAM

    def _submit_login(self):
        tokens = self._call_api(action="query", meta="tokens", type="login")["query"]["tokens"]
        self._call_api(
            action="clientlogin",
            username=ADMINISTRATOR,
            password=PASSWORD,
            logintoken=tokens["logintoken"],
            loginreturnurl=self.url,
        )

    def _call_api(self, **parameters):
        return json.loads(self.fetch("api.php", parameters | {"format": "json"}))
