"""Makes the tiny Laya and BERT checkpoints, and records the references' results for the encoders.

usage: encoders.py OUT

Needs torch, transformers, sentence-transformers and laya, and downloads two 90 MB models.
"""

import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

import decision_requests
import laya
import passages
import texts
import transformers
from decision_requests import Json
from laya.common import DecisionModel
from recording import seed_weights, write
from safetensors.torch import save_file
from sentence_transformers import CrossEncoder, SentenceTransformer
from tokenizers import AddedToken, Tokenizer, normalizers, pre_tokenizers, trainers
from tokenizers.models import BPE

SPECIAL = {f"{name.lower()}_token": f"[{name}]" for name in ["UNK", "CLS", "SEP", "PAD", "MASK"]}
LAYA_SETTINGS = {
    "encoder": "tiny",
    "head_layers": 2,
    "max_len": 512,
    "head_max_len": 192,
    "temperature": [1.3, 0.8, 1.1],
    # Two of these are beyond what laya allows.
    "temperature_by_options": {"choice:3-5": 0.9, "choice:11+": 0.1, "score:6-10": 7.0},
}


def laya_tokenizer() -> Any:
    """ModernBERT's rules and kinds of added token, on a small vocabulary."""
    tokenizer = Tokenizer(BPE())
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    corpus = [json.dumps(request) for request in decision_requests.requests()]
    tokenizer.train_from_iterator(
        corpus, trainers.BpeTrainer(vocab_size=560, initial_alphabet=alphabet)
    )
    tokenizer.add_tokens([" " * count for count in range(24, 1, -1)] + ["|||EMAIL_ADDRESS|||"])
    for text in ["<|endoftext|>", *SPECIAL.values()]:
        tokenizer.add_special_tokens([AddedToken(text, lstrip=text == "[MASK]", normalized=False)])
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **SPECIAL)


def make_laya(folder: Path) -> None:
    tokenizer = laya_tokenizer()
    tokenizer.save_pretrained(folder / "tokenizer")
    config = transformers.ModernBertConfig(
        vocab_size=600,
        hidden_size=64,
        intermediate_size=64,
        num_hidden_layers=4,
        num_attention_heads=1,
        local_attention=16,
        pad_token_id=tokenizer.pad_token_id,
        bos_token_id=tokenizer.cls_token_id,
        cls_token_id=tokenizer.cls_token_id,
        eos_token_id=tokenizer.sep_token_id,
        sep_token_id=tokenizer.sep_token_id,
    )
    config.save_pretrained(folder / "encoder")
    model = DecisionModel(transformers.ModernBertModel(config), n_act=1)
    seed_weights(model)
    save_file(model.state_dict(), folder / "model.safetensors")
    (folder / "rl_agent_config.json").write_text(json.dumps(LAYA_SETTINGS, indent=2) + "\n")


def record_decisions(folder: Path) -> list[Json]:
    agent = laya.load(str(folder), device="cpu")
    agent.model.float()
    read: list[list[int]] = []

    def note_ids(_: Any, arguments: Any, keywords: Json) -> None:
        rows = zip(keywords["input_ids"].tolist(), keywords["attention_mask"].sum(1).tolist())
        read[:] = [ids[:length] for ids, length in rows]

    agent.model.encoder.register_forward_pre_hook(note_ids, with_kwargs=True)

    def case(request: Json) -> Json:
        response = agent.system_one(request["state"], request["questions"])
        return {"request": request, "response": response, "ids": list(read)}

    return [case(request) for request in decision_requests.requests()]


def make_bert(folder: Path) -> None:
    """What MiniLM is not: cased, pooled at [CLS], and with only a list for a tokenizer."""
    letters = sorted(set("".join(passages.TEXTS[:12])) - set(" \n\t"))
    words = sorted(set(re.findall("[A-Za-z]{2,}", " ".join(passages.TEXTS[:6]))))
    vocabulary = [*SPECIAL.values(), *letters, *(f"##{letter}" for letter in letters), *words]
    config = transformers.BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
    )
    model = transformers.BertModel(config)
    seed_weights(model)
    model.save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(vocabulary) + "\n", encoding="utf-8")
    (folder / "1_Pooling").mkdir()
    steps = [("Transformer", ""), ("Pooling", "1_Pooling")]
    files: Json = {
        "tokenizer_config.json": {"do_lower_case": False, "model_max_length": 512},
        "modules.json": [
            {
                "idx": index,
                "name": name,
                "path": path,
                "type": f"sentence_transformers.models.{name}",
            }
            for index, (name, path) in enumerate(steps)
        ],
        "1_Pooling/config.json": {
            "word_embedding_dimension": 32,
            "pooling_mode_cls_token": True,
            "pooling_mode_mean_tokens": False,
        },
    }
    for name, value in files.items():
        (folder / name).write_text(json.dumps(value, indent=2) + "\n")


def record_embeddings(source: str, fuzz: int) -> Json:
    model = SentenceTransformer(source, device="cpu").float()
    # The model's own limit. sentence-transformers would stop MiniLM at 256.
    model.max_seq_length = 512
    vectors = model.encode(passages.TEXTS).tolist()
    cases = texts.cases(list(SPECIAL.values()), fuzz) + ["x" * 100, "x" * 101, "ΟΔΟΣ İ"]
    return {
        "texts": passages.TEXTS,
        "vectors": [[round(value, 5) for value in vector] for vector in vectors],
        "tokenization": [
            {"text": text, "ids": model.tokenizer.encode(text, add_special_tokens=False)}
            for text in cases
        ],
    }


def record_scores() -> Json:
    model = CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2", device="cpu")

    def case(query: str, documents: list[str]) -> Json:
        scores = model.predict([(query, document) for document in documents]).tolist()
        return {"query": query, "documents": documents, "scores": [round(s, 4) for s in scores]}

    return {
        "short": [case(query, documents) for query, documents in passages.searches()],
        "long": [case(query, documents) for query, documents in passages.LONG_SEARCHES],
    }


def main() -> None:
    out = Path(sys.argv[1])
    for name, make in [("laya", make_laya), ("bert", make_bert)]:
        shutil.rmtree(out / name, ignore_errors=True)
        make(out / name)
    write(out / "laya.json", record_decisions(out / "laya"))
    write(out / "bert.json", record_embeddings(str(out / "bert"), 100))
    write(out / "minilm.json", record_embeddings("sentence-transformers/all-MiniLM-L6-v2", 400))
    write(out / "ms-marco.json", record_scores())


if __name__ == "__main__":
    main()
