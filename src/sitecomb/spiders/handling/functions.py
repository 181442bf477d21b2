"""A user's function: the arguments that it takes, its result, and whether it is a new version of another."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from sitecomb.model.errors import UsageError

Function = Callable[..., Any]


def check_parameters(name: str, function: Function, wanted: Sequence[str]) -> None:
    """Raise UsageError unless the function can be called with these arguments."""
    try:
        inspect.signature(function).bind(*wanted)
    except TypeError:
        shown = ["self", *wanted] if inspect.ismethod(function) else wanted
        raise UsageError(f"{name} must take ({', '.join(shown)})") from None


async def result_of(function: Function, *arguments: object) -> Any:
    """Call a plain or async function, and return its result."""
    result = function(*arguments)
    return await result if inspect.isawaitable(result) else result


def redefines(new: Function, old: Function) -> bool:
    """Whether two functions were defined under one name in one scope, so that Python has replaced the old one."""
    if not (inspect.isfunction(new) and inspect.isfunction(old)) or new.__name__ == "<lambda>":
        return False
    return (new.__module__, new.__qualname__) == (old.__module__, old.__qualname__)


def is_run_again(new: Function, old: Function) -> bool:
    """Whether a function comes from another run of the old one's notebook cell, and is no namesake in the same file."""
    if not redefines(new, old):
        return False
    new_code = inspect.unwrap(new).__code__
    old_code = inspect.unwrap(old).__code__
    if new_code is old_code:  # one factory has made both
        return False

    # An edited cell has another file name, or a name like "<stdin>" that is no file's.
    is_same_file = new_code.co_filename == old_code.co_filename and not new_code.co_filename.startswith("<")
    return not is_same_file or new_code.co_firstlineno == old_code.co_firstlineno
