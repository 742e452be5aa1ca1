"""Tiny tokenizers with the same rules as the real families."""

import io

import sentencepiece
from texts import training_corpus
from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

SIZE = 900


def word_rule(digits: str) -> str:
    return (
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
        + digits
        + r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )


def byte_level(splitter: str, special: list[str]) -> Tokenizer:
    """A byte-level BPE tokenizer. `splitter` is llama.cpp's name for its word rules."""
    tokenizer = Tokenizer(models.BPE(ignore_merges=splitter == "llama-bpe"))
    steps = {
        "gpt-2": [],
        "smollm": [pre_tokenizers.Digits(individual_digits=True)],
        "qwen2": [pre_tokenizers.Split(Regex(word_rule(r"\p{N}")), "isolated")],
        "llama-bpe": [pre_tokenizers.Split(Regex(word_rule(r"\p{N}{1,3}")), "isolated")],
        "smaug-bpe": [pre_tokenizers.Split(Regex(word_rule(r"\p{N}{1,3}")), "isolated")],
    }[splitter]
    split = splitter in ("gpt-2", "smollm")
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=split)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*steps, to_bytes])
    tokenizer.decoder = decoders.ByteLevel()
    if splitter == "qwen2":
        tokenizer.normalizer = normalizers.NFC()
    trainer = trainers.BpeTrainer(
        vocab_size=SIZE, initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False
    )
    tokenizer.train_from_iterator(training_corpus(), trainer)
    tokenizer.add_special_tokens(special)
    return tokenizer


def sentence_pieces(prefix: str) -> Tokenizer:
    """Llama 2's kind of tokenizer. `prefix` says where it puts a space: always, first or never."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(line for text in training_corpus() for line in text.split("\n")),
        model_writer=model,
        model_type="bpe",
        vocab_size=SIZE,
        byte_fallback=True,
        character_coverage=0.98,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
        split_digits=True,
        num_threads=1,
        minloglevel=2,
    )
    trained = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    ids = {trained.id_to_piece(index): index for index in range(SIZE)}
    splits = [(piece[:cut], piece[cut:]) for piece in ids for cut in range(1, len(piece))]
    merges = [(left, right) for left, right in splits if left in ids and right in ids]

    bpe = models.BPE(ids, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    tokenizer = Tokenizer(bpe)
    if prefix == "always":
        steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
        tokenizer.normalizer = normalizers.Sequence(steps)
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=prefix, split=False)
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    )
    tokenizer.add_special_tokens(["<unk>", "<s>", "</s>"])
    return starting_with("<s>", tokenizer)


def starting_with(token: str, tokenizer: Tokenizer) -> Tokenizer:
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"{token} $A", special_tokens=[(token, tokenizer.token_to_id(token))]
    )
    return tokenizer


def qwen() -> Tokenizer:
    tokenizer = byte_level("qwen2", ["<|endoftext|>", "<|im_start|>", "<|im_end|>"])
    plain = ["<think>", "</think>", "<|fim_prefix|>"]
    tokenizer.add_tokens([AddedToken(text, normalized=False) for text in plain])
    tokenizer.post_processor = processors.ByteLevel()
    return tokenizer
