"""What the engine and the reports need of a store. A store applies decisions and makes none."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from msgspec import Struct

from sitecomb.model.facts import PageFacts
from sitecomb.model.outcome import Attempt, Fetched, Message, Note, Outcome, StagedFile
from sitecomb.model.pulse import Progress, Pulse
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Earlier, Lane, Lead, Lease, Request, Source, State
from sitecomb.model.response import SetCookie
from sitecomb.model.run import Run, RunState, Settings
from sitecomb.store.crew import Crew

T = TypeVar("T")


class Want(Struct):
    """Up to `count` requests from one lane of a host, highest priority first, then nearest, then oldest."""

    host: str
    lane: Lane
    count: int
    handlers: dict[str, int]  # whose requests are wanted, and how many of each at most
    max_depth: int | None = None


class Backlog(Struct):
    ready: list[tuple[str, Lane, str]]  # the host, lane and handler of each queue that holds a request
    due: dict[Lane, float]  # when the next delayed request of each lane is ready
    spent: int  # of the page limit: the pages that were tried, and the new ones that are leased
    elsewhere: set[Lane] = set()  # those in which other workers hold leases
    level: int | None = None  # the depth of the new pages that are leased or, with no lease at all, of the nearest


class Handover(Struct):
    """An earlier run's delayed requests and messages, or all that it has not done. Its cookies come too."""

    run: int
    everything: bool


class Receipt(Struct):
    accepted: list[Outcome]
    queued: int  # how many of their leads were new


class Tally(Struct):
    """How many requests are alike in these ways."""

    lane: Lane
    state: State
    reason: Reason | None
    status: int | None
    reuse: str | None
    is_rendered: bool
    is_saved: bool
    count: int


class Row(Struct):
    """A request as it stands in the store."""

    id: int
    request: Request
    state: State
    reason: Reason | None
    detail: str | None
    page: PageFacts | None = None
    listed_in: int | None = None  # the row of a sitemap file that lists it
    stand_in: int | None = None  # if it fails for the moment, the row of an earlier run that got it


class Ledger(Protocol):
    """What a project keeps beyond its runs. Commits fill it."""

    def last_fetch(self, key: str, handler: str) -> Fetched | None: ...

    def staged_files(self) -> list[StagedFile]:
        """Those that are committed and may not be in place yet, oldest first."""

    def forget_files(self, files: Sequence[StagedFile]) -> None: ...

    def unsent(self) -> list[Message]: ...

    def forget_sent(self, messages: Collection[Message]) -> None: ...

    def receive(self, messages: Sequence[Message]) -> None:
        """Put them in the inbox, but for those that it has ever held."""

    def count_unread(self) -> int: ...

    def open_messages(self, run: int) -> list[Lead]:
        """Turn some unread messages into calls of the run, and return those."""

    def remember(self, name: str, value: object) -> None: ...

    def recall(self, name: str, kind: type[T]) -> T | None: ...


