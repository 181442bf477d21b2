"""What is learnt is shared by workers, and survives a crash."""

from tests.support.canned import crawl_canned
from tests.support.generated_sites import forum, shop, wiki
from tests.support.running import crawl_summary, sitecomb, wait_until


def test_workers_share_what_they_learn(site, database):
    site["*"] = lambda hit: wiki(hit.path)
    result = sitecomb("crawl", site.url, "--workers", 2)
    assert result.returncode == 0, result.stderr
    assert len({path for path in site.paths() if path.startswith("/wiki/") and "?" not in path}) == 100
    assert sum("edit" in path for path in site.paths()) < 30


def test_postgresql_keeps_tallies_from_run_to_run(database):
    runs = [crawl_canned(lambda target: (forum(target, "visit") or "") + '<a href="http://[x">') for _ in range(2)]
    assert len(runs[1].asked) < len(runs[0].asked)
    assert runs[1].summary.skipped["bad-url"] == 1


def test_a_killed_crawl_goes_on_with_what_it_had_learnt(site, forked):
    site["*"] = lambda hit: shop(hit.path)
    process = forked.start("crawl", site.url, "--concurrency", 1)
    wait_until(lambda: len(site.paths()) > 250)
    process.kill()
    process.wait()

    assert crawl_summary(site.url).state == "finished"
    assert len({path for path in site.paths() if path.startswith("/product/")}) == 200
    assert len(site.paths()) <= 600
