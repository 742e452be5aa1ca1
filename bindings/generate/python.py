"""Writes the Python binding's types and errors."""

import textwrap

from .model import Field, Model, Struct, Type

PLAIN = {
    "any": "Any",
    "boolean": "bool",
    "integer": "int",
    "number": "float",
    "pair": "tuple[int, float]",
    "string": "str",
    "vectors": "NDArray[np.float32]",
}
HEAD = '''"""{}

Written by `scripts/bindings generate` from lariat.schema.json. Do not edit.
"""

from __future__ import annotations
'''


def spell(kind: Type, is_input: bool) -> str:
    if kind.kind == "array":
        # A string is a sequence of strings too, which a list rules out.
        is_list = not is_input or kind.item.kind == "string"
        text = f"{'list' if is_list else 'Sequence'}[{spell(kind.item, is_input)}]"
    elif kind.kind == "map":
        text = f"{'Mapping' if is_input else 'dict'}[str, {spell(kind.item, is_input)}]"
    else:
        text = "ToolLike" if kind.name == "Tool" else kind.name or PLAIN[kind.kind]
    return f"{text} | None" if kind.is_nullable else text


def docstring(text: str) -> str:
    if not text:
        return ""
    lines = textwrap.wrap(text.replace("\\", "\\\\").replace('"', "'"), 88)
    return '    """' + "\n    ".join(lines) + ('\n    """\n' if lines[1:] else '"""\n')


def line(field: Field, is_input: bool) -> str:
    kind = field.type
    # A program sets the folders of its storage as paths as often as strings.
    is_path = is_input and field.name in ("home", "hub_cache", "projector", "source")
    text = spell(kind, is_input).replace("str", "StrPath") if is_path else spell(kind, is_input)
    if not is_input and not field.is_required:
        text = f"{text.removesuffix(' | None')} | None = None"
    if is_input and field.is_required:
        text = f"Required[{text}]"
    return f"    {field.name}: {text}\n{docstring(field.doc)}"


def struct(it: Struct) -> str:
    head = f"class {it.name}(TypedDict, total=False):"
    if not it.is_input:
        head = f"@dataclass(frozen=True, kw_only=True)\nclass {it.name}:"
    tag = f'    type: Literal["{it.tag}"] = "{it.tag}"\n' if it.tag else ""
    fields = "".join(line(field, it.is_input) for field in it.fields)
    return f"\n\n{head}\n{docstring(it.doc)}\n{tag}{fields}"


def types(model: Model) -> str:
    text = HEAD.format("The options that methods take, and the results and events that they give.")
    text += """
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Required, TypedDict

from ._tools import ToolLike
from ._values import Audio, Format, Message, StrPath, ToolChoice
from .errors import LariatError

"""
    for enum in model.enums.values():
        text += f"{enum.name} = Literal[{', '.join(f'{it!r}' for it in enum.values)}]\n"
    text += "".join(map(struct, model.structs.values())) + "\n\n"
    for union in model.unions:
        text += f"{union} = {' | '.join(it.name for it in model.members(union))}\n"
    grouped = sorted({it.name for it in model.structs["TextOptions"].fields if it.group})
    names = sorted([*model.enums, *model.structs, *model.unions])
    return f"{text}\n_SAMPLING = frozenset({grouped!r})\n\n__all__ = {names!r}\n"


def errors(model: Model) -> str:
    text = HEAD.format("The ways in which a call or a task fails.")
    text += '''

class LariatError(Exception):
    """The base of all of Lariat's errors."""
'''
    for error in model.errors:
        fields = "".join(line(field, False) for field in error.fields)
        text += f"\n\nclass {error.name}(LariatError):\n{docstring(error.doc)}\n{fields}"
    return f"{text}\n\n__all__ = {sorted(['LariatError', *(it.name for it in model.errors)])!r}\n"
