"""How fast each binding streams, beside the Rust library and the peers.

Run `scripts/bindings test-dist` first, which installs the packages. The programs take turns, each
freshly started, and a ratio is taken in each round. Each prints the text of one greedy completion
as it comes, and this program times that from the first byte to the last.
"""

import argparse
import os
import statistics
import subprocess
import time
from pathlib import Path

PROMPT, TOKENS = "Once upon a time, in a small village by the sea,", 256


def speed(command: list[str], app: Path) -> tuple[float, bytes]:
    times, text = [], b""
    with subprocess.Popen(
        command,
        cwd=app,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        assert process.stdout
        while piece := os.read(process.stdout.fileno(), 1 << 16):
            times.append(time.perf_counter())
            text += piece
    assert process.returncode == 0, command
    # A reply that ended early would seem fast.
    assert len(text) > 3 * TOKENS, (command, text)
    return (TOKENS - 1) / (times[-1] - times[0]), text.strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("app", type=Path, help="the folder of the installed packages")
    parser.add_argument("model", type=Path, help="a GGUF file")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--peers", action="store_true", help="both must be installed in the app")
    given = parser.parse_args()
    model, python = str(given.model.absolute()), "venv/bin/python"
    options = ["--raw", "--reproducible", "--temperature=0", f"--max-tokens={TOKENS}"]
    programs = {
        "Python": [python, "stream.py", "lariat"],
        "Node": ["node", "stream.mjs", "lariat"],
        "Dart": ["dart", "run", "stream.dart"],
    }
    if given.peers:
        programs["llama-cpp-python"] = [python, "stream.py", "peer"]
        programs["node-llama-cpp"] = ["node", "stream.mjs", "peer"]
    commands = {"Rust": ["venv/bin/lariat", "run", "-m", model, *options, PROMPT]}
    commands |= {name: [*it, model, PROMPT, str(TOKENS)] for name, it in programs.items()}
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
