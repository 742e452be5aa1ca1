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

import gguf
import numpy as np
from compare import NOUNS, Server, launch, peak_memory, prefill, spread

LAYERS, WIDTH, HIDDEN, HEADS, HEAD, WINDOW, VOCABULARY = 26, 1152, 6912, 4, 256, 512, 262_144
TEMPLATE = (
    "{% for m in messages %}{{ m.role }}:{{ m.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)


def write_gemma3(path: Path) -> None:
    """Writes 1 GB of Q8_0 noise. Text is split into bytes, and the other tokens are fillers."""
    noise, file = np.random.default_rng(0), gguf.GGUFWriter(path, "gemma3")
    file.add_context_length(32_768)
    file.add_embedding_length(WIDTH)
    file.add_feed_forward_length(HIDDEN)
    file.add_block_count(LAYERS)
    file.add_head_count(HEADS)
    file.add_head_count_kv(1)
    file.add_key_length(HEAD)
    file.add_value_length(HEAD)
    file.add_sliding_window(WINDOW)
    file.add_layer_norm_rms_eps(1e-6)
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    fillers = VOCABULARY - len(tokens)
    file.add_tokenizer_model("llama")
    file.add_token_list(tokens + [f"#{number}" for number in range(fillers)])
    file.add_token_types([2, 3, 3] + [6] * 256 + [1] * fillers)
    file.add_chat_template(TEMPLATE)

    def matrix(name: str, rows: int, columns: int) -> None:
        # A block is a 16-bit scale and 32 signed bytes.
        blocks = noise.integers(0, 256, (rows, columns // 32, 34), np.uint8)
        blocks[..., :2] = np.array([4e-4], np.float16).view(np.uint8)
        kind = gguf.GGMLQuantizationType.Q8_0
        file.add_tensor(f"{name}.weight", blocks.reshape(rows, -1), raw_dtype=kind)

    matrix("token_embd", VOCABULARY, WIDTH)
    file.add_tensor("output_norm.weight", np.ones(WIDTH, np.float32))
    norms = dict.fromkeys(["attn", "post_attention", "ffn", "post_ffw"], WIDTH)
    for layer in range(LAYERS):
        for name, width in (norms | {"attn_q": HEAD, "attn_k": HEAD}).items():
            file.add_tensor(f"blk.{layer}.{name}_norm.weight", np.ones(width, np.float32))
        for name, rows in {"attn_q": HEADS * HEAD, "attn_k": HEAD, "attn_v": HEAD}.items():
            matrix(f"blk.{layer}.{name}", rows, WIDTH)
        matrix(f"blk.{layer}.attn_output", WIDTH, HEADS * HEAD)
        matrix(f"blk.{layer}.ffn_gate", HIDDEN, WIDTH)
        matrix(f"blk.{layer}.ffn_up", HIDDEN, WIDTH)
        matrix(f"blk.{layer}.ffn_down", WIDTH, HIDDEN)
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()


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
