"""Decodes JSON into dataclasses, by their fields' types.

A field without a default needs its key. A field that has one stands for a key that older releases
did not write, and its default is None, so that nothing which is absent looks like a measurement.
"""

import dataclasses
import functools
import json
import os
import typing
from collections.abc import Callable
from typing import Any, TypeVar

from .errors import FormatError

Record = TypeVar("Record")
FilePath = str | os.PathLike[str]

_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "a text",
          list: "a list", dict: "an object"}


def key(name: str) -> Any:
    """A field whose key has another name, such as `from`."""
    return dataclasses.field(metadata={"key": name})


def whole() -> Any:
    """A field that gets the whole object, with the keys that have no field of their own."""
    return dataclasses.field(repr=False, compare=False, metadata={"key": None})


@functools.cache
def _fields(kind: Any) -> list[tuple[str, str | None, Any, bool]]:
    """Each field's name, key and type, and whether it is required."""
    hints = typing.get_type_hints(kind)
    return [(field.name, field.metadata.get("key", field.name), hints[field.name],
             field.default is dataclasses.MISSING) for field in dataclasses.fields(kind)]


def _expect(kind: type, value: Any, place: str) -> Any:
    if type(value) is not kind and (kind, type(value)) != (float, int):
        raise FormatError(f"{repr(place) if place else 'it'} is not {_WORDS[kind]}")
    return value


def _decode_record(kind: Any, value: Any, place: str) -> Any:
    _expect(dict, value, place)
    members = {}
    for name, wanted, hint, is_required in _fields(kind):
        inner = f"{place}.{wanted}".removeprefix(".")
        if wanted is None:
            members[name] = value
        elif wanted in value:
            members[name] = _decode(hint, value[wanted], inner)
        elif is_required:
            raise FormatError(f"'{inner}' is missing")
    return kind(**members)


def _decode_key(kind: Any, name: str, place: str) -> Any:
    if kind is int and not name.isdecimal():
        raise FormatError(f"'{place}' has a key that is no whole number")
    return kind(name)


def _decode(kind: Any, value: Any, place: str) -> Any:
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if kind is Any:
        return value
    if type(None) in inner:
        return None if value is None else _decode(inner[0], value, place)
    if origin is dict:
        return {_decode_key(inner[0], name, place): _decode(inner[1], each, f"{place}.{name}")
                for name, each in _expect(dict, value, place).items()}
    if origin is tuple and len(_expect(list, value, place)) != len(inner):
        raise FormatError(f"'{place}' does not have {len(inner)} entries")
    if origin in (list, tuple):
        return origin(_decode(inner[0], each, f"{place}[{i}]")
                      for i, each in enumerate(_expect(list, value, place)))
    if dataclasses.is_dataclass(kind):
        return _decode_record(kind, value, place)
    return kind(_expect(kind, value, place))


def decode(kind: type[Record], value: Any, place: str = "") -> Record:
    """`place` is the value's key, for errors."""
    return typing.cast(Record, _decode(kind, value, place))


def check_format(value: Any) -> Any:
    if not isinstance(value, dict) or value.get("format") != 1:
        raise FormatError("'format' is not 1")
    return value


def load(path: FilePath, convert: Callable[[Any], Record]) -> Record:
    """Converts a file's JSON. An error begins with the path."""
    with open(path, "rb") as file:
        content = file.read()
    try:
        return convert(json.loads(content))
    except json.JSONDecodeError as error:
        raise FormatError(f"{path}:{error.lineno}:{error.colno}: no JSON: {error.msg}") from None
    except (FormatError, UnicodeDecodeError, RecursionError) as error:
        raise FormatError(f"{path}: {error}") from None
