"""Each example in a binding's page of the manual is a whole program, and runs."""

import re
import shutil

import pytest
from apps import APP, COMMANDS, REPOSITORY, run

PAGES = {"python": ("python", "python"), "javascript": ("node", "js"), "dart": ("dart", "dart")}
EXAMPLES = [
    pytest.param(language, code, id=f"{language}-{index}")
    for language, (page, fence) in PAGES.items()
    for index, code in enumerate(
        re.findall(
            rf"```{fence}\n(.*?)```",
            (REPOSITORY / f"docs/{page}.md").read_text() + (REPOSITORY / "README.md").read_text(),
            re.DOTALL,
        )
    )
]


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_example(language, code):
    shutil.copy(REPOSITORY / "crates/lariat-fixtures/talk/question.ogg", APP)
    (APP / f"example.{COMMANDS[language][1]}").write_text(code)
    assert run(language, "example").strip()
