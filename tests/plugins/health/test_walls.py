import pytest

from sitecomb import Crawler, Options, Spider, schedule
from sitecomb.plugins.health.walls import WallWatch
from sitecomb.store.projects import open_store
from tests.support.running import crawl, crawl_summary
from tests.support.server import Answer, links, redirect
from tests.support.simulation import ORIGIN, WALLS

CHALLENGE = WALLS["challenge"]


def shell(name):
    return f'<title>{name}</title><noscript>{name} needs scripts</noscript><div id="app"></div><script src="a.js">'


@pytest.mark.parametrize("after", [10, 39])
@pytest.mark.parametrize("kind", ["403", "browser check", "challenge with 503"])
def test_no_answer_of_a_wall_counts_as_a_page(rough, kind, after):
    rough.add_tree(40).add_fault(WALLS[kind], after)
    crawled = crawl(rough.url)
    assert (crawled.summary.state, crawled.summary.failed) == ("unfinished", 0)
    assert crawled.summary.done == after


def test_a_blocked_run_says_what_the_owner_can_do(rough):
    rough.add_tree(40).add_fault(WALLS["403"], after=10)
    [problem] = crawl_summary(rough.url).problems
    assert problem.startswith("rough.test is blocked: it answers 403")
    assert "allow this user agent" in problem


@pytest.mark.parametrize("kind", ["403", "foreign check"])
def test_a_wall_is_left_within_30_seconds_even_by_a_slow_crawl(rough, kind):
    wall = rough.add_tree(40).add_fault(WALLS[kind], after=10)
    crawl_summary(rough.url, delay=5)
    assert rough.hits[-1].time - wall.began < 30


@pytest.mark.parametrize("kind", WALLS)
def test_a_blocked_run_is_resumed_as_if_there_had_been_no_wall(rough, kind):
    rough.add_tree(40).add_fault(WALLS[kind], after=10)
    crawl_summary(rough.url)
    rough.faults.clear()
    summary = crawl_summary(rough.url)
    assert (summary.run, summary.complete, summary.done, summary.ok) == (1, True, 40, 40)


NOTICE = "<title>Just a moment...</title><h1>Checking your browser</h1>"


def test_a_first_run_that_gets_only_a_firewalls_notice_is_blocked(rough):
    rough.add_tree(10).add_fault(Answer(NOTICE), after=0)
    [problem] = crawl_summary(rough.url).problems
    assert problem.startswith("rough.test is blocked: it gives only a firewall's page")

    rough.faults.clear()
    assert crawl_summary(rough.url).ok == 10


def test_a_walls_answer_for_robots_txt_is_forgotten_on_resuming(rough):
    rough.add_tree(10).add_fault(Answer(NOTICE), after=0)
    crawl_summary(rough.url)
    rough.faults.clear()
    summary = crawl_summary(rough.url)
    with open_store(Options().storage, summary.project) as store:
        assert store.hosts.robots(summary.run, ORIGIN) is None


def test_a_site_that_only_sounds_like_a_wall_is_accepted_once_and_for_all(rough):
    rough.routes["/"] = NOTICE
    crawl_summary(rough.url)
    assert crawl_summary(rough.url, refetch=True).complete
    assert crawl_summary(rough.url).complete


@pytest.mark.parametrize("page", [f'{NOTICE}<a href="/about">About</a>', shell("Captcha maker"), "<p>Are you a human?"])
def test_a_first_page_that_speaks_of_checks_is_no_wall(rough, page):
    rough.routes["/"] = page
    assert crawl_summary(rough.url).complete


def test_links_that_only_a_wall_had_are_not_fetched_later(rough):
    rough.add_tree(40).add_fault(Answer(links("/", "/p/1", "/why", title="Halt", text="Wer da?")), after=10)
    crawl_summary(rough.url)
    rough.faults.clear()
    crawled = crawl(rough.url)
    assert len(crawled.paths(state="done")) == 40


def test_a_crash_just_after_a_wall_is_noticed_leaves_none_of_its_answers(rough, monkeypatch):
    rough.add_tree(40).add_fault(WALLS["403"], after=10)
    with monkeypatch.context() as crash:
        crash.setattr(WallWatch, "after_commit", lambda self, outcomes: None)
        assert crawl_summary(rough.url, concurrency=1).done > 10
    rough.faults.clear()
    assert crawl_summary(rough.url).ok == 40


@pytest.mark.parametrize("kind", WALLS)
def test_a_wall_from_the_start_of_a_second_run_is_known_by_the_last_run(rough, kind):
    rough.add_tree(10, with_sitemap=True).routes["/"] = links("/p/1", title="Few links")
    crawl_summary(rough.url)
    rough.add_fault(WALLS[kind], after=0)
    blocked = crawl_summary(rough.url)
    assert (blocked.state, blocked.done) == ("unfinished", 0)

    rough.faults.clear()
    assert crawl_summary(rough.url).ok == 10  # some of them only the sitemap lists


@pytest.mark.parametrize("kind", ["challenge", "challenge with 503"])
def test_a_challenge_header_is_a_block_even_with_no_control_page(rough, kind):
    rough.add_tree(10).add_fault(WALLS[kind], after=0)
    assert "is blocked: it answers with a challenge (cf-mitigated: challenge)" in crawl_summary(rough.url).problems[0]


def test_one_challenged_page_fails_alone(rough):
    rough.add_tree(20).routes["/p/15"] = CHALLENGE
    crawled = crawl(rough.url)
    assert crawled.summary.state == "finished"
    assert crawled.paths(reason="blocked") == ["/p/15"]


