"""Every error that sitecomb raises."""

from collections.abc import Iterator
from contextlib import contextmanager

from sitecomb import system
from sitecomb.model.reasons import Reason

# The `extra` of a logged error about something that a job has gone on without. A command then exits 1.
LOSS = {"is_loss": True}


class SitecombError(Exception):
    """The base of sitecomb's errors. The message says what happened and what to do next."""


class UsageError(SitecombError, ValueError):
    """An argument is wrong. Nothing was fetched or stored because of it."""


class NotFoundError(UsageError):
    """There is no such project, run or page."""


class StoppedError(SitecombError):
    """Another process told the crawl to stop. The run can be resumed."""


class StoreError(SitecombError):
    """A store or an output file cannot be read or written."""


class StoreAwayError(StoreError):
    """The database cannot be reached just now, or has declared this worker dead."""


class StoreDamagedError(StoreError):
    """The database has found its own file damaged."""


class FolderNotSharedError(StoreError):
    """A worker cannot save a file where the run's other files are."""


class ProjectBusyError(StoreError):
    """Another crawl of the project is running."""


class ProxyDownError(SitecombError):
    """No proxy can be used. Requests wait until `is_final` is true, and then the run stops and can be resumed."""

    def __init__(self, message: str, is_final: bool) -> None:
        super().__init__(message)
        self.is_final = is_final


class ShortageError(SitecombError):
    """This machine is out of file descriptors, memory or ports. That is no site's failure, so the run can resume."""


class RequestError(SitecombError):
    """One request went wrong.

    `reason` is the `Reason` that is stored with the request. If `transient` is true, the fault may pass, so the
    request is worth another try.
    """

    def __init__(self, message: str, reason: Reason = Reason.UNREADABLE, transient: bool = False) -> None:
        super().__init__(message)
        self.reason = reason
        self.transient = transient


class LookupUnansweredError(RequestError):
    """The name service has not said whether a host exists. That tells nothing about the host."""

    SIGN = "the name service gave no answer"  # in the message, by which reports know a stored one

    def __init__(self, hostname: str, cause: object) -> None:
        super().__init__(f"{self.SIGN} for {hostname}: {cause}", Reason.NETWORK, transient=True)


class SitemapError(RequestError):
    """A sitemap could not be read to its end."""


class ReplaceRefusedError(SitecombError):
    """An output file was kept, because its run is unfinished or has collapsed."""


class SitemapRefusedError(ReplaceRefusedError):
    """A new sitemap is empty, or much poorer than the old one, so the old one was kept. `force=True` replaces it."""


class Drop(SitecombError):  # noqa: N818 - it is a verdict, and no fault
    """Raise this in `on_item` to leave the item out. The summary counts the drops by `reason`."""

    def __init__(self, reason: str = "dropped") -> None:
        super().__init__(reason)
        self.reason = str(reason)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a crawl. Uncaught, it ends the program with status 130."""


@contextmanager
def needs_extra(extra: str, what: str) -> Iterator[None]:
    """Wrap the import of an optional dependency. If the import fails, say which extra installs it."""
    try:
        yield
    except ImportError:
        package = system.shell_quote(f"sitecomb[{extra}]")
        clone = system.shell_quote(f".[{extra}]")
        raise UsageError(f"{what} needs the {extra} extra: pip install {package}, or in a clone {clone}") from None
