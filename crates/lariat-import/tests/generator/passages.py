"""Texts to embed, and searches to rank."""

import texts

FACTS = [
    ("why is the sky blue", "Air scatters short wavelengths of sunlight more than long ones."),
    ("how do I make bread rise", "Yeast feeds on sugar and fills the dough with carbon dioxide."),
    ("capital of France", "Paris has been the seat of the French government for centuries."),
    ("what do pandas eat", "A giant panda spends most of its day chewing bamboo."),
    ("boiling point of water", "At sea level water boils at 100 degrees Celsius."),
    ("who wrote Hamlet?", "William Shakespeare finished Hamlet around the year 1600."),
    ("fix a flat bicycle tyre", "Take the tube out, find the hole, and glue a patch over it."),
    ("largest planet", "Jupiter outweighs all the other planets put together."),
    ("how do vaccines work", "A vaccine shows the immune system a harmless piece of a germ."),
    ("what causes tides", "The pull of the Moon raises two bulges in the oceans."),
    ("undo my last git commit", "Run `git reset HEAD~1` to drop the commit and keep the changes."),
    ("how long to boil an egg", "Seven minutes gives a firm white and a soft yolk."),
    ("why do leaves turn red", "In autumn chlorophyll breaks down and other pigments show."),
    ("what is inflation", "When prices rise across the economy, money buys less."),
    ("tallest mountain on Earth", "Everest stands 8,849 metres above the sea."),
    ("how do bees communicate", "A forager dances to tell the hive where the flowers are."),
    ("speed of light", "Light covers almost 300,000 kilometres every second."),
    ("best café in Zürich", "Locals in Zurich queue for coffee at a small café by the lake."),
    ("what does a [SEP] token do", "BERT puts [SEP] between two texts and [CLS] before them."),
    ("how many players in a football team", "Each side fields eleven, one of them in goal."),
]
ANSWERS = [answer for _, answer in FACTS]
ESSAY = " ".join(ANSWERS)

# The last is above 512 tokens.
TEXTS = ANSWERS[:6] + ANSWERS[-3:] + texts.SENTENCES[:15] + ["a", ESSAY, f"{ESSAY} " * 3]
LONG_SEARCHES = [
    (FACTS[3][0], [ESSAY, f"{ESSAY} " * 3, ""]),
    (f"{ESSAY} " * 2, [ANSWERS[0], ESSAY, f"{ESSAY} " * 3]),
]


def searches() -> list[tuple[str, list[str]]]:
    """Each query with its answer, a mere mention of it, and four answers to other queries."""
    return [
        (query, [*(ANSWERS * 2)[index + 1 : index + 5], answer, f"People often ask: {query}."])
        for index, (query, answer) in enumerate(FACTS)
    ]
