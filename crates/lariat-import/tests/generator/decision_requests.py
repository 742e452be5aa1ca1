"""System One requests that between them reach every rule of Laya's prompt."""

from typing import Any

Json = dict[str, Any]

TICKET = "I was charged twice for my order last week and nobody has replied."
RAMBLE = "The parcel left the depot on Monday, sat in a van for two days, and came back wet. "
TEAMS = ["billing", "shipping", "technical"]
URGENCY = ["can wait", "this week", "today", "right now"]


def choice(instructions: Any, criteria: Any) -> Json:
    return {"type": "choice", "instructions": instructions, "criteria": criteria}


def score(instructions: Any, levels: list[Any]) -> Json:
    return {"type": "score", "instructions": instructions, "criteria": levels}


def noul(instructions: Any, **criteria: Any) -> Json:
    described = {"criteria": criteria} if criteria else {}
    return {"type": "noul", "instructions": instructions, **described}


def labels(count: int, description: str | None = None) -> Json:
    return {f"{index} kind": description for index in range(count)}


ROUTE = choice("Which team should handle this?", dict.fromkeys(TEAMS))
ANGRY = noul("Is the customer angry?")
URGENT = score("How urgent is this?", URGENCY)

STATES: list[Any] = [
    "",
    "  spaces    and\ttabs\r\n\n" + " " * 30 + "kept ",
    "Le cœur d'été. 今天的天气很好 🙂 cafe\u0301 Съешь",
    "a [MASK] b[MASK]c [SEP] d [CLS] <|endoftext|> |||EMAIL_ADDRESS|||",
    RAMBLE * 40 + "The end.",
    RAMBLE * 600,
    {"from": "ana@example.com", "paid": True, "note": None, "items": [{"n": 2}, [], {}]},
    {"z": 'quote " slash \\ line\n bell\x07 é \u2028', "a": "[MASK]"},
    {"floats": [1.0, -0.0, 0.1, 1e-4, 1e-5, 1.5e-7, 1e15, 1e16, 1.7e300, 0.1 + 0.2, 2**63 - 1]},
    {"measured": [51.248178375505404, -93.31137037688033, 2.2250738585072014e-308]},
    [{"role": "user", "content": TICKET}, {"role": "assistant", "content": "Sorry."}],
    [{"role": "user", "content": f"{turn}: {RAMBLE}"} for turn in range(30)],
    [f"{turn}: {RAMBLE}" for turn in range(600)],
    42,
]

QUESTIONS: list[Json] = [
    choice("Pick one.", ["only"]),
    choice("Refund or not?", ["refund", "refuse"]),
    choice("Who?", {"billing": "money and invoices", "shipping": "", "other": None}),
    choice("Who?", {"a": {"covers": ["x", 1.5]}, "b": 0, "c": False, "d": []}),
    choice("Which kind?", labels(7)),
    choice("Which kind?", labels(12, "a sort of thing")),
    choice("Which kind?", labels(3, RAMBLE * 5)),
    choice(RAMBLE * 3, labels(9, RAMBLE * 2)),
    choice(RAMBLE, labels(70)),
    choice(RAMBLE * 2, labels(125)),
    choice("Is [MASK] in [SEP] it?", {"[MASK] yes": "a [MASK]", "no [SEP]": None}),
    choice({"task": "route", "rules": ["be kind", 2]}, TEAMS),
    score("How good?", ["bad", "good"]),
    score(["How", "good?"], [f"{stars} stars" for stars in range(10)]),
    score("How good?", [{"is": "poor"}, 1, ""]),
    score("How good?", ["the only level"]),
    noul(RAMBLE * 20),
    noul("Is a refund due?", true="it is owed", false="it is not"),
    noul("Is a refund due?", true={"when": "charged twice"}),
    noul("Is a refund due?", FALSE="never", true=""),
]


def requests() -> list[Json]:
    usual = {"route": ROUTE, "angry": ANGRY, "urgency": URGENT}
    many = {f"q{20 - number}": noul(f"Was order {number} late?") for number in range(20)}
    pairs = [(TICKET, usual), (TICKET, many)]
    pairs += [(state, usual) for state in STATES]
    pairs += [(TICKET, {"q": question}) for question in QUESTIONS]
    return [{"state": state, "questions": questions} for state, questions in pairs]
