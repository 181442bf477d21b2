"""`sitecomb mcp`, through the SDK's own client."""

import json
import os
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.support.fork_server import COMMAND
from tests.support.manual import NAMES, Manual, chapter
from tests.support.server import Answer


class ToolFailedError(Exception):
    pass


@asynccontextmanager
async def serving(*options):
    """Start the server. Yield the client, and a function that calls a tool."""
    command, *arguments = *COMMAND, "mcp", *options
    async with Client(StdioServerParameters(command=command, args=arguments, env=dict(os.environ))) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            if result.is_error:
                raise ToolFailedError(result.content[0].text)
            return json.loads(result.content[0].text)

        yield client, call


async def crawl(call, site, **options):
    started = await call("start_crawl", url=site.url, **options)
    return await call("watch_crawl", project=started["project"], wait=45)


async def test_a_model_crawls_a_site_and_asks_about_it(site):
    Manual(site).link_to(*NAMES, "missing")
    project = site.host
    async with serving("--allow-private") as (_, call):
        assert (await crawl(call, site))["phase"] == "finished"
        assert [each["project"] for each in (await call("list_crawls"))["crawls"]] == [project]
        assert (await call("list_pages", project=project, count=2))["total"] == 8

        [hit] = (await call("search", project=project, words='"usage of b"'))["hits"]
        assert hit["url"] == site("/b#usage")
        assert (await call("read_page", project=project, url=hit["url"]))["markdown"].startswith("# Chapter b")
        with pytest.raises(ToolFailedError, match="404"):
            await call("read_page", project=project, url=site("/missing"))

        [finding] = (await call("audit", project=project, code="broken-link"))["findings"]
        assert finding["url"] == site("/missing")

        site["/a"] = chapter("a", "Call it twice.")
        await crawl(call, site)
        assert [change["url"] for change in (await call("diff", project=project))["changes"]] == [site("/a")]

        assert (await crawl(call, site, max_pages=2))["phase"] == "limited"


async def test_a_long_page_comes_in_parts_of_one_answer(site):
    paragraphs = [f"Paragraph {number} says a few words." for number in range(1500)]
    site["/"] = Answer("<main><p>" + "<p>".join(paragraphs))
    site["/parts"] = "<main>" + "".join(f"<h2 id=é{number}>{number}</h2><p>{'word ' * 3000}" for number in range(3))
    site["/empty"] = "<div id=root></div>"
    async with serving("--allow-private") as (_, call):
        parts = [await call("get_page", url=site.url)]
        while start := parts[-1]["next_start"]:
            parts.append(await call("get_page", url=site.url, start=start))
        assert (await call("get_page", url=site("/parts#%C3%A92")))["markdown"].startswith("## 2\n")
        with pytest.raises(ToolFailedError, match="has no text"):
            await call("get_page", url=site("/empty"))

    assert len(parts) == 3
    assert "".join(part["markdown"] for part in parts) == "\n\n".join(paragraphs)
    assert site.pages() == ["/", "/parts", "/empty"]


async def test_by_default_the_tools_reach_nothing_of_this_machine(site):
    Path("secret.html").write_text("<p>Secret")
    refused = [
        ("get_page", {"url": site.url}, "private address"),
        ("start_crawl", {"url": site.url}, "--allow-private"),
        ("get_page", {"url": Path("secret.html").absolute().as_uri()}, "http"),
        ("start_crawl", {"url": "./"}, "url"),
        ("start_crawl", {"url": site.url, "max_pages": 10_001}, "max_pages"),
        ("search", {"project": "../secret.html", "words": "secret"}, "there is no project"),
    ]
    async with serving() as (client, call):
        for tool, arguments, complaint in refused:
            with pytest.raises(ToolFailedError, match=complaint):
                await call(tool, **arguments)
        tools = (await client.list_tools()).tools

    assert site.hits == []
    assert {name for tool in tools for name in tool.input_schema["properties"]} == {
        *("url", "select", "max_pages", "include", "exclude", "pdf", "wait"),
        *("project", "run", "old", "words", "code", "kind", "start", "count"),
    }
