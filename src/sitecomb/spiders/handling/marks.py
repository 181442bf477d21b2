"""What the `schedule` decorators leave on a function, and the table of handlers that is made from that."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from sitecomb.model.errors import UsageError
from sitecomb.model.request import Policy
from sitecomb.spiders.handling.functions import Function
from sitecomb.spiders.handling.hooks import UserHooks
from sitecomb.spiders.handling.items import ItemMaker
from sitecomb.spiders.scheduling.cron import Cron

F = TypeVar("F", bound=Callable[..., Any])

_ATTRIBUTE = "_sitecomb_marks"


class Marks(Struct, frozen=True):
    """What the decorators say of one function."""

    policy: Policy = Policy()
    crons: tuple[Cron, ...] = ()
    dataset: str | None = None  # where the items that the function returns or yields are saved


def marks_of(function: object) -> Marks:
    """The marks of a function or a method. A function with no decorator has the defaults."""
    return getattr(getattr(function, "__func__", function), _ATTRIBUTE, Marks())


def mark(cron: Cron | None = None, dataset: str | None = None, **policy: Any) -> Callable[[F], F]:
    """Make a decorator that adds a schedule, a dataset or fields of the policy to a function's marks."""

    def decorate(function: F) -> F:
        plain = getattr(function, "__func__", function)  # of a static or bound method
        if not callable(plain) or isinstance(plain, type):
            raise UsageError(f"a schedule decorator goes on a method or a function, not on {function!r}")
        marks = marks_of(plain)
        more = {"statuses": marks.policy.statuses | policy["statuses"]} if "statuses" in policy else {}
        crons = (cron, *marks.crons) if cron else marks.crons
        new_policy = replace(marks.policy, **policy | more)
        setattr(plain, _ATTRIBUTE, Marks(new_policy, crons, dataset or marks.dataset))
        return function

    return decorate


class Table:
    """A program's functions by name. Requests are stored under those names."""

    def __init__(self, functions: Mapping[str, Function], owner: str, hooks: UserHooks | None = None) -> None:
        self.functions = dict(functions)
        self.owner = owner  # whose functions these are, in words for errors
        self.hooks = hooks or UserHooks()
        self.marks = {name: marks_of(function) for name, function in functions.items()}
        self.items = ItemMaker()
        self.renders_all = False  # whether the run has the option `render`
        self._names = {getattr(function, "__func__", function): name for name, function in functions.items()}

    def name_of(self, handler: Function | str) -> str:
        """The name of a handler, given the function or its name. Raises UsageError for anything not in the table."""
        name = None
        if isinstance(handler, str):
            name = handler if handler in self.functions else None
        elif callable(handler):
            name = self._names.get(getattr(handler, "__func__", handler))
        if name is None:
            if isinstance(handler, str) and "/" in handler:
                raise UsageError("the handler comes first, as in ctx.dispatch(self.detail, url)")
            shown = getattr(handler, "__name__", repr(handler)[:100])
            raise UsageError(f"{shown} is not one of {self.owner}: {', '.join(self.functions)}")
        return name

    def is_rendered(self, name: str) -> bool:
        """Whether a handler's pages may be rendered."""
        return self.renders_all or self.marks[name].policy.render

    def crons(self) -> list[tuple[str, Cron]]:
        """Each schedule, with the name of its function."""
        return [(name, cron) for name, marks in self.marks.items() for cron in marks.crons]
