"""Loading spiders from Python files. A mistake in one is reported as it loads, with its line."""

import ast
import difflib
import gc
import io
import os
import sys
import traceback
from collections.abc import Coroutine, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from sitecomb.engine.crawl import run_blocking
from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.options import Options
from sitecomb.spiders.arguments import Constructor
from sitecomb.spiders.crawler import Crawler
from sitecomb.spiders.handling.marks import marks_of
from sitecomb.spiders.program import Program, is_loading
from sitecomb.spiders.spider import Spider, give_hints, program_of, with_overrides

T = TypeVar("T")

_NOT_SPIDERS = ("_", ".", "test_", "conftest.", "setup.")  # how the names of such files begin
_BUFFERED_FILES = frozenset({io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom})


def spider_files(path: str | os.PathLike[str]) -> list[Path]:
    """The file itself, or the Python files of a folder that are neither private nor tests."""
    place = Path(path).expanduser()
    if place.is_dir():
        return [file for file in sorted(place.glob("*.py")) if not file.name.startswith(_NOT_SPIDERS)]
    if not place.is_file():
        raise UsageError(f"there is no file or folder {path}: `sitecomb new NAME URL` writes a spider")
    return [place]


def load_programs(
    path: Path, options: Options | None = None, to_join: bool = False, for_stored_run: bool = False
) -> list[Program]:
    """Run a file as a module, and return a program for each of its spiders and each crawler with a cron handler.

    `options` override the file's own. `to_join` is for a worker, which can join any crawler. With `for_stored_run`, a
    spider may lack arguments until `Program.for_run` gives it those of a run. Raises UsageError.
    """
    loader = _FileLoader(path, options, for_stored_run)
    try:
        return loader.load(to_join)
    except (Exception, SystemExit) as error:
        raise UsageError(loader.explain(error)) from error


def check_arguments_are_taken(programs: Iterable[Program], options: Options | None) -> None:
    """Raise UsageError for an argument that no spider takes, since a misspelt one would run the wrong job."""
    taken = {name for program in programs for name in program.plan.options.arguments}
    for name in options.arguments if options else ():
        if name not in taken:
            raise UsageError(f"no spider takes the argument {name}: declare it in __init__, or as an attribute")


