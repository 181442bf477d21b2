"""A spider's arguments: giving typed ones to its constructor, and making them part of its job."""

import hashlib
import inspect
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import msgspec

from sitecomb.model.errors import UsageError
from sitecomb.model.run import Arguments

Parameter = inspect.Parameter

_DIGEST = "digest:"  # begins a stored value that is no JSON
_LONGEST_STORED = 1_000
_SECRET_NAME = re.compile(
    r"passw|passphrase|passcode|secret|token|credential|cookie|session|bearer|authori[sz]|signature|webhook"
    r"|(?:pass|pwd|keys?|auth|creds|jwt|dsn)(?![a-z])"  # these may end a word, as in "apikey"
    r"|(?<![a-z])(?:pw|pin|otp|sid|sig)(?![a-z])",
    re.IGNORECASE,
)
_INNER_NAME = re.compile(r'([\w-]+)"?[:=]')  # of a dict's field, or of a URL's parameter
_URL_WITH_LOGIN = re.compile(r"://[^/\s]*@")
_TRUTHS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_COLLECTIONS = (list, tuple, set, frozenset)


class Constructor:
    """The parameters of a spider's `__init__`. A spider that has none takes its own attributes as keywords."""

    def __init__(self, spider_class: type) -> None:
        init = spider_class.__init__  # type: ignore[misc]
        self.sets_attributes = init is object.__init__
        self._name = spider_class.__name__
        module = sys.modules.get(spider_class.__module__)
        self._globals = getattr(inspect.unwrap(init), "__globals__", vars(module) if module else {})

        parameters = _attributes(spider_class) if self.sets_attributes else _parameters(init)
        self._signature = inspect.Signature(parameters)
        self._takes_any = any(each.kind is Parameter.VAR_KEYWORD for each in parameters)
        by_name = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
        self._named = {each.name: each for each in parameters if each.kind in by_name}

    def read(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments that the constructor takes, each as the type of its parameter. Raises UsageError."""
        return {name: self._typed(name, value) for name, value in given.items() if self.takes(name)}

    def takes(self, name: str) -> bool:
        """Whether the constructor has a parameter for an argument."""
        return self._takes_any or name in self._named

    def missing(self, given: Iterable[str]) -> list[str]:
        """The parameters that have neither a default nor an argument."""
        return [name for name, each in self._named.items() if each.default is Parameter.empty and name not in given]

    def encode(self, positional: tuple[Any, ...], named: Mapping[str, Any]) -> dict[str, str]:
        """A call's arguments as JSON, by name. What is no plain value, such as a connection, is left out."""
        try:
            values = dict(self._signature.bind_partial(*positional, **named).arguments)
        except TypeError as error:
            raise TypeError(f"{self._name}() {error}") from None
        for each in self._signature.parameters.values():
            if each.kind is Parameter.VAR_KEYWORD:
                values |= values.pop(each.name, {})

        encoded = {}
        for name, value in values.items():
            with suppress(TypeError, ValueError, RecursionError):
                encoded[name] = msgspec.json.encode(value, enc_hook=_path_as_text, order="deterministic").decode()
        return encoded

    def _typed(self, name: str, value: Any) -> Any:
        kind = self._type_of(name)
        try:
            plain = _from_text(value, kind) if isinstance(value, str) else value
            return msgspec.convert(plain, kind, strict=False, dec_hook=lambda custom, text: custom(text))
        except (msgspec.MsgspecError, TypeError, ValueError):
            shown = kind.__name__ if isinstance(kind, type) else str(kind).replace("typing.", "")
            raise UsageError(f"the argument {name} of {self._name} must be of the type {shown}") from None

    def _type_of(self, name: str) -> Any:
        """A parameter's annotation, or else the type of its default."""
        parameter = self._named.get(name)
        if parameter is None:
            return Any
        if isinstance(parameter.annotation, str):
            with suppress(NameError):  # the type is imported only for type checkers
                return eval(parameter.annotation, self._globals)
        elif parameter.annotation is not Parameter.empty:
            return parameter.annotation
        has_default = parameter.default is not Parameter.empty and parameter.default is not None
        return type(parameter.default) if has_default else Any


def for_job(encoded: Mapping[str, str]) -> Arguments:
    """Encoded arguments as a job stores them. One that is long, or may be a secret, is stored only as a digest."""
    return tuple((name, _stored(name, json)) for name, json in sorted(encoded.items()))


def stored_values(arguments: Arguments) -> dict[str, Any]:
    """The values of a job's arguments, less those that are stored as digests."""
    return {name: msgspec.json.decode(json) for name, json in arguments if not json.startswith(_DIGEST)}


def _parameters(init: Callable[..., None]) -> list[Parameter]:
    return list(inspect.signature(init).parameters.values())[1:]


def _attributes(spider_class: type) -> list[Parameter]:
    """The plain attributes that a spider declares, as parameters. Those that sitecomb reads are left out."""
    declared: dict[str, Any] = {}
    reserved = set()
    for cls in reversed(spider_class.__mro__[:-1]):
        annotations = inspect.get_annotations(cls)
        if cls.__module__.startswith("sitecomb."):
            reserved |= {*vars(cls), *annotations}
        for name in (*vars(cls), *annotations):
            declared[name] = annotations.get(name, declared.get(name, Parameter.empty))

    parameters = []
    for name, annotation in declared.items():
        default = inspect.getattr_static(spider_class, name, None)
        is_code = callable(default) or hasattr(default, "__get__")
        if not (is_code or name in reserved or name.startswith("_")):
            parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation))
    return parameters


def _stored(name: str, json: str) -> str:
    if len(json) <= _LONGEST_STORED and not _may_be_secret(name, json):
        return json
    # The digest is slow to take, so that a password is hard to guess from it.
    return _DIGEST + hashlib.scrypt(json.encode(), salt=name.encode(), n=2**14, r=8, p=1, dklen=8).hex()


def _may_be_secret(name: str, json: str) -> bool:
    names = [name, *_INNER_NAME.findall(json)]
    return any(map(_SECRET_NAME.search, names)) or bool(_URL_WITH_LOGIN.search(json))


def _from_text(text: str, kind: Any) -> Any:
    """Read the forms that msgspec does not: a word for a truth value, a list with commas, and JSON."""
    members = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    bases = {get_origin(each) or each for each in members} - {NoneType}
    if bases == {bool}:
        return _TRUTHS.get(text.lower(), text)
    if dict in bases or (text.startswith("[") and not bases.isdisjoint(_COLLECTIONS)):
        return msgspec.json.decode(text)
    if bases.issubset(_COLLECTIONS):
        return [part.strip() for part in text.split(",") if part.strip()]
    return text


def _path_as_text(value: object) -> str:
    if isinstance(value, PurePath):
        return str(value)
    raise TypeError
