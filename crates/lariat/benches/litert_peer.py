"""Prints the decode speed of Google's Python API, once for each line that it reads.

usage: litert_peer.py BUNDLE THREADS TOKENS PROMPT
"""

import sys
import tempfile
import time

import litert_lm


def main(bundle: str, threads: int, tokens: int, prompt: str) -> None:
    backend = litert_lm.Backend.CPU(thread_count=threads)
    with (
        tempfile.TemporaryDirectory() as cache,
        litert_lm.Engine(bundle, backend=backend, cache_dir=cache) as engine,
    ):
        ends = litert_lm.SuppressTokensConfig(engine.tokenize("<|im_end|><|endoftext|>"))
        for _ in sys.stdin:
            greedy = litert_lm.SamplerConfig(top_k=1)
            with engine.create_conversation(sampler_config=greedy) as conversation:
                chunks = conversation.send_message_async(
                    prompt, max_output_tokens=tokens, suppress_tokens_config=ends
                )
                next(chunks)
                began = time.perf_counter()
                for _ in chunks:
                    pass
                print((tokens - 1) / (time.perf_counter() - began), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
