"""Runs programs in the folder where scripts/bindings has installed the three packages."""

import os
import subprocess
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
APP = Path(os.environ["LARIAT_APP"])
MODELS = Path(os.environ["MODELS"])
COMMANDS = {
    "python": ([str(APP / "venv/bin/python")], "py"),
    "javascript": (["node"], "mjs"),
    "dart": (["dart", "run"], "dart"),
}


def run(language: str, program: str, *arguments: object) -> str:
    command, extension = COMMANDS[language]
    ran = subprocess.run(
        [*command, f"{program}.{extension}", *map(str, arguments)],
        cwd=APP,
        env=os.environ | {"FIXTURES": str(REPOSITORY / "crates/lariat-fixtures")},
        capture_output=True,
        text=True,
        timeout=240,
        check=False,
    )
    assert (ran.returncode, ran.stderr) == (0, ""), ran.stdout + ran.stderr
    return ran.stdout
