"""Noticing that a plain crawl has met a page which needs a browser."""

from sitecomb.formats.page import Page
from sitecomb.formats.scripts import is_shell
from sitecomb.model.outcome import Note, NoteKind
from sitecomb.model.request import Request, Source

_LOOKS = 50
_ADVICE = "it is empty until its scripts have run: to run them, use --render or --render-auto (render=True)"


class ShellWatch:
    """It says so once, and looks at only a few pages: the start pages, and those that link to nothing."""

    def __init__(self) -> None:
        self._looks = _LOOKS

    def notes_on(self, request: Request, page: Page, body: bytes) -> list[Note]:
        if not self._looks or (request.source is not Source.START and b"<a " in body):
            return []
        self._looks = 0 if (is_empty := is_shell(page)) else self._looks - 1
        return [Note(request.url, None, _ADVICE, NoteKind.SHELL)] * is_empty
