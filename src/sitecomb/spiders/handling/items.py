"""What a handler saves, as it is stored. It is encoded at once, so a bad one fails its own request alone."""

import logging
from typing import Any

import msgspec

from sitecomb.model.errors import UsageError
from sitecomb.model.outcome import Item, checked_dataset

log = logging.getLogger("sitecomb")


def as_json(value: Any, what: str) -> bytes:
    try:
        return _encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"cannot {what}: {error}") from None


def item_of(item: Any, dataset: str, key: Any, key_fields: set[tuple[str, str]]) -> Item:
    """`key_fields` remembers the names that have served each dataset as those of fields."""
    json, dataset = as_json(item, "save this item").decode(), checked_dataset(dataset)
    if not json.startswith("{"):
        raise UsageError(f"an item must be a dict, a dataclass or a model, not {type(item).__name__}")
    if key is None:
        return Item(dataset, json)
    # key="sku" names a field, and key=item["sku"] is its value. Taken the other way, either would lose items.
    fields, parts = msgspec.json.decode(json), list(key) if isinstance(key, tuple | list) else [key]
    for place, part in enumerate(parts):
        if (
            isinstance(part, str)
            and (part in fields or (part and (dataset, part) in key_fields))
            and part not in fields.values()
        ):
            key_fields.add((dataset, part))
            if fields.get(part) in (None, ""):
                raise UsageError(f"this item has no value in {part!r}, which is its key")
            parts[place] = fields[part]
        elif isinstance(part, str) and part.isidentifier() and part not in fields.values():
            _doubt(dataset, part, fields, key_fields)
    if parts in ([], [""]):
        raise UsageError("an item's key cannot be empty")
    key = parts[0] if len(parts) == 1 else parts
    return Item(dataset, json, key if isinstance(key, str) else as_json(key, "use this key").decode())


def _doubt(dataset: str, key: str, fields: dict[str, Any], noted: set[tuple[str, str]]) -> None:
    """A word that is nowhere in its item may be a field's name, misspelt."""
    if near := [name for name in fields if name.lower() == key.lower()]:
        raise UsageError(f"the key {key!r} is neither a field of this item nor one of its values: is it {near[0]!r}?")
    if (dataset, "") not in noted and not any(character.isdigit() for character in key):
        noted.add((dataset, ""))
        log.warning(
            "The key %r is neither a field of its item nor a value in it: each item with it replaces the last.", key
        )


def _as_json_value(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    raise TypeError(f"JSON cannot hold a {type(value).__name__}")


_encode = msgspec.json.Encoder(enc_hook=_as_json_value).encode
