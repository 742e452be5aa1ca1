#!/usr/bin/env python3
"""Measures `lariat serve` against llama-server, in alternation, on the same model and settings.

Prints a Markdown table of medians with their spread. Memory and idle figures need Linux.
"""

import argparse
import contextlib
import http.client
import json
import os
import random
import socket
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

NOUNS = "river house market garden winter teacher letter bridge engine forest window harbour"
PASSAGE = (
    "The ferry left the island every morning at seven, and it was seldom late. Its captain had "
    "learned the channel from her father, who had learned it from a fisherman with one eye. In "
    "summer the deck was crowded with visitors, bicycles and crates of strawberries. In winter "
    "there might be nobody aboard but the postman and a few pupils on their way to school. The "
    "crossing took forty minutes in fair weather. Halfway over, the boat passed a rock where seals "
    "lay in the sun, and the engine was always slowed so that children could count them. One "
    "autumn the council proposed a bridge. Engineers came with maps and measured the tides for a "
    "month. There were meetings in the village hall, and people who had been friends for years "
    "stopped greeting each other in the shop. Some said that a bridge would bring doctors and "
    "work. Others said that it would bring thieves and traffic. The captain said nothing at all. "
    "She painted the railings, ordered a new bell and kept to her timetable. In the end the money "
    "was spent on a tunnel somewhere else, and the maps were put away in a drawer. The quarrels "
    "were forgotten by spring, as quarrels are in small places, and the ferry still leaves at seven."
)
FIELDS = {
    "first_name": {"type": "string", "maxLength": 20},
    "last_name": {"type": "string", "maxLength": 20},
    "age": {"type": "integer", "minimum": 18, "maximum": 99},
    "city": {"type": "string", "maxLength": 20},
    "country": {"type": "string", "maxLength": 20},
    "occupation": {"type": "string", "maxLength": 20},
    "marital_status": {"enum": ["single", "married", "divorced"]},
    "number_of_children": {"type": "integer", "minimum": 0, "maximum": 9},
    "is_customer": {"type": "boolean"},
    "preferred_contact": {"enum": ["email", "phone", "post"]},
}
# Stated in full, so that neither server's defaults matter.
SAMPLING = {"temperature": 0.8, "top_k": 40, "top_p": 0.95, "min_p": 0.05}


@dataclass
class Answer:
    first_token: float
    total: float
    usage: dict[str, Any]


@dataclass
class Server:
    port: int
    pid: int
    launch_seconds: float
    endless: dict[str, Any]

    def ask(self, prompt: str, chat: bool = True, **fields: Any) -> Answer:
        text = {"messages": [{"role": "user", "content": prompt}]} if chat else {"prompt": prompt}
        stream = {"stream": True, "stream_options": {"include_usage": True}}
        body = json.dumps({"model": "m", **text, **stream, **SAMPLING, **fields})
        route = "/v1/chat/completions" if chat else "/v1/completions"
        began, first = time.perf_counter(), 0.0
        usage: dict[str, Any] = {}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as link:
            link.request("POST", route, body, {"Content-Type": "application/json"})
            response = link.getresponse()
            if response.status != 200:
                raise ConnectionError(response.read().decode())
            for line in response:
                if line.startswith(b"data: {") and (not first or b'"usage":{' in line):
                    chunk = json.loads(line[6:])
                    usage = chunk.get("usage") or usage
                    for choice in chunk["choices"]:
                        if not first and (
                            choice.get("text") or choice.get("delta", {}).get("content")
                        ):
                            first = time.perf_counter() - began
        return Answer(first, time.perf_counter() - began, usage)

    def post(self, route: str, body: bytes, kind: str = "application/json") -> float:
        """Returns the seconds until the whole answer is there."""
        began = time.perf_counter()
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as link:
            link.request("POST", route, body, {"Content-Type": kind})
            response = link.getresponse()
            answer = response.read()
        if response.status != 200:
            raise ConnectionError(answer.decode())
        return time.perf_counter() - began

    def processes(self) -> list[Path]:
        lists = Path(f"/proc/{self.pid}/task").glob("*/children")
        children = [pid for path in lists for pid in path.read_text().split()]
        return [Path(f"/proc/{pid}") for pid in [self.pid, *children]]


def greet(server: Server) -> None:
    server.ask("Hello", max_tokens=1)


@contextlib.contextmanager
def launch(
    command: list[str], end_tokens: list[int], first_request: Callable[[Server], object] = greet
) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    began = time.perf_counter()
    command, quiet = [*command, "--port", str(port)], subprocess.DEVNULL
    with subprocess.Popen(command, stdout=quiet, stderr=quiet) as process:
        try:
            server = Server(port, process.pid, 0, {"logit_bias": dict.fromkeys(end_tokens, -100)})
            while not server.launch_seconds:
                if process.poll() is not None or time.perf_counter() - began > 60:
                    raise ChildProcessError(f"{command[0]} did not start")
                with contextlib.suppress(ConnectionError):
                    first_request(server)
                    server.launch_seconds = time.perf_counter() - began
                time.sleep(0.005)
            yield server
        finally:
            process.terminate()


def story(seed: int) -> str:
    return f"Write a long story about a {' and a '.join(random.Random(seed).sample(NOUNS.split(), 2))}."


def prefill(server: Server, seed: int) -> float:
    words = random.Random(seed).choices(NOUNS.split(), k=510)
    answer = server.ask(f"{seed} {' '.join(words)}", chat=False, max_tokens=1)
    return float(answer.usage["prompt_tokens"] / answer.total)


