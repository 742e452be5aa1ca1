"""Runs the `lariat serve` that scripts/test-clients built."""

import json
import os
import subprocess
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

KEY = "sesame"
CRATES = Path(__file__).parents[3]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", CRATES.parent / "target"))
SPOKEN_WAV = CRATES / "lariat-media/tests/fixtures/reference.wav"
HOTEL_SIGN = CRATES / "lariat-fixtures/images/hotel.png"
TINY_VISION = CRATES / "lariat-import/tests/fixtures/smolvlm"
SMOLVLM = "hf://HuggingFaceTB/SmolVLM-256M-Instruct"
SMOLLM2 = "hf://HuggingFaceTB/SmolLM2-135M-Instruct"
MINILM = "hf://sentence-transformers/all-MiniLM-L6-v2"
PIPER = "hf://rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
WHISPER = "hf://openai/whisper-base"
# With this, the endless model outlasts its test.
LONG_CONTEXT = "--context=131072"


def generated(*names: str) -> list[str]:
    """The flags for models that examples/test_models.rs wrote."""
    return [f"--model={TARGET}/clients/models/{name}.gguf" for name in names]


def speech(name: str) -> list[str]:
    """The flags for the generated `tts` or `asr` model."""
    stem = CRATES / f"lariat-fixtures/speech/{name}-tiny"
    return [f"--model={name}={stem}.gguf", f"--projector={name}={stem}-mmproj.gguf"]


@dataclass
class Server:
    url: str

    def get(self, path: str) -> str:
        request = urllib.request.Request(
            self.url + path, headers={"Authorization": f"Bearer {KEY}"}
        )
        with urllib.request.urlopen(request, timeout=60) as response:
            return str(response.read().decode())

    def health(self, model: str) -> Any:
        return next(
            entry for entry in json.loads(self.get("/health"))["models"] if entry["id"] == model
        )


@contextmanager
def serve(*flags: str, port: int = 0, key: str = KEY) -> Iterator[Server]:
    command = [str(TARGET / "debug/lariat"), "serve", f"--port={port}", "--json", "--threads=1"]
    with subprocess.Popen(
        [*command, *flags, f"--api-key={key}"], stdout=subprocess.PIPE
    ) as process:
        try:
            assert process.stdout
            yield Server(json.loads(process.stdout.readline())["url"])
        finally:
            process.terminate()
    assert process.returncode == 0
