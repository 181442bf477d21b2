"""A spider's calls: its start and cron methods, and its messages. Each is a request that fetches nothing."""

from sitecomb.engine.downloader import Downloader
from sitecomb.engine.frontier import Frontier
from sitecomb.engine.handlers import Handlers
from sitecomb.engine.link_filter import LinkFilter
from sitecomb.fetch.network import AddressGuard
from sitecomb.model.cluster import ClusterEvent
from sitecomb.model.outcome import Message, Outcome
from sitecomb.model.request import Lease, State
from sitecomb.model.run import Run
from sitecomb.model.urls import hostname_of, origin_of
from sitecomb.store.store import Store

_MOST_HOSTS = 50


class Calls:
    """What the spider's own code dispatches from them stands as its start URLs."""

    def __init__(
        self,
        store: Store,
        run: Run,
        handlers: Handlers,
        guard: AddressGuard,
        downloader: Downloader,
        gate: LinkFilter,
        frontier: Frontier,
    ) -> None:
        self._store, self._run, self._handlers = store, run, handlers
        self._guard, self._downloader, self._gate, self._frontier = guard, downloader, gate, frontier
        self._origins = set(run.origins)
        guard.name(run.hosts)

    async def take(self, lease: Lease) -> Outcome:
        outcome, received = Outcome(lease, State.DONE), Message.of(lease.request)
        await self._handlers.call(outcome, None, None)
        if received and received.hosts is not None:
            # A page may have chosen what the message names, so only its sender's hosts are taken on trust.
            self._trust(received.hosts if outcome.new_requests else [])
            for message in outcome.messages:
                message.hosts = received.hosts
        else:
            self._start_from([new.request.url for new in outcome.new_requests])
        return outcome

    def vouch(self, messages: list[Message]) -> None:
        """For those that a page had a hand in: say which hosts this run was started on."""
        hosts = self._run.hosts[:_MOST_HOSTS] if messages else []
        for message in messages:
            message.hosts = hosts

    def receive(self, news: ClusterEvent) -> None:
        self._origins.update(news.origins)
        self._run.origins += news.origins
        if self._run.occasion:
            self._run.occasion.hosts += news.hosts
        self._guard.name([*news.hosts, *(hostname_of(f"{origin}/") for origin in news.origins)])
        if news.origins:
            self._downloader.name(news.origins)

    def _trust(self, hosts: list[str]) -> None:
        if self._run.occasion and (new := [host for host in hosts if host not in self._run.occasion.hosts]):
            self._widen(ClusterEvent(hosts=new))

    def _start_from(self, urls: list[str]) -> None:
        if new := [origin for origin in dict.fromkeys(map(origin_of, urls)) if origin not in self._origins]:
            self._gate.tie_to([f"{origin}/" for origin in new])
            self._widen(ClusterEvent(origins=new))

    def _widen(self, news: ClusterEvent) -> None:
        self._store.runs.widen(self._run.id, news.origins, news.hosts)
        self._frontier.publish(news)
        self.receive(news)