class Store(Protocol):
    """One project. Each method that writes is one transaction."""

    project: str
    folder: Path | None  # for its files
    ledger: Ledger
    crew: Crew | None  # if several processes can crawl it together

    def lock(self, beside_workers: bool = False) -> None:
        """Become the project's one leader until `close`, or raise ProjectBusyError, as for any workers it has."""

    def is_locked(self) -> bool:
        """Whether it has a leader or a worker."""

    def take_schedule(self) -> bool:
        """Become the project's one scheduler until `close`, unless it has one."""

    def is_scheduled(self) -> bool: ...

    def keep_private(self) -> None:
        """Let only its owner read it, since it may come to hold credentials."""

    def close(self) -> None: ...

    def begin_run(
        self, run: Run, leads: Iterable[Lead], anchors: Iterable[str], sources: Sequence[Handover] = ()
    ) -> None:
        """Store a new run with what it starts from, takes over and remembers of its ticks, and give it its id."""

    def next_run(self) -> int:
        """The id that it will have. None is given twice."""

    def update_run(self, run: Run) -> None:
        """Store its state and settings."""

    def widen_run(self, run: int, origins: Iterable[str], hosts: Iterable[str]) -> None:
        """Add to the origins of a spider's run, and to the hosts of its occasion."""

    def add(self, run: int, leads: Sequence[Lead], anchors: Sequence[str] = ()) -> int:
        """Store leads and anchors of the scope. Returns how many requests were queued.

        A lead whose URL the run knows already is dropped, but for these cases. One that is admitted
        replaces one that was skipped. A sitemap entry is attached to a request that has none. A
        redirect moves its queued target ahead; if it leads back to an earlier hop, or to a hop that
        has done so, the pages concerned are queued again.
        """

    def claim(self, run: int, wants: Sequence[Want], page_limit: int | None = None) -> list[list[Lease]]:
        """Lease queued requests: one list for each want. No new page is leased past the limit."""

    def commit(self, run: int, outcomes: Sequence[Outcome]) -> Receipt:
        """Store the outcomes whose leases still hold, with their pages, items and leads."""

    def rewrite(self, run: int, outcomes: Sequence[Outcome]) -> int:
        """Replace what finished requests gave with these results. Returns how many new leads now wait."""

    def backlog(self, run: int, now: float, with_level: bool = False) -> Backlog:
        """Queue the delayed requests that are due, and say what waits."""

    def release(self, run: int) -> int:
        """Queue the leased requests again, as suspects in the end of their process. Returns how many."""

    def requeue_failed(self, run: int) -> int: ...

    def delay_failed(self, run: int) -> int:
        """Leave a spider's failed requests for its next run, but for those that a later run has met."""

    def strike(self, row: int, strikes: int | None) -> None:
        """Note how many processes have died in its handler, or with None that it is no suspect."""

    def requeue_unasked(self, run: int) -> int:
        """Queue the pages again that their sitemap dates vouched for, and drop the items that they gave."""

    def requeue_plain(self, run: int, kinds: Collection[int]) -> int:
        """The same, for the pages of these kinds that were not rendered."""

    def pause_host(self, host: str, until: float) -> None:
        """Remember a Retry-After for later processes."""

    def keep_robots(self, run: int, origin: str, body: bytes | None, is_verified: bool = True) -> None: ...

    def keep_pulse(self, run: int, pulse: Pulse) -> None: ...

    def keep_cookies(self, run: int, cookies: Sequence[SetCookie]) -> None: ...

    def drop_runs(self, runs: Collection[int]) -> None:
        """Delete them. Their items stay, and so do bodies and pages that other runs rely on."""

    def compact(self) -> None:
        """Give unused space back."""

    def size(self) -> int:
        """In bytes."""

    def paused_hosts(self, now: float) -> dict[str, float]: ...

    def runs(self, latest: int | None = None) -> list[Run]:
        """Oldest first: all, or that many of the latest."""

    def run(self, number: int) -> Run | None: ...

    def standing(self, run: int) -> tuple[RunState, Settings] | None:
        """What may change while workers are on it."""

    def pulse(self, run: int) -> Pulse: ...

    def progress(self, run: int) -> Progress: ...

    def runs_with_delays(self, due_by: float = ...) -> list[int]: ...

    def runs_with_failed_messages(self) -> list[int]: ...

    def cookies(self, run: int) -> list[SetCookie]:
        """Oldest first."""

    def anchors(self, run: int) -> list[str]: ...

    def out_of_scope(self, run: int, host: str) -> list[Request]:
        """The pages of a host that were skipped as outside the scope."""

    def tallies(self, run: int) -> list[Tally]: ...

    def rows(
        self,
        run: int,
        states: Collection[State] = tuple(State),
        lane: Lane | None = None,
        by_url: bool = False,
        after: int = 0,
    ) -> Iterator[Row]:
        """The run's pages, or its sitemap files or checks, in the order that they were found or of their identity."""

    def merged(self, run: int) -> Iterator[Row]:
        """The URLs that were met and are only other spellings of a row."""

    def row(self, number: int) -> Row: ...

    def find(self, run: int, urls: Collection[str], lane: Lane | None = None) -> list[int]:
        """The ids of the pages, or the sitemap files or checks, with these URLs in any spelling."""

    def earlier(self, run: int, request: Request) -> Earlier | None: ...

    def first_row(self, run: int) -> int:
        """The lowest id in the run."""

    def rows_from(self, run: int, sources: Collection[Source]) -> list[int]:
        """The ids of the pages that were asked for in one of these ways."""

    def links(self, rows: Collection[int]) -> Iterator[tuple[int, list[str] | None]]:
        """Each of these pages that has links, or whose stand-in has, with them: None if they were not read."""

    def locations(self, rows: Collection[int]) -> list[tuple[int, str]]:
        """Each of these pages that redirects, with its target."""

    def body(self, content: int) -> bytes: ...

    def attempts(self, row: int) -> list[Attempt]: ...

    def robots(self, run: int, origin: str) -> bytes | None:
        """The robots.txt that the run read, if there was one."""

    def fresh_robots(self, run: int, origin: str, age: float) -> bytes | None:
        """The same, if it was read within that time and with its certificate checked. A missing one is empty."""

    def items(self, run: int | None, dataset: str) -> Iterator[str]:
        """As JSON, from one run or from all, in the order that their pages were found."""

    def latest_items(self, dataset: str, count: int) -> list[str]: ...

    def datasets(self) -> list[str]: ...

    def count_items(self, run: int | None, dataset: str) -> int: ...

    def notes(self, run: int) -> list[Note]: ...
