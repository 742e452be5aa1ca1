"""Makes tiny encoders with a Unigram tokenizer, and records the references' results for them and
for the multilingual MiniLM.

usage: multilingual.py OUT [FUZZ]

FUZZ is the number of random texts to tokenize. Needs torch, transformers, sentence-transformers,
sentencepiece and protobuf, and downloads a 470 MB model.
"""

import io
import json
import shutil
import sys
import tempfile
import unicodedata
from base64 import b64encode
from pathlib import Path
from typing import Any

import passages
import sentencepiece
import texts
import torch
import transformers
from recording import seed_weights, write
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from tokenizers import AddedToken, Tokenizer, processors
from tokenizers.models import Unigram

Json = dict[str, Any]

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SPECIAL = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
TINY_LIMIT = 128
SCRIPTS = [
    "The ferry leaves at dawn, and the harbour café opens an hour earlier.",
    "Паром отходит на рассвете, а билеты продают прямо на причале.",
    "Το πλοίο φεύγει την αυγή και το λιμάνι είναι ακόμη ήσυχο.",
    "تغادر العبّارة عند الفجر، والميناء ما زال هادئًا.",
    "המעבורת יוצאת עם שחר, והנמל עדיין שקט.",
    "नौका भोर में निकलती है और बंदरगाह अभी शांत है।",
    "เรือข้ามฟากออกตอนรุ่งสาง และท่าเรือยังเงียบอยู่",
    "渡轮在黎明时出发，港口还很安静。",
    "フェリーは夜明けに出ます。みなとはまだしずかです。",
    "여객선은 새벽에 떠나고 항구는 아직 조용합니다.",
    "ბორანი გამთენიისას გადის და ნავსადგური ჯერ კიდევ წყნარია.",
    "படகு விடியற்காலையில் புறப்படுகிறது, துறைமுகம் அமைதியாக இருக்கிறது.",
]
TEXTS = [*SCRIPTS, "", " ｆｕｌｌ  width\tand a <mask> 🛳\n", f"{passages.ESSAY} " * 3]
EDGES = [
    "＜s＞ a ＜mask＞",
    "ª\u0301 e\u0301 ｶﾞ",
    "a  <mask>  b",
    "\x1e a",
    "\x1e<s>a",
    "1000000 wwww",
]

SPACE_RUNS = {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}


def metaspace(**fields: Any) -> Json:
    return {"type": "Metaspace", "replacement": "▁", **fields}


def train() -> Any:
    """A small SentencePiece model, whose charsmap covers the characters of the fixed texts."""
    rules = {"\t": " ", "\n": " ", "\r": " ", "▁": " ", "\x1e": "", "e\u0301": "é"}
    for character in sorted(set("".join(texts.SENTENCES + TEXTS + EDGES))):
        if (normal := unicodedata.normalize("NFKC", character)) != character:
            rules[character] = normal
    model = io.BytesIO()
    with tempfile.NamedTemporaryFile("w") as table:
        for rule in rules.items():
            print(*(" ".join(f"{ord(c):X}" for c in side) for side in rule), sep="\t", file=table)
        table.flush()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(passages.ANSWERS + texts.SENTENCES[2:7] + SCRIPTS[:6]),
            model_writer=model,
            vocab_size=330,
            normalization_rule_tsv=table.name,
            num_threads=1,
            minloglevel=2,
        )
    return ModelProto.FromString(model.getvalue())


def tokenizer_file() -> Json:
    """Laid out as Transformers 4 saved XLM-R's."""
    trained = train()
    learned = [(piece.piece, piece.score) for piece in trained.pieces[3:]]
    tokenizer = Tokenizer(Unigram([(text, 0.0) for text in SPECIAL[:4]] + learned, 3))
    mask = AddedToken("<mask>", lstrip=True, normalized=True)
    tokenizer.add_special_tokens([*SPECIAL[:4], mask])
    tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> </s> $B </s>", [("<s>", 0), ("</s>", 2)]
    )
    encoded = b64encode(trained.normalizer_spec.precompiled_charsmap).decode()
    steps = [{"type": "Precompiled", "precompiled_charsmap": encoded}, SPACE_RUNS]
    return {
        **json.loads(tokenizer.to_str()),
        "normalizer": {"type": "Sequence", "normalizers": steps},
        "pre_tokenizer": metaspace(add_prefix_space=True),
    }


