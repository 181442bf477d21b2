"""A named session's local storage and IndexedDB, which may hold its login. They are stored for workers and resumes."""

from typing import Any

from msgspec import Struct

from sitecomb.store.store import Store


class _Saved(Struct):
    run: int
    origins: list[Any]


class StoredSession:
    """The `BrowserSession` of a run. As with cookies, a new run begins with nothing."""

    def __init__(self, store: Store, run: int, name: str) -> None:
        self.name = name
        self._state = store.state
        self._run = run
        self._memo = f"local storage of {name}"

    def load(self) -> list[Any]:
        """What `save` was last given in this run, by any worker."""
        saved = self._state.recall(self._memo, _Saved)
        return saved.origins if saved and saved.run == self._run else []

    def save(self, origins: list[Any]) -> None:
        """Store the session's storage."""
        self._state.remember(self._memo, _Saved(self._run, origins))
