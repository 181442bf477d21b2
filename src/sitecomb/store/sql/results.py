"""The statements that store what requests leave behind, and drop it again. Each runs inside a transaction."""

import time
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import filterfalse

from msgspec.structs import astuple

from sitecomb.formats.logins import is_login, without_password
from sitecomb.model.outcome import Outcome
from sitecomb.model.request import PAGE_QUEUES, NewRequest, QueueType, Source, State
from sitecomb.store.sql import counts, lineages, queue
from sitecomb.store.sql.columns import PAGE, REQUEST, as_json, pack, request_from, sending_of
from sitecomb.store.sql.database import Database, Insert
from sitecomb.store.sql.redirects import RedirectRows, RedirectRules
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

_TABLES_OF_RUNS = ("anchors", "spellings", "notes", "robots", "cookies", "counts", "troubles")
_DROPPED = "run NOT IN (SELECT id FROM runs)"
# These delete what dropped runs left. They use EXCEPT, since PostgreSQL takes quadratic time over a large NOT IN.
_SWEEP = (
    f"DELETE FROM items WHERE is_superseded AND {_DROPPED}",
    # A request stays while it is the stale fallback (`stand_in`) of a request in a run that is kept.
    f"""DELETE FROM requests WHERE id IN (
            SELECT id FROM requests WHERE {_DROPPED} EXCEPT SELECT stand_in FROM requests WHERE NOT {_DROPPED}
        )""",
    *(f"DELETE FROM {table} WHERE {_DROPPED}" for table in _TABLES_OF_RUNS),
    "DELETE FROM pages WHERE NOT EXISTS (SELECT 1 FROM requests WHERE id = request)",
    "DELETE FROM attempts WHERE NOT EXISTS (SELECT 1 FROM requests WHERE id = request)",
    "DELETE FROM contents WHERE id IN (SELECT id FROM contents EXCEPT SELECT content FROM pages)",
)


def commit(db: Database, run: int, outcomes: Sequence[Outcome], rules: RedirectRules | None) -> Receipt:
    """See `Store.commit`."""
    has_redirects = any(map(_involves_redirect, outcomes))
    if has_redirects:
        db.take_turn(queue.REDIRECTS_TURN)

    accepted = queue.finish(db, outcomes)
    _store_pages(db, accepted)
    _store_lasting_results(db, run, accepted)
    db.insert(_NOTE, [(run, *astuple(note)) for each in accepted for note in each.notes])
    db.insert(_ATTEMPT, [_attempt(each) for each in accepted if each.tried and not _is_final(each)])
    if logins := [each.lease.id for each in accepted if each.lease.request.body and is_login(each.lease.request)]:
        erase_passwords(db, "id = ANY(?)", logins)

    queued, repeats = _store_new_requests(db, run, accepted)
    if rules and has_redirects:
        queued += _apply_redirect_rules(db, run, accepted, rules)

    _count_outcomes(db, run, accepted, queued, repeats)
    if reasons := [each.finish_reason for each in accepted if each.finish_reason]:
        db.execute("UPDATE runs SET finish_reason = coalesce(finish_reason, ?) WHERE id = ?", reasons[0], run)
    return Receipt(accepted, queued)


def rewrite(db: Database, run: int, outcomes: Sequence[Outcome], datasets: Collection[str]) -> int:
    """See `Store.rewrite`."""
    ids = [each.lease.id for each in outcomes]
    lineages.drop_items(db, run, ids, datasets)
    counts.drop(db, run, ids)

    sql = "UPDATE requests SET state = 'done', reason = NULL, detail = NULL WHERE id = ANY(?) AND state != 'done'"
    no_longer_failed = db.execute(sql, ids)
    db.execute_many(
        "UPDATE requests SET meta = ? WHERE id = ?",
        [(as_json(each.lease.request.meta) if each.lease.request.meta else None, each.lease.id) for each in outcomes],
    )
    _store_lasting_results(db, run, outcomes)

    queue.update_counts(db, run, done=no_longer_failed, failed=-no_longer_failed)
    return queue.add_for_later(db, run, [new for each in outcomes for new in each.new_requests])


def drop_runs(db: Database, runs: Collection[int]) -> None:
    """See `Store.drop_runs`."""
    db.execute("DELETE FROM runs WHERE id = ANY(?)", list(runs))
    for statement in _SWEEP:
        db.execute(statement)


