"""Checks the JSON of real calls against lariat.schema.json."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import pytest
from built import CRATES
from jsonschema import Draft202012Validator
from lariat import LariatError, Library, Task

SCHEMA = json.loads((CRATES / "lariat-wire/lariat.schema.json").read_text())
Events = Iterator[tuple[str, Any]]


def validator(*path: str) -> Any:
    pointer = "#" + "".join(f"/properties/{step}" for step in path)
    return Draft202012Validator(SCHEMA).evolve(schema={"$ref": pointer})


def check_every_call(monkeypatch: pytest.MonkeyPatch) -> None:
    """Each event and result must fit the schema, and so must each request that succeeds."""
    calls: dict[int, tuple[str, ...]] = {}
    create, events = Library.create, Task.__iter__

    def recording(library: Library, function: str, *arguments: Any) -> int:
        handle: int = create(library, function, *arguments)
        texts = [text.decode() for text in arguments if isinstance(text, bytes)]
        if function == "start" and calls.get(arguments[0], ("",))[0] == "session_new":
            function = "session"
        calls[handle] = (function, *texts)
        return handle

    def checked(task: Task, read: Callable[[Task], Events] = events) -> Events:
        try:
            for name, value in read(task):
                validator("event").validate({name: value})
                if name == "done":
                    *path, request = calls[task.handle]
                    sent = json.loads(request.removeprefix("\ufeff"))
                    validator(*path, "request").validate(sent)
                    validator(*path, "result").validate(value)
                yield name, value
        except LariatError as error:
            if error.details:
                validator("event").validate({"failed": error.details})
            raise

    monkeypatch.setattr(Library, "create", recording)
    monkeypatch.setattr(Task, "__iter__", checked)
