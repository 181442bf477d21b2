"""What only a store on a server has to do. It passes test_contract.py too."""

import socket
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from benchmarks.postgres import PASSWORD
from sitecomb import (
    Options,
    ProjectBusyError,
    Request,
    SitecombError,
    SitemapEntry,
    StoreError,
    project_names,
    prune_project,
)
from sitecomb.model.outcome import Item, Outcome
from sitecomb.model.request import NewRequest, QueueType, State
from sitecomb.store.postgres.schema import name_of
from sitecomb.store.projects import open_store
from sitecomb.store.values import Want
from tests.store.test_contract import new_run
from tests.support.reports import make_audit, make_sitemap, page
from tests.support.running import crawl
from tests.support.server import redirect, urlset


def make(name="p", storage=None):
    with open_store(storage, name, create=True) as store:
        return store.project


def test_many_processes_may_make_one_schema_at_once(database):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(make, ["p"] * 8)) == ["p"] * 8
    assert project_names(None) == ["p"]


def test_any_name_is_a_project_of_its_own_and_dropping_its_schema_deletes_it(database):
    names = ["a:80", "A:80", "a_80", "é'; DROP SCHEMA x; --", "\\" + "x" * 200, "\\" + "x" * 201]
    assert sorted(map(make, names)) == project_names(None)
    with psycopg.connect(database) as db:
        db.execute(f"DROP SCHEMA {name_of('a:80')} CASCADE")
    assert project_names(None) == sorted(names[1:])


def test_a_store_from_a_newer_release_and_a_database_that_cannot_hold_pages_are_refused(database, postgres):
    make()
    with psycopg.connect(database) as db:
        db.execute(f"""COMMENT ON SCHEMA {name_of("p")} IS '{{"project":"p","version":99}}'""")
    with pytest.raises(StoreError, match=r"newer sitecomb.*upgrade"):
        make()
    with pytest.raises(StoreError, match="LATIN1"):
        make(storage=postgres.new_database("ENCODING LATIN1 LOCALE 'C' TEMPLATE template0"))


def test_one_process_leads_and_a_lost_connection_is_made_again(database):
    with open_store(None, "p", create=True) as first, open_store(None, "p") as second:
        first.lock()
        with psycopg.connect(database) as db:
            db.execute(
                """SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
                   WHERE application_name = 'sitecomb' AND datname = current_database()"""
            )
        assert first.runs.latest() == []
        assert second.is_locked() is True
        with pytest.raises(ProjectBusyError):
            second.lock()


def test_writers_whose_batches_overlap_claim_each_request_once_and_store_each_link_once(database):
    with open_store(None, "p", create=True) as store:
        new_run(store)
        store.add(1, [NewRequest(Request(f"http://h/{n}")) for n in range(40)])

    def work(step):
        claimed = []
        with open_store(None, "p") as store:
            while leases := store.claim(1, [Want("h", QueueType.NEW, 5, {"": 5})])[0]:
                numbers = [(leases[0].id + n * step) % 600 for n in range(60)]
                new_requests = [NewRequest(Request(f"http://h/{n}")) for n in numbers]
                keyed = [Item("d", "{}", str(n % 20)) for n in numbers]
                outcomes = [Outcome(lease, State.DONE, new_requests=new_requests, items=keyed) for lease in leases]
                claimed += [each.lease.request.url for each in store.commit(1, outcomes).accepted]
        return claimed

    with ThreadPoolExecutor(4) as pool, open_store(None, "p") as store:
        claimed = [url for urls in pool.map(work, (1, -1, 7, -7)) for url in urls]
        assert sorted(claimed) == sorted(row.request.url for row in store.pages.rows(1))
        assert store.items.count(1, "d") == 20
        assert store.runs.progress(1).done == len(claimed)
        assert store.runs.progress(1).queued == 0


def test_no_statement_of_a_commit_searches_the_queue(database):
    with open_store(None, "p", create=True) as store, store._db.transaction():
        new_run(store)
        store.add(1, [NewRequest(Request(f"http://h/{n}")) for n in range(3000)])
        for _ in range(5):
            outcomes = []
            for lease in store.claim(1, [Want("h", QueueType.NEW, 20, {"": 20})])[0]:
                moved = Request(f"http://h/{2999 - lease.id}", redirects=(lease.request.url,))
                listed = Request(f"http://h/{1000 + lease.id}", sitemap_entry=SitemapEntry("http://h/"))
                outcomes.append(Outcome(lease, State.DONE, new_requests=[NewRequest(moved), NewRequest(listed)]))
            store.commit(1, outcomes)
        sql = "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname LIKE 'requests%'"
        assert store._db.query(sql)[0][0] < 100 * 30


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:$word@127.0.0.1:$closed/d",
        "postgresql://crawler:$word-wrong@127.0.0.1:$port/postgres",
        "postgres://crawler@127.0.0.1:$port/absent?password=$word",
        "postgresql://crawler:$word@127.0.0.1:$port/postgres",
        "postgresql://crawler:$word@127.0.0.1:$port/postgres?nonsense=1",
        "postgresql://crawler:x@$word@127.0.0.1:$port/postgres",
        "postgresql://crawler:1/$word@127.0.0.1:$port/postgres",
        "postgresql://crawler:$word%zz@127.0.0.1:$port/postgres",
        "postgresql://crawler:$word/postgres",
        "postgresql:/crawler:$word@127.0.0.1/postgres",
        "postgresql+psycopg://crawler:$word@127.0.0.1/postgres",
        "host=127.0.0.1 password=$word",
    ],
)
def test_no_error_holds_the_password(postgres, address, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name, value in {"word": PASSWORD, "port": postgres.port, "closed": closed.getsockname()[1]}.items():
            address = address.replace(f"${name}", str(value))
        with pytest.raises(SitecombError) as raised, open_store(address, "absent"):
            pass
    assert PASSWORD not in f"{raised.value!r} {raised.value.__cause__!r} {Options(storage=address)!r}"
    assert list(tmp_path.iterdir()) == []


def test_the_reports_are_those_of_sqlite(database, site, monkeypatch):
    site.update({"/": page("home", "/a#gone", "/old", "/b?utm_source=x", "/gone"), "/old": redirect("/b")})
    site.update({"/a": page("a", "/b"), "/b": page("b"), "/c": page("c"), "/sitemap.xml": urlset(site("/c"))})
    answers = []
    for storage in (database, "folder"):
        monkeypatch.setenv("SITECOMB_STORAGE", storage)
        records = sorted((each["url"], each["state"], each["depth"]) for each in crawl(site.url).records)
        findings = [(each.code, each.url) for each in make_audit(site.url).findings]
        answers.append((records, findings, prune_project(site.host).kept, make_sitemap(site.url, crawl=False).urls))
    assert answers[0] == answers[1]
