"""Times onnxruntime on a voice, for the `voices` benchmark.

Arguments: the ONNX file, the phonemes of each passage on a line of its own, and for Kokoro a
voice's file and its tokenizer.json. It prints the seconds to the first passage's audio, and the times real time.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

# It reports to Microsoft unless this is set before it is loaded.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime


def piper_inputs(model: str, phonemes: str) -> tuple[dict[str, Any], int]:
    settings = json.loads(Path(f"{model}.json").read_text(encoding="utf-8"))
    table, scales = settings["phoneme_id_map"], settings["inference"]
    ids = [one for symbol in "^ " + phonemes for one in table[symbol] + table["_"]] + table["$"]
    names = ("noise_scale", "length_scale", "noise_w")
    inputs = {
        "input": np.array([ids]),
        "input_lengths": np.array([len(ids)]),
        "scales": np.array([scales[name] for name in names], np.float32),
    }
    return inputs, settings["audio"]["sample_rate"]


def kokoro_inputs(ids: list[int], voice: str) -> tuple[dict[str, Any], int]:
    style = np.fromfile(voice, np.float32).reshape(-1, 1, 256)[len(ids)]
    speed = np.ones(1, np.float32)
    return {"input_ids": np.array([[0, *ids, 0]]), "style": style, "speed": speed}, 24_000


def main(model: str, passages: str, voice: str = "", tokenizer: str = "") -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    session = onnxruntime.InferenceSession(model, options)

    def speak(phonemes: str) -> tuple[float, float]:
        if voice:
            table = json.loads(Path(tokenizer).read_text(encoding="utf-8"))["model"]["vocab"]
            inputs, rate = kokoro_inputs([table[symbol] for symbol in phonemes], voice)
        else:
            inputs, rate = piper_inputs(model, phonemes)
        began = time.perf_counter()
        samples = session.run(None, inputs)[0].size
        return time.perf_counter() - began, samples / rate

    lines = passages.splitlines()
    speak(lines[0])
    runs = [speak(line) for line in lines]
    print(runs[0][0], sum(run[1] for run in runs) / sum(run[0] for run in runs))


if __name__ == "__main__":
    main(*sys.argv[1:])
