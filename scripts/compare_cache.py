#!/usr/bin/env python3
"""Measures the KV cache of `lariat serve` against llama-server's. It needs Linux, numpy and gguf.

memory  peak memory at a context of 32,768, on a generated model with the shapes of Gemma 3 1B
idle    the speed of a prefill beside four idle chats, against the same server's with none
"""

import argparse
import random
import tempfile
from collections.abc import Callable
from pathlib import Path

from compare import NOUNS, Server, launch, peak_memory, prefill, spread
from generated_models import write_gemma3


def memory(server: Server) -> dict[str, float]:
    figures = {"peak memory after one token, MiB": peak_memory(server)}
    text = " ".join(random.Random(0).choices(NOUNS.split(), k=300))
    messages = [{"role": "system", "content": text[:1300]}]
    for turn in range(4):
        messages.append({"role": "user", "content": text[100 * turn :][:80]})
        usage = server.ask("", messages=messages, max_tokens=4).usage
        messages.append({"role": "assistant", "content": "well"})
    reused = usage["prompt_tokens_details"]["cached_tokens"] / usage["prompt_tokens"]
    return figures | {
        "peak memory after four turns, MiB": peak_memory(server),
        "turn 4 reused, %": 100 * reused,
    }


def idle(server: Server) -> dict[str, float]:
    speeds = [prefill(server, seed) for seed in range(5)]
    return {"fifth prefill against the first": speeds[-1] / speeds[0]}


def report(
    measure: Callable[[Server], dict[str, float]], model: str, options: argparse.Namespace
) -> None:
    context = "32768" if measure is memory else "8192"
    shared = ["-m", model, "--parallel", "4" if measure is memory else "8", "--threads", "2"]
    commands = [
        [options.lariat, "serve", *shared, "--context", context],
        [options.llama_server, *shared, "--ctx-size", context, "--kv-unified"],
    ]
    rounds: list[list[dict[str, float]]] = [[], []]
    for _ in range(options.rounds):
        for command, results in zip(commands, rounds, strict=True):
            with launch(command, []) as server:
                results.append(measure(server))
    print("| Measure | Lariat | Peer |\n|---|---|---|")
    for name in rounds[0][0]:
        cells = (spread([figures[name] for figures in results]) for results in rounds)
        print(f"| {name} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("lariat")
    parser.add_argument("llama_server")
    parser.add_argument("--idle", metavar="GGUF", help="measure that on this model, and not memory")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.idle:
        report(idle, options.idle, options)
        return
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "gemma3-1b.gguf")
        write_gemma3(model)
        report(memory, str(model), options)


if __name__ == "__main__":
    main()
