"""What every store must do."""

import random
import string

import pytest

from sitecomb import Progress, Reason, Request, SitemapEntry
from sitecomb.model.outcome import Fetched, Item, Outcome
from sitecomb.model.request import NewRequest, QueueType, State
from sitecomb.model.response import PageRecord
from sitecomb.model.run import Job, Run, Settings, Starts
from sitecomb.store.projects import open_scratch_store, open_store
from sitecomb.store.values import Want


def new_run(store):
    run = Run(Job(Starts("http://h/", 1, "")), Settings(), ["http://h"], 1.0)
    store.begin_run(run, [], ["http://h/"])
    return run


@pytest.fixture(params=["file", "memory", "postgres"])
def store(request):
    storage = request.getfixturevalue("database") if request.param == "postgres" else "data"
    with open_scratch_store() if request.param == "memory" else open_store(storage, "p", create=True) as store:
        assert new_run(store).id == 1
        yield store


def new(path, reason=None, host="h", **fields):
    return NewRequest(Request(f"http://{host}{path}", **fields), reason)


def claim(store, count=99, queue_type=QueueType.NEW, host="h", run=1, **more):
    return store.claim(run, [Want(host, queue_type, count, {"": count}, **more)])[0]


def paths(leases):
    return [lease.request.url.removeprefix("http://h") for lease in leases]


def done(lease, **more):
    return Outcome(lease, State.DONE, page=PageRecord(200, "text/html", 1.0, 0.1, "[]"), **more)


def test_a_run_comes_back_as_it_was_stored(store):
    run = new_run(store)
    assert store.runs.latest()[-1] == run
    assert store.runs.scope_roots(run.id) == ["http://h/"]


def test_a_request_comes_back_as_it_was_stored(store):
    given = new(
        "/a", meta={"é": [1]}, priority=3, depth=2, sitemap_entry=SitemapEntry("http://h/a"), duplicate_streak=4
    )
    store.add(1, [given])
    assert claim(store)[0].request == given.request


def test_a_url_is_queued_once_for_each_run_and_handler(store):
    assert store.add(1, [new("/a"), new("/a"), new("/a?utm_source=x"), new("/a", handler="other")]) == 2
    store.commit(1, [done(lease) for lease in claim(store)])
    assert store.add(1, [new("/a")]) == 0
    assert store.add(new_run(store).id, [new("/a")]) == 1
    assert [(row.request.url, row.reason) for row in store.pages.merged(1)] == [
        ("http://h/a?utm_source=x", Reason.MERGED)
    ]


def test_claims_go_by_priority_then_depth_then_age_within_one_host(store):
    store.add(
        1, [new("/deep", depth=2), new("/old"), new("/new"), new("/top", priority=9, depth=3), new("/x", host="i")]
    )
    assert paths(claim(store, 1, max_depth=2)) == ["/old"]
    assert paths(claim(store)) == ["/top", "/new", "/deep"]
    assert store.backlog(1, 0).ready == [("i", QueueType.NEW, "")]


def test_a_commit_stores_everything_once(store):
    store.add(1, [new("/a")])
    [lease] = claim(store)
    outcome = done(lease, body=b"<p>", links=["http://h/b"], new_requests=[new("/b")], items=[Item("d", "{}")])
    assert store.commit(1, [outcome]).queued == 1
    assert store.commit(1, [outcome]).accepted == []
    assert store.pages.body(store.pages.row(lease.id).page.content) == b"<p>"
    assert list(store.pages.links([lease.id])) == [(lease.id, ["http://h/b"])]
    assert list(store.items.of(1, "d")) == ["{}"]
    assert store.runs.latest()[0].pages_tried == 1


def test_a_stale_lease_changes_nothing(store):
    store.add(1, [new("/a")])
    [stale] = claim(store)
    assert store.requeue.leased(1) == 1
    [current] = claim(store)
    receipt = store.commit(1, [done(stale, new_requests=[new("/stale")], items=[Item("d", "1")]), done(current)])
    assert [each.lease for each in receipt.accepted] == [current]
    assert claim(store) == []
    assert list(store.items.of(1, "d")) == []


def test_a_commit_that_fails_stores_nothing(store):
    store.add(1, [new("/a")])
    [lease] = claim(store)
    with pytest.raises(TypeError):
        store.commit(1, [done(lease, items=[Item("d", "1")], new_requests=[new("/b", meta={"bad": object()})])])
    assert [row.state for row in store.pages.rows(1)] == [State.LEASED]
    assert list(store.items.of(1, "d")) == []


