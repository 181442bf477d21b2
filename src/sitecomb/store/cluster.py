"""What the engine needs of a store that several workers share."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from typing import Protocol

from sitecomb.model.cluster import ClusterEvent, Member, SharedHost


class Cluster(Protocol):
    """The workers of a project.

    Between `join` and `leave`, any method of the store raises StoreAwayError once this worker has lost its place.
    """

    def members(self) -> list[Member]:
        """The workers that are alive and on an unfinished run: the leader first, and then the oldest."""

    def has_leader(self) -> bool:
        """Whether a process holds the project's lock, even if that process is no longer a worker."""

    def join(self, member: Member) -> bool:
        """Become a worker, and set the member's id. Returns False if its run has ended or workers are on another."""

    def heartbeat(self, member: Member) -> None:
        """Send a heartbeat. Workers that have fallen silent lose their requests and their slots."""

    def leave(self) -> None:
        """Give up all that this worker holds. If the database is away, the other workers do so later."""

    def holding(self, names: Collection[str]) -> AbstractContextManager[tuple[float, dict[str, SharedHost]]]:
        """Lock those of the hosts that no other worker has locked. Gives the database's time, and the hosts.

        Changes to the hosts are stored on exit, in one transaction with any claim that was made meanwhile.
        """

    def publish(self, event: ClusterEvent) -> None:
        """Send an event to the other workers."""

    def receive(self) -> list[ClusterEvent]:
        """The events that other workers have published since the last call, or since `join`."""
