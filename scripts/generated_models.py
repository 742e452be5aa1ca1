"""Writes GGUF files of noise in the shapes of real 1B models. It needs numpy and gguf."""

from pathlib import Path

import gguf
import numpy as np
from compare import NOUNS

TEMPLATE = (
    "{% for m in messages %}{{ m.role }}:{{ m.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)
# Where a block has its 16-bit factors, and values for them that give weights of a usual size.
FACTORS = {"Q8_0": (0, [4e-4]), "Q4_K": (0, [1e-4, 7.5e-4]), "Q6_K": (208, [2e-5])}


class Writer:
    def __init__(self, path: Path, architecture: str, sizes: tuple[int, int, int]) -> None:
        layers, width, hidden = sizes
        self.noise, self.file = np.random.default_rng(0), gguf.GGUFWriter(path, architecture)
        self.file.add_context_length(32_768)
        self.file.add_embedding_length(width)
        self.file.add_feed_forward_length(hidden)
        self.file.add_block_count(layers)
        self.file.add_layer_norm_rms_eps(1e-6)

    def vocabulary(self, size: int, words: list[str]) -> None:
        """Each of the words is one token, other text is split into bytes, and the rest are fillers."""
        tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
        starts = sorted({f"▁{word}"[:end] for word in words for end in range(1, len(word) + 2)})
        fillers = [f"#{number}" for number in range(size - len(tokens) - len(starts))]
        self.file.add_tokenizer_model("llama")
        self.file.add_token_list(tokens + starts + fillers)
        self.file.add_token_types([2, 3, 3] + [6] * 256 + [1] * (size - len(tokens)))
        self.file.add_chat_template(TEMPLATE)

    def matrix(self, name: str, rows: int, columns: int, type_name: str = "Q8_0") -> None:
        kind, (start, factors) = gguf.GGMLQuantizationType[type_name], FACTORS[type_name]
        length, size = gguf.GGML_QUANT_SIZES[kind]
        blocks = self.noise.integers(0, 256, (rows, columns // length, size), np.uint8)
        blocks[..., start : start + 2 * len(factors)] = np.array(factors, np.float16).view(np.uint8)
        self.file.add_tensor(f"{name}.weight", blocks.reshape(rows, -1), raw_dtype=kind)

    def norm(self, name: str, width: int) -> None:
        self.file.add_tensor(f"{name}_norm.weight", np.ones(width, np.float32))

    def finish(self) -> None:
        self.file.write_header_to_file()
        self.file.write_kv_data_to_file()
        self.file.write_tensors_to_file()
        self.file.close()


def write_gemma3(path: Path) -> None:
    """Gemma 3 1B, in Q8_0."""
    layers, width, hidden, heads, head, vocabulary = 26, 1152, 6912, 4, 256, 262_144
    model = Writer(path, "gemma3", (layers, width, hidden))
    model.file.add_head_count(heads)
    model.file.add_head_count_kv(1)
    model.file.add_key_length(head)
    model.file.add_value_length(head)
    model.file.add_sliding_window(512)
    model.vocabulary(vocabulary, [])
    model.matrix("token_embd", vocabulary, width)
    model.norm("output", width)
    norms = dict.fromkeys(["attn", "post_attention", "ffn", "post_ffw"], width)
    for layer in range(layers):
        for name, size in (norms | {"attn_q": head, "attn_k": head}).items():
            model.norm(f"blk.{layer}.{name}", size)
        for name, rows in {"attn_q": heads * head, "attn_k": head, "attn_v": head}.items():
            model.matrix(f"blk.{layer}.{name}", rows, width)
        model.matrix(f"blk.{layer}.attn_output", width, heads * head)
        model.matrix(f"blk.{layer}.ffn_gate", hidden, width)
        model.matrix(f"blk.{layer}.ffn_up", hidden, width)
        model.matrix(f"blk.{layer}.ffn_down", width, hidden)
    model.finish()


def write_llama(path: Path, quantization: str) -> None:
    """Llama 3.2 1B, in Q8_0 or Q4_K_M."""
    layers, width, hidden, vocabulary = 16, 2048, 8192, 128_256
    usual, finer = ("Q8_0", "Q8_0") if quantization == "Q8_0" else ("Q4_K", "Q6_K")
    model = Writer(path, "llama", (layers, width, hidden))
    model.file.add_head_count(32)
    model.file.add_head_count_kv(8)
    model.vocabulary(vocabulary, f"{NOUNS} a and about long story".split())
    model.matrix("token_embd", vocabulary, width, finer)
    model.norm("output", width)
    for layer in range(layers):
        model.norm(f"blk.{layer}.attn", width)
        model.norm(f"blk.{layer}.ffn", width)
        # Q4_K_M keeps these two matrices finer in half of the layers.
        mixed = finer if layer % 2 else usual
        for name, rows, columns, kind in [
            ("attn_q", width, width, usual),
            ("attn_k", width // 4, width, usual),
            ("attn_v", width // 4, width, mixed),
            ("attn_output", width, width, usual),
            ("ffn_gate", hidden, width, usual),
            ("ffn_up", hidden, width, usual),
            ("ffn_down", width, hidden, mixed),
        ]:
            model.matrix(f"blk.{layer}.{name}", rows, columns, kind)
    model.finish()
