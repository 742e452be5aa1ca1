"""The schema refuses what the library refuses. The other tests show that it accepts the rest."""

import pytest
from jsonschema import Draft202012Validator
from schema_check import SCHEMA, validator


def test_it_is_a_valid_schema():
    Draft202012Validator.check_schema(SCHEMA)
    assert validator("config").is_valid({"limits": {"close_timeout": 2.5}, "storage": {}})


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("config", {"limit": {}}),
        ("start/chat/request", {}),
        ("start/chat/request", {"messages": [{"role": "king", "content": ""}]}),
        ("start/complete/request", {"prompt": "", "options": {"sampling": {"sed": 1}}}),
        ("start/decide/request", {"state": "", "questions": {"q": {"type": "scale"}}}),
        ("start/tokenize/result", ["a"]),
        ("start/chat/result", {"text": ""}),
        ("event", {"failed": {"kind": "Busy", "message": ""}}),
    ],
)
def test_a_wrong_value_does_not_fit(path, value):
    assert not validator(*path.split("/")).is_valid(value)
