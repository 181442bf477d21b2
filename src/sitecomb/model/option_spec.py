"""What the declaration of an option can say. The declarations are in `option_table.py`."""

from collections.abc import Callable
from dataclasses import field, fields
from enum import Enum, IntEnum, auto
from functools import cache
from typing import Any, TypeVar, cast

from msgspec import Struct

T = TypeVar("T")


class Kind(Enum):
    """The kind of value that an option takes. It decides how the commands and the form read the value."""

    SWITCH = auto()
    COUNT = auto()
    SECONDS = auto()
    TEXT = auto()
    TEXTS = auto()  # a flag that can be repeated, or a box with one text a line
    CHOICE = auto()
    PATH = auto()
    HEADERS = auto()
    PROXIES = auto()
    ARGUMENTS = auto()


class Topic(IntEnum):
    """The groups in which commands take flags, in the order of `--help`."""

    SPIDER = auto()
    LIMITS = auto()
    SELECTION = auto()
    CONTENT = auto()
    DOWNLOADS = auto()
    PDFS = auto()
    RISKY_LINKS = auto()
    RENDERING = auto()
    BROWSER = auto()
    SITEMAPS = auto()
    SITEMAP_DATES = auto()
    PACE = auto()
    IDENTITY = auto()
    ACCESS = auto()
    FAULTS = auto()
    ROBOTS = auto()
    STORAGE = auto()
    RESUMING = auto()


class Flag(Struct, frozen=True):
    """How an option appears on the command line."""

    topic: Topic
    help: str
    metavar: str | None = None  # counts and seconds need none
    names: str = ""  # such as "-H --header". By default, the option's name with dashes
    sets: bool | str | None = None  # the value that a switch gives its option, unless it is simply True


class FormField(Struct, frozen=True):
    """How an option appears in the console's form, and in its JSON API."""

    place: int  # fields are shown in this order
    label: str
    hint: str = ""
    placeholder: str = ""  # by default, the option's default
    name: str = ""  # by default, the option's name
    sets: bool | str = True  # the value that a ticked box gives its option
    initial: int | None = None  # the console's own default, where it differs
    most: int = 10**12  # the largest number that a visitor may give


class OptionSpec(Struct, frozen=True):
    """All that is declared of one option, but for its name and its type."""

    kind: Kind
    default: Any
    flags: tuple[Flag, ...] = ()
    form: FormField | None = None
    least: float = 0  # the smallest count, or number of seconds
    choices: tuple[str, ...] = ()
    check: Callable[[Any], Any] | None = None  # returns the value in its normal form, or raises UsageError
    default_text: str = ""  # what a default of None stands for
    noun: str = ""  # of a job's option: ends the message "the unfinished run differs in its ..."
    own_value_wins: bool = False  # of a stored option: a process that joins a run keeps a value that it was given


def option(kind: Kind, default: T, *flags: Flag, is_secret: bool = False, **details: Any) -> T:
    """Declare an option, as a field of a dataclass. `details` are the other fields of `OptionSpec`.

    A secret is left out of the `repr`, and must not be declared in a class that is stored.
    """
    metadata = {OptionSpec: OptionSpec(kind, default, flags, **details)}
    if isinstance(default, dict):
        return cast(T, field(default_factory=default.copy, repr=not is_secret, metadata=metadata))
    return field(default=default, repr=not is_secret, metadata=metadata)


@cache
def specs_of(table: type) -> dict[str, OptionSpec]:
    """The options that a dataclass declares or inherits, by name."""
    return {each.name: each.metadata[OptionSpec] for each in fields(table) if OptionSpec in each.metadata}


def values_of(source: object, table: type) -> dict[str, Any]:
    """The values that `source` has for the options of `table`, by name."""
    return {name: getattr(source, name) for name in specs_of(table)}
