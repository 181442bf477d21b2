"""Which file each page of a folder has. It is kept on disk, since there may be a million."""

from collections.abc import Iterator
from sqlite3 import connect

from sitecomb.model.urls import public_form
from sitecomb.store.file_names import folded


class NameIndex:
    """The pages' URLs, in any spelling, and their files' names. Its temporary file goes even after a crash."""

    def __init__(self) -> None:
        self._db = connect("")
        self._db.execute("CREATE TABLE wanted (url PRIMARY KEY) WITHOUT ROWID")
        self._db.execute("CREATE TABLE names (url PRIMARY KEY, name, folded UNIQUE) WITHOUT ROWID")

    def close(self) -> None:
        """Delete the temporary file."""
        self._db.close()

    def want(self, url: str) -> None:
        """Note that a page is to be written."""
        self._db.execute("INSERT OR IGNORE INTO wanted VALUES (?)", [public_form(url)])

    def wants(self, url: str) -> bool:
        """Whether a page is to be written."""
        return bool(self._db.execute("SELECT 1 FROM wanted WHERE url = ?", [public_form(url)]).fetchone())

    def nameless(self) -> Iterator[str]:
        """The pages that are to be written and have no name yet, in the order of their URLs."""
        sql = "SELECT url FROM wanted WHERE NOT EXISTS (SELECT 1 FROM names WHERE url = wanted.url) ORDER BY url"
        return (url for (url,) in self._db.execute(sql))

    def claim(self, url: str, name: str) -> bool:
        """Give a page a name. Returns False if it has one, or if another page has this one in any letter case."""
        sql = "INSERT OR IGNORE INTO names VALUES (?, ?, ?)"
        return self._db.execute(sql, [public_form(url), name, folded(name)]).rowcount == 1

    def name_of(self, url: str) -> str | None:
        """The name of a page's file, if it has one."""
        found = self._db.execute("SELECT name FROM names WHERE url = ?", [public_form(url)]).fetchone()
        return found[0] if found else None
