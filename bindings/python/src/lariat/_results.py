"""From the JSON of a result or an event to the type that is declared for it."""

from __future__ import annotations

import dataclasses
import functools
import typing
from types import NoneType, UnionType
from typing import Any

import numpy as np

from . import types
from ._native import error_of
from ._values import Audio, Image, Message, Sound
from .errors import LariatError

_EVENTS = {kind.type: kind for kind in typing.get_args(types.Event)}


@functools.cache
def _fields(kind: Any) -> dict[str, Any]:
    return typing.get_type_hints(kind)


def event(name: str, value: object) -> Any:
    return decode(_EVENTS[name], {name: value})


def decode(kind: Any, value: Any) -> Any:
    if value is None or isinstance(value, Audio):
        return value
    if kind is Message:
        return _message(value)
    if kind is LariatError:
        return error_of(value)
    if kind is Audio:
        return Audio(np.array(value["samples"], np.float32), value["sample_rate"])
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        fields = _fields(kind)
        return kind(**{name: _field(name, fields[name], it) for name, it in value.items()})
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is list:
        return [decode(arguments[0], item) for item in value]
    if origin is dict:
        return {key: decode(arguments[1], item) for key, item in value.items()}
    if origin in (UnionType, typing.Union):
        kinds = [it for it in arguments if it is not NoneType]
        return decode(next(it for it in kinds if not kinds[1:] or it.type == value["type"]), value)
    return value


def _field(name: str, kind: Any, value: Any) -> Any:
    return np.array(value, np.float32) if name == "vectors" else decode(kind, value)


def _message(value: Any) -> Any:
    parts = [_part(*next(iter(part.items()))) for part in value["content"]]
    is_text = len(parts) == 1 and isinstance(parts[0], str)
    calls = decode(list[types.ToolCall], value.get("tool_calls"))
    given = {name: it for name, it in (value | {"tool_calls": calls}).items() if it}
    return given | {"content": parts[0] if is_text else parts}


def _part(kind: str, value: Any) -> object:
    if kind == "text":
        return value
    [(form, source)] = value.items()
    if form != "File":
        source = bytes(source) if form == "Bytes" else decode(Audio, source)
    return Image(source) if kind == "image" else Sound(source)
