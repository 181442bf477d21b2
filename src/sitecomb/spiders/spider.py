"""The Spider: a class whose methods are called for ticks, pages and messages."""

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

from sitecomb.engine.crawl import run_blocking
from sitecomb.engine.plan import Plan
from sitecomb.fetch.network import Resolver
from sitecomb.model.errors import UsageError
from sitecomb.model.options import Options, check_number
from sitecomb.model.request import MESSAGE_HANDLER, Request
from sitecomb.model.stats import Progress
from sitecomb.spiders.arguments import Constructor, for_job
from sitecomb.spiders.handling.context import Context
from sitecomb.spiders.handling.functions import Function, check_parameters
from sitecomb.spiders.handling.hooks import PARAMETERS, RESERVED, UserHooks, hint_at_unread, hint_at_unused, is_hook
from sitecomb.spiders.handling.marks import Marks, Table, marks_of
from sitecomb.spiders.program import Program, warn_if_incomplete
from sitecomb.spiders.streaming import stream_items
from sitecomb.store.projects import folder_name
from sitecomb.store.summary import Summary

# Keys in a spider's `__dict__`. They are set there directly, since the spider may be a frozen dataclass.
_ARGUMENTS = "_sitecomb_arguments"
_PROGRAM = "_sitecomb_program"


class Spider:
    """The base class of a spider, whose methods are called for schedules, pages and messages.

        class News(Spider):
            project = "news"

            def start(self, ctx):
                ctx.dispatch(self.index, "https://news.example/")

            def index(self, ctx):
                ctx.save({"title": ctx.page.title})

    A subclass needs a `project`, and a way to begin: `start`, a method with `@schedule.cron`, or `on_message(ctx,
    payload)`. Methods may be plain or async. The arguments of its constructor are part of its job. With no
    `__init__`, it takes its own attributes as keywords.

    Attributes:
        project: The name under which the spider's runs and items are stored.
        options: The spider's own `Options`, such as `Options(delay=1)`.
        keep_runs: How many runs keep their pages. Older runs keep only their items and files.
        expect: The fewest items that a run must save in each dataset, such as `{"prices": 1}`.
        resolver: Your own `Resolver` for host names.
    """

    project: ClassVar[str]
    options: ClassVar[Options] = Options()
    keep_runs: ClassVar[int | None] = None
    expect: ClassVar[dict[str, int]] = {}
    resolver: ClassVar[Resolver | None] = None

    def __new__(cls, *positional: Any, **named: Any) -> Self:
        """Note the constructor's arguments, so that a spider with other arguments never resumes this one's run."""
        spider = super().__new__(cls)
        constructor = Constructor(cls)
        vars(spider)[_ARGUMENTS] = constructor.encode(positional, named)
        if constructor.sets_attributes:
            vars(spider).update(named)
        return spider

    def before_request(self, request: Request) -> Awaitable[None] | None:
        """Override this, plain or async, to change `request.headers` before each attempt.

        The changes are not stored.
        """

    def after_response(self, ctx: Context) -> Awaitable[None] | None:
        """Override this, plain or async, to see each response before its method does, error responses too.

        Raise `RequestError` to fail the request, or with `transient=True` to have it tried again.
        """

    def on_open(self) -> Awaitable[None] | None:
        """Override this to set up what the methods need. Each process calls it first, also on a resume."""

    def on_close(self, summary: Summary) -> Awaitable[None] | None:
        """Override this to clean up or report. Each process calls it when it ends its work, also after a stop."""

    def on_error(self, ctx: Context, error: Exception) -> Awaitable[None] | None:
        """Override this to see each request that has failed for good. Its effects are committed with the failure."""

    def on_item(self, item: Any, dataset: str) -> Any:
        """Override this to check or change each item before it is stored. Return the item, or raise `Drop`."""
        return item

    async def run(
        self, options: Options | None = None, *, on_progress: Callable[[Progress], None] | None = None
    ) -> Summary:
        """Run the spider once, or resume its unfinished run, and return a summary.

        `options` override the class's own.
        """
        return await _run(_program_to_run(self, options), on_progress)

    def run_sync(
        self, options: Options | None = None, *, on_progress: Callable[[Progress], None] | None = None
    ) -> Summary:
        """Run as `run` does, and block until the end. Where an event loop is running, use `await run()` instead."""
        return run_blocking(Spider.run(self, options, on_progress=on_progress))

    def stream(self, options: Options | None = None, dataset: str | None = None) -> AsyncIterator[dict[str, Any]]:
        """Run as `run` does, and give each item as a dict once it is stored, as `Crawler.stream` does."""
        program = _program_to_run(self, options)
        return stream_items(program, partial(_run, program, None), dataset)

    def items(self, dataset: str | None = None, *, all_runs: bool = False) -> list[dict[str, Any]]:
        """The last run's stored items as a list of dicts, as `Crawler.items` gives them."""
        program: Program = vars(self).get(_PROGRAM) or program_of(self)
        return program.items(dataset, all_runs)


