"""Each limit from both sides, as the command, under caps on memory and processor time."""

import gzip
import resource
from itertools import pairwise

import pytest

from sitecomb.model import limits
from tests.support.running import measured, read_lines, sitecomb
from tests.support.server import Answer, index, links, redirect, urlset


def zipped(body):
    return Answer(gzip.compress(body, 1), headers={"Content-Encoding": "gzip"})


def page_size(site, over):
    site["/it"] = zipped(b"<p>".ljust(limits.PAGE_BYTES + over))


def links_on_a_page(site, over):
    site["/it"] = zipped(b"".join(b"<a href=//o.test/%d></a>" % n for n in range(limits.LINKS_A_PAGE + over)))


def nesting(site, over):
    site["/it"] = zipped(b"<div>" * (limits.UNCLOSED_TAGS + over))


def url_length(site, over):
    site["/it"] = links(path := "/".ljust(limits.URL_LENGTH - len(site.origin) + over, "x"))
    site[path] = "long"


def redirects(site, over):
    hops = ["/it", *(f"/hop{n}" for n in range(limits.REDIRECT_HOPS + over))]
    site.update({**dict(zip(hops, map(redirect, hops[1:]), strict=False)), hops[-1]: "there"})


def sitemap_size(site, over):
    start, end = urlset(site("/listed")).encode().partition(b"</urlset>")[:2]
    blanks, rest = divmod(limits.SITEMAP_BYTES + over - len(start + end), limits.MIB)
    parts = [gzip.compress(start), gzip.compress(b" " * limits.MIB) * blanks, gzip.compress(b" " * rest + end)]
    site["/sitemap.xml"] = Answer(b"".join(parts), type="application/gzip")


def sitemap_depth(site, over):
    names = ["/sitemap.xml", *(f"/sitemap{n}.xml" for n in range(limits.SITEMAP_DEPTH + over))]
    site.update({name: index(site(child)) for name, child in pairwise(names)})
    site[names[-1]] = urlset(site("/listed"))


def processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@pytest.mark.parametrize("over", [0, 1])
@pytest.mark.parametrize(
    ("build", "refusal", "most_megabytes"),
    [
        (page_size, "larger than 32 MiB", 400),
        (links_on_a_page, "more than 250,000 links", 500),
        (nesting, "more than 250,000 elements open", 200),
        (url_length, "8,193 characters", 150),
        (redirects, "more than 10 redirects", 150),
        (sitemap_size, "larger than 512 MiB", 150),
        (sitemap_depth, "nested more than 10 deep", 150),
    ],
)
def test_at_a_limit_the_job_works_and_past_it_the_rest_goes_on(site, build, refusal, most_megabytes, over):
    site.update({"/": links("/it", "/other"), "/it": "it", "/other": "other", "/listed": "listed"})
    build(site, over)
    before = processor_seconds()
    result, megabytes = measured("crawl", site.url, "--project", "p")
    seconds = processor_seconds() - before
    sitecomb("export", "p", "-o", "all.jsonl", "--skipped", "--fields", "url,status,error")
    records = {each["url"]: each for each in read_lines("all.jsonl")}
    said = result.stderr + " ".join({str(each["error"]) for each in records.values()})
    assert (refusal in said) == bool(over), result.stderr
    assert records[site("/other")]["status"] == 200, result.stderr
    assert over or result.returncode == 0
    assert megabytes < most_megabytes
    assert seconds < 40
