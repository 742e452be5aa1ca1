"""Prints the licences of all that is linked into the release archive, which they require."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

OPENING = """Lariat includes the following works, unchanged but for llama-cpp-sys-4's own patches.
The source of each, which the MPL-2.0 entitles you to, is the Rust crate of that name and version.

The pronouncing dictionaries are those of misaki (https://github.com/hexgrad/misaki), by hexgrad,
under the Apache-2.0 licence. Lariat has merged and packed them.
"""
PREFIXES = ("license", "licence", "copying", "notice", "unlicense")


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], encoding="utf-8")


def main(selection: list[str]) -> None:
    tree = cargo("tree", *selection, "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    holders: dict[str, list[str]] = defaultdict(list)
    print(OPENING)
    for package in json.loads(cargo("metadata", "--format-version=1"))["packages"]:
        name, version = package["name"], package["version"]
        if not package["source"] or (name, f"v{version}") not in linked:
            continue
        print(f"{name} {version}: {package['license']}")
        # At any depth, since native libraries bring licences of their own.
        root = Path(package["manifest_path"]).parent
        for path in sorted(root.rglob("*")):
            is_code = path.suffix in (".rs", ".cmake")
            if path.is_file() and path.name.lower().startswith(PREFIXES) and not is_code:
                text = path.read_text(encoding="utf-8", errors="replace")
                holders[text.strip()].append(f"{name}/{path.relative_to(root)}")
    silero = Path(__file__).parent.parent / "crates/lariat-media/silero/LICENSE"
    print("Silero VAD's weights 6.3: MIT")
    holders[silero.read_text(encoding="utf-8").strip()].append("silero-vad/LICENSE")
    parser = Path(__file__).parent.parent / "crates/lariat-server/page/vendor/LICENSES.txt"
    print("markdown-it, in the chat page: MIT and BSD-2-Clause")
    holders[parser.read_text(encoding="utf-8").strip()].append("markdown-it/LICENSES.txt")
    for text, files in holders.items():
        print("", "=" * 80, *files, "=" * 80, text, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
