"""Loading spiders from Python files. What is wrong with one is said at once, with its line."""

import ast
import difflib
import gc
import io
import os
import sys
import traceback
from collections.abc import Coroutine, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from sitecomb.engine.crawl import run_blocking
from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.options import Options
from sitecomb.spiders.crawler import Crawler
from sitecomb.spiders.handling.marks import marks_of
from sitecomb.spiders.program import Program, is_loading
from sitecomb.spiders.spider import Spider, program_of, with_overrides

T = TypeVar("T")

_BUFFERED = frozenset({io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom})


def spider_files(path: str | os.PathLike[str]) -> list[Path]:
    """The file itself, or those of a folder that are neither private nor tests."""
    place = Path(path).expanduser()
    if place.is_dir():
        passed_over = ("_", ".", "test_", "conftest.", "setup.")
        return [file for file in sorted(place.glob("*.py")) if not file.name.startswith(passed_over)]
    if not place.is_file():
        raise UsageError(f"there is no file or folder {path}: `sitecomb new NAME URL` writes a spider")
    return [place]


def load_programs(path: Path, options: Options | None = None, to_join: bool = False) -> list[Program]:
    """Those of its spiders, and of its crawlers that have a cron handler, or `to_join` any. It is run as a module."""
    line: int | None = None
    try:
        tree = ast.parse(path.read_bytes(), str(path))
        module, programs = _execute(path, tree), dict[str, Program]()
        classes = {node.name: node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)}
        for kind in _spider_classes(module):
            node = classes.get(kind.__name__)
            line = first = node.lineno if node else None
            spider = kind()
            for line, name in _handlers_named_in(node) if node else ():  # noqa: B007 - the line is for the error
                _check_method(spider, name)
            line = first
            _add(programs, program_of(spider, options))
        line = None
        for crawler in _crawlers(module, to_join):
            program = crawler.joining(path.stem) if to_join else crawler.program(project=path.stem)
            program.plan.options = with_overrides(program.plan.options, options)
            program.project = program.plan.options.project or program.project
            _add(programs, program)
    except (Exception, SystemExit) as error:
        raise UsageError(_explain(path, error, line)) from error
    return [replace(program, path=str(path)) for program in programs.values()]


def run_loaded(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run loaded programs, and flush the files that they have left open. Freed among cycles, those lose their data."""
    try:
        return run_blocking(coroutine)
    finally:
        for each in gc.get_objects():
            if type(each) in _BUFFERED:
                with suppress(OSError, ValueError):
                    each.flush()


def _execute(path: Path, tree: ast.Module) -> ModuleType:
    """From its source, since a cached copy may miss an edit that was made within the second."""
    module = ModuleType(f"sitecomb_spider_{path.stem}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # last, so that a spider named like a library hides none
    token = is_loading.set(True)
    try:
        exec(compile(tree, str(path), "exec", dont_inherit=True), vars(module))
    finally:
        is_loading.reset(token)
    return module


def _spider_classes(module: ModuleType) -> list[type[Spider]]:
    """Those that it defines, but for nameless bases of others."""
    values = dict.fromkeys(each for each in vars(module).values() if isinstance(each, type))
    kinds = [kind for kind in values if issubclass(kind, Spider) and kind.__module__ == module.__name__]
    return [
        kind for kind in kinds if hasattr(kind, "project") or (not kind.__subclasses__() and hasattr(kind, "start"))
    ]


def _crawlers(module: ModuleType, to_join: bool) -> list[Crawler]:
    crawlers = dict.fromkeys(each for each in vars(module).values() if isinstance(each, Crawler))
    return [
        each for each in crawlers if any(to_join or marks_of(function).crons for function in each.handlers.values())
    ]


def _add(programs: dict[str, Program], program: Program) -> None:
    if programs.setdefault(program.project, program) is not program:
        raise UsageError(f"two spiders have the project {program.project}: give each its own")


def _handlers_named_in(kind: ast.ClassDef) -> Iterator[tuple[int, str]]:
    """The methods that its code dispatches to, so that a misspelt one is not first met hours into a run."""
    nodes = list(ast.walk(kind))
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


def _check_method(spider: Spider, name: str) -> None:
    if name not in dir(spider):
        near = difflib.get_close_matches(name, dir(spider), 1)
        raise UsageError(
            f"{type(spider).__name__} has no method {name}" + (f": did you mean {near[0]}?" if near else "")
        )


def _explain(path: Path, error: BaseException, line: int | None) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    if isinstance(error, SyntaxError) and error.filename == str(path):
        line, message = error.lineno, f"{type(error).__name__}: {error.msg}"
    else:
        line = frames[-1].lineno if frames else line
        message = str(error) if isinstance(error, SitecombError) else f"{type(error).__name__}: {error}"
    return f"{path}{f', line {line}' if line else ''}: {message}"
