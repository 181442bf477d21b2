"""A login that ends must cost no page, and replace no good result."""

from pathlib import Path

import pytest

from sitecomb import Crawler, SitecombError, project_status
from tests.support.running import crawl, read_lines, sitecomb
from tests.support.server import Answer, links, redirect, robots

FORM = '<title>Welcome</title><form method="post"><input name="user"><input type="password" name="pw"></form>'
PAGES = [f"/p{number}" for number in range(40)]


class Members:
    """A site whose session `s=1` ends after some pages. `s=2` always works."""

    def __init__(self, site, turn_away, lasts=1000, public=()):
        self.lasts = lasts
        self.turn_away = turn_away
        self.public = public
        site.update({"*": self.answer, "/robots.txt": robots("Disallow: /users/"), "/sitemap.xml": Answer(status=404)})

    def answer(self, hit):
        path = hit.path.partition("?")[0]
        if path.startswith("/sitemap"):
            return Answer(status=404)
        if path in ("/login", "/gate"):
            return Answer(FORM, headers={"Set-Cookie": "s=anonymous"})
        if path == "/hop":
            return redirect("/login")
        self.lasts -= 1
        cookie = hit.headers.get("cookie")
        if cookie == "s=2" or (cookie == "s=1" and self.lasts >= 0) or path in self.public:
            return links(*PAGES, title=path)
        return self.turn_away(hit.path)


WAYS = {
    "with the way back": lambda path: redirect(f"/login?next={path}"),
    "to one address": lambda path: redirect("/gate", 303),
    "by two hops": lambda path: redirect(f"/hop?r={path[1:]}"),
    "where robots may not go": lambda path: redirect("/users/sign_in"),
    "by a meta refresh": lambda path: '<meta http-equiv="refresh" content="0; url=/login">',
    "in place": lambda path: FORM,
}


def command(site, cookie, *more):
    return sitecomb("crawl", site.url, "-H", f"Cookie: {cookie}", "-o", "pages.jsonl", "--project", "p", *more)


def titles():
    return sorted((record["title"] or "") for record in read_lines("pages.jsonl"))


@pytest.mark.parametrize("lasts", [0, 12])
@pytest.mark.parametrize("way", WAYS)
def test_a_lost_login_leaves_the_output_and_the_run_resumes_with_a_new_one(site, way, lasts):
    members = Members(site, WAYS[way])
    command(site, "s=1")
    good = Path("pages.jsonl").read_bytes()

    members.lasts = lasts
    site.hits.clear()
    lost = command(site, "s=1")
    assert lost.returncode == 1
    assert f"the login to {site.host} is lost" in lost.stderr
    assert Path("pages.jsonl").read_bytes() == good
    assert len(set(site.pages()) & set(PAGES)) < len(PAGES)

    resumed = command(site, "s=2")
    assert "Resuming run 2" in resumed.stderr
    assert resumed.returncode == 0
    assert titles() == sorted(["/", *PAGES])


def test_workers_leave_a_lost_login_to_be_resumed(site, database):
    Members(site, WAYS["with the way back"], lasts=12)
    assert command(site, "s=1", "--workers", 2).returncode == 1
    assert command(site, "s=2", "--workers", 2).returncode == 0
    assert titles() == sorted(["/", *PAGES])


def test_a_public_start_page_does_not_hide_the_loss(site):
    Members(site, WAYS["with the way back"], lasts=12, public=["/"])
    assert crawl(site.url, headers={"Cookie": "s=1"}).summary.lost_logins == [site.host]


@pytest.mark.parametrize("way", [*WAYS.values(), lambda path: Answer(FORM, 403)])
def test_pages_that_answered_in_the_last_run_show_a_login_that_ended_before_this_one(site, way):
    members = Members(site, way, public=["/"])
    crawl(site.url, headers={"Cookie": "s=1"})
    members.lasts = 0
    assert crawl(site.url, headers={"Cookie": "s=1"}).summary.lost_logins == [site.host]


def test_a_single_sign_on_is_not_visited_to_see_that_the_login_is_lost(site, sites):
    other = sites("127.0.0.2")
    Members(site, lambda path: redirect(other("/oauth/authorize?state=1")), lasts=12)
    assert crawl(site.url, headers={"Cookie": "s=1"}).summary.lost_logins == [site.host]
    assert other.hits == []


