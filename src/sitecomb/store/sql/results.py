"""The statements that store what requests leave behind, and drop it again. Each runs inside a transaction."""

import time
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import filterfalse

from msgspec.structs import astuple

from sitecomb.formats.logins import is_login
from sitecomb.model.outcome import Outcome
from sitecomb.model.request import PAGE_QUEUES, NewRequest, QueueType, Source, State
from sitecomb.store.sql import lineages, queue, redirects
from sitecomb.store.sql.columns import PAGE, as_json, pack
from sitecomb.store.sql.database import Database, Insert, count
from sitecomb.store.sql.passwords import erase_passwords
from sitecomb.store.values import Receipt

_PAGE = Insert(
    "pages",
    f"request, {PAGE}",
    f"(request) DO UPDATE SET ({PAGE}) = ({', '.join(f'excluded.{name}' for name in PAGE.split(', '))})",
)
_FETCHED = Insert(
    "fetched",
    "handler, key, at, began, target",
    """(short(key), handler) DO UPDATE SET at = excluded.at, began = excluded.began, target = excluded.target
       WHERE excluded.at >= fetched.at""",
)
_NOTE = Insert("notes", "run, url, line, message, kind")
_ATTEMPT = Insert("attempts", "request, at, status, error")
_FILE = Insert("files", "staged, name, request")
_MESSAGE = Insert("outbox", "uid, json")
_DROPPED = "run NOT IN (SELECT id FROM runs)"
# EXCEPT, since PostgreSQL takes quadratic time over a large NOT IN.
_SWEEP = (
    f"""DELETE FROM requests WHERE id IN (
            SELECT id FROM requests WHERE {_DROPPED} EXCEPT SELECT stand_in FROM requests WHERE NOT {_DROPPED}
        )""",
    *(f"DELETE FROM {table} WHERE {_DROPPED}" for table in ("anchors", "spellings", "notes", "robots", "cookies")),
    *(
        f"DELETE FROM {table} WHERE NOT EXISTS (SELECT 1 FROM requests WHERE id = request)"
        for table in ("pages", "attempts")
    ),
    "DELETE FROM contents WHERE id IN (SELECT id FROM contents EXCEPT SELECT content FROM pages)",
)


def commit(db: Database, run: int, outcomes: Sequence[Outcome], rules: redirects.RedirectRules | None) -> Receipt:
    """See `Store.commit`."""
    if any(map(_involves_redirect, outcomes)):
        redirects.take_turn(db)
    accepted = queue.finish(db, outcomes)
    _keep(db, run, accepted)
    if logins := [each.lease.id for each in accepted if each.lease.request.body and is_login(each.lease.request)]:
        erase_passwords(db, "id = ANY(?)", logins)

    new_requests = [new for each in accepted for new in each.new_requests]
    dispatched = [new for new in new_requests if _is_dispatched(new)]
    queued = queue.insert(db, run, dispatched)
    repeats = len(dispatched) - queued
    queued += queue.insert(db, run, filterfalse(_is_dispatched, new_requests) if dispatched else new_requests)
    if rules and (redirected := list(filter(_involves_redirect, accepted))):
        queued += rules(redirects.RedirectRows(db, run), redirected)
    pages = Counter(each.state for each in accepted if each.lease.queue_type in PAGE_QUEUES)
    count(
        db,
        run,
        queued=queued - sum(each.state not in (State.QUEUED, State.DELAYED) for each in accepted),
        done=pages[State.DONE],
        failed=pages[State.FAILED],
        tried=sum(each.tried and each.lease.queue_type is QueueType.NEW for each in accepted),
        repeats=repeats,
    )
    return Receipt(accepted, queued)


def rewrite(db: Database, run: int, outcomes: Sequence[Outcome], datasets: Collection[str]) -> int:
    """See `Store.rewrite`."""
    numbers = [each.lease.id for each in outcomes]
    lineages.drop_items(db, run, numbers, datasets)
    sql = "UPDATE requests SET state = 'done', reason = NULL, detail = NULL WHERE id = ANY(?) AND state != 'done'"
    mended = db.execute(sql, numbers)
    db.execute_many(
        "UPDATE requests SET meta = ? WHERE id = ?",
        [(as_json(each.lease.request.meta) if each.lease.request.meta else None, each.lease.id) for each in outcomes],
    )
    _keep_lasting(db, run, outcomes)
    count(db, run, done=mended, failed=-mended)
    return queue.add_for_later(db, run, [new for each in outcomes for new in each.new_requests])


def drop_runs(db: Database, runs: Collection[int]) -> None:
    db.execute("DELETE FROM runs WHERE id = ANY(?)", list(runs))
    db.execute(f"DELETE FROM items WHERE is_superseded AND {_DROPPED}")
    for statement in _SWEEP:
        db.execute(statement)


def _keep(db: Database, run: int, outcomes: Sequence[Outcome]) -> None:
    if bodies := [(each.page, each.packed) for each in pack(outcomes) if each.page and each.packed]:
        for (page, _), number in zip(bodies, db.keep_contents([packed for _, packed in bodies]), strict=True):
            page.content = number
    pages = [(each.lease.id, *astuple(each.page)) for each in outcomes if each.page and each.state is not State.DELAYED]
    db.insert(_PAGE, pages)
    _keep_lasting(db, run, outcomes)
    db.insert(_NOTE, [(run, *astuple(note)) for each in outcomes for note in each.notes])
    db.insert(_ATTEMPT, [_attempt(each) for each in outcomes if each.tried and not _is_final(each)])


def _keep_lasting(db: Database, run: int, outcomes: Sequence[Outcome]) -> None:
    """What outlives the run."""
    lineages.add_items(db, run, outcomes)
    fetched = [(each.lease.request.handler, each.fetched) for each in outcomes if each.fetched]
    db.insert(_FETCHED, [(name, last.key, last.at + db.skew, last.began, last.target) for name, last in fetched])
    db.insert(_FILE, [(file.staged, file.name, each.lease.id) for each in outcomes for file in each.files])
    db.insert(_MESSAGE, [(message.uid, as_json(message)) for each in outcomes for message in each.messages])


def _is_dispatched(new: NewRequest) -> bool:
    request = new.request
    return request.source in (Source.DISPATCH, Source.START) and not request.redirects and not new.reason


def _involves_redirect(outcome: Outcome) -> bool:
    return _is_redirect(outcome) or bool(outcome.lease.request.redirects)


def _is_redirect(outcome: Outcome) -> bool:
    return bool(outcome.page and outcome.page.location)


def _is_final(outcome: Outcome) -> bool:
    """Such an answer is never replaced, so its row in `pages` is record enough."""
    return outcome.state is State.DONE and not _is_redirect(outcome)


def _attempt(outcome: Outcome) -> tuple[int, float, int | None, str | None]:
    error = outcome.detail and outcome.detail.partition("\n")[0]
    return outcome.lease.id, time.time(), outcome.page.status if outcome.page else None, error