def test_a_list_is_finished_without_a_host_that_only_ever_challenges(rough):
    rough.routes = {"/": "<p>Welcome", "*": CHALLENGE}
    summary = crawl_summary([rough.url, *(f"http://walled.test/{number}" for number in range(50))])
    assert (summary.state, summary.ok, summary.failed) == ("finished", 1, 50)
    assert len(rough.hits) < 25


@pytest.mark.parametrize(
    "answer", [Answer(status=403), Answer(status=401), Answer("<title>Sorry</title><p>No such page")]
)
def test_a_members_area_or_a_run_of_soft_404s_is_no_wall_and_costs_few_requests(rough, answer):
    rough.add_tree(10).add_area("members", 150, answer)
    summary = crawl_summary(rough.url, discover_sitemaps=False)
    assert (summary.complete, summary.done) == (True, 160)
    assert len(rough.hits) < 175


def test_a_wall_that_comes_in_the_middle_of_a_members_area_is_noticed(rough):
    rough.add_tree(2).add_area("members", 150, Answer(status=403))
    rough.routes["/members/60"] = lambda headers: rough.add_fault(WALLS["403"], after=0).answer
    assert crawl_summary(rough.url).state == "unfinished"


@pytest.mark.parametrize("names", [("App", "App"), ("App", "New app"), ("Just a moment", "Just a moment")])
def test_an_app_with_one_shell_for_every_url_is_no_wall(rough, names):
    rough.add_tree(20, with_sitemap=True)
    for name in names:
        rough.routes = {"/sitemap.xml": rough.routes["/sitemap.xml"], "*": shell(name)}
        summary = crawl_summary(rough.url)
        assert (summary.complete, summary.ok) == (True, 20)


def test_a_site_that_was_really_redesigned_is_no_wall(rough):
    crawl_summary(rough.add_tree(20, with_sitemap=True).url)
    menu = " ".join(f"menu{letter}" for letter in "abcdefghijklmnopqrstuvwxyz")
    rough.routes = {"/sitemap.xml": rough.routes["/sitemap.xml"], "*": links("/new", title="Shop", text="Not found")}
    rough.routes["/"] = links("/new", "/other", title="Shop", text=f"{menu} Welcome")
    assert crawl_summary(rough.url).complete


def test_refetch_accepts_a_site_that_has_become_one_page(rough):
    crawl_summary(rough.add_tree(10).url)
    rough.routes = {"*": links(title="Closed", text="Thank you for all the years")}
    assert crawl_summary(rough.url).state == "unfinished"
    assert crawl_summary(rough.url, refetch=True).complete


def test_a_control_page_gets_the_programs_own_headers(rough):
    rough.routes["/"] = lambda headers: links(*range(10)) if "authorization" in headers else Answer(status=403)
    rough.routes["*"] = Answer(status=403)
    crawler = Crawler()
    crawler.handler(lambda ctx: ctx.enqueue_links())
    crawler.before_request(lambda request: request.headers.update(authorization="Bearer t"))
    assert crawler.run_sync(rough.url).state == "finished"


def test_a_spider_that_asks_for_403s_gets_them(rough):
    class Checker(Spider):
        project = "checker"

        def start(self, ctx):
            ctx.dispatch(self.page, rough.url)

        @schedule.handle_non_200(403)
        def page(self, ctx):
            ctx.save({"status": ctx.response.status})
            ctx.enqueue_links()

    rough.add_tree(6).add_fault(WALLS["403"], after=1)
    summary = Checker().run_sync()
    assert (summary.complete, summary.items) == (True, 6)


@pytest.mark.parametrize("kind", ["403", "foreign check"])
def test_a_wall_leaves_a_spider_no_item_and_no_fresh_page(rough, kind):
    class Titles(Spider):
        project = "titles"

        def start(self, ctx):
            for number in range(1, 20):
                ctx.dispatch(self.page, f"{ORIGIN}/p/{number}")

        @schedule.age(days=1)
        def page(self, ctx):
            ctx.save({"title": ctx.page.title})

    rough.add_tree(20).add_fault(WALLS[kind], after=8)
    blocked = Titles().run_sync()
    assert (blocked.items, blocked.failed) == (8, 0)
    rough.faults.clear()
    assert Titles().run_sync().items == 19


def test_a_members_area_that_redirects_to_its_login_is_no_wall(rough):
    rough.add_tree(10).add_area("members", 30, redirect("/login"))
    rough.routes["/login"] = "<p>Who are you?"
    assert crawl_summary(rough.url).complete


def test_a_cookie_check_that_every_page_leads_to_is_no_wall(rough):
    def check(path):
        if path.startswith("/check"):
            has_cookie.append(True)
            return redirect(path.partition("?to=")[2])
        return Answer(rough.routes.get(path, "")) if has_cookie else redirect(f"/check?to={path}")

    has_cookie = []
    rough.add_tree(60).add_fault(check, after=30)
    assert crawl_summary(rough.url).ok == 60


def test_the_views_of_a_list_that_changes_during_the_crawl_are_no_wall(rough):
    def listing(headers):
        fruit = "apples pears plums" if len(rough.hits) < 15 else "figs dates limes lemons quinces"
        return links(title="Fruit", text=f"Here is all that we have in the shop this week: {fruit}")

    rough.routes = {"*": listing}
    assert crawl_summary([f"{ORIGIN}/list/{number}" for number in range(30)], discover_sitemaps=False).complete


def test_a_wall_is_noticed_when_every_request_has_a_session_and_headers(rough):
    class Visitor(Spider):
        project = "visitor"

        def start(self, ctx):
            for number in range(1, 20):
                ctx.dispatch(self.page, f"{ORIGIN}/p/{number}", session="a", headers={"accept": "text/html"})

        def page(self, ctx):
            pass

    rough.add_tree(20).add_fault(WALLS["403"], after=8)
    assert [each.condition for each in Visitor().run_sync().troubles] == ["blocked"]
