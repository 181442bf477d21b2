"""What a site's content tables hold, and how that has changed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Change:
    """A row that came or went. An edit is one row "removed" and one "added"."""

    kind: str
    table: str
    row: dict


@dataclass(frozen=True)
class Snapshot:
    """The rows of each content table, by the table's name."""

    tables: dict[str, list[dict]]

    def changes_since(self, earlier):
        """The rows that were removed or added between the `earlier` snapshot and this one."""
        changes = []
        for table, rows in self.tables.items():
            earlier_rows = earlier.tables[table]
            changes += [Change("removed", table, row) for row in earlier_rows if row not in rows]
            changes += [Change("added", table, row) for row in rows if row not in earlier_rows]
        return changes
