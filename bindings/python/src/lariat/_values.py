"""The values that hold media, and the options that have several forms."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Required, TypeAlias

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

if TYPE_CHECKING:
    from .types import Role, ToolCall

StrPath: TypeAlias = str | os.PathLike[str]
Samples: TypeAlias = NDArray[np.floating[Any]] | NDArray[np.int16]
"""Mono samples: floats with full scale at -1 and 1, or 16-bit integers."""


@dataclass(frozen=True, eq=False)
class Audio:
    """Mono sound, as floats or `int16`. What Lariat gives is always `float32`."""

    samples: NDArray[Any]
    sample_rate: int


AudioLike: TypeAlias = StrPath | bytes | Audio
"""A file, the content of one, or samples."""


@dataclass(frozen=True)
class Image:
    """A picture in a message: a file, or the content of one."""

    source: StrPath | bytes


@dataclass(frozen=True)
class Sound:
    """A sound in a message."""

    source: AudioLike


class Message(TypedDict, total=False):
    """One message of a conversation."""

    role: Required[Role]
    content: Required[str | Sequence[str | Image | Sound]]
    reasoning: str
    tool_calls: Sequence[ToolCall]
    tool_call_id: str


Messages: TypeAlias = str | Message | Sequence[Message]
"""A string is a message of the user's."""


class JsonSchemaFormat(TypedDict):
    json_schema: Mapping[str, Any]


class RegexFormat(TypedDict):
    regex: str


class GbnfFormat(TypedDict):
    gbnf: str


class NamedTool(TypedDict):
    named: str


Format: TypeAlias = Literal["json"] | JsonSchemaFormat | RegexFormat | GbnfFormat
ToolChoice: TypeAlias = Literal["auto", "none", "required"] | NamedTool
