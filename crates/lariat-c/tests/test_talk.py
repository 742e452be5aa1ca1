"""A spoken conversation through the C ABI, on real weights."""

import subprocess
import threading
import time
from array import array

import pytest
from built import CRATES, STATUS
from lariat import LariatError

PIPER = "hf://rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
WHISPER = "hf://openai/whisper-tiny"


def question():
    source = CRATES / "lariat-fixtures/talk/question.ogg"
    command = ["ffmpeg", "-v", "error", "-i", str(source), "-ar", "48000", "-f", "f32le", "-"]
    return array("f", subprocess.run(command, check=True, capture_output=True).stdout)


class Speakers(threading.Thread):
    """Pulls on a thread of its own, as a sound device would."""

    def __init__(self, task):
        super().__init__()
        self.task, self.speech, self.is_open = task, array("f"), True

    def run(self):
        period = array("f", bytes(4 * 480))
        while self.is_open:
            count = self.task.pull_audio(period)
            self.speech += period[:count]
            time.sleep(0.005)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.is_open = False
        self.join()


def test_a_question_is_answered_aloud(load):
    ears, chat = load(WHISPER), load("hf://HuggingFaceTB/SmolLM2-135M-Instruct", context=512)
    request = {
        "sample_rate": 48_000,
        "messages": [{"role": "system", "content": "Be brief."}],
        "chat_options": {"max_tokens": 8, "sampling": {"temperature": 0}},
        "options": {"output_rate": 24_000},
    }
    with chat.talk(ears, load(PIPER), **request) as task, Speakers(task) as speakers:
        task.push_audio(question())
        task.end_audio()
        events = dict(task)
    assert [message["role"] for message in events["reply_ended"]["messages"]] == [
        "user",
        "assistant",
    ]
    assert events["transcript"]["text"] == "What is the capital of France?"
    raw = {"buffer": 0, "sample_rate": 24_000}
    assert "Paris" in ears.run("transcribe", [speakers.speech.tobytes()], audio=raw)["text"]


def test_it_is_steered_by_name_and_a_failed_turn_is_an_event(load):
    chat, voice = load("endless"), load(PIPER)
    with chat.talk(load(WHISPER), voice, sample_rate=16_000) as task, Speakers(task):
        events = iter(task)
        task.control("send", messages=[{"role": "tool", "content": "", "tool_call_id": "none"}])
        assert next(events)[1]["field"] == "messages[0].tool_call_id"
        task.control("send", messages=[{"role": "user", "content": "Go."}])
        next(value for name, value in events if name == "words")
        task.control("interrupt")
        assert (
            next(value for name, value in events if name == "reply_ended")["outcome"]
            == "interrupted"
        )
        with pytest.raises(LariatError, match="lariat_control has no"):
            task.control("shout")
        task.cancel()
        with pytest.raises(LariatError) as ended:
            list(events)
        assert ended.value.status == STATUS["CANCELLED"]
    with chat.start("status") as other, pytest.raises(LariatError, match="not a conversation"):
        other.pull_audio(array("f", [0.0]))
