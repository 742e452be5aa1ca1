"""Reads lariat.schema.json into the few kinds of type that the generators write."""

from dataclasses import dataclass, replace
from typing import Any

# Each binding writes these itself, since they hold media, handlers or errors.
BY_HAND = {"Message": "Message", "Pcm": "Audio", "AudioSummary": "Audio", "Failure": "LariatError"}
BY_HAND |= {name: name for name in ("Tool", "Format", "ToolChoice")}
RENAMED = {"Range_of_uint": "ByteRange"}
INPUTS = [
    "Adapter",
    "EmbedOptions",
    "Limits",
    "ModelConfig",
    "RerankOptions",
    "SpeechOptions",
    "Storage",
    "SubtitleOptions",
    "TextOptions",
    "TranscribeOptions",
    "VoiceSessionOptions",
]


@dataclass(frozen=True)
class Type:
    """`kind` is a JSON type, `any`, `map`, `pair`, `vectors`, or `named` with a `name`."""

    kind: str
    name: str = ""
    of: "Type | None" = None
    is_nullable: bool = False

    @property
    def item(self) -> "Type":
        assert self.of
        return self.of


@dataclass(frozen=True)
class Field:
    name: str
    type: Type
    doc: str
    is_required: bool = True
    # Bindings take the fields of `sampling` beside the other options.
    group: str = ""


@dataclass
class Struct:
    name: str
    doc: str
    fields: list[Field]
    is_input: bool = False
    # The union that it is a member of, and the value that tells it from the others.
    union: str = ""
    tag: str = ""


@dataclass
class Enum:
    name: str
    doc: str
    values: dict[str, str]


def pascal(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


def camel(name: str) -> str:
    return name[0].lower() + pascal(name)[1:]


def doc_of(schema: Any) -> str:
    return " ".join(schema.get("description", "").split()) if isinstance(schema, dict) else ""


class Model:
    def __init__(self, schema: Any) -> None:
        self.definitions = schema["$defs"]
        self.structs: dict[str, Struct] = {}
        self.enums: dict[str, Enum] = {}
        self.unions: dict[str, str] = {}
        self.errors = [self.error(it) for it in self.definitions["Failure"]["oneOf"]]
        for name in INPUTS:
            self.define(name, is_input=True)
        self.define("SubtitleFormat", is_input=True)
        self.define("Role", is_input=False)
        for group in ("start", "manage", "session"):
            for method in schema["properties"][group]["properties"].values():
                self.type_of(method["properties"]["result"], is_input=False)
        self.unions["Event"] = "Something that happened while a task ran."
        for variant in schema["properties"]["event"]["oneOf"]:
            [(key, value)] = variant["properties"].items()
            # A binding acts on these three itself.
            if key not in ("done", "failed", "tool_request"):
                doc = doc_of(variant) or doc_of(value) or "The next stretch of speech."
                field = Field(key, self.type_of(value, is_input=False), "")
                self.add(Struct(f"{pascal(key)}Event", doc, [field], union="Event", tag=key))

    def add(self, struct: Struct) -> None:
        self.structs[struct.name] = struct

    def members(self, union: str) -> list[Struct]:
        return [struct for struct in self.structs.values() if struct.union == union]

    def error(self, variant: Any) -> Struct:
        kind = variant["properties"]["kind"]["const"]
        fields = [it for it in self.fields(variant, False) if it.name not in ("kind", "message")]
        return Struct(f"{kind}Error", doc_of(variant), fields, tag=kind)

    def fields(self, schema: Any, is_input: bool) -> list[Field]:
        fields = []
        for name, value in schema["properties"].items():
            if name == "sampling":
                inner = self.fields(self.definitions["Sampling"], is_input)
                fields += [replace(field, group=name) for field in inner]
                continue
            kind = Type("vectors") if name == "vectors" else self.type_of(value, is_input)
            fields.append(Field(name, kind, doc_of(value), name in schema.get("required", [])))
        return fields

    def type_of(self, schema: Any, is_input: bool) -> Type:
        if not isinstance(schema, dict) or not schema.keys() & {"$ref", "anyOf", "type"}:
            return Type("any")
        if "$ref" in schema:
            return Type("named", self.define(schema["$ref"].rsplit("/", 1)[1], is_input))
        if "anyOf" in schema:
            [value, null] = schema["anyOf"]
            assert null == {"type": "null"}, schema
            return replace(self.type_of(value, is_input), is_nullable=True)
        if isinstance(schema["type"], list):
            value = self.type_of(schema | {"type": schema["type"][0]}, is_input)
            return replace(value, is_nullable=True)
        if "prefixItems" in schema:
            return Type("pair")
        if schema["type"] == "array":
            return Type("array", of=self.type_of(schema["items"], is_input))
        if schema["type"] == "object":
            return Type("map", of=self.type_of(schema.get("additionalProperties"), is_input))
        return Type(schema["type"])

    def define(self, key: str, is_input: bool) -> str:
        if key in BY_HAND:
            return BY_HAND[key]
        name, schema = RENAMED.get(key, key), self.definitions[key]
        if name in self.structs | self.enums | self.unions:
            return name
        doc, variants = doc_of(schema) or "A range of bytes.", schema.get("oneOf")
        if not variants:
            # It is listed before its fields are read, since a type can hold itself.
            self.add(Struct(name, doc, [], is_input))
            # A model's source is an argument of its own.
            fields = self.fields(schema, is_input)
            skipped = "source" if name == "ModelConfig" else ""
            self.structs[name].fields = [it for it in fields if it.name != skipped]
        elif "const" in variants[0]:
            self.enums[name] = Enum(name, doc, {it["const"]: doc_of(it) for it in variants})
        elif "type" in variants[0]["properties"]:
            self.unions[name] = doc
            for variant in variants:
                tag = variant["properties"]["type"]["const"]
                fields = [it for it in self.fields(variant, is_input) if it.name != "type"]
                self.add(Struct(pascal(tag) + name, doc_of(variant), fields, union=name, tag=tag))
        else:
            # An object that has one of several keys.
            one = [(self.fields(it, is_input)[0], doc_of(it)) for it in variants]
            fields = [replace(it, doc=text, is_required=False) for it, text in one]
            self.add(Struct(name, doc, fields))
        return name
