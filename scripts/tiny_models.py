"""Writes a text model and an image projector of noise, small enough for a software GPU.

usage: tiny_models.py FOLDER     (needs numpy and gguf)
"""

import sys
from pathlib import Path

import gguf
import numpy as np
from generated_models import TEMPLATE, Writer

IMAGE_MARKS = ["<fake_token_around_image>", "<global-img>", "\n", "\n\n"]
TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *IMAGE_MARKS]
WIDTH, LAYERS, HEADS = 64, 4, 2
IMAGE, PATCH, MERGE = 384, 16, 4


def add_noise(model: Writer, name: str, *shape: int) -> None:
    values = model.noise.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))
    model.file.add_tensor(f"{name}.weight", values.astype(np.float16))


def write_text(path: Path) -> None:
    model = Writer(path, "llama", (LAYERS, WIDTH, WIDTH))
    model.file.add_head_count(HEADS)
    model.file.add_tokenizer_model("llama")
    model.file.add_token_list(TOKENS)
    model.file.add_token_types([2, 3, 3] + [6] * 256 + [4] * len(IMAGE_MARKS))
    model.file.add_chat_template(TEMPLATE)
    add_noise(model, "token_embd", len(TOKENS), WIDTH)
    model.norm("output", WIDTH)
    # Only letters are likely, and some far more than others, so that a fault moves the odds.
    output = np.zeros((len(TOKENS), WIDTH), np.float16)
    output[3 + ord("a") : 3 + ord("z")] = model.noise.standard_normal((25, WIDTH)) * 0.6
    model.file.add_tensor("output.weight", output)
    for layer in range(LAYERS):
        for name in ("attn", "ffn"):
            model.norm(f"blk.{layer}.{name}", WIDTH)
        for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
            add_noise(model, f"blk.{layer}.{name}", WIDTH, WIDTH)
    model.finish()


def write_projector(path: Path) -> None:
    """SmolVLM's architecture, with enough patches that its graph has cancel points."""
    model = Writer(path, "clip", (LAYERS, WIDTH, WIDTH))
    file = model.file
    file.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
    file.add_clip_has_vision_encoder(True)
    file.add_vision_use_gelu(True)
    file.add_vision_head_count(HEADS)
    file.add_vision_block_count(LAYERS)
    file.add_vision_embedding_length(WIDTH)
    file.add_vision_feed_forward_length(2 * WIDTH)
    file.add_vision_projection_dim(WIDTH)
    file.add_vision_image_size(IMAGE)
    file.add_vision_preproc_image_size(IMAGE)
    file.add_vision_patch_size(PATCH)
    file.add_vision_projector_scale_factor(MERGE)
    file.add_vision_attention_layernorm_eps(1e-6)
    file.add_vision_image_mean([0.5] * 3)
    file.add_vision_image_std([0.5] * 3)
    add_noise(model, "v.patch_embd", WIDTH, 3, PATCH, PATCH)
    positions = model.noise.standard_normal(((IMAGE // PATCH) ** 2, WIDTH), np.float32)
    file.add_tensor("v.position_embd.weight", positions)
    add_noise(model, "mm.model.fc", WIDTH, WIDTH * MERGE**2)
    for layer in range(LAYERS):
        for name in ("ln1", "ln2"):
            file.add_tensor(f"v.blk.{layer}.{name}.weight", np.ones(WIDTH, np.float32))
        for name in ("attn_q", "attn_k", "attn_v", "attn_out"):
            add_noise(model, f"v.blk.{layer}.{name}", WIDTH, WIDTH)
        add_noise(model, f"v.blk.{layer}.ffn_up", 2 * WIDTH, WIDTH)
        add_noise(model, f"v.blk.{layer}.ffn_down", WIDTH, 2 * WIDTH)
    model.finish()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    write_text(folder / "text.gguf")
    write_projector(folder / "projector.gguf")
