"""Writes each binding's types. Run `scripts/bindings generate`, which also formats them."""

import json
from pathlib import Path

from . import dart, python, typescript
from .model import Model

BINDINGS = Path(__file__).parents[1]
FILES = {
    "dart/lib/src/errors.dart": dart.errors,
    "dart/lib/src/types.dart": dart.types,
    "javascript/src/errors.ts": typescript.errors,
    "javascript/src/shapes.ts": typescript.shapes,
    "javascript/src/types.ts": typescript.types,
    "python/src/lariat/errors.py": python.errors,
    "python/src/lariat/types.py": python.types,
}

schema = BINDINGS.parent / "crates/lariat-wire/lariat.schema.json"
model = Model(json.loads(schema.read_text(encoding="utf-8")))
for name, write in FILES.items():
    (BINDINGS / name).write_text(write(model), encoding="utf-8")
