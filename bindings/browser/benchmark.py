"""Measures the browser build beside wllama, in one tab of Chromium. It fails if a target is missed."""

import argparse
import gzip
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, sync_playwright
from servers import CORS, DIST, ISOLATION, serving
from tabs import launch, run, visit

RUNTIMES = ["lariat", "wllama"]
PROMPT, REPLY, LONG_PROMPT = 256, 64, 2000
SAMPLE_SECONDS = 0.01
# The tab is idle once it uses less CPU time than this in the next so many samples.
IDLE_SECONDS, IDLE_SAMPLES = 0.01, 20


def call(page: Page, name: str, *values: object) -> Any:
    body = 'return (await import("./benchmark.js"))[name](...values)'
    return run(page, body, name=name, values=list(values))


class Load:
    """Samples the CPU time of the browser's renderers, in which all Workers run."""

    def __init__(self, page: Page) -> None:
        assert page.context.browser
        found = page.context.browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")
        pids = [it["id"] for it in found["processInfo"] if it["type"] == "renderer"]
        # This is how Linux numbers the CPU clock of another process.
        self.clocks = [~pid << 3 | 2 for pid in pids]
        self.samples: list[tuple[float, float]] = []
        threading.Thread(target=self.sample, daemon=True).start()

    def sample(self) -> None:
        while self.clocks:
            self.samples.append((time.time(), sum(map(time.clock_gettime, self.clocks))))
            time.sleep(SAMPLE_SECONDS)

    def idle_after(self, moment: float) -> float:
        while True:
            later = [sample for sample in self.samples if sample[0] >= moment]
            for (at, used), (_, after) in zip(later, later[IDLE_SAMPLES:], strict=False):
                if after - used < IDLE_SECONDS:
                    return at
            time.sleep(0.1)


def speeds(page: Page, rounds: int) -> bool:
    runs: dict[str, list[Any]] = {runtime: [] for runtime in RUNTIMES}
    # The first round lets the browser optimise the code.
    for number in range(rounds + 1):
        for runtime in RUNTIMES[:: -1 if number % 2 else 1]:
            runs[runtime].append(call(page, "speed", runtime, PROMPT, REPLY))
    is_met = True
    for phase in ["prefill", "decode"]:
        ours, theirs = ([it[phase] for it in runs[runtime][1:]] for runtime in RUNTIMES)
        ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
        is_met &= statistics.median(ratios) >= 1
        print(
            f"{phase}: {statistics.median(ours):.1f} tokens/s, wllama {statistics.median(theirs):.1f};"
            f" {statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
        )
    longest = max(it["longestTask"] for it in runs["lariat"])
    print(f"main thread: {f'a task of {longest:.0f} ms' if longest else 'no task over 50 ms'}")
    return is_met and not longest


def cancels(page: Page, rounds: int) -> bool:
    load, worst = Load(page), {}
    for runtime, count in zip(RUNTIMES, [4 * rounds, 2], strict=True):
        ends, idles = [], []
        for number in range(count):
            aborted, ended = call(page, "cancel", runtime, LONG_PROMPT, 0.5 + 3 * number / count)
            ends.append(1000 * (ended - aborted))
            idles.append(1000 * (load.idle_after(aborted) - aborted))
        worst[runtime] = max(ends + idles)
        print(
            f"cancel, {runtime}: ends in {statistics.median(ends):.0f} ms (worst {max(ends):.0f}),"
            f" idle in {statistics.median(idles):.0f} ms (worst {max(idles):.0f}), of {count}"
        )
    load.clocks = []
    return bool(worst["lariat"] <= 100)


def sizes() -> bool:
    packed = {}
    for code in sorted((DIST / "lariat/dist/modules").glob("*.wasm")):
        files = [code, code.with_suffix(".js")]
        packed[code.stem] = sum(len(gzip.compress(file.read_bytes())) for file in files) / 1e6
        print(f"{code.stem}: {packed[code.stem]:.2f} MB gzipped")
    return packed["chat"] < 6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a GGUF file of SmolLM2")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--speed-only", action="store_true")
    given = parser.parse_args()
    with (
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as profile,
        serving(ISOLATION, DIST) as site,
        serving(CORS) as hub,
        launch(playwright, Path(profile)) as context,
    ):
        site.replaced = {"/model": given.model}
        page = visit(context, site, hub)
        assert call(page, "load", "/model", given.threads) == [given.threads] * 2
        results = [speeds(page, given.rounds)]
        results += [] if given.speed_only else [cancels(page, given.rounds), sizes()]
    sys.exit(None if all(results) else "a target was missed")


if __name__ == "__main__":
    main()
