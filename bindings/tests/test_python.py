"""What only Python has: the GIL, Ctrl-C, asyncio, fork and the command."""

import json
import subprocess

import pytest
from apps import APP, run

EXPECTED = {
    "ctrl_c": {"raised": "KeyboardInterrupt", "error": "Cancelled", "other_thread_ran": True},
    "with_asyncio": {"texts": ["la di "] * 8, "error": "Cancelled", "tool_was_cancelled": True},
    "fork": {"child": 0, "next": "la di "},
}


@pytest.mark.parametrize("name", EXPECTED)
def test_scenario(name):
    assert json.loads(run("python", "scenarios", name)) == EXPECTED[name]


def test_the_package_installs_the_command():
    command = [APP / "venv/bin/lariat", "doctor", "--json"]
    assert json.loads(subprocess.check_output(command))["version"]
