"""What the engine needs of a store that several workers share."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from typing import Protocol

from sitecomb.model.cluster import ClusterEvent, Member, SharedHost


class Cluster(Protocol):
    """From `join` to `leave`, any method of its store raises StoreAwayError once this worker has lost its place."""

    def members(self) -> list[Member]:
        """The workers that are alive and on an unfinished run: the leader first, and then the eldest."""

    def has_leader(self) -> bool:
        """Whether a process holds the project's lock, be it still a worker or not."""

    def join(self, member: Member) -> bool:
        """Give it its id, unless its run has ended or the workers are on another."""

    def beat(self, member: Member) -> None:
        """Report. The workers that have fallen silent lose their requests and slots."""

    def leave(self) -> None:
        """Give up whatever is still held. With no database, that is left to the others."""

    def holding(self, names: Collection[str]) -> AbstractContextManager[tuple[float, dict[str, SharedHost]]]:
        """The database's time, and those of the hosts that no other worker is looking at.

        They are stored on leaving, in one transaction with any claim that was made meanwhile.
        """

    def publish(self, news: ClusterEvent) -> None: ...

    def receive(self) -> list[ClusterEvent]:
        """What other workers have told since the last call, or since `join`."""
