"""Transcribes a long recording with faster-whisper in int8, for `transcripts.rs`.

Usage: faster_whisper_long_peer.py CONVERTED_MODEL RECORDING
"""

import importlib
import sys
import time

# Both have the voice filter. The second is its fastest way.
WAYS: dict[str, dict[str, object]] = {
    "its defaults": {},
    "greedy": {"beam_size": 1, "condition_on_previous_text": False},
}


def main() -> None:
    """Prints a line for each way: its name, its seconds and its text."""
    folder, recording = sys.argv[1:]
    # Imported by name, so that checking this file does not need the package.
    model = importlib.import_module("faster_whisper").WhisperModel(
        folder, device="cpu", compute_type="int8", cpu_threads=2
    )
    for name, options in WAYS.items():
        began = time.perf_counter()
        segments, _ = model.transcribe(recording, vad_filter=True, **options)
        text = " ".join(" ".join(segment.text for segment in segments).split())
        print(name, time.perf_counter() - began, text, sep="\t")


if __name__ == "__main__":
    main()
