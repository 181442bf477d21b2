"""The form that starts a crawl. Its fields are the options that declare a `FormField` in `model/option_table.py`.

The form names no file or folder, and each wrong value is explained beside its field.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, TypeVar

from msgspec import UNSET, Struct

from sitecomb.formats.printable import sentence
from sitecomb.model.addresses import parse_address
from sitecomb.model.errors import UsageError
from sitecomb.model.option_spec import FormField, Kind, OptionSpec, specs_of
from sitecomb.model.options import Options, parse_headers
from sitecomb.model.run import Run
from sitecomb.spiders.scheduling.crawls import typed_start

T = TypeVar("T")


class Widget(Struct, frozen=True):
    """How the form shows and reads one kind of value."""

    element: str  # the name that the template knows it by
    json_type: Any
    read: Callable[[str], Any]
    input_mode: str = ""
    complaint: str = ""  # shown if `read` raises ValueError
    write: Callable[[Any], str] = str


def _read_lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _read_seconds(text: str) -> float:
    return float(text.replace(",", "."))


def _write_headers(headers: Mapping[str, str]) -> str:
    return "\n".join(f"{name}: {value}" for name, value in headers.items())


# Paths and proxies have no widget: a visitor must not choose what the server reads or connects through.
_WIDGETS = {
    Kind.SWITCH: Widget("checkbox", bool, bool),
    Kind.COUNT: Widget("text", int, int, "numeric", "Give a whole number."),
    Kind.SECONDS: Widget("text", float, _read_seconds, "decimal", "Give a number of seconds.", "{:g}".format),
    Kind.TEXT: Widget("text", str, str),
    Kind.CHOICE: Widget("choice", str, str),
    Kind.TEXTS: Widget("lines", list[str], _read_lines, write="\n".join),
    Kind.HEADERS: Widget("lines", list[str], _read_lines, write=_write_headers),
}


class Input:
    """One option as the form and the JSON API take it."""

    def __init__(self, option: str, spec: OptionSpec, form: FormField) -> None:
        self.option = option
        self.spec = spec
        self.form = form
        self.name = form.name or option
        self.widget = _WIDGETS[spec.kind]

    @property
    def placeholder(self) -> str:
        """What the field shows while it is empty."""
        if text := self.form.placeholder or self.spec.default_text:
            return text
        if isinstance(self.spec.default, int | float):
            return f"{self.spec.default:g}"
        return self.spec.default or ""

    def as_field(self) -> tuple[Any, Any]:
        """The type and the default of its field in `CrawlRequest`."""
        json_type = self.widget.json_type
        if json_type is bool:
            return json_type, False
        if json_type == list[str]:
            return json_type, field(default_factory=list)
        if self.spec.default is None:
            return json_type | None, self.form.initial
        return json_type, self.spec.default

    def as_option(self, value: Any) -> Any:
        """The option's value, from the field's. Raises UsageError if it is wrong."""
        if self.option == "sitemaps":
            for url in value:
                parse_address(url)
        if isinstance(value, int | float) and value > self.form.most:
            raise UsageError(f"this may be {self.form.most:,} at most")

        if self.spec.kind is Kind.SWITCH:
            value = self.form.sets if value else self.spec.default
        elif self.spec.kind is Kind.HEADERS:
            value = parse_headers(value)
        Options(**{self.option: value})  # alone, so that an error can only be this field's
        return value


INPUTS = sorted(
    (Input(name, spec, spec.form) for name, spec in specs_of(Options).items() if spec.form),
    key=lambda each: each.form.place,
)


def _with_inputs(request: type[T]) -> type[T]:
    """Give a class a field for each input, before it is made a dataclass."""
    annotations = dict(request.__annotations__)
    for each in INPUTS:
        annotations[each.name], default = each.as_field()
        setattr(request, each.name, default)
    request.__annotations__ = annotations
    return request


@dataclass
@_with_inputs
class CrawlRequest:
    """A crawl to start. `max_depth` 0 is the page alone, and null is no limit."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}  # a misspelt limit must not be dropped

    url: str


def _as_before() -> Any:
    """The default of a setting that a run keeps unless it is given. None would mean no limit."""
    return field(default_factory=lambda: UNSET)


