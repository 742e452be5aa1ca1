"""Writes the JavaScript binding's types and errors, and the shapes that convert their JSON."""

import json
import textwrap
from typing import Any

from .model import Field, Model, Struct, Type, camel

PLAIN = {
    "any": "unknown",
    "boolean": "boolean",
    "integer": "number",
    "number": "number",
    "pair": "[token: number, bias: number]",
    "string": "string",
    "vectors": "Float32Array[]",
}
HEAD = "// Written by `scripts/bindings generate` from lariat.schema.json. Do not edit.\n"


def spell(kind: Type) -> str:
    if kind.kind == "array":
        return f"{spell(kind.item)}[]"
    if kind.kind == "map":
        return f"Record<string, {spell(kind.item)}>"
    return kind.name or PLAIN[kind.kind]


def comment(text: str, indent: str = "") -> str:
    lines = textwrap.wrap(text.replace("*/", "* /"), 90)
    return f"{indent}/** " + f"\n{indent} * ".join(lines) + " */\n" if lines else ""


def line(field: Field, is_input: bool, prefix: str = "") -> str:
    # A null in a result is left out, so there is one way to say "none".
    is_optional = field.type.is_nullable or not field.is_required
    text = spell(field.type) + (" | undefined" if is_input and is_optional else "")
    name = f"{prefix}{camel(field.name)}{'?' if is_optional else ''}"
    return f"{comment(field.doc, '  ')}  {name}: {text};\n"


def struct(it: Struct) -> str:
    tag = f'  type: "{camel(it.tag)}";\n' if it.tag else ""
    fields = "".join(line(field, it.is_input) for field in it.fields)
    return f"\n{comment(it.doc)}export interface {it.name} {{\n{tag}{fields}}}\n"


def types(model: Model) -> str:
    text = HEAD + '\nimport type { LariatError } from "./errors.js";\n'
    text += 'import type { Tool } from "./tools.js";\n'
    text += 'import type { Audio, Format, Message, ToolChoice } from "./values.js";\n'
    for enum in model.enums.values():
        values = " | ".join(map(json.dumps, enum.values))
        text += f"\n{comment(enum.doc)}export type {enum.name} = {values};\n"
    text += "".join(map(struct, model.structs.values()))
    for union, doc in model.unions.items():
        members = " | ".join(it.name for it in model.members(union))
        text += f"\n{comment(doc)}export type {union} = {members};\n"
    return text


def shape(model: Model, kind: Type) -> Any:
    if kind.kind == "map":
        return {"values": shape(model, kind.item)}
    if kind.kind == "array":
        return shape(model, kind.item)
    is_plain = kind.name in model.enums or (not kind.name and kind.kind != "vectors")
    return None if is_plain else kind.name or "vectors"


def shapes(model: Model) -> str:
    table: dict[str, dict[str, Any]] = {name: {} for name in model.structs | model.unions}
    for it in model.structs.values():
        for field in it.fields:
            if inner := shape(model, field.type):
                table[it.union or it.name][field.name] = inner
    grouped = [it.name for it in model.structs["TextOptions"].fields if it.group]
    return f"""{HEAD}
/** The name of a type or of a list of it, a map, or null for what JSON already is. */
export type Shape = string | {{ values: Shape }} | null;

/** For each type, the shapes of those fields that are not null. */
export const SHAPES: Record<string, Record<string, Shape>> = {json.dumps(table)};

/** These options go into an object of their own. */
export const SAMPLING = new Set({json.dumps(grouped)});
"""


def errors(model: Model) -> str:
    text = f"""{HEAD}
/** The base of all of Lariat's errors. */
export class LariatError extends Error {{
  override name = "LariatError";
}}
"""
    for error in model.errors:
        fields = "".join(line(field, False, "declare readonly ") for field in error.fields)
        text += f"\n{comment(error.doc)}export class {error.name} extends LariatError {{\n"
        text += f'  override name = "{error.name}";\n{fields}}}\n'
    return text
