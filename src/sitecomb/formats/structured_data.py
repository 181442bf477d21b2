"""The data that a page gives for machines: JSON-LD and microdata."""

import json
import logging
import re
from typing import Any, NoReturn

import turbohtml

log = logging.getLogger("sitecomb")

_JSON_LD = "script[type^='application/ld+json' i]"
# Templates wrap a block in a CDATA section or a comment, which may itself be in a comment of JavaScript.
_WRAPPER = re.compile(r"(?:\s|;|//|/\*|\*/|<!\[CDATA\[|\]\]>|<!--|-->)*+")
_TRAILING_COMMA = re.compile(r"""("(?:[^"\\]|\\.)*+"?)|,(?=\s*+[]}])""", re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")  # half a character, which no output could encode


def read_json_ld(document: turbohtml.Node, url: str) -> list[Any]:
    """The value of each JSON-LD block. A block that cannot be read is left out, with a warning."""
    values = []
    for number, block in enumerate(json_ld_blocks(document), 1):
        try:
            values += decode_json_ld(_TRAILING_COMMA.sub(r"\1", block))
        except ValueError as error:
            log.warning("%s: JSON-LD block %d was left out, because it is not JSON: %s", url, number, error)
    return values


def json_ld_blocks(document: turbohtml.Node) -> list[str]:
    """The text of each JSON-LD block."""
    return [script.text for script in document.select(_JSON_LD)]


def decode_json_ld(text: str) -> list[Any]:
    """The values in a block, which is usually one. Raises ValueError if they cannot be read.

    A wrapper and a raw line break in a string do no harm.
    """
    decoder = json.JSONDecoder(strict=False, parse_constant=_refuse_constant)
    values = []
    position = _skip_wrapper(text, 0)
    try:
        while position < len(text):
            value, end = decoder.raw_decode(text, position)
            if _SURROGATE.search(json.dumps(value, ensure_ascii=False)):
                raise ValueError("a string has half of a surrogate pair")
            values.append(value)
            position = _skip_wrapper(text, end)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return values


def read_microdata(document: turbohtml.Document, base: str, url: str) -> list[dict[str, Any]]:
    """Each outermost microdata item in the shape of JSON-LD. A property that occurs several times is a list."""
    try:
        return [_as_dict(item) for item in document.microdata(base)]
    except RecursionError:
        log.warning("%s: its microdata was left out, because the items nest or repeat without end", url)
        return []


def _as_dict(item: turbohtml.MicrodataItem) -> dict[str, Any]:
    result: dict[str, Any] = {key: value for key, value in (("@type", item.type), ("@id", item.id)) if value}
    for name, found in item.properties.items():
        values = [" ".join(each.split()) if isinstance(each, str) else _as_dict(each) for each in found]
        result[name] = values[0] if len(values) == 1 else values
    return result


def _skip_wrapper(text: str, position: int) -> int:
    wrapper = _WRAPPER.match(text, position)
    return wrapper.end() if wrapper else position


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")
