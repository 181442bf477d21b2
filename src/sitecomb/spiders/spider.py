"""The Spider: a class whose methods are called for ticks, pages and messages."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import ClassVar

from sitecomb.engine.crawl import run_blocking
from sitecomb.engine.plan import Plan
from sitecomb.fetch.network import Resolver
from sitecomb.model.errors import UsageError
from sitecomb.model.options import Options, check_number
from sitecomb.model.request import MESSAGE_HANDLER, Request
from sitecomb.model.stats import Progress
from sitecomb.spiders.handling.context import Context
from sitecomb.spiders.handling.marks import Function, Marks, Table, check_hook, check_parameters, marks_of
from sitecomb.spiders.program import Program, warn_if_incomplete
from sitecomb.store.projects import folder_name
from sitecomb.store.summary import Summary


class Spider:
    """The base class of a spider, whose methods are called for schedules, pages and messages.

        class News(Spider):
            project = "news"

            def start(self, ctx):
                ctx.dispatch(self.index, "https://news.example/")

            def index(self, ctx):
                ctx.save({"title": ctx.page.title})

    A subclass needs a `project`, and a way to begin: `start`, a method with `@schedule.cron`, or `on_message(ctx,
    payload)`. Methods may be plain or async.

    Attributes:
        project: The name under which the spider's runs and items are stored.
        options: The spider's own `Options`, such as `Options(delay=1)`.
        keep_runs: How many runs keep their pages. Older runs keep only their items and files.
        resolver: Your own `Resolver` for host names.
    """

    project: ClassVar[str]
    options: ClassVar[Options] = Options()
    keep_runs: ClassVar[int | None] = None
    resolver: ClassVar[Resolver | None] = None

    def before_request(self, request: Request) -> Awaitable[None] | None:
        """Override this, plain or async, to change `request.headers` before each attempt.

        The changes are not stored.
        """

    def after_response(self, ctx: Context) -> Awaitable[None] | None:
        """Override this, plain or async, to see each response before its method does, error responses too.

        Raise `RequestError` to fail the request, or with `transient=True` to have it tried again.
        """

    async def run(
        self, options: Options | None = None, *, on_progress: Callable[[Progress], None] | None = None
    ) -> Summary:
        """Run the spider once, or resume its unfinished run, and return a summary.

        `options` override the class's own.
        """
        return warn_if_incomplete(await program_of(self, options).run(on_progress))

    def run_sync(self, options: Options | None = None) -> Summary:
        """Run as `run` does, and block until the end. Where an event loop is running, use `await run()` instead."""
        return run_blocking(Spider.run(self, options))


def table_of(spider: Spider) -> Table:
    """The spider's methods, in the order of its class. They are looked up on the class, so that no property runs."""
    classes = [cls for cls in reversed(type(spider).__mro__) if cls not in (Spider, object)]
    members = {name: member for cls in classes for name, member in vars(cls).items() if not name.startswith("__")}
    functions: dict[str, Function] = {
        name: getattr(spider, name)
        for name, member in members.items()
        if inspect.isfunction(getattr(member, "__func__", member))
    }
    before_request = _take_hook(spider, functions, "before_request")
    after_response = _take_hook(spider, functions, "after_response")
    table = Table(functions, f"the methods of {type(spider).__name__}", before_request, after_response)
    for name in functions:  # an override with no decorator keeps the marks of the method that it overrides
        inherited = (marks_of(vars(cls).get(name)) for cls in reversed(classes))
        table.marks[name] = next((marks for marks in inherited if marks != Marks()), Marks())
    return table


def _take_hook(spider: Spider, functions: dict[str, Function], name: str) -> list[Function]:
    """Take a hook out of the spider's methods. A function that is assigned to the instance comes first."""
    method = functions.pop(name, None)
    hook = vars(spider).get(name, method)
    return [hook] if hook else []


def program_of(spider: Spider, given: Options | None = None) -> Program:
    """Build the spider's `Program`. Raises UsageError for a spider that could not run."""
    name = type(spider).__name__
    table = table_of(spider)
    if not isinstance(spider.options, Options):
        raise UsageError(f"{name}.options must be an Options, as in options = Options(delay=1)")
    options = with_overrides(spider.options, given)
    project = (given and given.project) or getattr(spider, "project", None) or options.project
    if not isinstance(project, str):
        raise UsageError(f'{name} needs a name, as in project = "{name.lower()}"')
    folder_name(project)
    if options.sitemaps or options.changed_only:
        raise UsageError("a spider reads no sitemaps by itself: dispatch one, and read it with parse_sitemap")
    if spider.keep_runs is not None:
        check_number("keep_runs", spider.keep_runs, int, 1)

    start = ["start"] if "start" in table.functions else []
    entries = tuple(dict.fromkeys([*start, *(method for method, _ in table.crons())]))
    if not entries and MESSAGE_HANDLER not in table.functions:
        raise UsageError(f"{name} has nothing to begin with: give it start(self, ctx), a cron method or on_message")
    for method in {*entries, MESSAGE_HANDLER} & table.functions.keys():
        wanted = ["ctx", "payload"] if method == MESSAGE_HANDLER else ["ctx"]
        check_parameters(f"{name}.{method}", table.functions[method], wanted)
    for hook in table.before_request:
        check_hook(f"{name}.before_request", hook, "request")
    for hook in table.after_response:
        check_hook(f"{name}.after_response", hook, "ctx")

    plan = Plan(options=options, resolver=spider.resolver)
    return Program(project, plan, table, entries, strict=True, keep_runs=spider.keep_runs)


def with_overrides(own: Options, given: Options | None) -> Options:
    """A program's own options, with those of a command or a call over them."""
    return replace(given.over(own), headers={**own.headers, **given.headers}) if given else own
