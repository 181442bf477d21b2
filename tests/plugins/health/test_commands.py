"""Real sockets and real time: the commands, workers and the console."""

import asyncio
import time
from pathlib import Path

import pytest

from benchmarks.nginx import find_nginx, serving
from sitecomb import HostTrouble, Options, Progress, crawl_site
from sitecomb.cli import terminal
from sitecomb.model.stats import Condition
from tests.support.running import crawl_summary, read_lines, sitecomb, wait_until
from tests.support.server import Answer, links
from tests.support.workers import tree


class Faulty:
    """A site of 40 pages that gives one `answer` for every URL once it has had so many requests, until `mend`."""

    def __init__(self, site, answer, after=15):
        tree(site, 40)
        self.site = site
        self.answer = answer
        self._pages = site.routes
        self._after = after
        site.routes = {"*": self._route}

    def mend(self):
        self.answer = None

    def _route(self, hit):
        is_faulty = self.answer and len(self.site.hits) > self._after
        return self.answer if is_faulty else self._pages.get(hit.path)


def command(site, *more):
    return "crawl", site.url, "--project", "p", "-o", "pages.jsonl", *more


def test_a_blocked_command_exits_1_and_status_says_why(site):
    Faulty(site, Answer(status=403))
    result = sitecomb(*command(site))
    assert result.returncode == 1
    assert f"sitecomb: {site.host} is blocked: it answers 403" in result.stderr
    assert "Blocked since" in sitecomb("status").stdout


@pytest.mark.parametrize(("good_runs", "status"), [(1, 1), (2, 0)])
def test_diff_says_first_that_the_latest_run_is_blocked(site, good_runs, status):
    faulty = Faulty(site, None, after=0)
    for _ in range(good_runs):
        crawl_summary(site.url, project="p")
    faulty.answer = Answer(status=403)
    crawl_summary(site.url, project="p")

    result = sitecomb("diff", "p")
    assert f"{site.host} is blocked" in (result.stdout + result.stderr).splitlines()[0]
    assert result.returncode == status
    assert sitecomb("diff", "p", "--fail-on", "any").returncode == 1


def test_the_progress_line_names_the_host_in_the_worst_trouble(capsys, monkeypatch):
    monkeypatch.setattr(terminal, "_PLAIN_INTERVAL", 0)
    troubles = [HostTrouble("a.test", Condition.DOWN, "", 0), HostTrouble("b.test", Condition.SLOWED, "", 0)]
    terminal.ProgressLine().show(Progress(1, 0, 2, troubles))
    assert capsys.readouterr().err.endswith("; down: a.test, and 1 more in trouble\n")


def test_a_host_that_is_down_holds_up_no_other(sites):
    down = Faulty(sites(), Answer(status=502)).site
    other = sites("127.0.0.2")
    tree(other, 30, delay=0.05)
    summary = crawl_summary([down.url, other.url], max_outage=0)
    assert [trouble.host for trouble in summary.troubles] == [down.host]
    assert len(other.pages()) == 30


def test_workers_leave_a_wall_together_and_resume(site, database):
    faulty = Faulty(site, Answer("<title>Halt</title><p>Wer ist denn da?"))
    blocked = sitecomb(*command(site, "--workers", 2))
    assert "is blocked" in blocked.stderr
    assert "Halt" not in Path("pages.jsonl").read_text()
    faulty.mend()
    assert sitecomb(*command(site, "--workers", 2)).returncode == 0
    assert [record["title"] for record in read_lines("pages.jsonl")] == [""] * 40


def test_a_collapsed_run_of_workers_replaces_nothing(site, database):
    tree(site, 10)
    assert sitecomb(*command(site, "--workers", 2)).returncode == 0
    site["/"] = links("/9", text="Under repair")
    site["/9"] = links("/")
    collapsed = sitecomb(*command(site, "--workers", 2))
    assert collapsed.returncode == 1
    assert "run 2 has collapsed" in collapsed.stderr
    assert len(read_lines("pages.jsonl")) == 10


def test_workers_wait_out_an_outage_with_one_probe_at_a_time(site, database, forked):
    faulty = Faulty(site, Answer(status=502, delay=0.05))
    process = forked.start(*command(site, "--workers", 2))
    wait_until(lambda: "Down since" in sitecomb("status").stdout)
    time.sleep(1)  # for the other worker to find it out too
    known = len(site.hits)
    wait_until(lambda: len(site.hits) >= known + 2)
    assert [hit.at_once for hit in site.hits[known : known + 2]] == [1, 1]
    faulty.mend()
    forked.succeed(process)
    assert [record["status"] for record in read_lines("pages.jsonl")] == [200] * 40


def test_the_consoles_resume_waits_for_a_site_that_is_down(site, console):
    faulty = Faulty(site, Answer(status=403))
    crawl_summary(site.url, project="p", retries=0)
    faulty.answer = Answer(status=502)
    path = "/projects/p/runs/1"
    console.post(f"/api{path}/resume")
    wait_until(lambda: "has been down since" in console.get(path).text)
    faulty.mend()
    console.wait_for(path, "finished")
    stats = console.json(path)["pulse"]
    assert (stats["done"], stats["failed"]) == (40, 0)


@pytest.mark.skipif(not find_nginx(), reason="needs nginx")
def test_nginxs_rate_limit_costs_no_page_and_few_requests(tmp_path):
    (tmp_path / "index.html").write_text(links(*(f"page.html?{number}" for number in range(149))))
    (tmp_path / "page.html").write_text("<p>")
    seen = []
    zone = "limit_req_zone $server_port zone=all:1m rate=50r/s;"
    with serving(tmp_path, tmp_path / "log", "limit_req zone=all burst=5 nodelay;", in_http=zone) as url:
        summary = asyncio.run(crawl_site(url, Options(exhaustive=True), on_progress=seen.append))
    assert summary.ok == 150
    assert "slowed" in {trouble.condition for progress in seen for trouble in progress.troubles}
    assert (tmp_path / "log").read_text().count(" 503\n") < 30
