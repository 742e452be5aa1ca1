#!/usr/bin/env python3
"""Measures Lariat's kernels against other programs, in alternation. It needs Linux, numpy and gguf.

Only the cases whose models are given run, against the peers that are given. Prints a Markdown table
of Lariat's median, and of its advantage over each peer with the range of the rounds.
"""

import argparse
import base64
import json
import random
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from compare import (
    NOUNS,
    PASSAGE,
    Server,
    concurrent,
    decode,
    launch,
    peak_memory,
    prefill,
    spread,
    story,
)
from generated_models import write_llama

FIXTURES = Path(__file__).parent.parent / "crates/lariat-fixtures"
Figures = dict[str, float]
# Takes the words that start a program, and a seed.
Case = Callable[[list[str], int], Figures]


def serve(program: list[str], model: str, context: int = 8192) -> list[str]:
    shared = ["-m", model, "--threads", "2", "--parallel", "8"]
    if "serve" in program:
        return [*program, *shared, "--context", str(context)]
    # Without one cache for all slots, each slot needs a context of its own.
    return [*program, *shared, "--ctx-size", str(context * (1 if "-kvu" in program else 4))]


def poster(route: str, **fields: object) -> Callable[[Server], float]:
    return lambda server: server.post(route, json.dumps({"model": "m", **fields}).encode())


def costs(server: Server) -> Figures:
    return {"launch, ms": 1e3 * server.launch_seconds, "peak, MiB": peak_memory(server)}


def deep_decode(server: Server, seed: int) -> float:
    words = " ".join(random.Random(-seed).choices(NOUNS.split(), k=2000))
    answer = server.ask(f"{words}\n\n{story(seed)}", max_tokens=64, seed=seed, **server.endless)
    return float((answer.usage["completion_tokens"] - 1) / (answer.total - answer.first_token))


def text(model: str, tokens: int, works: list[str], program: list[str], seed: int) -> Figures:
    with launch(serve(program, model), [0, 2]) as server:
        measures = {
            "prefill": lambda: prefill(server, seed),
            "decode": lambda: decode(server, seed, tokens),
            "8 chats": lambda: concurrent(server, seed, 8, tokens),
            "decode 2,000 deep": lambda: deep_decode(server, seed),
        }
        figures = {f"{work}, tokens/s": measures[work]() for work in works}
        return figures | (costs(server) if len(works) > 1 else {})


def picture(model: str, projector: str, program: list[str], _seed: int) -> Figures:
    image = base64.b64encode((FIXTURES / "images/hotel.png").read_bytes()).decode()
    part = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{image}"}}
    messages = [{"role": "user", "content": [part, {"type": "text", "text": "What is this?"}]}]
    with launch([*serve(program, model), "--mmproj", projector], []) as server:
        answer = server.ask("", messages=messages, max_tokens=1)
        print(f"{answer.usage['prompt_tokens']} tokens for {program[0]}", file=sys.stderr)
        return {"a picture, ms": 1e3 * answer.total} | costs(server)


def embed(model: str, program: list[str], seed: int) -> Figures:
    choose, sentences = random.Random(seed), PASSAGE.split(". ")
    passages = [". ".join(choose.sample(sentences, choose.randint(2, 6))) for _ in range(1000)]
    command = serve(program, model, 512) + ([] if "serve" in program else ["--embeddings"])
    with launch(command, [], poster("/v1/embeddings", input="Hi")) as server:
        took = poster("/v1/embeddings", input=passages)(server)
        return {"1,000 passages, ms": 1e3 * took} | costs(server)


def speak(projector: str, program: list[str], _seed: int) -> Figures:
    """The text makes a dozen frames, which are padded to the vocoder's window of 72."""
    model = ["-m", str(FIXTURES / "speech/tts-tiny.gguf"), "--mmproj", projector]
    request = poster("/v1/audio/speech", input="Hi", seed=1)
    with launch([*program, *model, "--threads=2"], [], request) as server:
        return {"one window, ms": 1e3 * request(server)} | costs(server)