def _program_to_run(spider: Spider, options: Options | None) -> Program:
    if options and options.arguments:
        raise UsageError(f"this spider has been made already: give its arguments to {type(spider).__name__}()")
    give_hints(spider)
    return program_of(spider, options)


async def _run(program: Program, on_progress: Callable[[Progress], None] | None) -> Summary:
    return warn_if_incomplete(await program.run(on_progress))


def give_hints(spider: Spider) -> None:
    """Warn of the spider's members that look like hooks or settings, and that nothing will use."""
    table = table_of(spider)
    hint_at_unread(spider, table.functions)
    hint_at_unused(type(spider).__name__, table.functions, table.hooks, [name for name, _ in table.crons()])


def table_of(spider: Spider) -> Table:
    """The spider's methods, in the order of its class. They are looked up on the class, so that no property runs."""
    classes = [cls for cls in reversed(type(spider).__mro__) if cls not in (Spider, object)]
    members = {name: member for cls in classes for name, member in vars(cls).items() if not name.startswith("__")}
    functions: dict[str, Function] = {
        name: getattr(spider, name)
        for name, member in members.items()
        if inspect.isfunction(getattr(member, "__func__", member))
    }
    hooks = _take_hooks(spider, functions)
    table = Table(functions, f"the methods of {type(spider).__name__}", hooks)
    for name in functions:  # an override with no decorator keeps the marks of the method that it overrides
        inherited = (marks_of(vars(cls).get(name)) for cls in reversed(classes))
        table.marks[name] = next((marks for marks in inherited if marks != Marks()), Marks())
    return table


def _take_hooks(spider: Spider, functions: dict[str, Function]) -> UserHooks:
    """Find the hooks among the spider's methods. A function that is assigned to the instance comes first."""
    hooks = UserHooks()
    for name in PARAMETERS:
        function = vars(spider).get(name, functions.get(name))
        if function and is_hook(name, function, functions):
            hooks.of(name).append(function)
    for name in RESERVED:
        functions.pop(name, None)
    return hooks


def program_of(spider: Spider, given: Options | None = None) -> Program:
    """Build the spider's `Program`. Raises UsageError for a spider that could not run."""
    name = type(spider).__name__
    table = table_of(spider)
    if not isinstance(spider.options, Options):
        raise UsageError(f"{name}.options must be an Options, as in options = Options(delay=1)")
    has_expect = spider.expect and not callable(spider.expect)  # a method may have that name
    options = with_overrides(replace(spider.options, expect=spider.expect) if has_expect else spider.options, given)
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
    table.hooks.check(name)

    plan = Plan(options=options, resolver=spider.resolver, arguments=for_job(vars(spider).get(_ARGUMENTS, {})))
    program = Program(project, plan, table, entries, strict=True, keep_runs=spider.keep_runs)
    vars(spider)[_PROGRAM] = program
    return program


def with_overrides(own: Options, given: Options | None) -> Options:
    """A program's own options, with those of a command or a call over them."""
    return replace(given.over(own), headers={**own.headers, **given.headers}) if given else own