def test_a_retry_is_a_due_time(store):
    store.add(1, [new("/a")])
    store.commit(1, [Outcome(claim(store)[0], State.DELAYED, due=50.0)])
    early = store.backlog(1, now=49)
    assert early.ready == []
    assert early.due == {QueueType.BEGUN: pytest.approx(50.0)}
    assert store.backlog(1, now=50.1).ready == [("h", QueueType.BEGUN, "")]
    assert claim(store, queue_type=QueueType.BEGUN)[0].attempts == 1


def test_a_skipped_url_can_be_admitted_later_but_not_the_reverse(store):
    store.add(1, [new("/a", Reason.OUT_OF_SCOPE), new("/b")])
    assert [request.url for request in store.pages.out_of_scope(1, "h")] == ["http://h/a"]
    assert store.add(1, [new("/a"), new("/b", Reason.TOO_DEEP)]) == 1
    assert sorted(paths(claim(store))) == ["/a", "/b"]


def test_a_sitemap_entry_joins_a_request_that_a_link_found_first(store):
    store.add(1, [new("/a")])
    store.add(1, [new("/a", sitemap_entry=SitemapEntry("http://h/a", priority=0.3))])
    assert claim(store)[0].request.sitemap_entry.priority == 0.3


def test_a_redirect_moves_its_queued_target_ahead_and_leaves_it_its_meta(store):
    store.add(1, [new("/b", depth=5, meta={"own": 1})])
    store.add(1, [new("/b", depth=1, meta={"other": 1}, redirects=("http://h/a",))])
    [lease] = claim(store, queue_type=QueueType.BEGUN)
    assert lease.request.depth == 1
    assert lease.request.meta == {"own": 1}


def test_a_pause_is_only_ever_made_longer(store):
    store.hosts.pause("h", 20.0)
    store.hosts.pause("h", 10.0)
    assert store.hosts.paused(now=5) == {"h": pytest.approx(20.0)}
    assert store.hosts.paused(now=21) == {}


def test_texts_of_any_length_are_told_apart(store):
    long = "".join(random.Random(1).choices(string.ascii_letters, k=7000))
    assert store.add(1, [new(f"/{long}a"), new(f"/{long}b"), new(f"/{long}a?utm_source=x")], [f"http://h/{long}/"]) == 2
    first, second = claim(store)
    items = [Item("d", "1", f"{long}é\\a"), Item("d", "2", f"{long}é\\b"), Item("d", "3", f"{long}é\\a")]
    store.commit(1, [done(first, items=items, fetched=Fetched(long, 1.0, 1.0, None))])
    assert store.pages.find(1, [second.request.url]) == [second.id]
    assert list(store.items.of(1, "d")) == ["3", "2"]
    assert store.state.last_fetch(long, "").at == pytest.approx(1.0, abs=0.1)


def test_a_nul_spoils_no_batch(store):
    store.add(1, [new("/a")])
    [lease] = claim(store)
    json = r'{"a":"\u0000 \\u0000"}'
    store.commit(1, [Outcome(lease, State.FAILED, Reason.HANDLER, "a\0b", items=[Item("d", json)])])
    assert store.pages.row(lease.id).detail[::2] == "ab"
    assert list(store.items.of(1, "d")) == [json]


def test_no_new_page_is_leased_past_the_limit(store):
    store.add(1, [new(f"/{n}") for n in range(9)])
    wants = [Want("h", QueueType.NEW, 3, {"": 3})]
    [first] = store.claim(1, wants, 4)
    [second] = store.claim(1, wants, 4)
    store.commit(1, [done(first[0]), Outcome(first[1], State.SKIPPED, Reason.ROBOTS, tried=False)])
    assert len(first) == 3
    assert len(second) == 1
    assert len(store.claim(1, wants, 4)[0]) == 1
    assert store.backlog(1, 0).spent == 4


def test_the_counts_follow_the_requests(store):
    store.add(1, [new("/a"), new("/b"), new("/c"), new("/d", Reason.FILTERED)])
    a, b, c = claim(store)
    store.commit(1, [done(a, new_requests=[new("/e")]), Outcome(b, State.FAILED), Outcome(c, State.DELAYED, due=9.0)])
    assert store.runs.progress(1) == Progress(done=1, failed=1, queued=2)
    assert store.requeue.failed(1) == 1
    assert store.runs.progress(1) == Progress(done=1, failed=0, queued=3)


def test_a_long_answer_can_be_read_while_other_questions_are_asked(store):
    store.add(1, [new(f"/{n}") for n in range(1200)])
    assert [store.pages.row(row.id).request.url for row in store.pages.rows(1)] == [
        f"http://h/{n}" for n in range(1200)
    ]
