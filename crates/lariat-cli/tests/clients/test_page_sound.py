"""Dictation, reading aloud and voice mode, with real models and recorded speech."""

import array
import io
import os
import re
import signal
import subprocess
import wave

import pytest
from browsing import (
    IS_FIREFOX,
    answered,
    ask,
    box,
    button,
    last_messages,
    launch,
    profile,
    ready,
    reload,
    send,
    set_options,
    until,
    visit,
)
from openai import OpenAI
from playwright.sync_api import expect
from serving import CRATES, KEY, LONG_CONTEXT, PIPER, SMOLLM2, WHISPER, generated, serve

QUESTION = "What is the capital of France?"
RECORDING = CRATES / "lariat-fixtures/talk/clear-question.ogg"
SPEECH = [f"--model=ears={WHISPER}", f"--model=voice={PIPER}"]


@pytest.fixture(scope="module")
def server():
    with serve(f"--model=smol={SMOLLM2}", *SPEECH) as running:
        yield running


@pytest.fixture(scope="module")
def endless_server():
    with serve(*generated("endless", "hello"), *SPEECH, LONG_CONTEXT) as running:
        yield running


@pytest.fixture
def singer(context, endless_server):
    """A page whose last reply takes minutes to read."""
    page = ready(visit(context, endless_server))
    set_options(page, {"Token limit": "600"})
    ask(page, "endless", "Sing.")
    return page


def say(page):
    until(lambda: is_microphone_on(page))
    page.evaluate("(bytes) => probe.say(bytes)", list(RECORDING.read_bytes()))


def is_microphone_on(page):
    return page.evaluate("probe.tracks.some((it) => it.readyState === 'live')")


def quiet_ms(page):
    return page.evaluate("probe.loudAt ? performance.now() - probe.loudAt : -1")


def start_reading(page):
    button(page, "Read aloud").last.click()
    until(lambda: 0 <= quiet_ms(page) < 200)


def words(text):
    # Spoken, "France is" and "France's" are the same.
    return re.findall(r"[a-z]+", text.lower().replace("'s", " is"))


def played_words(page, server):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, 24_000, 0, "NONE", ""))
        writer.writeframes(array.array("h", page.evaluate("probe.played")).tobytes())
    client = OpenAI(base_url=f"{server.url}/v1", api_key=KEY, max_retries=0)
    heard = client.audio.transcriptions.create(model="ears", file=("a.wav", file.getvalue()))
    return words(heard.text)


def test_a_dictated_question_is_answered_and_the_answer_is_read_aloud(page, server):
    set_options(page, {"System prompt": "Answer in one short sentence.", "Temperature": "0"})
    button(page, "Dictate").click()
    say(page)
    button(page, "Dictate").click()
    expect(box(page)).to_have_value(QUESTION)
    assert not is_microphone_on(page)

    button(page, "Send").click()
    answered(page, 1)
    reply = page.locator(".text").inner_text()
    assert "Paris" in reply
    start_reading(page)
    expect(button(page, "Read aloud")).to_be_visible()
    assert played_words(page, server) == words(reply)


if not IS_FIREFOX:

    def test_chromiums_own_capture_of_a_recording_is_dictated(playwright, server, tmp_path):
        file = tmp_path / "question.wav"
        padded = [
            "ffmpeg",
            "-v",
            "error",
            "-i",
            RECORDING,
            "-af",
            "adelay=1000,apad=pad_dur=1",
            file,
        ]
        subprocess.run(padded, check=True)
        flag = f"--use-file-for-fake-audio-capture={file}%noloop"
        with launch(playwright, flag) as browser, profile(browser, "capture") as context:
            page = ready(visit(context, server))
            page.evaluate("probe.usesDevice = true")
            button(page, "Dictate").click()
            until(lambda: is_microphone_on(page))
            page.wait_for_timeout(5000)
            button(page, "Dictate").click()
            expect(box(page)).to_have_value(QUESTION)


