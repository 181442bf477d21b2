"""`--pdf`: PDFs in a crawl, and in what is read from it."""

import csv
from pathlib import Path

import pytest

from sitecomb import Crawler, RequestError, UsageError, export_pages, get_page, search_project
from sitecomb.model import limits
from tests.support.pdfs import guide, pdf, served
from tests.support.reports import make_audit
from tests.support.running import crawl_summary, read_lines, sitecomb
from tests.support.server import Answer, links

MARKDOWN = "# Garden guide\n\nPlant the tulips in autumn.\n\nWater the roses daily."


@pytest.fixture(autouse=True)
def garden(site):
    site.update({"/": links("/guide.pdf#page=2"), "/guide.pdf": served(guide())})


def crawl(site, **options):
    return crawl_summary(site.url, **{"project": "p", "pdf": True, **options})


def exported(**options):
    export_pages("p", "out.jsonl", **options)
    return [record for record in read_lines("out.jsonl") if ".pdf" in record["url"]]


@pytest.mark.parametrize("media_type", ["application/pdf", "application/octet-stream", None])
def test_a_pdf_has_a_title_text_and_markdown(site, media_type):
    site["/guide.pdf"] = served(guide(), type=media_type)
    crawl(site, content="h1")  # the site's selectors are not for its PDFs
    [record] = exported(fields="url,title,text,markdown")
    assert record["title"] == "Garden guide"
    assert record["markdown"] == MARKDOWN
    assert record["text"].endswith("Water the roses daily.")


def test_chunks_and_hits_have_their_page(site):
    crawl(site)
    assert [(each["page"], each["url"], each["headings"]) for each in exported(chunks=True)] == [
        (1, site("/guide.pdf#page=1"), ["Garden guide"]),
        (2, site("/guide.pdf#page=2"), ["Garden guide"]),
    ]
    assert [hit.url for hit in search_project("p", "roses").hits] == [site("/guide.pdf#page=2")]


def test_a_table_of_chunks_has_a_column_for_the_page(site):
    crawl(site)
    export_pages("p", "out.csv", chunks=True)
    with Path("out.csv").open() as file:
        assert [row["page"] for row in csv.DictReader(file) if ".pdf" in row["url"]] == ["1", "2"]


def test_an_edit_replaces_the_chunk_of_its_page(site):
    crawl(site)
    site["/guide.pdf"] = served(guide("Prune them in March."))
    crawl(site)
    update = exported(chunks=True, since_run=1)
    assert [each.get("text", "deleted") for each in update] == ["Prune them in March.", "deleted"]


def test_an_unchanged_pdf_is_downloaded_once_for_its_text(site):
    tagged = served(guide(), headers={"ETag": '"1"'})
    site["/guide.pdf"] = lambda hit: Answer(status=304) if "if-none-match" in hit.headers else tagged
    crawl(site, pdf=False)
    crawl(site)
    crawl(site)
    assert ["if-none-match" in hit.headers for hit in site.hits if hit.path == "/guide.pdf"] == [False, False, True]
    assert exported(fields="url,markdown")[0]["markdown"] == MARKDOWN


def test_a_pdf_that_is_saved_is_read_too(site):
    crawl(site, download="*.pdf")
    [record] = exported(fields="url,markdown,file")
    assert record["markdown"] == MARKDOWN
    assert next(Path("sitecomb-data").rglob("guide.pdf")).read_bytes() == guide()


def test_a_pdf_that_cannot_be_read_keeps_its_reason_and_its_earlier_chunks(site):
    crawl(site)
    site["/guide.pdf"] = served(pdf(""))
    assert crawl(site).failed == 0
    [record] = exported(fields="url,status,reason,error")
    assert (record["status"], record["reason"]) == (200, "unreadable")
    assert record["error"] == "the PDF was not read: it has no text, so it may be scanned"
    assert exported(chunks=True, since_run=1) == []


def test_a_pdf_past_the_limit_is_not_read(site, monkeypatch):
    monkeypatch.setattr(limits, "PDF_BYTES", 100)
    crawl(site)
    assert exported(fields="url,reason")[0]["reason"] == "too-large"


def test_the_audit_does_not_judge_a_pdf_as_a_page(site):
    crawl(site)
    findings = make_audit(site.url, project="p", crawl=False).findings
    assert [finding for finding in findings if "guide.pdf" in finding.url] == []


def test_an_export_says_how_to_get_the_text(site):
    crawl(site, pdf=False)
    assert "crawl with --pdf" in sitecomb("export", "p", "--chunks", "-o", "out.jsonl").stderr


async def test_get_reads_a_pdf(site):
    assert (await get_page(site("/guide.pdf"))).markdown == MARKDOWN

    site["/guide.pdf"] = served(b"%PDF-1.4")
    with pytest.raises(RequestError, match="damaged"):
        await get_page(site("/guide.pdf"))


async def test_a_crawler_is_refused_the_option(site):
    crawler = Crawler(pdf=True)
    crawler.handler(lambda ctx: None)
    with pytest.raises(UsageError, match="crawl_site"):
        await crawler.run(site.url)
