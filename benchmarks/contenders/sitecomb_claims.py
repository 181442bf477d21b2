"""Print the milliseconds that a claim and a commit of 32 requests take in a queue of some length."""

import json
import statistics
import sys
import time

from sitecomb import Request
from sitecomb.model.outcome import Outcome
from sitecomb.model.request import NewRequest, QueueType, State
from sitecomb.model.response import PageRecord
from sitecomb.model.run import Job, Run, Settings, Starts
from sitecomb.store.projects import open_store
from sitecomb.store.values import Want

HOSTS, BATCH, TURNS = 100, 32, 500
storage, size = sys.argv[1], int(sys.argv[2])


def new(number):
    scattered = number * 2654435761 % 2**32  # so that a new URL lands anywhere in the index
    return NewRequest(Request(f"http://host{number % HOSTS}.test/articles/{scattered:x}"))


with open_store(storage, f"queue-{size}", create=True) as store:
    run = Run(Job(Starts("", 0, "")), Settings(), [], time.time())
    store.begin_run(run, map(new, range(size)), [])
    claims, commits, following = [], [], size
    for turn in range(TURNS):
        began = time.perf_counter()
        [leases] = store.claim(run.id, [Want(f"host{turn % HOSTS}.test", QueueType.NEW, BATCH, {"": BATCH})])
        claims.append(time.perf_counter() - began)
        outcomes = []
        for lease in leases:  # each finds one new link and two known ones, so the queue keeps its length
            new_requests = [new(following), new(following * 7 % size), new(following * 13 % size)]
            record = PageRecord(200, "text/html", time.time(), 0.1, "[]")
            outcomes.append(
                Outcome(lease, State.DONE, page=record, body=b"<p>words</p>" * 400, new_requests=new_requests)
            )
            following += 1
        began = time.perf_counter()
        assert store.commit(run.id, outcomes).queued == BATCH
        commits.append(time.perf_counter() - began)
print(json.dumps([1000 * statistics.mean(times) for times in (claims, commits)]))
