"""`lariat chat` on a terminal, where it has a line editor and a history."""

import json
import os
import pty
import select
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from serving import TARGET, generated

UP = "\x1b[A"
# Each version of the history's format keeps a sample.
HISTORY_V1 = Path(__file__).parent / "chat-history-v1"


@contextmanager
def chat(home, *flags):
    """Gives a function that types some lines, and returns the length of the prompt that they make."""
    keyboard, terminal = pty.openpty()
    command = [TARGET / "debug/lariat", "chat", "--json", *generated("hello"), *flags]
    environment = os.environ | {"LARIAT_HOME": str(home), "TERM": "xterm"}
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}

    def read_until(mark):
        shown = b""
        while mark not in shown:
            assert select.select([keyboard], [], [], 60)[0], shown
            shown += os.read(keyboard, 1)
        return shown.decode()

    def type_line(keys):
        # The editor turns bracketed paste on when it is ready for keys.
        read_until(b"\x1b[?2004h")
        os.write(keyboard, keys.encode() + b"\r")

    def say(*lines):
        for line in lines:
            type_line(line)
        read_until(b'{"text"')
        return json.loads('{"text"' + read_until(b"\n"))["usage"]["prompt_tokens"]

    with subprocess.Popen(command, env=environment, **streams) as process:
        try:
            yield say
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)


def test_what_was_typed_comes_back_in_the_next_run(tmp_path):
    with chat(tmp_path) as say:
        frame = say("x") - 1
        assert say(" /clear", "one\\", "two") == frame + len("one\ntwo")
    assert (tmp_path / "chat-history").read_text() == HISTORY_V1.read_text()
    assert (tmp_path / "chat-history").stat().st_mode & 0o077 == 0

    shutil.copy(HISTORY_V1, tmp_path / "chat-history")
    with chat(tmp_path) as say:
        assert say(UP) == frame + len("one\ntwo")
    with chat(tmp_path, "--no-history") as say:
        assert say(UP + "private") == frame + len("private")
    assert "private" not in (tmp_path / "chat-history").read_text()


def test_a_paste_is_one_message_and_a_mistake_does_not_end_the_chat(tmp_path):
    with chat(tmp_path) as say:
        frame = say("/set heat 1", "/retry", "x") - 1
        assert say("/clear", "\x1b[200~a\nb\x1b[201~") == frame + 3
        assert say("/clear", '"""', "dropped\x03", "abc") == frame + 3
