"""Writes the Dart binding's types and errors."""

import textwrap
from dataclasses import replace

from .model import BY_HAND, Enum, Field, Model, Struct, Type, camel

PLAIN = {
    "any": "Object?",
    "boolean": "bool",
    "integer": "int",
    "number": "double",
    "pair": "(int, double)",
    "string": "String",
    "vectors": "List<Float32List>",
}
HEAD = """// Written by `scripts/bindings generate` from lariat.schema.json. Do not edit.

part of '../lariat.dart';
"""


def named(name: str) -> str:
    """In Dart an `Error` is a bug, and what a program is meant to catch is an `Exception`."""
    return name.removesuffix("Error") + "Exception" if name.endswith("Error") else name


def spell(kind: Type) -> str:
    if kind.kind == "array":
        text = f"List<{spell(kind.item)}>"
    elif kind.kind == "map":
        text = f"Map<String, {spell(kind.item)}>"
    else:
        text = named(kind.name) or PLAIN[kind.kind]
    return text + "?" if kind.is_nullable and kind.kind != "any" else text


def type_of(field: Field) -> Type:
    return field.type if field.is_required else replace(field.type, is_nullable=True)


def comment(text: str) -> str:
    return "".join(f"/// {line}\n" for line in textwrap.wrap(text, 74))


def reader(kind: Type) -> str:
    body = read(kind, "it")
    function, _, rest = body.partition("(")
    return function if rest == "it)" else f"(it) => {body}"


def read(kind: Type, json: str) -> str:
    if kind.kind == "any":
        return json
    if kind.is_nullable:
        return f"_maybe({json}, {reader(replace(kind, is_nullable=False))})"
    return {
        "array": lambda: f"_list({json}, {reader(kind.item)})",
        "map": lambda: f"_map({json}, {reader(kind.item)})",
        "named": lambda: f"{named(kind.name)}._read({json})",
        "number": lambda: f"_number({json})",
        "vectors": lambda: f"_list({json}, _vector)",
    }.get(kind.kind, lambda: f"{json} as {spell(kind)}")()


def declarations(fields: list[Field], doc: str = "") -> str:
    return "".join(
        f"\n{comment(it.doc or doc or 'Its value.')}final {spell(type_of(it))} {camel(it.name)};\n"
        for it in fields
    )


def initializers(fields: list[Field], more: str = "") -> str:
    each = []
    for it in fields:
        value = read(type_of(it), f"json['{it.name}']")
        each.append(f"{camel(it.name)} = {value}")
    return " : " + ", ".join(filter(None, [*each, more])) if each or more else ""


def entry(field: Field) -> str:
    return f"'{field.name}': {'' if field.is_required else '?'}{camel(field.name)}"


def options(it: Struct) -> str:
    parameters = (f"{'required ' * f.is_required}this.{camel(f.name)}" for f in it.fields)
    entries = [entry(f) for f in it.fields if not f.group]
    if grouped := [entry(f) for f in it.fields if f.group]:
        entries.append(f"'sampling': {{{', '.join(grouped)}}}")
    return f"""
{comment(it.doc)}final class {it.name} implements _Writable {{
/// What is left out has its default.
const {it.name}({{{", ".join(parameters)}}});
{declarations(it.fields)}
@override
Map<String, Object?> _write() => {{{", ".join(entries)}}};
}}
"""


def result(it: Struct) -> str:
    base = f" extends {it.union}" if it.union else ""
    factory = (
        "" if it.union else f"factory {it.name}._read(Object? json) => {it.name}._(_object(json));"
    )
    # This one is sent back, to be made into subtitles.
    is_kept = it.name == "Transcript"
    return f"""
{comment(it.doc)}final class {it.name}{base} {{
{it.name}._(Map<String, Object?> json){initializers(it.fields, "_json = json" * is_kept)};
{factory}
{"final Map<String, Object?> _json;" * is_kept}
{declarations(it.fields, it.doc)}}}
"""


def enum(it: Enum, is_read: bool) -> str:
    values = ",\n".join(
        f"\n{comment(doc)}{camel(name)}('{name}')" for name, doc in it.values.items()
    )
    reader = (
        f"factory {it.name}._read(Object? json) => values.firstWhere((it) => it._json == json);"
    )
    return f"""
{comment(it.doc)}enum {it.name} implements _Writable {{
{values};

const {it.name}(this._json);

{reader * is_read}

final String _json;

@override
Object _write() => _json;
}}
"""


def union(model: Model, name: str) -> str:
    tag = "object.keys.first" if name == "Event" else "object['type']"
    cases = "".join(f"'{it.tag}' => {it.name}._(object),\n" for it in model.members(name))
    return f"""
{comment(model.unions[name])}sealed class {name} {{
const {name}();

factory {name}._read(Object? json) {{
final object = _object(json);
return switch ({tag}) {{
{cases}final other => throw FormatException('unknown {name}', other),
}};
}}
}}
"""


def types(model: Model) -> str:
    results = [it for it in model.structs.values() if not it.is_input]
    kinds = [field.type.of or field.type for it in results for field in it.fields]
    is_read = {kind.name for kind in kinds if kind.name not in BY_HAND} | {"Role"}
    text = HEAD + "".join(enum(it, it.name in is_read) for it in model.enums.values())
    text += "".join((options if it.is_input else result)(it) for it in model.structs.values())
    return text + "".join(union(model, name) for name in model.unions)


def errors(model: Model) -> str:
    cases = "".join(f"'{it.tag}' => {named(it.name)}._(object),\n" for it in model.errors)
    text = f"""{HEAD}
/// The base of all of Lariat's failures.
base class LariatException implements Exception {{
LariatException._(Map<String, Object?> json) : message = json['message'] as String;

factory LariatException._read(Object? json) {{
final object = _object(json);
return switch (object['kind']) {{
{cases}_ => LariatException._(object),
}};
}}

/// What went wrong.
final String message;

@override
String toString() => 'Lariat: $message';
}}
"""
    for it in model.errors:
        text += f"""
{comment(it.doc)}final class {named(it.name)} extends LariatException {{
{named(it.name)}._(super.json){initializers(it.fields, "super._()")};
{declarations(it.fields)}}}
"""
    return text
