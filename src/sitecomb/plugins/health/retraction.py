"""Taking back the answers that were stored before a wall was noticed."""

from itertools import islice

import msgspec
from msgspec import Struct

from sitecomb.formats.logins import is_erased
from sitecomb.formats.walls import REFUSALS, Glance, Look, challenge_header
from sitecomb.model.request import State
from sitecomb.model.response import TEMPORARY_REDIRECTS, Response
from sitecomb.store.sql.columns import as_json
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import stored_links, stored_response

_PAGES_AT_ONCE = 500


class Wall(Struct):
    """How a blocked host answers. It is stored with the run, so that a crash leaves none of its answers behind."""

    status: int = 503
    glance: Glance | None = None
    look: Look | None = None  # None for a challenge that is known only by its header
    links: set[str] = set()  # of the answers that have been taken back

    def gave(self, response: Response) -> bool:
        """Whether an answer is this wall's."""
        if challenge_header(response.headers):
            return True
        glance = Glance.of(response)
        if not (self.look and self.glance and glance and glance.is_like(self.glance)):
            return False
        return self.look.is_like(Look.of(response))


def stored_walls(store: Store, run: int) -> dict[str, Wall]:
    """The wall of each host that has blocked the run."""
    return {host: msgspec.json.decode(json, type=Wall) for host, json in store.health.walls(run).items()}


def take_back(run: int, store: Store, host: str) -> int:
    """Queue again the requests that a host's wall has answered. Returns how many."""
    wall = stored_walls(store, run).get(host)
    if wall is None:  # the run has been resumed meanwhile
        return 0
    walled = _answered_by(wall, store, run, host)
    hops = []
    if wall.status in TEMPORARY_REDIRECTS:
        urls = set(walled.values())
        hops = [row.id for row in store.pages.rows(run) if not urls.isdisjoint(row.request.redirects)]

    wall.links.update(link for _, links in stored_links(store, [*walled, *hops]) for link in links)
    store.health.update_wall(run, host, as_json(wall))
    return store.requeue.from_behind_wall(run, host, walled.keys(), hops)


def recover_from_walls(store: Store, run: int) -> None:
    """Before a run goes on, take back what a crash has left of its walls, and the links that only they have led to."""
    for host in stored_walls(store, run):
        take_back(run, store, host)
        store.hosts.forget_robots(run, host)  # the wall may have answered for that too
    for wall in stored_walls(store, run).values():
        store.requeue.drop_links_of_wall(run, store.pages.find(run, _linked_by_no_page(store, run, wall.links)))


def _answered_by(wall: Wall, store: Store, run: int, host: str) -> dict[int, str]:
    """The URL of each request whose stored answer is the wall's, by its id."""
    sizes = wall.glance.sizes if wall.glance and wall.glance.is_page else None
    statuses = REFUSALS if wall.status in REFUSALS else [wall.status]

    walled = {}
    for row in map(store.pages.row, store.health.answers_like(run, host, statuses, sizes)):
        if row.page is None:  # another worker has just taken it back
            continue
        response = stored_response(store, row.request.url, row.page, with_body=sizes is not None)
        if wall.gave(response) and not is_erased(row.request):  # an erased password cannot be sent again
            walled[row.id] = row.request.url
    return walled


def _linked_by_no_page(store: Store, run: int, urls: set[str]) -> set[str]:
    unlinked = set(urls)
    pages = iter([row.id for row in store.pages.rows(run, [State.DONE])] if unlinked else [])
    while unlinked and (numbers := list(islice(pages, _PAGES_AT_ONCE))):
        for _, links in stored_links(store, numbers):
            unlinked.difference_update(links)
    return unlinked
