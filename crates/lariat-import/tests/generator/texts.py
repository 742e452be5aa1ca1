"""Texts that tend to split tokenizers apart: a fixed list, then a seeded fuzz."""

import random

SENTENCES = [
    "",
    " ",
    "Hello, world!",
    " a leading space, and a trailing one ",
    "She's sure they'll say we've LOST; I'M not, and YOU'RE not. 'Tis so, isn't it?",
    "Le cœur d'été, naïve façade. Größe und Übermaß. ¿Dónde está el niño?",
    "Съешь ещё этих мягких булок. Η θάλασσα είναι ήρεμη.",
    "今天的天气很好，我们去公园散步。東京タワーは高いです。바다가 조용합니다.",
    "السماء صافية اليوم ١٢٣. השמיים כחולים",
    "आज मौसम अच्छा है। ท้องฟ้าสีคราม Tiếng Việt có dấu. ሰላም ዓለም",
    "🙂 👩\u200d🚀 👍🏽 🇳🇴 ❤\ufe0f 1\ufe0f\u20e3",
    "1 12 123 1234 12345 1234567890 3.14159 -0.5e-10 1,000,000 ½ ² Ⅷ ４２",
    'fn main() {\n    let x = vec![1, 2];\n\tprintln!("{x:?}"); // done\n}\n',
    "def f(a_b, *args):\n        return a_b**2 if a_b >= 0 else None\n\n\n",
    '{"key": [true, null], "url": "https://example.com/a?b=c&d=%20"}',
    "a  b   c    d" + " " * 37 + "e\t\t\tf \t \n \n\n  \n",
    "one\r\ntwo\r\n\r\nthree\rfour\n\r",
    "nul\x00 bell\x07 escape\x1b[0m delete\x7f unit\x1f next\x85 form\x0c",
    "no\xa0break\u2003em\u3000wide\u2028line\u200bzero\ufeffmark\xadsoft",
    "cafe\u0301 A\u030a \u212b \u1112\u1161\u11ab \ufb01 q\u0323\u0307",
    "▁already ▁▁marked <0x41> [PAD1] Ġ",
    "\ue000 \ufffd \U0001d538 \U00020000 \U0010ffff",
    "=" * 70 + "\n" + "ha" * 40,
]

RANGES = [
    (0x00, 0x20),
    (0x20, 0x7F),
    (0x7F, 0x250),
    (0x300, 0x530),
    (0x590, 0x700),
    (0x900, 0xE80),
    (0x2000, 0x2200),
    (0x3000, 0x3100),
    (0x4E00, 0x9FA0),
    (0xAC00, 0xD7A4),
    (0x1F300, 0x1F650),
]


def fuzz(seed: int, count: int, added_tokens: list[str]) -> list[str]:
    """Joins cuts of the sentences, whitespace, random characters and added tokens."""
    rng = random.Random(seed)

    def piece() -> str:
        kind = rng.random()
        if kind < 0.5:
            sentence = rng.choice(SENTENCES[2:])
            start = rng.randrange(len(sentence))
            return sentence[start : start + rng.randint(1, 12)]
        if kind < 0.7:
            return rng.choice([" ", " ", "\n", "\t", "\r\n"]) * rng.randint(1, 5)
        if kind < 0.8 and added_tokens:
            token = rng.choice(added_tokens)
            return rng.choice([token, token, token[:-1]])
        low, high = rng.choice(RANGES)
        return "".join(chr(rng.randrange(low, high)) for _ in range(rng.randint(1, 3)))

    return ["".join(piece() for _ in range(rng.randint(1, 6))) for _ in range(count)]


def training_corpus() -> list[str]:
    return SENTENCES * 20 + fuzz(1, 300, [])


def cases(added_tokens: list[str], fuzz_count: int) -> list[str]:
    around = [f"{token}a {token} b\n{token}{token}" for token in added_tokens]
    return SENTENCES + around + fuzz(2, fuzz_count, added_tokens)
