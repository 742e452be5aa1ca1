"""Where the tests find what was built, and the header's status codes."""

import os
import re
import sys
from pathlib import Path

CRATE = Path(__file__).parents[1]
CRATES = CRATE.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", CRATES.parent / "target")).absolute()
LIBRARY = TARGET / f"debug/liblariat_c.{'dylib' if sys.platform == 'darwin' else 'so'}"
WORKER = {"worker_executable": str(TARGET / "debug/lariat")}
HEADER = (CRATE / "include/lariat.h").read_text()
STATUS = {name: int(code) for name, code in re.findall(r"LARIAT_STATUS_(\w+) = (\d+)", HEADER)}


def speech_model(name: str) -> dict[str, str]:
    stem = CRATES / f"lariat-fixtures/speech/{name}-tiny"
    return {"source": f"{stem}.gguf", "projector": f"{stem}-mmproj.gguf"}


ASR, TTS = speech_model("asr"), speech_model("tts")