def erase_passwords(db: Database, condition: str, *parameters: object) -> None:
    """Erase the bodies that hold a password, among the requests that have ended and meet the condition.

    Such a body is stored only while its request may still be sent.
    """
    sql = f"""SELECT id, {REQUEST} FROM requests
              WHERE {condition} AND sending IS NOT NULL AND state IN ('done', 'failed', 'skipped')"""
    erased = []
    for request_id, *columns in db.query(sql, *parameters):
        request = request_from(columns)
        if request.body and is_login(request):
            erased.append((sending_of(without_password(request)), request_id))

    if erased:
        db.execute_many("UPDATE requests SET sending = ? WHERE id = ?", erased)
        db.shred()


def _store_pages(db: Database, outcomes: Sequence[Outcome]) -> None:
    if with_bodies := [(each.page, each.packed) for each in pack(outcomes) if each.page and each.packed]:
        content_ids = db.keep_contents([packed for _, packed in with_bodies])
        for (record, _), content_id in zip(with_bodies, content_ids, strict=True):
            record.content = content_id

    rows = [(each.lease.id, *astuple(each.page)) for each in outcomes if each.page and each.state is not State.DELAYED]
    db.insert(_PAGE, rows)


def _store_lasting_results(db: Database, run: int, outcomes: Sequence[Outcome]) -> None:
    """Store what a replay gives anew: items, counts, the times of fetches, files and messages."""
    if with_items := [each for each in outcomes if each.items]:
        lineages.add_items(db, run, with_items)
    if with_counts := [each for each in outcomes if each.counts]:
        counts.add(db, run, with_counts)

    fetched = [(each.lease.request.handler, each.fetched) for each in outcomes if each.fetched]
    db.insert(_FETCHED, [(name, last.key, last.at + db.skew, last.began, last.target) for name, last in fetched])
    db.insert(_FILE, [(file.staged, file.name, each.lease.id) for each in outcomes for file in each.files])
    db.insert(_MESSAGE, [(message.uid, as_json(message)) for each in outcomes for message in each.messages])


def _store_new_requests(db: Database, run: int, outcomes: Sequence[Outcome]) -> tuple[int, int]:
    """Returns how many requests were queued, and how many dispatches repeated a request that the run has."""
    new_requests = [new for each in outcomes for new in each.new_requests]
    dispatched = [new for new in new_requests if _is_dispatched(new)]
    if not dispatched:
        return queue.insert(db, run, new_requests), 0

    queued = queue.insert(db, run, dispatched)
    repeats = len(dispatched) - queued
    queued += queue.insert(db, run, filterfalse(_is_dispatched, new_requests))
    return queued, repeats


def _apply_redirect_rules(db: Database, run: int, outcomes: Sequence[Outcome], rules: RedirectRules) -> int:
    redirected = [each for each in outcomes if _involves_redirect(each)]
    return rules(RedirectRows(db, run), redirected) if redirected else 0


def _count_outcomes(db: Database, run: int, outcomes: Sequence[Outcome], queued: int, repeats: int) -> None:
    pages = Counter(each.state for each in outcomes if each.lease.queue_type in PAGE_QUEUES)
    ended = sum(1 for each in outcomes if each.state not in (State.QUEUED, State.DELAYED))
    tried = sum(1 for each in outcomes if each.tried and each.lease.queue_type is QueueType.NEW)
    queue.update_counts(
        db, run, queued=queued - ended, done=pages[State.DONE], failed=pages[State.FAILED], tried=tried, repeats=repeats
    )


def _is_dispatched(new: NewRequest) -> bool:
    """Whether a program asked for this very request, and it was admitted."""
    request = new.request
    return request.source in (Source.DISPATCH, Source.START) and not request.redirects and not new.reason


def _involves_redirect(outcome: Outcome) -> bool:
    return _is_redirect(outcome) or bool(outcome.lease.request.redirects)


def _is_redirect(outcome: Outcome) -> bool:
    return bool(outcome.page and outcome.page.location)


def _is_final(outcome: Outcome) -> bool:
    """A final answer is never replaced, so its row in `pages` is record enough of the attempt."""
    return outcome.state is State.DONE and not _is_redirect(outcome)


def _attempt(outcome: Outcome) -> tuple[int, float, int | None, str | None]:
    status = outcome.page.status if outcome.page else None
    error = outcome.detail and outcome.detail.partition("\n")[0]
    return outcome.lease.id, time.time(), status, error