def make(folder: Path, model_class: Any, file: Json, tokenizer_class: str, **sizes: int) -> str:
    shutil.rmtree(folder, ignore_errors=True)
    config = model_class.config_class(
        vocab_size=340,
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_labels=1,
        pad_token_id=1,
        **sizes,
    )
    model = model_class(config)
    seed_weights(model)
    # Otherwise the first token hardly sees the others, and every pair gets nearly the same score.
    for name, weight in model.named_parameters():
        if name.endswith(("query.weight", "value.weight")):
            weight.data *= 4
    model.save_pretrained(folder)
    settings = {
        "tokenizer_class": tokenizer_class,
        "model_max_length": TINY_LIMIT,
        "pad_token": "<pad>",
    }
    for name, value in [("tokenizer.json", file), ("tokenizer_config.json", settings)]:
        (folder / name).write_text(json.dumps(value, ensure_ascii=False) + "\n", encoding="utf-8")
    return str(folder)


def record_embeddings(source: str, limit: int, cases: list[str]) -> Json:
    model = SentenceTransformer(source, device="cpu").float()
    model.max_seq_length = limit
    vectors = model.encode(TEXTS).tolist()
    return {
        "texts": TEXTS,
        "vectors": [[round(value, 4) for value in vector] for vector in vectors],
        "tokenization": [
            {"text": text, "ids": model.tokenizer.encode(text, add_special_tokens=False)}
            for text in cases
        ],
    }


def record_scores(source: str) -> list[Json]:
    model = CrossEncoder(source, device="cpu", activation_fn=torch.nn.Identity()).float()
    documents = [*SCRIPTS[1:5], "a", passages.ESSAY[:400]]

    def case(query: str) -> Json:
        scores = model.predict([(query, document) for document in documents]).tolist()
        return {"query": query, "documents": documents, "scores": [round(s, 4) for s in scores]}

    return [case(query) for query in ["when does the ferry leave? ", SCRIPTS[5]]]


def record_variants(file: Json, cases: list[str]) -> Json:
    """Each variant replaces some keys of the file, which the `tokenizers` library then runs."""
    charsmap = file["normalizer"]["normalizers"][0]

    def stripping(left: bool) -> Json:
        strip = {"type": "Strip", "strip_left": left, "strip_right": True}
        return {"type": "Sequence", "normalizers": [charsmap, strip, SPACE_RUNS | {"content": "▁"}]}

    words = [{"type": "WhitespaceSplit"}, metaspace(prepend_scheme="never")]
    added = [token | {"rstrip": True, "normalized": False} for token in file["added_tokens"]]
    word = file["added_tokens"][-1] | {"content": "４２", "special": False, "lstrip": False}
    variants: list[Json] = [
        {},
        {"normalizer": stripping(True)},
        {"normalizer": stripping(False), "pre_tokenizer": metaspace(prepend_scheme="first")},
        {"pre_tokenizer": metaspace(prepend_scheme="first", split=False)},
        {"normalizer": None, "pre_tokenizer": {"type": "Sequence", "pretokenizers": words}},
        {"added_tokens": [*added, word | {"id": word["id"] + 1}]},
    ]

    def record(changes: Json) -> Json:
        tokenizer = Tokenizer.from_str(json.dumps(file | changes))
        ids = [tokenizer.encode(text, add_special_tokens=False).ids for text in cases]
        return {"changes": json.dumps(changes), "ids": ids}

    return {"texts": cases, "variants": [record(changes) for changes in variants]}


def main() -> None:
    out, fuzz = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 60
    file, cases = tokenizer_file(), texts.cases(SPECIAL, fuzz) + EDGES
    xlmr: Json = {"max_position_embeddings": TINY_LIMIT + 2, "type_vocab_size": 1}
    embedder = make(out / "xlmr", transformers.XLMRobertaModel, file, "XLMRobertaTokenizer", **xlmr)
    write(out / "xlmr.json", record_embeddings(embedder, TINY_LIMIT, cases))
    write(out / "unigram-variants.json", record_variants(file, cases))
    write(out / "multilingual-minilm.json", record_embeddings(MINILM, 512, cases))

    for name, model_class, tokenizer_class, sizes in [
        ("xlmr", transformers.XLMRobertaForSequenceClassification, "XLMRobertaTokenizer", xlmr),
        (
            "unigram-bert",
            transformers.BertForSequenceClassification,
            "PreTrainedTokenizerFast",
            {"max_position_embeddings": TINY_LIMIT},
        ),
    ]:
        reranker = make(out / f"{name}-reranker", model_class, file, tokenizer_class, **sizes)
        write(out / f"{name}-reranker.json", record_scores(reranker))


if __name__ == "__main__":
    main()
