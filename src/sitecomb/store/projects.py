"""Finding and opening a project's store, and choosing one of its runs."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote, unquote

from sitecomb import system
from sitecomb.model.addresses import parse_address
from sitecomb.model.errors import NotFoundError, SitecombError, StoreError, UsageError, needs_extra
from sitecomb.model.run import Run
from sitecomb.model.urls import host_of
from sitecomb.store.file_names import safe_name
from sitecomb.store.postgres.address import ServerAddress, is_server, parse_server
from sitecomb.store.sqlite.store import FILE_NAME, SqliteStore
from sitecomb.store.store import Store

Storage = str | os.PathLike[str] | None

RECENT_RUNS = 200  # a spider may have hundreds of thousands of runs, so nothing routine reads them all
_NOTED_RUNS = 100
_RESUMABLE_RUNS = 30
_LIKE_AN_ADDRESS = re.compile(r"://|^postgres(?:ql)?:|(?:^|\s)(?:password|dbname|host)=|:[^/\\]*@")


@contextmanager
def open_store(storage: Storage, project: str, create: bool = False) -> Iterator[Store]:
    """Open a project by its name or, if it exists already, by a URL of its site."""
    may_be_url = not create and "://" in project
    if may_be_url and project not in project_names(storage):
        project = host_of(parse_address(project).url)

    place = locate(storage)
    store = _open_file(place, project, create) if isinstance(place, Path) else _open_schema(place, project, create)
    if store is None:
        known = ", ".join(project_names(storage)[:10])
        hint = f"it holds {known}" if known else "crawl a site first, or name another --storage"
        raise NotFoundError(f"there is no project {project} in {place}: {hint}")

    with closing(store):
        yield store


def open_scratch_store() -> closing[SqliteStore]:
    """A store that keeps nothing."""
    return closing(SqliteStore("scratch", None))


def choose_run(store: Store, number: int | None, finished: bool = True) -> Run:
    """The run with that number, or else the latest one: by default the latest to have finished."""
    runs = store.runs.latest(RECENT_RUNS)
    if not runs:
        raise NotFoundError(f"the project {store.project} has no run yet")
    if number is not None:
        return _numbered_run(store, number, runs)
    if not finished:
        return runs[-1]

    ended = [run for run in runs if run.finished_at]
    if not ended:
        raise SitecombError(
            f"the project {store.project} has no finished run: resume it, or read what it has with --run {runs[-1].id}"
        )
    return max(ended, key=lambda run: run.finished_at or 0)


def busy_run(store: Store) -> Run | None:
    """The run that a process is working on. Of several unfinished runs, that is the last to have been heard from."""
    if store.cluster and (members := store.cluster.members()):
        return store.runs.get(members[0].run)
    if not store.is_locked():
        return None
    unfinished = [run for run in store.runs.latest(_RESUMABLE_RUNS) if not run.finished_at]
    return max(unfinished, key=lambda run: max(store.runs.stats(run.id).at, run.started_at), default=None)


def runs_of_note(store: Store) -> list[int]:
    """The runs whose failures a spider still shows and retries, latest first."""
    recent = {run.id for run in store.runs.latest(_NOTED_RUNS)}
    return sorted(recent.union(store.runs.with_failed_messages()), reverse=True)


def project_names(storage: Storage) -> list[str]:
    """The names of the projects in a storage, sorted. None means `SITECOMB_STORAGE`, or else `sitecomb-data`."""
    place = locate(storage)
    if isinstance(place, Path):
        return sorted(unquote(path.parent.name) for path in place.glob(f"*/{FILE_NAME}"))

    with needs_extra("postgres", "a PostgreSQL store"):
        from sitecomb.store.postgres import store
    return store.project_names(place)


def locate(storage: Storage) -> Path | ServerAddress:
    """The folder or the server that a storage names. Either is safe to show."""
    name = os.fspath(storage or os.environ.get("SITECOMB_STORAGE") or "sitecomb-data")
    if is_server(name.strip()):
        return parse_server(name.strip())
    if _LIKE_AN_ADDRESS.search(name):  # it may hold a password, so the error shows none of it
        raise UsageError("storage must be a folder, or an address like postgresql://user@host/database")

    root = Path(name).expanduser()
    if os.path.isfile(root):  # noqa: PTH113 - Path.is_file raises where a parent is unreadable
        raise UsageError(f"storage must be a folder, and {root} is a file")
    return root


def check_shared(storage: Storage, what: str) -> None:
    """Raise UsageError unless several processes can share the storage. `what` names the feature that needs it."""
    if isinstance(locate(storage), Path):
        raise UsageError(f"{what} needs PostgreSQL, since a folder admits one process: give --storage postgresql://...")


def folder_name(project: str) -> str:
    """The name of a project's folder."""
    name = quote(project, safe="", errors="replace")
    if not name.strip(".") or len(name) > 255:
        raise UsageError(f"{project[:60]!r} cannot be a project's name")
    return safe_name(name) if system.HAS_DEVICE_NAMES else name  # as for the host aux.example.com


def _numbered_run(store: Store, number: int, recent: list[Run]) -> Run:
    is_possible = isinstance(number, int) and 1 <= number <= recent[-1].id  # a huge number would overflow in SQL
    run = store.runs.get(number) if is_possible else None
    if run:
        return run

    if number in range(1, recent[-1].id):
        hint = f"it was pruned, and {', '.join(str(each.id) for each in recent[-5:])} remain"
    else:
        hint = f"its latest is {recent[-1].id}"
    raise NotFoundError(f"the project {store.project} has no run {number!r}: {hint}")


def _open_file(root: Path, project: str, create: bool) -> Store | None:
    folder = root / folder_name(project)
    try:
        if create:
            folder.mkdir(parents=True, exist_ok=True)
        elif not (folder / FILE_NAME).exists():
            return None
    except OSError as error:
        raise StoreError(f"cannot use the folder {folder}: {error.strerror}") from error
    return SqliteStore(project, folder, may_only_read=not create)


def _open_schema(address: ServerAddress, project: str, create: bool) -> Store | None:
    with needs_extra("postgres", "a PostgreSQL store"):
        from sitecomb.store.postgres import store
    return store.open_project(address, project, address.files / folder_name(project), create)
