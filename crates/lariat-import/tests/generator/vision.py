"""Makes the tiny SmolVLM checkpoint, and records what upstream's converter makes of it.

usage: vision.py CONVERTER FIXTURES

The arguments and the requirements are those of generate.py.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import generate
import torch
import transformers
from checkpoints import Json, write_json
from safetensors.torch import save_file

NAME = "smolvlm"
TILE = 32


def make(fixtures: Path) -> Path:
    folder = fixtures / NAME
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for file in ["tokenizer.json", "tokenizer_config.json"]:
        shutil.copy(fixtures / "smollm" / file, folder)
    text = json.loads((fixtures / "smollm/config.json").read_text(encoding="utf-8"))
    text |= {"attention_bias": False, "mlp_bias": False, "tie_word_embeddings": False}
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
    tiles = {"image_size": TILE, "patch_size": 8, "layer_norm_eps": 1e-6}
    config = {
        "architectures": ["Idefics3ForConditionalGeneration"],
        "model_type": "idefics3",
        "scale_factor": 2,
        "tie_word_embeddings": False,
        "text_config": text | {"architectures": ["VLlama3ForCausalLM"]},
        "vision_config": {"model_type": "idefics3", "num_attention_heads": 2} | sizes | tiles,
    }
    write_json(folder / "config.json", config)
    colours: Json = {"image_mean": [0.5, 0.25, 0.75], "image_std": [0.5, 0.25, 0.125]}
    edges = {"max_image_size": {"longest_edge": TILE}, "size": {"longest_edge": 2 * TILE}}
    write_json(folder / "preprocessor_config.json", colours | edges)

    settings = transformers.AutoConfig.from_pretrained(folder)
    rng = torch.Generator().manual_seed(7)
    weights = {
        name: (torch.randn(tensor.shape, generator=rng) * 0.2 + ("norm" in name)).bfloat16()
        for name, tensor in transformers.Idefics3ForConditionalGeneration(
            settings
        ).named_parameters()
    }
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
    return folder


def record(converter: Path, folder: Path, options: list[str]) -> Json:
    recorded: Json = {"tensors": {}}
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ["F16", "Q8_0"]:
            out = Path(scratch, f"{kind}.gguf")
            gguf = generate.convert(converter, folder, out, kind, "smollm", options)
            recorded["tensors"][kind] = generate.tensors(gguf)
        recorded["metadata"] = generate.metadata(gguf)
    return recorded


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("converter", type=Path)
    parser.add_argument("fixtures", type=Path)
    args = parser.parse_args()
    sys.path[:0] = [str(args.converter.parent), str(args.converter.parent / "gguf-py")]
    folder = make(args.fixtures)
    for suffix, options in [("", []), ("-projector", ["--mmproj"])]:
        recorded = record(args.converter, folder, options)
        write_json(args.fixtures / f"{NAME}{suffix}.json", recorded)


if __name__ == "__main__":
    main()