def decode(server: Server, seed: int, tokens: int = 128) -> float:
    answer = server.ask(story(seed), max_tokens=tokens, seed=seed, **server.endless)
    return float((answer.usage["completion_tokens"] - 1) / (answer.total - answer.first_token))


def concurrent(server: Server, seed: int, chats: int, tokens: int = 96) -> float:
    def chat(index: int) -> int:
        own = 100 * seed + 10 * chats + index
        answer = server.ask(story(own), max_tokens=tokens, seed=own, **server.endless)
        return int(answer.usage["completion_tokens"])

    began = time.perf_counter()
    with ThreadPoolExecutor(chats) as pool:
        return sum(pool.map(chat, range(chats))) / (time.perf_counter() - began)


def fill_schema(server: Server, seed: int) -> float:
    schema = {
        "type": "object",
        "properties": FIELDS,
        "required": list(FIELDS),
        "additionalProperties": False,
    }
    shape = {"type": "json_schema", "json_schema": {"name": "person", "schema": schema}}
    prompt = f"Invent customer number {seed} and describe them in JSON."
    return 1e3 * server.ask(prompt, response_format=shape, max_tokens=400, seed=seed).total


def rewrite(server: Server, seed: int) -> float:
    """Corrects a passage in which six words have two letters swapped."""
    words = PASSAGE.split()
    long_words = [index for index, word in enumerate(words) if len(word) > 5 and index > 8]
    for index in random.Random(seed).sample(long_words, 6):
        word = words[index]
        words[index] = word[:2] + word[3] + word[2] + word[4:]
    prompt = f"Draft {seed}:\n{' '.join(words)}\n\nThe same text, with the spelling corrected:\nThe ferry left"
    return (
        1e3 * server.ask(prompt, chat=False, temperature=0, max_tokens=260, **server.endless).total
    )


def peak_memory(server: Server) -> float:
    lines = [
        line for path in server.processes() for line in (path / "status").read_text().splitlines()
    ]
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM:")) / 1024


def idle_cpu(server: Server) -> float:
    def nanoseconds() -> int:
        stats = [stat for path in server.processes() for stat in path.glob("task/*/schedstat")]
        return sum(int(stat.read_text().split()[0]) for stat in stats)

    time.sleep(0.3)
    before = nanoseconds()
    time.sleep(2)
    return (nanoseconds() - before) / 2e6


@contextlib.contextmanager
def one_busy_core() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as hog:
        try:
            yield
        finally:
            hog.kill()


def measure(command: list[str], options: argparse.Namespace, seed: int) -> dict[str, float]:
    with launch([*command, "--threads", str(options.threads)], options.end_tokens) as server:
        figures = {
            "decode of 128, tokens/s": decode(server, seed),
            "prefill of 512, tokens/s": prefill(server, seed),
            "4 chats, tokens/s": concurrent(server, seed, 4),
            "8 chats, tokens/s": concurrent(server, seed, 8),
            "10-field schema, ms": statistics.mean(
                fill_schema(server, 10 * seed + n) for n in range(3)
            ),
            "rewrite, ms": rewrite(server, seed),
            "launch to first token, ms": 1e3 * server.launch_seconds,
            "peak memory, MiB": peak_memory(server),
            "idle CPU, ms a second": idle_cpu(server),
        }
    with launch(command, options.end_tokens) as server, one_busy_core():
        return figures | {
            "decode with a core busy, tokens/s": decode(server, seed, options.busy_tokens)
        }


def spread(values: list[float]) -> str:
    digits = 0 if max(values) >= 100 else 2
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f}–{max(values):.{digits}f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lariat")
    parser.add_argument("llama_server")
    parser.add_argument("model", help="a GGUF file")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--busy-tokens", type=int, default=128)
    parser.add_argument(
        "--end-tokens", type=int, nargs="+", default=[0, 2], help="default: SmolLM2's"
    )
    options = parser.parse_args()
    shared = ["-m", options.model, "--parallel", "8"]
    ours = [options.lariat, "serve", *shared, "--context", "8192"]
    peer = [options.llama_server, *shared, "--ctx-size", "8192", "--kv-unified"]

    pairs: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for seed in range(1, options.rounds + 1):
        order = [ours, peer][:: 1 if seed % 2 else -1]
        results = {command is ours: measure(command, options, seed) for command in order}
        own = results[True]
        for name, value in own.items():
            pairs[name].append((value, results[False][name]))
        drafting = [*peer, "--threads", str(options.threads), "--spec-type", "ngram-simple"]
        with launch(drafting, options.end_tokens) as server:
            pairs["rewrite, peer with n-grams, ms"].append(
                (own["rewrite, ms"], rewrite(server, seed))
            )
        with launch([*ours, "--threads", "1"], options.end_tokens) as server, one_busy_core():
            alone = decode(server, seed, options.busy_tokens)
        busy = own["decode with a core busy, tokens/s"]
        pairs["the same, against Lariat on one thread, tokens/s"].append((busy, alone))
        print(f"round {seed} of {options.rounds}", file=sys.stderr)

    print("| Work | Lariat | Peer | Lariat's advantage |\n|---|---|---|---|")
    for name, values in pairs.items():
        ratios = [a / b if "/s" in name else b / max(a, 1e-3) for a, b in values]
        print(
            f"| {name} | {spread([a for a, _ in values])} | {spread([b for _, b in values])} | {spread(ratios)} |"
        )


if __name__ == "__main__":
    main()