def run_loaded(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run loaded programs, and then flush the files that they have left open.

    A file that is freed as part of a reference cycle, as a module's globals are, may lose its buffered data.
    """
    try:
        return run_blocking(coroutine)
    finally:
        for each in gc.get_objects():
            if type(each) in _BUFFERED_FILES:
                with suppress(OSError, ValueError):
                    each.flush()


class _FileLoader:
    """Loads one file, and remembers which line to blame should that fail."""

    def __init__(self, path: Path, options: Options | None, for_stored_run: bool) -> None:
        self._path = path
        self._for_stored_run = for_stored_run
        self._options = options
        self._programs: dict[str, Program] = {}  # by project
        self._line: int | None = None

    def load(self, to_join: bool) -> list[Program]:
        tree = ast.parse(self._path.read_bytes(), str(self._path))
        module = _execute(self._path, tree)

        definitions = {node.name: node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)}
        for spider_class in _spider_classes(module):
            self._add_spider(spider_class, definitions.get(spider_class.__name__))

        self._line = None
        for crawler in _crawlers(module):
            if any(to_join or marks_of(handler).crons for handler in crawler.handlers.values()):
                self._add_crawler(crawler, to_join)
        return list(self._programs.values())

    def explain(self, error: BaseException) -> str:
        name = str(self._path)
        if isinstance(error, SyntaxError) and error.filename == name:
            line = error.lineno
            message = f"{type(error).__name__}: {error.msg}"
        else:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == name]
            line = frames[-1].lineno if frames else self._line
            message = str(error) if isinstance(error, SitecombError) else f"{type(error).__name__}: {error}"
        return f"{name}, line {line}: {message}" if line else f"{name}: {message}"

    def _add_spider(self, spider_class: type[Spider], definition: ast.ClassDef | None) -> None:
        self._line = definition.lineno if definition else None
        arguments = Constructor(spider_class).read(self._options.arguments if self._options else {})
        spider = _construct(spider_class, arguments, may_wait=self._for_stored_run)
        give_hints(spider)
        if definition:
            for line, name in _handlers_named_in(definition):
                if name not in dir(spider):
                    self._line = line
                    raise _no_such_method(spider, name)
        program = program_of(spider, self._options)
        taken = {name: text for name, text in program.plan.options.arguments.items() if name in arguments}
        program.plan.options = replace(program.plan.options, arguments=taken)
        program.remake = partial(self._remake, program, spider, arguments)
        self._add(program)

    def _remake(self, program: Program, spider: Spider, given: dict[str, Any], stored: Mapping[str, Any]) -> Program:
        """Make a spider's program anew with a stored run's arguments, unless it has them all."""
        constructor = Constructor(type(spider))
        arguments = constructor.read(stored) | given
        if arguments.keys() == given.keys() and not constructor.missing(given):
            return program
        try:
            remade = program_of(_construct(type(spider), arguments), self._options)
        except Exception as error:
            raise UsageError(self.explain(error)) from error
        remade.project = program.project
        return remade

    def _add_crawler(self, crawler: Crawler, to_join: bool) -> None:
        stem = self._path.stem
        program = crawler.joining(stem) if to_join else crawler.program(project=stem)
        program.plan.options = replace(with_overrides(program.plan.options, self._options), arguments={})
        program.project = program.plan.options.project or program.project
        self._add(program)

    def _add(self, program: Program) -> None:
        if program.project in self._programs:
            raise UsageError(f"two spiders have the project {program.project}: give each its own")
        program.path = str(self._path)
        self._programs[program.project] = program


def _construct(spider_class: type[Spider], arguments: dict[str, Any], may_wait: bool = False) -> Spider:
    """Make a spider. If it lacks arguments and `may_wait` for them, it is left without its `__init__`."""
    missing = Constructor(spider_class).missing(arguments)
    if not missing:
        return spider_class(**arguments)
    if may_wait:
        return spider_class.__new__(spider_class, **arguments)
    raise UsageError(f"{spider_class.__name__} needs the argument {missing[0]}: add -a {missing[0]}=VALUE")


def _execute(path: Path, tree: ast.Module) -> ModuleType:
    """Run a file from its source. An import's cached bytecode may miss an edit that was made within the second."""
    module = ModuleType(f"sitecomb_spider_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    folder = str(path.resolve().parent)
    if folder not in sys.path:
        sys.path.append(folder)  # last, so that a spider that is named like a library does not hide it

    token = is_loading.set(True)
    try:
        exec(compile(tree, str(path), "exec", dont_inherit=True), vars(module))
    finally:
        is_loading.reset(token)
    return module


def _spider_classes(module: ModuleType) -> list[type[Spider]]:
    """The spiders that a module itself defines."""
    classes = dict.fromkeys(value for value in vars(module).values() if isinstance(value, type))
    spiders = [each for each in classes if issubclass(each, Spider) and each.__module__ == module.__name__]
    return list(filter(_is_meant_to_run, spiders))


def _is_meant_to_run(spider_class: type[Spider]) -> bool:
    """A class with no `project` is taken for a mere base if it has subclasses or lacks `start`."""
    if hasattr(spider_class, "project"):
        return True
    return hasattr(spider_class, "start") and not spider_class.__subclasses__()


def _crawlers(module: ModuleType) -> list[Crawler]:
    return list(dict.fromkeys(value for value in vars(module).values() if isinstance(value, Crawler)))


def _handlers_named_in(definition: ast.ClassDef) -> Iterator[tuple[int, str]]:
    """The line and name of each method that a class dispatches to, so that a typo is not first met hours into a run."""
    nodes = list(ast.walk(definition))
    assigned = {node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)}
    for node in nodes:
        match node:
            case ast.Call(func=ast.Attribute(ast.Name("ctx"), "dispatch"), args=[handler, *_]):
                pass
            case ast.Call(func=ast.Attribute(_, "dispatch"), args=[ast.Attribute() as handler, _, *_]):
                pass
            case ast.keyword("handler", ast.Attribute() as handler):
                pass
            case _:
                continue
        match handler:
            case ast.Attribute(ast.Name("self"), name) | ast.Constant(str(name)) if name not in assigned:
                yield handler.lineno, name


def _no_such_method(spider: Spider, name: str) -> UsageError:
    message = f"{type(spider).__name__} has no method {name}"
    if near := difflib.get_close_matches(name, dir(spider), 1):
        message += f": did you mean {near[0]}?"
    return UsageError(message)
