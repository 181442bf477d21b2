"""A response on its way from the fetch to its handler."""

from msgspec import Struct

from sitecomb.formats.page import Page
from sitecomb.model.outcome import Note
from sitecomb.model.response import PageRecord, Response


class Answer(Struct):
    response: Response
    record: PageRecord  # what will be kept of it
    page: Page | None = None  # if it has been parsed already
    notes: list[Note] = []
