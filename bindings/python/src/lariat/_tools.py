"""Tools, and the schemas of types and functions."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from pydantic import TypeAdapter


@dataclass(frozen=True)
class Tool:
    """A tool with a JSON Schema of its own. A typed function with a docstring is a tool as it is.

    A session gives `handler` the arguments as a dict. Without one, calls come back in the reply.
    """

    name: str
    description: str
    parameters: Mapping[str, Any]
    handler: Callable[[dict[str, Any]], object] | None = None


ToolLike: TypeAlias = Tool | Callable[..., object]
"""A pydantic model stands for a tool of its name that has no handler."""


def adapter_of(kind: Any) -> TypeAdapter[Any]:
    # It takes a tenth of a second to import, which a program with no schemas need not spend.
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def schema_of(adapter: TypeAdapter[Any]) -> dict[str, Any]:
    from pydantic.json_schema import GenerateJsonSchema

    class Untitled(GenerateJsonSchema):
        """A title only repeats a name, and the model has to read it."""

        def field_title_should_be_set(self, schema: object) -> bool:
            return False

    schema = adapter.json_schema(schema_generator=Untitled)
    return {key: value for key, value in schema.items() if key != "title"}


def tool_of(given: ToolLike) -> Tool:
    if isinstance(given, Tool):
        return given
    adapter = adapter_of(given)

    def handler(arguments: dict[str, Any]) -> object:
        # For a function, this converts the arguments as JSON's are, and then calls it.
        return adapter.validate_json(json.dumps(arguments))

    description = inspect.cleandoc(given.__doc__ or "")
    return Tool(
        given.__name__, description, schema_of(adapter), None if inspect.isclass(given) else handler
    )


def text_of(result: object) -> str:
    """A string goes to the model as it is, and any other value as JSON."""
    from pydantic_core import to_json

    return result if isinstance(result, str) else to_json(result).decode()
