"""Reports parse stored pages in the process pool, and checks and fields plug into that."""

import pickle
import subprocess
import sys
from operator import attrgetter

import pytest

from sitecomb import export_pages
from sitecomb.processes.pool import Pool
from sitecomb.reports.audit.checks import CHECKS, RULES
from sitecomb.reports.exports.fields import FIELDS, Field
from tests.support import faulty
from tests.support.reports import make_audit, page
from tests.support.running import crawl, read_lines

pytestmark = pytest.mark.usefixtures("quick_retries")


def map_through_pickle(pool, function, jobs, size):
    """The pool quietly runs a job in the caller if it cannot be pickled, which would only show as lost speed."""
    for job in jobs:
        copied_function, copied_job = pickle.loads(pickle.dumps((function, job)))
        yield pickle.loads(pickle.dumps(copied_function(copied_job)))


def test_every_reader_of_the_audit_can_run_in_another_process(site, sites, monkeypatch):
    faulty.build(site, sites("127.0.0.2"), sites(), True)
    inline = make_audit(site.url, external=True, resources=True, scope="same-domain")

    monkeypatch.setattr(Pool, "map", map_through_pickle)
    assert make_audit(site.url, crawl=False).findings == inline.findings


def test_every_field_can_be_read_in_another_process(site, monkeypatch):
    head = '<meta property="og:title" content="T"><script type="application/ld+json">{"a": 1}</script>'
    site["/"] = page("Home", "/missing", head=head)
    project = crawl(site.url).summary.project
    export_pages(project, "inline.jsonl", fields=FIELDS)

    monkeypatch.setattr(Pool, "map", map_through_pickle)
    export_pages(project, "pooled.jsonl", fields=FIELDS)
    assert read_lines("pooled.jsonl") == read_lines("inline.jsonl")


def test_the_pools_processes_import_neither_the_store_nor_the_engine():
    program = "import sys, sitecomb.reports.readers, sitecomb.reports.audit.page_rules; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    packages = {name.split(".")[1] for name in modules if name.startswith("sitecomb.")}
    assert packages == {"formats", "model", "reports", "system"}


def test_no_two_rules_share_a_code():
    assert len(RULES) == sum(len(check.rules()) for check in CHECKS)


def test_a_new_field_is_one_entry(site, monkeypatch):
    monkeypatch.setitem(FIELDS, "encoding", Field("", html=attrgetter("encoding")))
    site["/"] = page("Home")
    project = crawl(site.url).summary.project

    export_pages(project, "out.jsonl", fields="encoding")
    assert read_lines("out.jsonl") == [{"encoding": "UTF-8"}]