ENDINGS = {
    "send": lambda page: send(page, "hello", "Hi."),
    "new chat": lambda page: button(page, "New chat").click(),
    "retry": lambda page: button(page, "Retry").click(),
    "escape": lambda page: page.keyboard.press("Escape"),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_reading_aloud_stops(singer, ending):
    start_reading(singer)
    ENDINGS[ending](singer)
    singer.wait_for_timeout(1000)
    assert quiet_ms(singer) > 600
    expect(button(singer, "Stop reading")).to_have_count(0)


@pytest.mark.parametrize("mode", ["Dictate", "Voice mode"])
def test_the_microphone_turns_off(context, endless_server, mode):
    page = ready(visit(context, endless_server))
    page.evaluate("probe.usesDevice = true")
    for name in ("send", "escape", "new chat"):
        button(page, mode).click()
        until(lambda: is_microphone_on(page))
        ENDINGS[name](page)
        assert not is_microphone_on(page)
        expect(button(page, mode)).to_have_attribute("aria-pressed", "false")
        expect(page.locator("#activity")).to_be_empty()


def test_speech_that_fails_late_is_played_before_its_error_is_shown(context, endless_server):
    page = ready(visit(context, endless_server))
    set_options(page, {"Token limit": "3000"})
    ask(page, "endless", "Sing.")
    page.evaluate(
        """() => {
          const { start } = AudioBufferSourceNode.prototype;
          probe.arrived = 0;
          AudioBufferSourceNode.prototype.start = function (when) {
            probe.arrived += this.buffer.length;
            start.call(this, when);
          };
        }"""
    )
    start_reading(page)
    until(lambda: page.evaluate("probe.arrived - probe.played.length > 2 * 24000"))
    os.kill(endless_server.health("voice")["worker_pid"], signal.SIGKILL)
    expect(page.get_by_role("alert")).to_contain_text("The model stopped unexpectedly.")
    assert page.evaluate("probe.played.length + 3 * 2048 >= probe.arrived")


def start_voice_mode(page):
    page.evaluate(
        """() => {
          const shown = document.querySelector("#activity");
          probe.phases = [];
          new MutationObserver(() => probe.phases.push(shown.textContent)).observe(shown, { childList: true });
        }"""
    )
    button(page, "Voice mode").click()
    expect(page.locator("#activity")).to_have_text("Listening")


def test_voice_mode_answers_a_question_aloud_and_keeps_it(page, server):
    options = {"System prompt": "Answer in one short sentence.", "Token limit": "40"}
    set_options(page, options)
    start_voice_mode(page)
    say(page)
    until(lambda: len(page.evaluate("probe.phases")) >= 5)
    phases = [words(it)[0] for it in page.evaluate("probe.phases")]
    assert phases == ["starting", "listening", "thinking", "speaking", "listening"]
    assert "paris" in played_words(page, server)
    reload(page)
    expect(page.locator(".user")).to_have_text([QUESTION])
    expect(page.locator(".text")).to_contain_text(["Paris"])


def test_speaking_over_a_reply_stops_it_and_leaves_what_was_heard(context, endless_server):
    page = ready(visit(context, endless_server))
    ask(page, "hello", "Typed first.")
    page.get_by_label("Model").select_option("endless")
    start_voice_mode(page)
    say(page)
    until(lambda: page.evaluate("probe.played.length") > 2 * 24_000)
    sent = len(page.locator(".text").nth(1).inner_text())
    say(page)
    assert quiet_ms(page) > 300
    expect(page.locator(".speed").nth(1)).to_have_text("Interrupted")
    heard = page.locator(".text").nth(1).inner_text()
    assert heard.startswith("la di") and len(heard) < sent
    expect(page.locator("#activity")).to_contain_text("Speaking")

    send(page, "hello", "Typed last.")
    answered(page, 4)
    texts = [text.strip() for _, text in last_messages(page)]
    assert texts[:5] == ["Typed first.", "Hello there!", QUESTION, heard.strip(), QUESTION]


def test_voice_mode_takes_any_key_and_says_when_its_server_has_gone(context):
    key = "a/b+c=,%41"
    with serve(*generated("hello"), *SPEECH, key=key) as server:
        page = ready(visit(context, server, key=key))
        start_voice_mode(page)
    expect(page.get_by_role("alert")).to_contain_text("The server is shutting down.")
    assert not is_microphone_on(page)
    expect(button(page, "Try again")).to_be_visible()