def transcribe(model: str, audio: str, program: list[str], _seed: int) -> Figures:
    head = b'--clip\r\nContent-Disposition: form-data; name="file"; filename="clip"\r\n\r\n'
    body = head + Path(audio).read_bytes() + b"\r\n--clip--\r\n"

    def request(server: Server) -> float:
        return server.post("/v1/audio/transcriptions", body, "multipart/form-data; boundary=clip")

    with launch([*program, "-m", model, "--threads=2"], [], request) as server:
        return {"one clip, ms": 1e3 * min(request(server), request(server))} | costs(server)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lariat")
    parser.add_argument("--rounds", type=int, default=5)
    for name, about in {
        "llama-server": "built for this CPU",
        "ik": "the llama-server of ik_llama.cpp",
        "llama-server-avx2": "built for AVX2 alone",
        "portable": "the lariat of scripts/release",
        "earlier": "a lariat from before these kernels",
        "text": "SmolLM2 as a GGUF file",
        "generated": "a folder for the two models of Llama 3.2 1B's shapes",
        "embedder": "a GGUF file",
        "vocoder": "the projector that speech.py writes with --full",
    }.items():
        parser.add_argument(f"--{name}", help=about)
    parser.add_argument("--vision", nargs=2, metavar=("MODEL", "PROJECTOR"))
    parser.add_argument("--whisper", nargs=2, metavar=("MODEL", "AUDIO"))
    return parser.parse_args()


def cases(options: argparse.Namespace) -> dict[str, tuple[Case, dict[str, list[str]]]]:
    """Each case with its programs, of which Lariat is the first."""
    ours = [options.lariat, "serve"]
    peers = {"Lariat": ours, "llama-server": [options.llama_server, "-kvu"], "ik": [options.ik]}
    earlier = {"Lariat": ours, "earlier": [options.earlier, "serve"]}
    works = ["prefill", "decode", "8 chats"]
    found: dict[str, tuple[Case, dict[str, list[str]]]] = {}
    if options.text:
        portable = {"portable": [options.portable, "serve"]}
        everything = partial(text, options.text, 96, [*works, "decode 2,000 deep"])
        found["SmolLM2"] = everything, peers | earlier | portable
        held = {"Lariat": ["env", "LARIAT_KERNELS=avx2", *ours]}
        held["llama-server"] = [options.llama_server_avx2, "-kvu"]
        found["SmolLM2 on AVX2"] = partial(text, options.text, 0, ["prefill"]), held
    for quantization in ["Q8_0", "Q4_K_M"] if options.generated else []:
        model = Path(options.generated, f"llama-1b-{quantization}.gguf")
        if not model.exists():
            write_llama(model, quantization)
        found[f"1B {quantization}"] = partial(text, str(model), 16, works), peers
    if options.vision:
        found["SmolVLM"] = partial(picture, *options.vision), peers | earlier
    if options.embedder:
        found["MiniLM"] = partial(embed, options.embedder), peers | earlier
    if options.vocoder:
        found["vocoder"] = partial(speak, options.vocoder), earlier
    if options.whisper:
        found["Whisper"] = partial(transcribe, *options.whisper), earlier
    return found


def main() -> None:
    options = arguments()
    print("| Model | Work | Lariat | Lariat's advantage |\n|---|---|---|---|")
    for model, (case, programs) in cases(options).items():
        given = [(name, program) for name, program in programs.items() if program[0]]
        figures: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for seed in range(1, options.rounds + 1):
            for name, program in given[:: 1 if seed % 2 else -1]:
                try:
                    measured = case(program, seed)
                except OSError as error:
                    if name == "Lariat":
                        raise
                    print(f"| {model} | {name} failed: {error} | | |")
                    given.remove((name, program))
                    continue
                for work, value in measured.items():
                    figures[work][name].append(value)
        for work, values in figures.items():
            own, cells = values.pop("Lariat"), []
            for name, other in values.items():
                ratios = [
                    a / b if "/s" in work else b / a for a, b in zip(own, other, strict=False)
                ]
                cells.append(f"{name} {spread(ratios)}")
            print(f"| {model} | {work} | {spread(own)} | {'; '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
