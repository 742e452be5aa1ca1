"""The mmproj files: speaker encoder, code predictor and vocoder, and the audio encoder."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from backbones import IS_FRAME, N_CODEC, N_CODES, N_EMBD, RESERVED
from noise_file import File

N_ACOUSTIC = 15
RATES = (8, 5, 4, 3)  # x4 from the two upsample blocks = 1920 samples per frame


@dataclass
class Sizes:
    """The defaults are tiny."""

    # The code predictor.
    pred: int = 32
    pred_layers: int = 1
    pred_heads: int = 2
    pred_kv: int = 1
    pred_head: int = 16
    pred_ff: int = 64
    # The vocoder: its codebooks, its transformer and its convolutions.
    book: int = 8
    quant: int = 16
    latent: int = 32
    tfm: int = 32
    tfm_head: int = 2
    tfm_ff: int = 32
    dac: int = 64


TINY = Sizes()
# Estimates of the real model's, for timing.
FULL = Sizes(
    pred=1024,
    pred_layers=5,
    pred_heads=16,
    pred_kv=8,
    pred_head=128,
    pred_ff=3072,
    book=256,
    quant=512,
    latent=1024,
    tfm=512,
    tfm_head=64,
    tfm_ff=1024,
    dac=1536,
)


def clip_keys(
    file: File,
    prefix: str,
    projector: str,
    n_embd: int,
    n_head: int,
    n_ff: int,
    n_layer: int,
    **extra: int,
) -> None:
    file.keys(
        f"clip.{prefix}.",
        {
            "projector_type": projector,
            "embedding_length": n_embd,
            "attention.head_count": n_head,
            "feed_forward_length": n_ff,
            "block_count": n_layer,
            "projection_dim": N_EMBD,
            "attention.layer_norm_epsilon": 1e-6,
            **extra,
        },
    )


def gated_block(
    file: File, prefix: str, n_embd: int, q_width: int, kv_width: int, n_ff: int
) -> None:
    for name, shape in {
        "attn_q": (n_embd, q_width),
        "attn_k": (n_embd, kv_width),
        "attn_v": (n_embd, kv_width),
        "attn_out": (q_width, n_embd),
        "ffn_gate": (n_embd, n_ff),
        "ffn_up": (n_embd, n_ff),
        "ffn_down": (n_ff, n_embd),
    }.items():
        file.weight(f"{prefix}.{name}", shape)
    file.fill(f"{prefix}.ln1.weight", n_embd)
    file.fill(f"{prefix}.ln2.weight", n_embd)


def speaker_encoder(file: File) -> None:
    c, mels = 16, 128  # c must be a multiple of 8; there must be exactly 3 blocks
    clip_keys(file, "audio", "qwen3tts_spkenc", c, 1, c, 3, num_mel_bins=mels)
    file.conv("a.conv1d.0", 5, mels, c, 0.2)
    for b in (1, 2, 3):
        for name in ("conv_pw1", "conv_pw2", "se_conv1", "se_conv2"):
            file.conv(f"a.blk.{b}.{name}", 1, c, c)
        for i in range(7):
            file.conv(f"a.blk.{b}.res2.{i}", 3, c // 8, c // 8)
    file.conv("a.conv_out", 1, 3 * c, 3 * c)
    file.conv("a.asp_tdnn", 1, 9 * c, c)
    file.conv("a.asp_attn", 1, c, 3 * c)
    fc = file.noise((1, 6 * c, N_EMBD), 0.1)
    fc[:RESERVED] = 0
    file.put("mm.a.fc.weight", fc)
    file.fill("mm.a.fc.bias", N_EMBD, 0)


def code_predictor(file: File, sizes: Sizes) -> None:
    prefix, d = "a.gen.code", sizes.pred
    clip_keys(
        file,
        "gen.audio",
        "qwen3tts_gen",
        d,
        sizes.pred_heads,
        sizes.pred_ff,
        sizes.pred_layers,
        **{"attention.head_count_kv": sizes.pred_kv},
    )
    for i in range(sizes.pred_layers):
        gated_block(
            file,
            f"{prefix}.blk.{i}",
            d,
            sizes.pred_heads * sizes.pred_head,
            sizes.pred_kv * sizes.pred_head,
            sizes.pred_ff,
        )
        file.fill(f"{prefix}.blk.{i}.attn_q_norm.weight", sizes.pred_head)
        file.fill(f"{prefix}.blk.{i}.attn_k_norm.weight", sizes.pred_head)
    proj = file.noise((N_EMBD, d), 0.2)
    proj[:, :RESERVED] = 0
    file.put(f"{prefix}.proj_in.weight", proj)
    file.fill(f"{prefix}.proj_in.bias", d, 0)
    file.fill(f"{prefix}.output_norm.weight", d)
    file.weight(f"{prefix}.head", (d, N_CODES, N_ACOUSTIC))
    acoustic = file.noise((N_EMBD, N_CODES, N_ACOUSTIC), 0.1)
    acoustic[..., :RESERVED] = 0
    file.put(f"{prefix}.embd.weight", acoustic, np.float16)
    semantic = file.noise((N_EMBD, N_CODEC), 0.3)
    semantic[:, :RESERVED] = 0
    semantic[:, IS_FRAME] = 1
    file.put(f"{prefix}.out_embd.weight", semantic, np.float16)


def vocoder(file: File, sizes: Sizes) -> None:
    """mtmd fixes the counts: 8 layers of 16 heads, 2 upsample blocks, 4 DAC blocks of 3 units."""
    prefix, latent, tfm = "a.gen.wav", sizes.latent, sizes.tfm

    def snake(name: str, n: int) -> None:
        file.fill(name + ".alpha", n)
        file.fill(name + ".beta", n, 0.1)

    for name, groups in (("first", ()), ("rest", (N_ACOUSTIC,))):
        file.weight(
            f"{prefix}.quant.{name}.in_proj", (sizes.quant, sizes.book)
        )  # required, never used
        file.weight(f"{prefix}.quant.{name}.out_proj", (sizes.book, sizes.quant))
        file.weight(f"{prefix}.quant.{name}.codebook", (sizes.book, N_CODES, *groups), fan_in=16)
    file.conv(f"{prefix}.pre_conv", 3, sizes.quant, latent)
    file.weight(f"{prefix}.tfm.in_proj", (latent, tfm), bias=tfm)
    file.weight(f"{prefix}.tfm.out_proj", (tfm, latent), bias=latent)
    file.fill(f"{prefix}.tfm.output_norm.weight", tfm)
    for i in range(8):
        gated_block(
            file,
            f"{prefix}.tfm.blk.{i}",
            tfm,
            16 * sizes.tfm_head,
            16 * sizes.tfm_head,
            sizes.tfm_ff,
        )
        file.fill(f"{prefix}.tfm.blk.{i}.ls1.weight", tfm, 0.3)
        file.fill(f"{prefix}.tfm.blk.{i}.ls2.weight", tfm, 0.3)
    for i in range(2):
        b = f"{prefix}.up.blk.{i}"
        file.weight(f"{b}.conv", (2, latent, latent), latent, bias=latent)
        file.conv(f"{b}.dwconv", 7, 1, latent)
        file.fill(f"{b}.norm.weight", latent)
        file.fill(f"{b}.norm.bias", latent, 0)
        file.weight(f"{b}.pw1", (latent, 4 * latent), bias=4 * latent)
        file.weight(f"{b}.pw2", (4 * latent, latent), bias=latent)
        file.fill(f"{b}.gamma", latent, 0.3)
    c = sizes.dac
    file.conv(f"{prefix}.dac.entry", 7, latent, c)
    for i, rate in enumerate(RATES):
        b = f"{prefix}.dac.blk.{i}"
        snake(f"{b}.snake", c)
        file.weight(
            f"{b}.conv", (2 * rate, c // 2, c), 2 * c, bias=c // 2
        )  # transposed: [K, out, in]
        c //= 2
        for r in range(3):
            snake(f"{b}.res.{r}.act1", c)
            file.conv(f"{b}.res.{r}.conv1", 7, c, c)
            snake(f"{b}.res.{r}.act2", c)
            file.conv(f"{b}.res.{r}.conv2", 1, c, c, 0.3)
    snake(f"{prefix}.dac.post_snake", c)
    file.conv(
        f"{prefix}.dac.post_conv", 7, c, 1, 0.06
    )  # keeps the noise clear of the [-1, 1] clamp


def tts_mmproj(path: Path, seed: int, sizes: Sizes) -> None:
    file = File(path, "clip", seed)
    # A generator-only mmproj is refused, so the speaker encoder has to be there too.
    file.keys("clip.", {"has_audio_encoder": True, "has_gen_audio_encoder": True})
    speaker_encoder(file)
    code_predictor(file, sizes)
    vocoder(file, sizes)
    file.close()


def asr_mmproj(path: Path, seed: int) -> None:
    file = File(path, "clip", seed)
    d, c, mels = 64, 8, 128
    file.keys("clip.", {"has_audio_encoder": True})
    clip_keys(file, "audio", "qwen3a", d, 2, 2 * d, 2, num_mel_bins=mels)
    for i, n_in in ((1, 1), (2, c), (3, c)):
        file.weight(f"a.conv2d.{i}", (3, 3, n_in, c), 9 * n_in, 2.0, bias=c)
    file.weight("a.conv_out", (c * mels // 8, d))
    file.put("a.position_embd.weight", file.noise((d, 13), 0.1))  # 13 tokens per second of audio
    for i in range(2):
        for name in ("attn_q", "attn_k", "attn_v", "attn_out"):
            file.weight(f"a.blk.{i}.{name}", (d, d), bias=d)
        file.weight(f"a.blk.{i}.ffn_up", (d, 2 * d), bias=2 * d)
        file.weight(f"a.blk.{i}.ffn_down", (2 * d, d), bias=d)
    for name in ("a.blk.0.ln1", "a.blk.0.ln2", "a.blk.1.ln1", "a.blk.1.ln2", "a.post_ln"):
        file.fill(name + ".weight", d)
        file.fill(name + ".bias", d, 0)
    file.weight("mm.a.mlp.1", (d, d), bias=d)
    file.weight("mm.a.mlp.2", (d, N_EMBD), bias=N_EMBD)
    file.close()
