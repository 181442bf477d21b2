import os
import tempfile
import time
from pathlib import Path

import pytest

from sitecomb.processes import supervisor as supervisor_module
from sitecomb.processes.supervisor import Supervisor
from tests.support import supervised
from tests.support.supervised import Report


@pytest.fixture
def supervise(monkeypatch, tmp_path):
    """Makes supervisors, and checks that they leave no files."""
    made = []

    def supervise(**more):
        made.append(Supervisor(supervised.__name__, Report, **more))
        return made[-1]

    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    yield supervise
    for each in made:
        each.close()
    assert list(folder.iterdir()) == []


def next_report(supervisor, key):
    for _ in range(6_000):
        if report := supervisor.poll(key):
            return report
        time.sleep(0.01)
    pytest.fail("the child did not end")


def test_a_child_that_reports_is_not_restarted(supervise):
    supervisor = supervise(restart=True)
    supervisor.start("a", "hello")
    assert next_report(supervisor, "a") == Report(said="hello")
    assert "a" not in supervisor


def test_a_death_is_reported_as_an_error(supervise):
    supervisor = supervise()
    supervisor.start("a", "die")
    assert next_report(supervisor, "a").error == "its process exited with status 3"
    assert "a" not in supervisor


def test_a_child_is_restarted_until_it_has_died_early_too_often(supervise, monkeypatch):
    monkeypatch.setattr(supervisor_module, "_EARLY", 600)
    monkeypatch.setattr(supervisor_module, "_MAX_EARLY_EXITS", 2)
    supervisor = supervise(restart=True)
    supervisor.start("a", "die")

    next_report(supervisor, "a")
    assert "a" in supervisor
    next_report(supervisor, "a")
    assert "a" not in supervisor


def test_a_child_that_lingers_after_its_report_is_ended(supervise, monkeypatch):
    monkeypatch.setattr(supervisor_module, "_GRACE", 1)
    supervisor = supervise()
    supervisor.start("a", "linger")
    assert next_report(supervisor, "a").said == "linger"


def test_killing_one_child_leaves_the_others(supervise):
    supervisor = supervise()
    supervisor.start("a", "hang")
    supervisor.start("b", "hang")
    supervisor.kill("a")
    assert list(supervisor.poll_all()) == []
    assert len(supervisor) == 1
