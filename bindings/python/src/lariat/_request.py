"""From Python's values to the JSON and the buffers of a request."""

from __future__ import annotations

import dataclasses
import json
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._native import invalid
from ._tools import tool_of
from ._values import Audio, AudioLike, Image, Messages, Samples, Sound
from .types import _SAMPLING

# JSON has no infinity, but this is one as a 32-bit float.
_BANNED = -1e39


class Request:
    def __init__(self) -> None:
        self.buffers: list[bytes] = []

    def buffer(self, content: bytes) -> int:
        self.buffers.append(content)
        return len(self.buffers) - 1

    def samples(self, given: Samples) -> int:
        samples: Any = np.asarray(given)
        if samples.ndim != 1 and samples.shape[1:] != (1,):
            raise invalid("samples", f"they must be mono, and have the shape {samples.shape}")
        if samples.dtype == np.int16:
            samples = samples / np.float32(32768)
        elif samples.dtype.kind != "f":
            raise invalid("samples", f"they must be floats or int16, and are {samples.dtype}")
        return self.buffer(samples.astype(np.float32).tobytes())

    def media(self, source: AudioLike | None) -> object:
        if isinstance(source, Audio):
            return {"buffer": self.samples(source.samples), "sample_rate": source.sample_rate}
        if isinstance(source, bytes | bytearray | memoryview):
            return {"buffer": self.buffer(bytes(source))}
        return None if source is None else {"path": source}

    def messages(self, given: Messages) -> list[object]:
        if isinstance(given, str):
            return [{"role": "user", "content": given}]
        each: Any = [given] if isinstance(given, Mapping) else given
        return [self._message(message) for message in each]

    def _message(self, message: Any) -> object:
        if isinstance(message, Mapping) and isinstance(message.get("content"), list | tuple):
            return {**message, "content": [self._part(part) for part in message["content"]]}
        return message

    def _part(self, part: object) -> object:
        if isinstance(part, Image | Sound):
            return {"image" if isinstance(part, Image) else "audio": self.media(part.source)}
        return {"text": part}


def describe(tools: Any) -> list[object]:
    return [
        {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
        for tool in map(tool_of, tools)
    ]


def options(given: Mapping[str, Any]) -> dict[str, Any]:
    """A name that is not known is passed on, so that it is refused."""
    rest = {name: value for name, value in given.items() if name not in _SAMPLING}
    sampling = {name: value for name, value in given.items() if name in _SAMPLING}
    if "logit_bias" in sampling:
        pairs = sampling["logit_bias"]
        sampling["logit_bias"] = [(id_, _BANNED if it == -math.inf else it) for id_, it in pairs]
    if "tools" in rest:
        rest["tools"] = describe(rest["tools"])
    if "speech" in rest:
        rest["speech"] = options(rest["speech"])
    return rest | {"sampling": sampling} if sampling else rest


def encode(fields: Mapping[str, object]) -> bytes:
    try:
        return json.dumps(fields, default=_plain, allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise invalid("request", str(error)) from None


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(f"a value of the type {type(value).__name__} has no place in it")
