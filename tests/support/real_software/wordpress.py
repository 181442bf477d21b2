"""A small blog on Debian's WordPress."""

import shutil
from pathlib import Path

from tests.support.real_software.mariadb import MariaDb, find_mariadb
from tests.support.real_software.php_site import ADMINISTRATOR, PASSWORD, PHP_FILES, PhpSite, has_php
from tests.support.real_software.snapshots import Snapshot

_PROGRAM = Path("/usr/share/wordpress")
_CONTENT_TABLES = (
    "posts",
    "postmeta",
    "comments",
    "commentmeta",
    "terms",
    "term_taxonomy",
    "term_relationships",
    "termmeta",
    "links",
    "users",
)
# The other options include caches, which any visit writes.
_ACTIVE_THEME_AND_PLUGINS = """
    SELECT option_name, option_value FROM wp_options
    WHERE option_name IN ('template', 'stylesheet', 'active_plugins')
"""


class WordPress(PhpSite):
    """`posts` posts with tags, categories and approved and pending comments, then a page and a private post."""

    PACKAGES = "wordpress, wordpress-theme-twentytwentyone, mariadb-server-core, php-cli, php-mysql and php-xml"

    def __init__(self, posts=12, address="127.0.4.21"):
        self._posts = posts
        super().__init__(address)

    @staticmethod
    def is_installed():
        """Whether this machine has the `PACKAGES`."""
        has_theme = (_PROGRAM / "wp-content/themes/twentytwentyone").exists()
        has_program = (_PROGRAM / "wp-load.php").exists()
        return has_program and has_theme and bool(find_mariadb()) and has_php("mysqli", "xml")

    def snapshot(self):
        """The content tables, and the active theme and plug-ins."""
        tables = {name: self._database.query(f"SELECT * FROM wp_{name}") for name in _CONTENT_TABLES}
        tables["options"] = self._database.query(_ACTIVE_THEME_AND_PLUGINS)
        return Snapshot(tables)

    def end_session(self):
        """Delete every session from the database."""
        self._database.query("DELETE FROM wp_usermeta WHERE meta_key = 'session_tokens'")

    def _install(self):
        self._database = MariaDb(self.folder, "blog")
        self._cleanup.callback(self._database.close)

        # A copy, because Debian's wp-config.php reads /etc, and because a crawl that acts may delete files.
        root = self.folder / "wordpress"
        # The theme's editor has a screen for each of its files, and the Sass sources would add a hundred alike.
        shutil.copytree(_PROGRAM, root, ignore=shutil.ignore_patterns(".htaccess", "sass"))
        shutil.copy(PHP_FILES / "wordpress_config.php", root / "wp-config.php")
        always_active = root / "wp-content/mu-plugins"
        always_active.mkdir()
        shutil.copy(PHP_FILES / "wordpress_offline.php", always_active)

        self._database.wait_until_ready()
        self._run_php(PHP_FILES / "wordpress_install.php")
        self._run_php(PHP_FILES / "wordpress_content.php", self._posts)
        return root

    def _submit_login(self):
        # Not to the dashboard, where the first visit makes a draft.
        self.fetch("wp-login.php", {"log": ADMINISTRATOR, "pwd": PASSWORD, "redirect_to": self.url})
