"""How fast each binding streams, beside the Rust library and the peers.

Run `scripts/bindings test-dist` first, which installs the packages. The programs take turns, each
freshly started, and a ratio is taken in each round. Each prints the text of one greedy completion
as it comes, and this program times that from the first byte to the last. Dart's is compiled, as a
released app is, so `dart` must be on the path.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

PROMPT, TOKENS = "Once upon a time, in a small village by the sea,", 256


def speed(command: list[str], app: Path) -> tuple[float, bytes]:
    # A reader of a pipe would wake for each token, and take a core from the model.
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(
            command, cwd=app, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.DEVNULL
        ) as process:
            while process.poll() is None and not os.fstat(output.fileno()).st_size:
                time.sleep(0.002)
            first = os.fstat(output.fileno()).st_mtime
        last = os.fstat(output.fileno()).st_mtime
        output.seek(0)
        text = output.read()
    assert process.returncode == 0, command
    # A reply that ended early would seem fast.
    assert len(text) > 3 * TOKENS, (command, text)
    return (TOKENS - 1) / (last - first), text.strip()


def compile_dart(app: Path) -> None:
    [native] = (app / "lariat/native").iterdir()
    shutil.copytree(native, app / "compiled/lariat", dirs_exist_ok=True)
    command = ["dart", "compile", "exe", "stream.dart", "--output=compiled/stream"]
    subprocess.run(command, cwd=app, check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("app", type=Path, help="the folder of the installed packages")
    parser.add_argument("model", type=Path, help="a GGUF file")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--peers", action="store_true", help="both must be installed in the app")
    given = parser.parse_args()
    model, python = str(given.model.absolute()), "venv/bin/python"
    options = ["--raw", "--reproducible", "--temperature=0", f"--max-tokens={TOKENS}"]
    programs = {
        "Python": [python, "stream.py", "lariat"],
        "Node": ["node", "stream.mjs", "lariat"],
        "Dart": ["compiled/stream"],
    }
    if given.peers:
        programs["llama-cpp-python"] = [python, "stream.py", "peer"]
        programs["node-llama-cpp"] = ["node", "stream.mjs", "peer"]
    commands = {"Rust": ["venv/bin/lariat", "run", "-m", model, *options, PROMPT]}
    commands |= {name: [*it, model, PROMPT, str(TOKENS)] for name, it in programs.items()}
    compile_dart(given.app)
    rounds = []
    for _ in range(given.rounds):
        results = {name: speed(command, given.app) for name, command in commands.items()}
        assert len({results[name][1] for name in ("Rust", "Python", "Node", "Dart")}) == 1
        rounds.append({name: rate for name, (rate, _) in results.items()})
    for name in commands:
        ratios = [rates[name] / rates["Rust"] for rates in rounds]
        rate = statistics.median(rates[name] for rates in rounds)
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"{name:17} {rate:6.1f} tokens/s  {statistics.median(ratios):.2f} of Rust ({spread})")


if __name__ == "__main__":
    main()