@dataclass
class GoingOn:
    """What a crawl is given when it is resumed or retried.

    `headers`, as lines of `Name: value`, and `auth`, as `user:password`, are for a run that had them, since they are
    never stored. The others replace the run's own settings when it is resumed. A `max_pages` of null is no limit,
    which is also the default for a run that its page limit has ended.
    """

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    headers: list[str] = field(default_factory=list)
    auth: str | None = None
    max_pages: int | None = _as_before()
    delay: float = _as_before()
    refetch: bool = _as_before()

    def all_headers(self) -> dict[str, str]:
        """The headers, with the login as one of them."""
        return dict(Options(headers=parse_headers(self.headers), auth=self.auth).headers)

    def changes(self) -> dict[str, Any]:
        """The settings that were given, by name. Raises FormError if any is wrong."""
        given = [each for each in _CHANGEABLE if getattr(self, each.name) is not UNSET]
        values, errors = _as_options(self, given)
        if errors:
            raise FormError(errors)
        return values


_CHANGEABLE = [each for each in INPUTS if each.name in ("max_pages", "delay", "refetch")]


class FormError(UsageError):
    """Some fields are wrong. `errors` has a message for each, in the order of the form."""

    def __init__(self, errors: dict[str, str]) -> None:
        super().__init__("; ".join(f"{name}: {message}" for name, message in errors.items()))
        self.errors = {each.name: errors[each.name] for each in fields(CrawlRequest) if each.name in errors}


def read_form(typed: Mapping[str, str]) -> CrawlRequest:
    """Read what a visitor typed. Raises FormError, with all that is wrong."""
    request = CrawlRequest(typed.get("url", ""))
    errors = _read_into(request, typed, INPUTS)
    try:
        options_of(request)
    except FormError as error:
        errors = error.errors | errors
    if errors:
        raise FormError(errors)
    return request


def read_going_on(typed: Mapping[str, str], with_changes: bool) -> GoingOn:
    """Read what a visitor typed to have a run go on. Raises UsageError."""
    given = GoingOn(_read_lines(typed.get("headers", "")))
    if typed.get("user") or typed.get("password"):
        given.auth = f"{typed.get('user', '')}:{typed.get('password', '')}"
    if with_changes and (errors := _read_into(given, typed, _CHANGEABLE)):
        raise FormError(errors)
    return given


def as_typed(run: Run) -> dict[str, str]:
    """The form as a visitor would fill it in for this run. Fields that are at their defaults are left out."""
    options = run.settings.applied_to(run.job.as_options())
    typed = {"url": typed_start(run), "max_depth": ""}
    defaults = Options()
    for each in INPUTS:
        value = getattr(options, each.option)
        if value != getattr(defaults, each.option):
            typed[each.name] = each.widget.write(value)
    return typed


def options_of(request: CrawlRequest) -> Options:
    """The options that a request asks for. Raises FormError, with all that is wrong."""
    errors = {}
    try:
        _check_url(request.url)
    except UsageError as error:
        errors["url"] = sentence(str(error))

    values, wrong = _as_options(request, INPUTS)
    errors |= wrong
    if values["changed_only"] and values["refetch"]:
        errors["refetch"] = "This and trusting sitemap dates exclude each other."
    if errors:
        raise FormError(errors)
    return Options(**values)


def _read_into(request: object, typed: Mapping[str, str], inputs: Iterable[Input]) -> dict[str, str]:
    """Set the request's fields from what was typed. Returns a complaint for each text that cannot be read."""
    errors = {}
    for each in inputs:
        if text := typed.get(each.name, "").strip():
            try:
                setattr(request, each.name, each.widget.read(text))
            except ValueError:
                errors[each.name] = each.widget.complaint
        elif each.name in typed and each.form.initial is not None:  # the visitor cleared the console's own default
            setattr(request, each.name, None)
    return errors


def _as_options(request: object, inputs: Iterable[Input]) -> tuple[dict[str, Any], dict[str, str]]:
    """The value of each input's option, and a complaint for each field that is wrong."""
    values = {}
    errors = {}
    for each in inputs:
        try:
            values[each.option] = each.as_option(getattr(request, each.name))
        except UsageError as error:
            # The complaint stands beside its field, which has another name than the option.
            errors[each.name] = sentence(re.sub(f"^{each.option.replace('_', '.')} must", "this must", str(error)))
    return values, errors


def _check_url(url: str) -> None:
    if not url.strip():
        raise UsageError("give the address of a site, like example.com")
    parse_address(url)
