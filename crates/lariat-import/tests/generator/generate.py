"""Makes the test checkpoints, and records what the reference tools make of them.

usage: generate.py CONVERTER FIXTURES [--fuzz N] [--record NAME CHECKPOINT]

CONVERTER is convert_hf_to_gguf.py in a llama.cpp tree. With --record, only FIXTURES/NAME.json is
written, from an existing checkpoint. Needs torch, transformers and sentencepiece.
"""

import argparse
import hashlib
import importlib
import json
import re
import runpy
import shutil
import sys
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import texts
import torch
import transformers
from checkpoints import Json, checkpoints
from tokenizers import Tokenizer

# Descriptions, such as the name and the licence, do not affect how a model runs.
DESCRIPTIVE = re.compile(r"GGUF\.|general\.(?!architecture|file_type|quantization_v|sampling|type)")
PROMPT_IDS = list(range(300, 780, 20))
LOGITS_KEPT = 32


def convert(
    converter: Path,
    checkpoint: Path,
    out: Path,
    kind: str,
    splitter: str | None,
    options: Iterable[str] = (),
) -> Any:
    """Runs upstream's converter in this process, and opens the result."""
    argv = [str(converter), str(checkpoint), "--outfile", str(out), "--outtype", kind.lower()]
    with ExitStack() as patches:
        patches.enter_context(patch.object(sys, "argv", [*argv, *options]))
        if splitter:
            lookup = "conversion.base.TextModel.get_vocab_base_pre"
            patches.enter_context(patch(lookup, return_value=splitter))
        runpy.run_path(str(converter), run_name="__main__")
    return importlib.import_module("gguf").GGUFReader(out)


def tensors(gguf: Any) -> Json:
    def summary(tensor: Any) -> str:
        shape = "x".join(str(length) for length in tensor.shape)
        return f"{int(tensor.tensor_type)} {shape} {hashlib.sha256(tensor.data).hexdigest()}"

    return {tensor.name: summary(tensor) for tensor in gguf.tensors}


def metadata(gguf: Any) -> Json:
    """Numbers and flags as they are. Arrays and templates as a hash, with a NUL after each item."""

    def summary(key: str, value: Any) -> Any:
        if not isinstance(value, list) and "chat_template" not in key:
            return value
        items = value if isinstance(value, list) else [value]
        return hashlib.sha256("".join(f"{item}\0" for item in items).encode()).hexdigest()

    # Without a tokenizer.model, upstream gives every token the same score.
    keys = [key for key in gguf.fields if not DESCRIPTIVE.match(key) and "scores" not in key]
    return {key: summary(key, gguf.fields[key].contents()) for key in keys}


def tokenization(checkpoint: Path, fuzz: int) -> list[Json]:
    tokenizer = Tokenizer.from_file(str(checkpoint / "tokenizer.json"))
    added = [token.content for token in tokenizer.get_added_tokens_decoder().values()]
    between_added = re.compile("(" + "|".join(map(re.escape, added)) + ")")
    nfc = type(tokenizer.normalizer).__name__ == "NFC"

    def case(text: str) -> Json:
        result = {"text": text, "ids": tokenizer.encode(text).ids}
        if nfc:
            composed = "".join(map(tokenizer.normalizer.normalize_str, between_added.split(text)))
            if composed != text:
                result["nfc"] = composed
        return result

    return [case(text) for text in texts.cases(added, fuzz)]


def logits(checkpoint: Path) -> Json:
    model = transformers.AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)
    with torch.no_grad():
        last = model(torch.tensor([PROMPT_IDS])).logits[0, -1, :LOGITS_KEPT]
    return {"prompt": PROMPT_IDS, "first": [round(value, 4) for value in last.tolist()]}


def record(converter: Path, checkpoint: Path, splitter: str | None, fuzz: int, out: Path) -> None:
    recorded: Json = {"tensors": {}}
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ["F16", "Q8_0"]:
            gguf = convert(converter, checkpoint, Path(scratch, f"{kind}.gguf"), kind, splitter)
            recorded["tensors"][kind] = tensors(gguf)
        recorded["metadata"] = metadata(gguf)
    recorded["logits"] = logits(checkpoint)
    recorded["tokenization"] = tokenization(checkpoint, fuzz)
    # One entry a line, but each list of numbers on a single line.
    text = json.dumps(recorded, indent=0)
    text = re.sub(r"\[\n[-\d.,e\n]+\]", lambda numbers: numbers[0].replace("\n", ""), text)
    out.write_text(text + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("converter", type=Path)
    parser.add_argument("fixtures", type=Path)
    parser.add_argument("--fuzz", type=int, default=200)
    parser.add_argument("--record", nargs=2)
    args = parser.parse_args()
    sys.path[:0] = [str(args.converter.parent), str(args.converter.parent / "gguf-py")]

    if args.record:
        name, folder = args.record
        record(args.converter, Path(folder), None, args.fuzz, args.fixtures / f"{name}.json")
        return
    for checkpoint in checkpoints():
        folder = args.fixtures / checkpoint.name
        if folder.exists():
            shutil.rmtree(folder)
        checkpoint.save(folder)
        record(args.converter, folder, checkpoint.splitter, args.fuzz, folder.with_suffix(".json"))


if __name__ == "__main__":
    main()
