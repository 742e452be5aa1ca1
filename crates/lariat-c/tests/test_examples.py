"""The examples, run as a user would."""

import os
import re
import subprocess
import sys

import pytest
from built import CRATE, HEADER, LIBRARY, TARGET, WORKER


def run(*command, **options):
    ran = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert (ran.returncode, ran.stderr) == (0, ""), ran.stdout
    return ran.stdout


def test_the_c_example_is_clean_under_the_sanitizers(tmp_path):
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-g"]
    flags += ["-fsanitize=address,undefined", f"-I{CRATE}/include", f"-Wl,-rpath,{LIBRARY.parent}"]
    run("cc", *flags, CRATE / "examples/chat.c", LIBRARY, "-o", tmp_path / "chat")
    answer, story = run(tmp_path / "chat").rstrip().rsplit("\n", 1)
    assert "Paris" in answer
    assert story.endswith("[cancelled]")


def test_the_header_is_also_cpp():
    run("c++", "-fsyntax-only", "-Wall", "-Werror", "-xc++", CRATE / "include/lariat.h")


@pytest.mark.skipif(sys.platform != "linux", reason="only there are a dependency's symbols hidden")
def test_the_library_exports_the_header_and_no_more():
    exported = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY).split()
    assert set(exported) == set(re.findall(r"\b(lariat_\w+)\(", HEADER))


def test_the_python_example_answers():
    question = "What is the capital of France?"
    assert "Paris" in run(sys.executable, CRATE / "examples/chat.py", LIBRARY, question)


def host(script):
    """Runs a program that, like one in C, would die of SIGPIPE."""
    opening = f"""
import os, signal
from lariat import *
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
library = Library({str(LIBRARY)!r})
model = {{"source": "{TARGET}/clients/models/endless.gguf", "threads": 1, "context": 131072}}
"""
    environment = {**os.environ, "PYTHONPATH": str(CRATE / "examples")}
    return run(sys.executable, "-c", opening + script, env=environment, timeout=120)


def test_a_host_outlives_a_worker_that_dies_while_it_is_written_to():
    script = f"""
engine = Engine(library, **{WORKER!r})
engine.run("set_model", model=model)
pid = engine.run("status")["worker_pid"]
os.kill(pid, signal.SIGSTOP)
task = engine.start("tokenize", text="long " * 1_000_000)
os.system(f"sleep 0.3; kill -KILL {{pid}}")
try:
    task.result()
except LariatError as error:
    print(error.details["kind"], error.details["signal"])
print(engine.run("complete", prompt="a", options={{"max_tokens": 2}})["finish_reason"])
"""
    assert host(script) == "WorkerLost 9\nlength\n"


def test_a_host_may_exit_in_the_middle_of_a_reply():
    script = """
engine = Engine(library)
engine.run("set_model", model=model)
print(next(name for name, _ in engine.start("complete", prompt="a") if name == "text"))
"""
    assert host(script) == "text\n"
