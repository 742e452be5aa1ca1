"""The Windows build, under Wine. `scripts/cross windows` runs these."""

import functools
import http.server
import json
import os
import pty
import re
import select
import shutil
import signal
import subprocess
import termios
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import openai
import pytest

TARGET = Path(os.environ["LARIAT_TARGET"])
CRATES = Path(__file__).parents[3]
DIST, MODELS = TARGET / "dist/windows", TARGET / "clients/models"
LARIAT = ["wine", DIST / "lariat.exe"]
SMOL = "hf://HuggingFaceTB/SmolLM2-135M-Instruct"
PARIS = "What is the capital of France?"
ESCAPE = re.compile(rb"\x1b\[[?0-9;]*[A-Za-z]")
ASK = ["run", "--temperature", "0", "--max-tokens", "16"]


def windows(path):
    return "Z:" + str(path).replace("/", "\\")


def attempt(*command, **environment):
    return subprocess.run(
        command,
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        check=False,
    )


def lariat(*arguments, **environment):
    ran = attempt(*LARIAT, *arguments, **environment)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def until(holds):
    deadline = time.monotonic() + 60
    while not (found := holds()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def processes(argument):
    """The Linux ids of this prefix's processes that have an argument."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            has_argument = argument.encode() in (folder / "cmdline").read_bytes().split(b"\0")
            if (
                has_argument
                and os.environ["WINEPREFIX"].encode() in (folder / "environ").read_bytes()
            ):
                found.append(int(folder.name))
        except OSError:
            pass
    return found


def workers():
    return processes("--lariat-worker")


@contextmanager
def server(model, *flags, through=(), **environment):
    command = ["wine", *through, windows(LARIAT[1]), "serve", "--json", "--port", "0", "-m", model]
    with subprocess.Popen(
        [*command, *flags],
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
    ) as running:
        try:
            about = json.loads(running.stdout.readline())
            client = openai.OpenAI(base_url=f"{about['url']}/v1", api_key="none", max_retries=0)
            yield running, functools.partial(stream, client, about["models"][0])
        finally:
            running.kill()
    until(lambda: not workers())


def stream(client, model, limit=16):
    messages = [{"role": "user", "content": PARIS}]
    chunks = client.chat.completions.create(
        model=model, messages=messages, temperature=0, max_tokens=limit, stream=True
    )
    return [piece for chunk in chunks if (piece := chunk.choices[0].delta.content)]


class Console:
    """A program on a terminal, which Wine gives it as a Windows console."""

    def __init__(self, *arguments):
        self.terminal, own = pty.openpty()
        command = ["setsid", "--ctty", *LARIAT, *arguments]
        self.program = subprocess.Popen(command, stdin=own, stdout=own, stderr=own)
        os.close(own)
        self.shown = b""

    def type(self, text):
        os.write(self.terminal, text.encode())

    def wait_for_prompt(self):
        self.wait_for(">")
        # Until Wine reads keys, the terminal would turn Enter into another one.
        until(lambda: not termios.tcgetattr(self.terminal)[3] & termios.ICANON)

    def wait_for(self, text):
        while text.encode() not in self.shown:
            assert select.select([self.terminal], [], [], 30)[0], self.shown[-2000:]
            self.shown = ESCAPE.sub(b"", self.shown + os.read(self.terminal, 1 << 16))
        self.shown = self.shown.partition(text.encode())[2]

    def exit_code(self):
        def ended():
            if select.select([self.terminal], [], [], 0)[0]:
                try:
                    os.read(self.terminal, 1 << 20)
                except OSError:
                    pass
            return self.program.poll() is not None

        until(ended)
        return self.program.returncode


def test_the_real_model_is_fetched_imported_and_answers():
    assert "Paris" in lariat(*ASK, "-m", SMOL, PARIS)


def test_the_lifecycle_pack_passes_with_nothing_skipped():
    checks = json.loads(lariat("validate", "lifecycle", "--json"))["checks"]
    assert [check["status"] for check in checks] == ["pass"] * 6, checks


def test_the_official_client_streams():
    with server(SMOL) as (_, ask):
        pieces = ask()
    assert len(pieces) > 3
    assert "Paris" in "".join(pieces)


def test_a_voice_is_understood(tmp_path):
    lariat("speak", PARIS, "--seed", "1", "-o", windows(tmp_path / "ü.wav"))
    assert "capital of France" in lariat("transcribe", windows(tmp_path / "ü.wav"))


def test_a_frozen_worker_dies_with_its_killed_parent():
    with server(windows(MODELS / "hello.gguf")) as (parent, ask):
        ask()
        [worker] = workers()
        # It cannot notice that its orders have ended, so only the job object can end it.
        os.kill(worker, signal.SIGSTOP)
        parent.kill()
        until(lambda: not workers())


def test_the_watchdog_replaces_a_frozen_worker():
    with server(windows(MODELS / "hello.gguf")) as (_, ask):
        ask()
        [frozen] = workers()
        os.kill(frozen, signal.SIGSTOP)
        until(lambda: frozen not in workers())
        assert "".join(ask()) == "Hello there!"


def test_a_server_can_exit_with_its_parent():
    model, shell = windows(MODELS / "hello.gguf"), ["cmd", "/c"]
    with server(model, "--exit-with-parent", through=shell) as (parent, ask):
        assert "".join(ask()) == "Hello there!"
        parent.kill()
        until(lambda: not processes("--exit-with-parent"))


def test_ctrl_c_ends_a_run_and_its_worker():
    console = Console("run", "-m", windows(MODELS / "endless.gguf"), "--context", "131072", "hi")
    console.wait_for("la")
    console.type("\x03")
    assert console.exit_code() == 130
    until(lambda: not workers())


def test_ctrl_c_in_a_chat_stops_the_reply_and_spares_the_worker():
    console = Console("chat", "-m", windows(MODELS / "endless.gguf"), "--context", "131072")
    console.wait_for_prompt()
    console.type("hi\r")
    console.wait_for("di")
    before = workers()
    console.type("\x03")
    console.wait_for_prompt()
    assert workers() == before != []
    console.type("/exit\r")
    assert console.exit_code() == 0


def test_text_beyond_the_code_page_passes_through_the_console_both_ways(tmp_path):
    text, saved = "Привет日本語é", tmp_path / "чат.chat"
    console = Console("chat", "-m", windows(MODELS / "hello.gguf"))
    console.wait_for_prompt()
    console.type(f"{text}\r")
    console.wait_for("there!")
    console.type(f"/save {windows(saved)}\r")
    until(saved.exists)
    console.wait_for_prompt()
    console.type("/exit\r")
    assert console.exit_code() == 0
    assert text.encode() in saved.read_bytes()
    Console("run", "-m", f"{text}.gguf", "hi").wait_for(f"{text}.gguf")


def test_long_paths_in_any_script_work_as_a_model_and_as_the_cache(tmp_path, files):
    folder = tmp_path.joinpath(*["модели 日本語 " + "x" * 50] * 5)
    folder.mkdir(parents=True)
    model = shutil.copy(MODELS / "hello.gguf", folder / "é.gguf")
    assert lariat(*ASK, "-m", windows(model), "hi").strip() == "Hello there!"
    cached = lariat(*ASK, "-m", files("hello"), "hi", LARIAT_HOME=windows(folder))
    assert cached.strip() == "Hello there!"


def test_a_cache_without_symbolic_links_frees_each_byte_once(tmp_path):
    places = {"HF_HUB_CACHE": windows(tmp_path / "hub"), "LARIAT_HOME": windows(tmp_path / "home")}
    source = "hf://sentence-transformers/all-MiniLM-L6-v2"
    lariat("pull", source, **places)
    stored = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert not any(file.is_symlink() for file in stored)
    distinct = sum({file.stat().st_ino: file.stat().st_size for file in stored}.values())
    assert json.loads(lariat("embed", "--json", "-m", source, "hi", HF_HUB_OFFLINE="1", **places))
    assert json.loads(lariat("rm", "--json", source, **places))["freed_bytes"] == distinct


@pytest.fixture
def files(tmp_path_factory):
    """Publishes a generated model, always at the same URL."""
    folder = tmp_path_factory.mktemp("served")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)

    def publish(name):
        os.utime(shutil.copy(MODELS / f"{name}.gguf", folder / "model.gguf"), (0, 1000 * len(name)))
        return f"http://127.0.0.1:{site.server_port}/model.gguf"

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield publish
        site.shutdown()


def test_a_pull_replaces_a_model_that_a_server_has_loaded(tmp_path, files):
    home, url = {"LARIAT_HOME": windows(tmp_path)}, files("hello")
    with server(url, **home) as (_, ask):
        assert "".join(ask()) == "Hello there!"
        lariat("pull", files("endless"), **home)
        assert lariat(*ASK, "-m", url, "hi", **home).startswith("la di")
        assert "".join(ask()) == "Hello there!"
    lariat("pull", files("hello"), **home)
    assert [file.name for file in tmp_path.rglob("model.gguf*")] == ["model.gguf"]


def test_the_c_example_links_and_answers(tmp_path):
    build = [
        "x86_64-w64-mingw32-gcc",
        CRATES / "lariat-c/examples/chat.c",
        f"-I{DIST}",
        f"-L{DIST}",
    ]
    subprocess.run([*build, "-llariat_c", "-o", tmp_path / "chat.exe"], check=True)
    ran = attempt("wine", tmp_path / "chat.exe", WINEPATH=windows(DIST))
    assert (ran.returncode, "Paris" in ran.stdout) == (0, True), ran.stdout + ran.stderr
