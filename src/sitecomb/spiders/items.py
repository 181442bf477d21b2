"""What a handler saves, as it is stored. It is encoded at once, so a bad one fails its own request alone."""

from typing import Any

import msgspec

from sitecomb.model.errors import UsageError
from sitecomb.model.outcome import Item, checked_dataset


def as_json(value: Any, what: str) -> bytes:
    try:
        return _encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"cannot {what}: {error}") from None


def item_of(item: Any, dataset: str, key: Any = None) -> Item:
    json = as_json(item, "save this item").decode()
    if not json.startswith("{"):
        raise UsageError(f"an item must be a dict, a dataclass or a model, not {type(item).__name__}")
    return Item(checked_dataset(dataset), json, None if key is None else _key_of(json, key))


def _key_of(json: str, key: Any) -> str:
    """`key="sku"` names a field, and `key=item["sku"]` is its value. Taken the other way, either would lose items."""
    if isinstance(key, str) and f'"{key}":' in json:
        fields = msgspec.json.decode(json)
        if key in fields and key not in fields.values():
            if fields[key] in (None, ""):
                raise UsageError(f"this item has no value in {key!r}, which is its key")
            key = fields[key]
    if key == "":
        raise UsageError("an item's key cannot be empty")
    return key if isinstance(key, str) else as_json(key, "use this key").decode()


def _as_json_value(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    raise TypeError(f"JSON cannot hold a {type(value).__name__}")


_encode = msgspec.json.Encoder(enc_hook=_as_json_value).encode
