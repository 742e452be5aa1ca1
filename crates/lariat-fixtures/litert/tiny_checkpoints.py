"""Writes the checkpoints of the two tiny bundles to OUTPUT/random and OUTPUT/scripted."""

import sys
from pathlib import Path

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

CONTROLS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.content is string %}{{ m.content }}"
    "{% else %}{% for p in m.content %}{{ p.text }}{% endfor %}{% endif %}<|im_end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
SCRIPT = {
    "hi": "Hello there!",
    "tool": '<tool_call>\n{"name": "get_weather", "arguments": {"city": "Seoul"}}\n</tool_call>',
    "badtool": "<tool_call>\n{oops\n</tool_call>",
    "think": "<think>two and two</think>Four.",
    "utf": "日本語😀é",
}
NOT_LEARNED = -100


def byte_tokenizer(template: str) -> PreTrainedTokenizerFast:
    pieces = CONTROLS + sorted(pre_tokenizers.ByteLevel.alphabet())
    inner = Tokenizer(models.BPE({piece: index for index, piece in enumerate(pieces)}, []))
    inner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    inner.decoder = decoders.ByteLevel()
    inner.add_special_tokens(CONTROLS)
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=inner, eos_token="<|im_end|>", pad_token="<|endoftext|>"
    )
    tokenizer.chat_template = template
    return tokenizer


def llama(spread: float) -> LlamaForCausalLM:
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=len(CONTROLS) + 256,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        max_position_embeddings=512,
        bos_token_id=None,
        eos_token_id=2,
        pad_token_id=0,
        initializer_range=spread,
    )
    return LlamaForCausalLM(config)


def teach_script(model: LlamaForCausalLM, tokenizer: PreTrainedTokenizerFast) -> None:
    inputs, labels = [], []
    for question, answer in SCRIPT.items():
        prompt = tokenizer(f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n")
        reply = tokenizer(f"{answer}<|im_end|>").input_ids
        inputs.append(torch.tensor(prompt.input_ids + reply))
        labels.append(torch.tensor([NOT_LEARNED] * len(prompt.input_ids) + reply))
    pad = torch.nn.utils.rnn.pad_sequence
    batch = {
        "input_ids": pad(inputs, batch_first=True),
        "labels": pad(labels, batch_first=True, padding_value=NOT_LEARNED),
    }
    optimizer = torch.optim.AdamW(model.parameters(), 3e-3)
    for _ in range(300):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()


def main(output: Path) -> None:
    torch.set_num_threads(1)
    byte_tokenizer(TEMPLATE).save_pretrained(output / "random")
    llama(spread=0.2).save_pretrained(output / "random")

    # The exporter gives a bundle a thought channel when its template mentions the marker.
    tokenizer = byte_tokenizer("{# <think> #}" + TEMPLATE)
    model = llama(spread=0.02)
    teach_script(model, tokenizer)
    tokenizer.save_pretrained(output / "scripted")
    model.save_pretrained(output / "scripted")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
