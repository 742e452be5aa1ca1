"""Tiny checkpoints with seeded weights, which between them use every supported layout."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import transformers
import vocabularies
from safetensors.torch import save_file
from tokenizers import Tokenizer

Json = dict[str, Any]

TEMPLATE = "{% for m in messages %}[{{ m.role }}]\n{{ m.content }}{{ eos_token }}\n{% endfor %}"
CHATML_ENDS = {"eos_token": "<|im_end|>", "pad_token": "<|endoftext|>"}
PIECE_ENDS = {"bos_token": "<s>", "eos_token": {"content": "</s>", "__type": "AddedToken"}}


@dataclass
class Checkpoint:
    name: str
    family: str
    dtype: torch.dtype
    tokenizer: Tokenizer
    # Upstream finds this by hashing token ids, which works only for vocabularies it has seen.
    splitter: str
    config: Json
    tokenizer_config: Json
    files: dict[str, str] = field(default_factory=dict)
    shards: int = 1
    store_tied_output: bool = False

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        config = {
            "architectures": [f"{self.family}ForCausalLM"],
            "model_type": self.family.lower(),
            "hidden_act": "silu",
            "hidden_size": 32,
            "intermediate_size": 64,
            "num_hidden_layers": 2,
            "num_attention_heads": 4,
            "num_key_value_heads": 2,
            "max_position_embeddings": 512,
            "rms_norm_eps": 1e-5,
            "tie_word_embeddings": True,
            "vocab_size": self.tokenizer.get_vocab_size(),
        } | self.config
        write_json(folder / "config.json", config)
        tokenizer_class = {"tokenizer_class": "PreTrainedTokenizerFast"}
        write_json(folder / "tokenizer_config.json", tokenizer_class | self.tokenizer_config)
        self.tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
        for name, text in self.files.items():
            (folder / name).write_text(text, encoding="utf-8")
        self.save_weights(folder)

    def save_weights(self, folder: Path) -> None:
        config = transformers.AutoConfig.from_pretrained(folder)
        model = transformers.AutoModelForCausalLM.from_config(config)
        rng = torch.Generator().manual_seed(7)
        weights = {}
        for name, parameter in model.named_parameters():
            noise = torch.randn(parameter.shape, generator=rng) * 0.2
            weights[name] = (noise + ("norm" in name)).to(self.dtype)
        if self.store_tied_output:
            weights["lm_head.weight"] = weights["model.embed_tokens.weight"].clone()

        files = [f"model-{n + 1:05}-of-{self.shards:05}.safetensors" for n in range(self.shards)]
        if self.shards == 1:
            files = ["model.safetensors"]
        homes = {name: files[index % self.shards] for index, name in enumerate(weights)}
        for file in files:
            shard = {name: weights[name] for name in weights if homes[name] == file}
            save_file(shard, folder / file, metadata={"format": "pt"})
        if self.shards > 1:
            index = {"metadata": {}, "weight_map": homes}
            write_json(folder / "model.safetensors.index.json", index)


def write_json(path: Path, value: Json) -> None:
    path.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")


def checkpoints() -> Iterator[Checkpoint]:
    markers = ["<|begin_of_text|>", "<|end_of_text|>", "<|eot_id|>", "<|halt|>"]
    llama3 = vocabularies.starting_with(markers[0], vocabularies.byte_level("llama-bpe", markers))
    generation = {"eos_token_id": [901, 902, 903], "temperature": 0.6, "top_p": 0.9}
    yield Checkpoint(
        "llama3",
        "Llama",
        torch.bfloat16,
        llama3,
        "llama-bpe",
        {
            "head_dim": 64,
            "max_position_embeddings": 131072,
            "rope_theta": 500000.0,
            "rope_scaling": {
                "rope_type": "llama3",
                "factor": 32.0,
                "low_freq_factor": 1.0,
                "high_freq_factor": 4.0,
                "original_max_position_embeddings": 8192,
            },
        },
        {
            "bos_token": markers[0],
            "eos_token": "<|eot_id|>",
            "chat_template": [
                {"name": "default", "template": TEMPLATE},
                {"name": "tool_use", "template": "{{ tools }}" + TEMPLATE},
            ],
        },
        files={"generation_config.json": json.dumps(generation)},
        shards=3,
    )
    yield Checkpoint(
        "llama2",
        "Llama",
        torch.float16,
        vocabularies.sentence_pieces("always"),
        "default",
        # Rows of 80 fit no block format.
        {
            "tie_word_embeddings": False,
            "intermediate_size": 80,
            "num_key_value_heads": 4,
            "rope_scaling": {"type": "linear", "factor": 2.0},
        },
        PIECE_ENDS | {"unk_token": "<unk>", "add_bos_token": True, "chat_template": TEMPLATE},
    )
    for name, prefix in [("mistral", "first"), ("unprefixed", "never")]:
        yield Checkpoint(
            name,
            "Mistral",
            torch.bfloat16,
            vocabularies.sentence_pieces(prefix),
            "default",
            {"sliding_window": None, "rope_theta": 1e6},
            PIECE_ENDS | {"unk_token": "<unk>", "chat_template": TEMPLATE},
        )
    for name, splitter in [("smollm", "smollm"), ("gpt2-words", "gpt-2"), ("smaug", "smaug-bpe")]:
        yield Checkpoint(
            name,
            "Llama",
            torch.float32 if name == "smollm" else torch.float16,
            vocabularies.byte_level(splitter, ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]),
            splitter,
            {"attention_bias": True, "mlp_bias": True} if name == "smollm" else {},
            CHATML_ENDS | {"bos_token": "<|im_start|>"},
        )
    yarn = {"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 128}
    yield Checkpoint(
        "qwen2",
        "Qwen2",
        torch.bfloat16,
        vocabularies.qwen(),
        "qwen2",
        {
            "vocab_size": 928,
            "bos_token_id": 900,
            "rope_theta": 1e6,
            "rope_scaling": yarn,
            "sliding_window": 256,
            "use_sliding_window": False,
        },
        CHATML_ENDS | {"bos_token": None, "add_bos_token": False},
        files={"chat_template.jinja": TEMPLATE},
    )
    yield Checkpoint(
        "qwen3",
        "Qwen3",
        torch.bfloat16,
        vocabularies.qwen(),
        "qwen2",
        {
            "vocab_size": 928,
            "bos_token_id": 900,
            "head_dim": 16,
            "layer_types": ["full_attention"] * 2,
            "rope_parameters": {"rope_type": "default", "rope_theta": 1e6},
        },
        CHATML_ENDS,
        files={"chat_template.json": json.dumps({"chat_template": TEMPLATE})},
        store_tied_output=True,
    )
