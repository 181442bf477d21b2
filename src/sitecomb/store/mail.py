"""Moving messages from one project's outbox to another's inbox. A delivery can safely be repeated."""

import logging
from collections import defaultdict
from contextlib import suppress

from sitecomb.model.errors import SitecombError
from sitecomb.model.outcome import Message
from sitecomb.store.projects import Storage, open_store, project_names
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")


def deliver(sender: Store, storage: Storage) -> None:
    """Deliver a project's messages. A message whose receiver cannot be opened stays in the outbox."""
    by_project: dict[str, list[Message]] = defaultdict(list)
    for message in sender.state.unsent():
        by_project[message.project].append(message)

    for project, messages in by_project.items():
        try:
            with open_store(storage, project, create=True) as receiver:
                receiver.state.receive(messages)
        except SitecombError as error:
            log.warning("Messages for %s are kept for later: %s", project, error)
        else:
            sender.state.forget_sent(messages)


def deliver_all(storage: Storage) -> None:
    """Deliver every project's messages, since a sender that has crashed may never run again."""
    for project in project_names(storage):
        with suppress(SitecombError), open_store(storage, project) as sender:
            deliver(sender, storage)
