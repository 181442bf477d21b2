import base64
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

from sitecomb.console.wording import plain, skip_remedy
from sitecomb.model.reasons import Reason
from tests.support.reports import page
from tests.support.running import crawl_summary, wait_until
from tests.support.screens import link, shown, texts
from tests.support.server import Answer
from tests.support.workers import tree


def test_the_api_carries_a_run_past_its_page_limit(site, console):
    paths = tree(site, 30)
    run = console.crawl(site.url, max_pages=5, max_depth=None)
    for wrong in ({"max_pages": 3}, {"max_pages": -1}, {"max_depth": 2}):
        assert console.post(f"/api{run}/resume", wrong).status == 422

    assert console.post(f"/api{run}/resume", {"max_pages": 12}).json()["phase"] in ("starting", "running")
    console.wait_for(run, "limited")
    assert console.json(run)["pulse"]["done"] == 12
    console.post(f"/api{run}/resume")
    console.wait_for(run, "finished")
    assert sorted(site.pages()) == paths


def test_a_failed_run_says_why_in_the_list_and_on_its_page(site, console):
    crawl_summary(site.url)
    [row] = texts(shown(console, "/"), "#projects tbody tr")
    assert "failed" in row
    assert "the server answered 404" in row
    results = shown(console, f"/projects/{site.host}/runs/1")
    assert texts(results, ".diagnosis h2") == ["The start page was not found"]
    assert "Run scripts" not in results.get()
    assert console.json(f"/projects/{site.host}/runs")[0]["has_failed"]


def test_the_same_crawl_asked_for_twice_is_one_run_and_an_older_run_leads_to_it(site, console):
    tree(site, 300, delay=0.2)
    crawl_summary(site.url, max_pages=1)
    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(lambda _: console.submit(url=site.url, max_depth=""), range(2)))
    run = f"/projects/{site.host}/runs/2"
    assert [each.headers.get("location") for each in answers] == [run, run]

    older = f"/projects/{site.host}/runs/1"
    assert link(shown(console, older), "Open run 2") == run
    assert "once run 2 has ended" in console.post(f"/api{older}/resume").json()["error"]


def test_a_login_in_the_address_is_asked_for_again_as_a_login(site, console):
    secret = "Basic " + base64.b64encode(b"ann:pa:ss").decode()
    site["*"] = lambda hit: page(hit.path, "/a") if hit.headers.get("authorization") == secret else Answer(status=401)
    run = console.crawl(f"http://ann:pa:ss@{site.host}/", max_pages=1)
    assert "Password" in texts(shown(console, run), "#going-on label")

    refused = console.post(f"/api{run}/resume")
    assert refused.status == 422
    assert "a login is never stored" in refused.json()["error"]
    typed = urlencode({"user": "ann", "password": "pa:ss"})
    assert console.ask("POST", f"{run}/resume", typed, {"Authorization": f"bearer {console.token}"}).status == 303
    console.wait_for(run, "finished")
    assert console.json(f"{run}/summary")["ok"] == 2


def test_the_form_is_filled_in_again_from_a_run(site, console):
    site["/"] = page("Home")
    crawl_summary(site.url, max_depth=3, exclude=["*.pdf", "/old/**"], delay=0.01, ignore_robots=True)
    results = shown(console, f"/projects/{site.host}/runs/1")
    for button, url in (("Crawl again", site.url), ("Crawl another URL", "")):
        form = shown(console, link(results, button))
        values = {each.attrib["name"]: each.attrib["value"] for each in form.css("#crawl input[value]")}
        assert {"url": url, "max_depth": "3", "delay": "0.01", "max_pages": ""}.items() <= values.items()
        assert set(form.css("#exclude::text").get().split()) == {"*.pdf", "/old/**"}
        assert form.css("#ignore_robots[checked]")


def test_skipped_urls_are_shown_in_plain_words_with_what_to_do(site, console):
    site.update({"/": page("Home", "/a"), "/a": page("A", "/b", "/c")})
    crawl_summary(site.url, max_depth=1)
    results = shown(console, f"/projects/{site.host}/runs/1")
    assert texts(results, "#skipped td") == ["Past the depth limit", "Raise “Max depth”, or leave it empty", "2"]
    [whole] = texts(results, "main")
    assert "--" not in whole
    assert "too-deep" not in whole


def test_a_flag_is_named_by_its_field_but_an_address_is_left_alone():
    assert not [reason for reason in Reason if "--" in skip_remedy(reason)]
    assert plain("see http://a.test/--delay (--delay)") == "see http://a.test/--delay (“Seconds between requests”)"


def test_a_host_that_is_down_is_shown_with_what_to_do(site, console):
    paths = tree(site, 40)
    site.update(dict.fromkeys(paths[1:], Answer(status=503)))
    site["/"] = [page("Home", *paths), Answer(status=503)]
    crawl_summary(site.url, max_outage=0, retries=0)
    run = f"/projects/{site.host}/runs/1"
    [notice] = texts(shown(console, run), ".diagnosis")
    assert f"{site.host} is down" in notice
    assert "resume" in notice.lower()

    tree(site, 40)
    console.post(f"/api{run}/resume")
    wait_until(lambda: console.json(run)["phase"] == "finished")
    assert console.json(run)["troubles"] == []


def test_the_api_refuses_in_json(console):
    refused = console.ask("GET", "/api/projects")
    assert (refused.status, refused.headers["www-authenticate"]) == (401, "Bearer")
    assert "needs its token" in refused.json()["error"]
