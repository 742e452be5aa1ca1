"""Prints the median seconds that faster-whisper takes on a clip, for `whisper.rs`.

Usage: faster_whisper_peer.py CONVERTED_MODEL COMPUTE_TYPE CLIP
"""

import importlib
import statistics
import sys
import time


def main() -> None:
    """Decodes in its fastest way: greedily, on 2 threads, detecting the language."""
    folder, compute_type, clip = sys.argv[1:]
    # Imported by name, so that checking this file does not need the package.
    model = importlib.import_module("faster_whisper").WhisperModel(
        folder, device="cpu", compute_type=compute_type, cpu_threads=2
    )
    seconds = []
    for _ in range(6):
        began = time.perf_counter()
        list(model.transcribe(clip, beam_size=1, condition_on_previous_text=False)[0])
        seconds.append(time.perf_counter() - began)
    print(statistics.median(seconds[1:]))


if __name__ == "__main__":
    main()
