"""Turning what a handler saves into stored items. An item is encoded at once, so a bad item fails only its request."""

import logging
import math
from collections.abc import Iterator
from typing import Any

import msgspec

from sitecomb.model.errors import UsageError
from sitecomb.model.outcome import Item, checked_dataset

log = logging.getLogger("sitecomb")

_MOST_WARNINGS = 100  # fields may be named by data
_LONGEST_LABEL = 200


def as_json(value: Any, what: str) -> bytes:
    """Encode a value, or raise UsageError if JSON cannot hold it. `what` names the action for the error."""
    try:
        return _encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"cannot {what}: {error}") from None


def as_label(text: object) -> str:
    """A count's name or a reason as it is stored and shown: one short line."""
    label = " ".join(str(text).split())[:_LONGEST_LABEL].encode(errors="replace").decode()
    if not label:
        raise UsageError("a name or a reason cannot be empty")
    return label


class ItemMaker:
    """Makes a program's items. It remembers which fields have been keys, and what it has warned of."""

    def __init__(self) -> None:
        self._key_fields: set[tuple[str, str]] = set()  # each with its dataset
        self._keyed_by_words: set[str] = set()  # datasets that have had a word for a key's value
        self._doubted: set[str] = set()  # datasets that have had the warning of a misspelt key
        self._not_finite: set[tuple[str, str]] = set()  # fields, each with its dataset

    def item_of(self, item: Any, dataset: str, key: Any) -> Item:
        """Encode an item and its key. Raises UsageError if either cannot be stored."""
        json = as_json(item, "save this item").decode()
        dataset = checked_dataset(dataset)
        if not json.startswith("{"):
            raise UsageError(f"an item must be a dict, a dataclass or a model, not {type(item).__name__}")
        if "null" in json:
            self._warn_of_lost_numbers(item, dataset)
        if key is None:
            return Item(dataset, json)

        fields = msgspec.json.decode(json)
        given = list(key) if isinstance(key, tuple | list) else [key]
        parts = [self._value_of(part, dataset, fields) for part in given]
        if parts in ([], [""]):
            raise UsageError("an item's key cannot be empty")
        key = parts[0] if len(parts) == 1 else parts
        return Item(dataset, json, key if isinstance(key, str) else as_json(key, "use this key").decode())

    def _value_of(self, part: Any, dataset: str, fields: dict[str, Any]) -> Any:
        """Text that names a field stands for that field's value. Anything else is a value itself."""
        if not isinstance(part, str):
            return part
        if part in fields or (dataset, part) in self._key_fields:
            self._key_fields.add((dataset, part))
            if fields.get(part) in (None, ""):
                raise UsageError(f"this item has no value in {part!r}, which is its key")
            if dataset in self._keyed_by_words and part in fields.values():
                self._warn_of_two_readings(dataset, part)
            return fields[part]
        if part.isidentifier():
            self._keyed_by_words.add(dataset)
        if part.isidentifier() and part not in fields.values():
            self._check_for_misspelt_key(dataset, part, fields)
        return part

    def _check_for_misspelt_key(self, dataset: str, key: str, fields: dict[str, Any]) -> None:
        """Raise or warn about a key that is nowhere in its item, since it may be a field's name, misspelt."""
        if near := [name for name in fields if name.lower() == key.lower()]:
            raise UsageError(
                f"the key {key!r} is neither a field of this item nor one of its values: is it {near[0]!r}?"
            )
        if dataset not in self._doubted and not any(character.isdigit() for character in key):
            self._doubted.add(dataset)
            log.warning(
                "The key %r is neither a field of its item nor a value in it: each item with it replaces the last.", key
            )

    def _warn_of_two_readings(self, dataset: str, key: str) -> None:
        self._keyed_by_words.discard(dataset)
        log.warning("The key %r is taken as its field's name, not as a value: give key= the name of a field.", key)

    def _warn_of_lost_numbers(self, item: Any, dataset: str) -> None:
        plain = msgspec.to_builtins(item, enc_hook=_as_plain_value)
        for field in _not_finite_in(plain, ""):
            if (dataset, field) not in self._not_finite and len(self._not_finite) < _MOST_WARNINGS:
                self._not_finite.add((dataset, field))
                log.warning("The field %r of %s holds NaN or infinity, which is saved as null.", field, dataset)


def _not_finite_in(value: Any, path: str) -> Iterator[str]:
    """Yield the paths of the fields that hold NaN or infinity, such as `offer.price`."""
    if isinstance(value, float):
        if not math.isfinite(value):
            yield path
    elif isinstance(value, dict):
        for name, inner in value.items():
            if not isinstance(inner, str | int | None):
                yield from _not_finite_in(inner, f"{path}.{name}" if path else str(name))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _not_finite_in(inner, path)


def _as_plain_value(value: Any) -> Any:
    return value.model_dump() if hasattr(value, "model_dump") else None


def _as_json_value(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    raise TypeError(f"JSON cannot hold a {type(value).__name__}")


_encode = msgspec.json.Encoder(enc_hook=_as_json_value).encode
