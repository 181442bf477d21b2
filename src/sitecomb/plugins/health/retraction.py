"""Taking back the answers that were stored before a wall was noticed."""

from itertools import islice

import msgspec
from msgspec import Struct

from sitecomb.formats.logins import is_erased
from sitecomb.formats.walls import REFUSALS, Glance, Look, challenge_header
from sitecomb.model.request import State
from sitecomb.model.response import PageRecord, Response
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import stored_links, stored_response

_PAGES_AT_ONCE = 500


class Wall(Struct):
    """How a blocked host answers. It is stored with the run, so that a crash leaves none of its answers behind."""

    status: int
    glance: Glance | None
    look: Look | None  # None for a challenge that is known only by its header
    links: list[str] = []

    def gave(self, record: PageRecord, response: Response | None) -> bool:
        """Whether an answer is this wall's."""
        if challenge_header(record.read_headers()):
            return True
        glance = Glance.of(record.status, response)
        if not (self.look and self.glance and glance and glance.is_like(self.glance)):
            return False
        return self.look.is_like(Look.of(record.status, response))


def stored_walls(store: Store, run: int) -> dict[str, Wall]:
    """The wall of each host that has blocked the run."""
    return {host: msgspec.json.decode(json, type=Wall) for host, json in store.health.walls(run).items()}


def answers_of(store: Store, run: int, host: str, wall: Wall) -> list[int]:
    """The ids of the requests whose stored answers are the wall's. A password that was erased cannot be sent again."""
    is_page = wall.glance is not None and not wall.glance.is_refusal
    sizes = wall.glance.sizes if wall.glance and is_page else None
    statuses = REFUSALS if wall.status in REFUSALS else [wall.status]

    numbers = []
    for row in map(store.pages.row, store.health.answers_like(run, host, statuses, sizes)):
        assert row.page
        response = stored_response(store, row.request.url, row.page, with_body=is_page)
        if wall.gave(row.page, response) and not is_erased(row.request):
            numbers.append(row.id)
    return numbers


def recover_from_walls(store: Store, run: int) -> None:
    """Before a run goes on, take back what a crash has left of its walls, and the links that only they have led to."""
    for host, wall in stored_walls(store, run).items():
        store.requeue.from_behind_wall(run, host, answers_of(store, run, host, wall))
        store.requeue.drop_links_of_wall(run, store.pages.find(run, _linked_by_no_page(store, run, wall.links)))


def _linked_by_no_page(store: Store, run: int, urls: list[str]) -> set[str]:
    unlinked = set(urls)
    pages = iter([row.id for row in store.pages.rows(run, [State.DONE])] if unlinked else [])
    while unlinked and (numbers := list(islice(pages, _PAGES_AT_ONCE))):
        for _, links in stored_links(store, numbers):
            unlinked.difference_update(links)
    return unlinked