def test_a_cookie_file_that_is_saved_again_carries_the_run_on(site):
    Members(site, WAYS["with the way back"], lasts=12)
    statuses = []
    for value, option in (("1", ["--cookies", "c.txt"]), ("1", []), ("2", ["--cookies", "c.txt"])):
        Path("c.txt").write_text(f"127.0.0.1\tFALSE\t/\tFALSE\t0\ts\t{value}\n")
        statuses.append(sitecomb("crawl", site.url, *option, "-o", "pages.jsonl").returncode)
    assert statuses == [1, 1, 0]
    assert titles() == sorted(["/", *PAGES])


@pytest.mark.parametrize("target", ["/login?next=/p7", "/gate"])
def test_one_page_that_asks_for_a_password_again_fails_alone(site, target):
    Members(site, None)
    crawl(site.url, headers={"Cookie": "s=2"})
    site.update({"/p7": redirect(target), target: FORM})
    crawled = crawl(site.url, headers={"Cookie": "s=2"})
    assert crawled.summary.state == "finished"
    assert crawled.paths(state="failed", reason="logged-out") == ["/p7"]
    assert crawled.ok == sorted({"/", *PAGES} - {"/p7"})


def test_pages_that_only_have_a_password_field_are_pages(site):
    change = '<form><input type="password" name="old"><input type="password" name="new"></form>'
    article = f"<p>{'Roses like sun. ' * 60}</p>{FORM}"
    site.update({"/": redirect("/en/"), "/en/": article + links("/me", "/login"), "/me": redirect("/settings")})
    site.update({"/settings": change, "/login": redirect("/accounts/login/"), "/accounts/login/": FORM})
    crawled = crawl(site.url, bearer="x")
    assert crawled.summary.complete
    assert crawled.ok == ["/accounts/login/", "/en/", "/settings"]


def test_an_anonymous_crawl_takes_a_login_page_as_it_comes(site):
    Members(site, WAYS["to one address"])
    assert crawl(site.url).ok == ["/gate"]


@pytest.mark.parametrize(("arguments", "file"), [(["sitemap"], "sitemap.xml"), (["audit", "-o", "a.html"], "a.html")])
def test_no_report_is_replaced(site, arguments, file):
    members = Members(site, WAYS["with the way back"])
    sitecomb(*arguments, site.url, "-H", "Cookie: s=1")
    good = Path(file).read_bytes()
    members.lasts = 30
    assert sitecomb(*arguments, site.url, "-H", "Cookie: s=1").returncode == 1
    assert Path(file).read_bytes() == good


def test_a_crawler_saves_nothing_of_the_form_and_keeps_its_old_export(site):
    Members(site, WAYS["with the way back"], lasts=0)
    Path("items.jsonl").write_text("good")
    crawler = Crawler(headers={"Cookie": "s=1"})
    crawler.handler(lambda ctx: ctx.save({"title": ctx.page.title}))
    assert crawler.run_sync(site.url).items == 0
    with pytest.raises(SitecombError, match="is lost"):
        crawler.export("items.jsonl")
    assert Path("items.jsonl").read_text() == "good"


def test_a_program_with_a_secret_header_may_still_log_in_where_it_is_sent(site):
    site.update({"/": redirect("/login"), "/login": lambda hit: "Welcome" if hit.body else FORM})
    crawler = Crawler(headers={"X-Staging": "key"})
    crawler.handler(lambda ctx: ctx.submit_form(inside, {"user": "me", "pw": "hush"}))

    @crawler.handler
    def inside(ctx):
        ctx.save({"text": ctx.page.text})

    summary = crawler.run_sync(site.url)
    assert summary.complete
    assert summary.items == 1


@pytest.mark.parametrize(("header", "is_cleared"), [("s=; Max-Age=0", True), ("s=2", False), ("x=; Max-Age=0", False)])
def test_a_cookie_that_the_site_clears_gets_a_warning(site, caplog, header, is_cleared):
    site["/"] = Answer("Hello", headers={"Set-Cookie": header})
    crawl(site.url, headers={"Cookie": "s=1"})
    assert ("has cleared your cookie s" in caplog.text) == is_cleared


def test_a_resume_that_is_refused_keeps_the_record_of_the_lost_login(site):
    Members(site, WAYS["with the way back"], lasts=12)
    command(site, "s=1")
    assert sitecomb("crawl", site.url, "--project", "p").returncode == 2
    assert project_status("p").summary.lost_logins == [site.host]
