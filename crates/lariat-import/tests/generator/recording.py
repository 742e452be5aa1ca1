"""What the scripts that make and record encoders share."""

import json
import re
from pathlib import Path
from typing import Any

import torch


def seed_weights(model: Any) -> None:
    """Weights that keep activations near 1, so that every part shows in the result."""
    generator = torch.Generator().manual_seed(1)
    for name, weight in model.named_parameters():
        noise = torch.randn(weight.shape, generator=generator)
        if weight.dim() == 2:
            weight.data = noise * weight.shape[1] ** -0.5
        else:
            weight.data = 0.1 * noise + float(name.endswith("weight"))
    model.half()


def write(path: Path, recorded: Any) -> None:
    """One entry a line, but each list of numbers on a single line."""
    text = json.dumps(recorded, indent=0)
    text = re.sub(r"\[\n[-\d.,e\n]+\]", lambda numbers: numbers[0].replace("\n", ""), text)
    path.write_text(text + "\n", encoding="utf-8")
