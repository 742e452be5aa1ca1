"""The language models, each with a small circuit that makes generation end by itself."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import gguf
import numpy as np
from noise_file import Array, File

Edit = Callable[[int, dict[str, Array]], None]

N_EMBD, N_HEAD, D_HEAD, N_FF, N_LAYER = 64, 2, 32, 128, 2
N_CODEC = 3072  # fixed by llama.cpp: the output head covers the last 3072 vocab entries
N_CODES = 2048  # entries per codebook
LANGS = [
    "english",
    "chinese",
    "german",
    "italian",
    "portuguese",
    "spanish",
    "japanese",
    "korean",
    "french",
    "russian",
]
# Residual channels reserved for the TTS length circuit.
CONST, IS_FRAME, FRAME_SHARE, RESERVED = 0, 1, 2, 3
CONST_VALUE = 64.0
UNDO_NORM = CONST_VALUE / np.sqrt(N_EMBD)  # CONST dominates the RMS, so this cancels RMS norm
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m['role'] }}\n{{ m['content'] }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def byte_tokens() -> list[str]:
    """The printable stand-in that byte-level BPE uses for each byte."""
    plain = {*range(33, 127), *range(161, 173), *range(174, 256)}
    spare = iter(range(256, 512))
    return [chr(b if b in plain else next(spare)) for b in range(256)]


def vocab(
    file: File,
    words: list[str],
    control: list[str],
    visible: Sequence[str] = (),
    tail: Sequence[str] = (),
) -> dict[str, int]:
    """Bytes, merges that make each word one token, special tokens, then `tail`."""
    stand_in = byte_tokens()
    tokens, merges = list(stand_in), []
    for word in words:
        word = "".join(stand_in[b] for b in word.encode())
        for end in range(2, len(word) + 1):
            if word[:end] not in tokens:
                tokens.append(word[:end])
                merges.append(f"{word[: end - 1]} {word[end - 1]}")
    kind = gguf.TokenType
    types = (
        [kind.NORMAL] * len(tokens)
        + [kind.CONTROL] * len(control)
        + [kind.USER_DEFINED] * len(visible)
        + [kind.CONTROL] * len(tail)
    )
    tokens += [*control, *visible, *tail]
    file.keys(
        "tokenizer.ggml.",
        {
            "model": "gpt2",
            "pre": "qwen2",
            "tokens": tokens,
            "merges": merges,
            "token_type": [int(t) for t in types],
            "add_bos_token": False,
            "bos_token_id": tokens.index("<|endoftext|>"),
        },
    )
    return {token: i for i, token in enumerate(tokens)}


def decoder(
    file: File, arch: str, norm: float = 1.0, edit: Edit = lambda layer, tensors: None
) -> None:
    """The Qwen3 decoder stack shared by both backbones; `edit` may hand-set weights."""
    file.keys(
        arch + ".",
        {
            "context_length": 4096,
            "embedding_length": N_EMBD,
            "block_count": N_LAYER,
            "feed_forward_length": N_FF,
            "attention.head_count": N_HEAD,
            "attention.head_count_kv": N_HEAD,
            "attention.key_length": D_HEAD,
            "attention.value_length": D_HEAD,
            "attention.layer_norm_rms_epsilon": 1e-6,
            "rope.freq_base": 1e6,
            "rope.dimension_sections": [6, 5, 5, 0],
        },
    )
    width = N_HEAD * D_HEAD
    for i in range(N_LAYER):
        shapes = {
            "attn_q": (N_EMBD, width),
            "attn_k": (N_EMBD, width),
            "attn_v": (N_EMBD, width),
            "attn_output": (width, N_EMBD),
            "ffn_gate": (N_EMBD, N_FF),
            "ffn_up": (N_EMBD, N_FF),
            "ffn_down": (N_FF, N_EMBD),
        }
        tensors = {
            name: file.noise(shape, 0.5 / np.sqrt(shape[0])) for name, shape in shapes.items()
        }
        edit(i, tensors)
        for name, array in tensors.items():
            file.put(f"blk.{i}.{name}.weight", array)
        for name in ("attn_norm", "ffn_norm"):
            file.fill(f"blk.{i}.{name}.weight", N_EMBD, norm)
        for name in ("attn_q_norm", "attn_k_norm"):
            file.fill(f"blk.{i}.{name}.weight", D_HEAD)
    file.fill("output_norm.weight", N_EMBD, norm)


def tts_backbone(path: Path, seed: int) -> None:
    file = File(path, "qwen3tts", seed)
    codec = [f"<|codec_{i}|>" for i in range(N_CODES)]
    codec += [
        f"<|codec_{n}|>" for n in ["pad", "bos", "eos_token", "think", "think_bos", "think_eos"]
    ]
    codec += [f"<|codec_language_{lang}|>" for lang in LANGS]
    codec += [f"<|codec_unused_{i}|>" for i in range(len(codec), N_CODEC)]
    # mtmd slices the prompt as [0:3] and [3:-5], so "assistant" has to be a single token.
    ids = vocab(
        file,
        ["assistant"],
        [
            "<|endoftext|>",
            "<|im_start|>",
            "<|im_end|>",
            "<tts_pad>",
            "<tts_text_bos>",
            "<tts_text_eod>",
        ],
        tail=codec,
    )
    first, eos = ids["<|codec_0|>"], ids["<|codec_eos_token|>"]
    file.keys(
        "tokenizer.ggml.",
        {
            "eos_token_id": eos,
            "suppress_tokens": [t for t in range(first + N_CODES, len(ids)) if t != eos],
        },
    )

    def length_circuit(layer: int, t: dict[str, Array]) -> None:
        for name in ("attn_q", "attn_k", "attn_v", "ffn_gate", "ffn_up"):
            t[name][:, :RESERVED] = 0
        for name in ("attn_output", "ffn_down"):
            t[name][:RESERVED] = 0
        if layer == 0:  # head 0 attends uniformly, so it averages IS_FRAME over the sequence
            t["attn_q"][:D_HEAD] = 0
            t["attn_v"][0] = 0
            t["attn_v"][0, IS_FRAME] = 1
            t["attn_output"][FRAME_SHARE, 0] = 1

    decoder(file, "qwen3tts", UNDO_NORM, length_circuit)
    embd = file.noise((N_EMBD, len(ids)), 0.5)
    embd[:, :RESERVED] = 0
    embd[:first, CONST] = CONST_VALUE  # every position holds exactly one text-side token
    file.put("token_embd.weight", embd)
    head = file.noise((N_EMBD, N_CODEC), 0.3)
    head[:, :RESERVED] = 0
    head[N_CODES:] = 0
    head[N_CODES:, CONST] = -1  # codec specials are never likely, whatever the sampler
    head[eos - first, [FRAME_SHARE, CONST]] = 1e5, -1e5 * 0.5 / CONST_VALUE  # EOS once share > 0.5
    file.put("output.weight", head)
    file.close()


def asr_backbone(path: Path, seed: int) -> None:
    file = File(path, "qwen3vl", seed)
    ids = vocab(
        file,
        ["language", " English", "hello", " world"],
        ["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<|audio_start|>", "<|audio_end|>"],
        visible=["<asr_text>"],
    )
    file.keys("tokenizer.", {"ggml.eos_token_id": ids["<|im_end|>"], "chat_template": CHATML})
    decoder(file, "qwen3vl")
    embd = file.noise((N_EMBD, len(ids)), 4.0)  # large, so the current token dominates the residual
    head = file.noise((N_EMBD, len(ids)), 0.02)
    space, newline = byte_tokens()[32], byte_tokens()[10]
    script = [
        newline,
        "language",
        space + "English",
        "<asr_text>",
        "hello",
        space + "world",
        "<|im_end|>",
    ]
    for token, successor in pairwise(script):
        head[ids[successor]] = embd[ids[token]] / 8
    file.put("token_embd.weight", embd)
    file.put("output.weight", head)
    file.close()
