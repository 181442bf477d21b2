"""A `sitecomb.toml`, in commands and on a schedule."""

import json
import time
from pathlib import Path

import pytest

from sitecomb import Options, ProjectFile, ScheduledAudit, UsageError
from tests.support.reports import page, write_files
from tests.support.running import sitecomb, wait_until
from tests.support.server import Answer

WEEK = 7 * 24 * 3600


def project_file(text):
    Path("sitecomb.toml").write_text(text)
    return ProjectFile()


def test_options_come_with_their_types_paths_and_variables(monkeypatch):
    monkeypatch.setenv("TOKEN", "t0")
    text = 'site = "h.test"\nmax-pages = 5\ndelay = 1\nrender = "auto"\nbearer = "${TOKEN}"\nca_bundle = "ca.pem"'
    write_files(".", {"blog/sitecomb.toml": text})
    options = ProjectFile("blog/sitecomb.toml").options()
    assert (options.max_pages, options.delay, options.render, options.ca_bundle) == (5, 1, "auto", "blog/ca.pem")
    assert options.headers == {"authorization": "Bearer t0"}


def test_ignored_findings_have_their_patterns():
    file = project_file('[ignore]\nno-sitemap = true\norphan = false\nbroken-link = ["/a/**", "re:b"]')
    assert file.audit_arguments() == {"ignore": ("no-sitemap", "broken-link:/a/**", "broken-link:re:b")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_page = 5", "no key 'max_page': did you mean max_pages"),
        ("[crawl]\ndelay = 1", "at the top of the file"),
        ("[ignore]\ncron = '@weekly'", "at the top of the file"),
        ("external = 'no'", "write it like external = true"),
        ("max_pages = 0", "max_pages: .* at least 1"),
        ("delay = ", "not TOML.*line 1|not TOML.*end of document"),
        ("bearer = 'hunter2'", "bearer holds a secret"),
        ("proxy = 'http://me:hunter2@h.test'", "proxy holds a secret"),
        ("headers = { Cookie = 'a=hunter2' }", "headers holds a secret"),
        ("bearer = '${TOKEN}'", "need the site"),
        ("base_url = '${SITECOMB_UNSET}'", "variable SITECOMB_UNSET"),
    ],
)
def test_a_wrong_file_gets_a_clear_error(text, message):
    with pytest.raises(UsageError, match=f"^sitecomb.toml: .*({message})") as error:
        project_file(text).audit_arguments()
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(("flags", "status"), [([], 1), (["--fail-on", "never"], 0), (["--ignore", "*:/b"], 0)])
def test_audit_takes_the_file_and_flags_win(site, flags, status):
    site["/"] = page("Home", "/a", "/b")
    project_file(f'site = "{site("/")}"\nfail_on = "error"\nnotify = "${{UNSET}}"\n[ignore]\nbroken-link = "/a"')
    assert sitecomb("audit", *flags).returncode == status


def test_another_site_gets_neither_the_options_nor_the_credentials(sites):
    own, other = sites(), sites()
    other.update({"/": page("Home", "/a"), "/a": page("A")})
    project_file(f'site = "{own("/")}"\nmax_pages = 1\nbearer = "${{PATH}}"\nstorage = "kept"')

    assert "is not used" in sitecomb("crawl", other("/")).stderr
    assert not any("authorization" in hit.headers for hit in other.hits)
    assert len(sitecomb("export", other("/")).stdout.splitlines()) == 2  # it finds the file's storage


class Routine:
    """A weekly audit whose clock the test moves."""

    def __init__(self, sites):
        self.site, self.receiver = sites(), sites()
        self.site["/"] = page("Home", "/first")
        self.posts = []
        self.receiver["/hook"] = lambda hit: self.posts.append(json.loads(hit.body)) or Answer("")
        self.now = time.time()
        project_file(f'site = "{self.site("/")}"\ncron = "@weekly"\nonly = "links"\nretries = 0\nmax_outage = 0')

    def after(self, seconds, posts):
        """Start the scheduler that much later, and return its audit once there are so many posts in all."""
        self.now += seconds
        with ScheduledAudit(options=Options(notify=self.receiver("/hook")), clock=lambda: self.now) as schedule:
            audit = schedule.step()
            wait_until(lambda: len({post["id"] for post in self.posts}) == posts, 10)
        return audit


def test_a_weekly_audit_posts_only_what_is_new(sites):
    routine = Routine(sites)
    assert routine.after(0, posts=1)
    assert routine.after(0, posts=1) is None
    assert not routine.after(WEEK, posts=1).new_findings

    routine.site["/"] = page("Home", "/first", "/second")
    routine.after(3 * WEEK, posts=2)
    assert [finding["url"] for finding in routine.posts[-1]["findings"]] == [routine.site("/second")]


def test_a_failed_audit_is_posted_and_leaves_the_baseline(sites):
    routine = Routine(sites)
    routine.after(0, posts=1)
    routine.site["/"] = Answer("", 404)
    assert routine.after(WEEK, posts=2) is None
    assert routine.posts[-1]["event"] == "failed"

    routine.site["/"] = page("Home", "/first")
    assert not routine.after(WEEK, posts=2).new_findings


@pytest.mark.parametrize("text", ["site = 'h.test'", "site = 'h.test'\ncron = 'mon'", "cron = '@weekly'"])
def test_a_schedule_refuses_a_slip_at_once(text):
    project_file(text)
    with pytest.raises(UsageError, match="cron"):
        ScheduledAudit()
