"""Prints one completion as it comes, from Lariat or from llama-cpp-python."""

import os
import sys
from collections.abc import Iterator


def of_lariat(model: str, prompt: str, tokens: int) -> Iterator[str]:
    import lariat

    with lariat.Engine.load(model) as engine:
        yield from engine.complete(
            prompt, temperature=0, reproducible=True, max_tokens=tokens
        ).text()


def of_peer(model: str, prompt: str, tokens: int) -> Iterator[str]:
    from llama_cpp import Llama

    peer = Llama(model, n_threads=os.cpu_count(), verbose=False)
    for chunk in peer(prompt, temperature=0, max_tokens=tokens, stream=True):
        yield chunk["choices"][0]["text"]


which, model, prompt, tokens = sys.argv[1:]
for piece in (of_lariat if which == "lariat" else of_peer)(model, prompt, int(tokens)):
    print(piece, end="", flush=True)
