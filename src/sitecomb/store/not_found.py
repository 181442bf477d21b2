"""What each site answers for a page that does not exist, if a run has asked."""

import msgspec
from msgspec import Struct

from sitecomb.formats.content import NO_CONTENT
from sitecomb.model.outcome import Note, NoteKind
from sitecomb.model.urls import host_of
from sitecomb.store.store import Store


class NotFoundPage(Struct):
    """A site's answer for a missing page. It has a `message_key` only if it came with status 200."""

    title: str | None = None
    key: int = NO_CONTENT


def keep_not_found_page(store: Store, run: int, url: str, page: NotFoundPage) -> None:
    """Store the answer for a URL that was made up."""
    store.runs.add_note(run, Note(url, None, msgspec.json.encode(page).decode(), NoteKind.NOT_FOUND_PAGE))


def not_found_pages(store: Store, run: int) -> dict[str, NotFoundPage]:
    """The answer of each host that the run has asked."""
    notes = (note for note in store.runs.notes(run) if note.kind is NoteKind.NOT_FOUND_PAGE)
    return {host_of(note.url): msgspec.json.decode(note.message, type=NotFoundPage) for note in notes}
