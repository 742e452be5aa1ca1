"""OpenAI's official client on /v1/realtime. Every event is checked against its own types."""

import base64
import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest
from openai import OpenAI
from openai.types.realtime import RealtimeServerEvent
from pydantic import TypeAdapter
from serving import CRATES, KEY, LONG_CONTEXT, PIPER, SMOLLM2, WHISPER, generated, serve

EVENT = TypeAdapter(RealtimeServerEvent)
SILENCE = bytes(48_000)
TEXT_ONLY = {"output_modalities": ["text"]}
WEATHER = {
    "type": "function",
    "name": "get_weather",
    "description": "Gives the weather in a city.",
    "parameters": {"properties": {"city": {"enum": ["Paris"]}}, "required": ["city"]},
}


@pytest.fixture(scope="module")
def server():
    real = [f"--model=smol={SMOLLM2}", f"--model=ears={WHISPER}", f"--model=voice={PIPER}"]
    with serve(*real, *generated("hello")) as running:
        yield running


@pytest.fixture(scope="module")
def endless_server():
    real = [f"--model=ears={WHISPER}", f"--model=voice={PIPER}"]
    with serve(*real, *generated("endless"), LONG_CONTEXT) as running:
        yield running


@pytest.fixture(scope="module")
def question():
    source = CRATES / "lariat-fixtures/talk/question.ogg"
    command = ["ffmpeg", "-v", "error", "-i", str(source), "-ar", "24000", "-f", "s16le", "-"]
    return subprocess.run(command, check=True, capture_output=True).stdout


class Session:
    def __init__(self, client, connection):
        self.client, self.api = client, connection
        self.created = self.next()

    def next(self):
        return EVENT.validate_json(self.api.recv_bytes())

    def until(self, kind):
        """The events up to one of this kind. An error that was not asked for fails the test."""
        events = [self.next()]
        while events[-1].type != kind:
            assert events[-1].type != "error", events[-1]
            events.append(self.next())
        return events

    def error(self):
        return self.until("error")[-1].error

    def update(self, **session):
        self.api.session.update(session={"type": "realtime", **session})
        return self.until("session.updated")[-1].session

    def say(self, audio):
        for start in range(0, len(audio), 4_800):
            piece = base64.b64encode(audio[start : start + 4_800]).decode()
            self.api.input_audio_buffer.append(audio=piece)

    def write(self, text):
        content = [{"type": "input_text", "text": text}]
        item = {"type": "message", "role": "user", "content": content}
        self.api.conversation.item.create(item=item)
        return self.until("conversation.item.done")[-1].item

    def respond(self, **response):
        self.api.response.create(response=response)
        return self.until("response.done")

    def words_in(self, events):
        command = ["ffmpeg", "-v", "error", "-f", "s16le", "-ar", "24000", "-i", "-"]
        made = subprocess.run(
            [*command, "-f", "flac", "-"], input=audio_of(events), check=True, capture_output=True
        )
        file = ("answer.flac", made.stdout)
        return self.client.audio.transcriptions.create(model="ears", file=file).text


@contextmanager
def connect(server, model):
    client = OpenAI(base_url=f"{server.url}/v1", api_key=KEY, max_retries=0, timeout=300)
    with client.realtime.connect(model=model) as connection:
        yield Session(client, connection)


def joined(events, kind):
    return "".join(event.delta for event in events if event.type == f"response.{kind}.delta")


def audio_of(events):
    deltas = (event.delta for event in events if event.type == "response.output_audio.delta")
    return b"".join(map(base64.b64decode, deltas))


def kinds(events):
    return [event.type for event in events if not event.type.endswith(".delta")]


def test_a_spoken_question_gets_a_spoken_answer_with_no_settings(server, question):
    with connect(server, "smol") as session:
        assert session.created.session.audio.input.turn_detection.silence_duration_ms == 500
        session.update(instructions="Answer in one short sentence.", max_output_tokens=60)
        session.say(SILENCE + question + SILENCE)
        events = session.until("response.done")
        assert "Paris" in session.words_in(events)
    assert kinds(events) == [
        "input_audio_buffer.speech_started",
        "input_audio_buffer.speech_stopped",
        "input_audio_buffer.committed",
        "conversation.item.added",
        "conversation.item.done",
        "response.created",
        "response.output_item.added",
        "conversation.item.added",
        "response.content_part.added",
        "response.output_audio.done",
        "response.output_audio_transcript.done",
        "response.content_part.done",
        "conversation.item.done",
        "response.output_item.done",
        "response.done",
    ]
    assert 600 <= events[0].audio_start_ms <= 1_000
    assert events[0].item_id == events[1].item_id == events[2].item_id == events[3].item.id
    response = events[-1].response
    assert response.output[0].content[0].transcript == joined(events, "output_audio_transcript")
    assert response.usage.input_tokens > 20


def test_a_manual_commit_is_written_down_and_waits_for_a_response(server, question):
    with connect(server, "hello") as session:
        settings = {"turn_detection": None, "transcription": {"model": "whisper-1"}}
        assert session.update(audio={"input": settings}).audio.input.turn_detection is None
        session.say(question)
        session.api.input_audio_buffer.clear()
        assert kinds(session.until("input_audio_buffer.cleared")) == ["input_audio_buffer.cleared"]
        session.api.input_audio_buffer.commit()
        assert session.error().code == "input_audio_buffer_commit_empty"

        session.say(question + SILENCE)
        session.api.input_audio_buffer.commit()
        events = session.respond(**TEXT_ONLY, metadata={"topic": "maps"})
    [written] = [event for event in events if event.type.endswith("transcription.completed")]
    assert written.transcript == "What is the capital of France?"
    assert (joined(events, "output_text"), audio_of(events)) == ("Hello there!", b"")
    assert events[-1].response.metadata == {"topic": "maps"}


def test_a_function_call_goes_round(server):
    with connect(server, "smol") as session:
        assert session.update(tools=[WEATHER], **TEXT_ONLY).tools[0].name == "get_weather"
        session.write("What is the weather in Paris?")
        choice = {"type": "function", "name": "get_weather"}
        events = session.respond(tool_choice=choice, parallel_tool_calls=False)
        [call] = events[-1].response.output
        assert json.loads(call.arguments) == {"city": "Paris"}
        assert joined(events, "function_call_arguments") == call.arguments
        assert "response.function_call_arguments.done" in kinds(events)

        output = {"type": "function_call_output", "call_id": call.call_id, "output": "Sunny, 23"}
        session.api.conversation.item.create(item=output)
        again = session.respond(tool_choice=choice, conversation="none", max_output_tokens=1)
        answer = session.respond(tool_choice="none", max_output_tokens=5)[-1].response
    first = events[-1].response.usage
    assert again[-1].response.usage.input_tokens > first.total_tokens
    assert answer.output[0].content[0].text


def test_speech_cancels_a_response_and_a_truncation_cuts_what_the_model_reads(
    endless_server, question
):
    with connect(endless_server, "gpt-realtime") as session:
        session.update(
            audio={"input": {"turn_detection": {"type": "server_vad", "create_response": False}}}
        )
        session.api.response.create()
        heard = []
        while len(audio_of(heard)) < 4 * 48_000:
            heard += session.until("response.output_audio.delta")
        session.say(question + SILENCE)
        events = session.until("response.done")
        response = events[-1].response
        assert (response.status, response.status_details.reason) == ("cancelled", "turn_detected")
        started = [event.type for event in events].index("input_audio_buffer.speech_started")
        assert not audio_of(events[started:])

        def prompt_tokens():
            aside = session.respond(conversation="none", max_output_tokens=1, **TEXT_ONLY)
            assert aside[-1].response.status == "incomplete"
            return aside[-1].response.usage.input_tokens

        session.until("input_audio_buffer.committed")
        before, item = prompt_tokens(), response.output[0]
        truncate = session.api.conversation.item.truncate
        truncate(item_id=item.id, content_index=0, audio_end_ms=3_600_000)
        assert session.error().param == "audio_end_ms"
        truncate(item_id=item.id, content_index=0, audio_end_ms=1_500)
        session.until("conversation.item.truncated")
        session.api.send({"type": "conversation.item.retrieve", "item_id": item.id})
        kept = json.loads(session.api.recv_bytes())["item"]["content"][0]["transcript"]
        assert 1 <= len(kept.split()) <= 12
        # This model reads a byte a token.
        assert before - prompt_tokens() == len(item.content[0].transcript) - len(kept)


def test_a_cancel_ends_a_response_once_and_the_next_may_follow_at_once(endless_server):
    with connect(endless_server, "endless") as session:
        session.api.response.create()
        first = session.until("response.output_audio.delta")[-1]
        session.api.response.create()
        assert session.error().code == "conversation_already_has_active_response"
        session.api.response.cancel()
        session.api.response.create(response={"max_output_tokens": 2, **TEXT_ONLY})
        ended = session.until("response.done")[-1].response
        assert (ended.id, ended.status_details.reason) == (first.response_id, "client_cancelled")
        assert joined(session.until("response.done"), "output_text") == "la di "
        session.api.response.cancel()
        assert session.error().code == "response_cancel_not_active"


@pytest.mark.parametrize(
    ("event", "param"),
    [
        ("not JSON", "event"),
        ({"type": "session.upgrade"}, "type"),
        ({"type": "input_audio_buffer.append", "audio": "@@"}, "audio"),
        ({"type": "input_audio_buffer.append", "audio": "AAAA"}, "audio"),
        ({"type": "session.update", "session": {"colour": 1}}, "session.colour"),
        ({"type": "session.update", "session": {"model": "smol"}}, "session.model"),
        (
            {"type": "session.update", "session": {"audio": {"output": {"voice": "nobody"}}}},
            "session.audio.output.voice",
        ),
        (
            {
                "type": "session.update",
                "session": {"instructions": "Lost.", "audio": {"output": {"speed": 9}}},
            },
            "session.audio.output.speed",
        ),
        (
            {
                "type": "session.update",
                "session": {"audio": {"input": {"format": {"type": "audio/pcmu"}}}},
            },
            "session.audio.input.format.type",
        ),
        (
            {
                "type": "session.update",
                "session": {"audio": {"input": {"transcription": {"language": "elvish"}}}},
            },
            "session.audio.input.transcription.language",
        ),
        ({"type": "conversation.item.delete", "item_id": "none"}, "item_id"),
        (
            {
                "type": "conversation.item.create",
                "item": {"type": "function_call_output", "call_id": "none", "output": ""},
            },
            "item.call_id",
        ),
        (
            {"type": "response.create", "response": {"max_output_tokens": 0}},
            "response.max_output_tokens",
        ),
    ],
)
def test_a_bad_event_is_named_changes_nothing_and_leaves_the_socket_open(server, event, param):
    with connect(server, "hello") as session:
        is_json = isinstance(event, dict)
        session.api.send_raw(json.dumps({**event, "event_id": "mine"}) if is_json else event)
        error = session.error()
        assert (error.param, error.event_id) == (param, "mine" if is_json else None)
        assert session.update() == session.created.session
        assert joined(session.respond(**TEXT_ONLY), "output_text") == "Hello there!"


def test_the_session_and_its_items_are_taken_back_as_they_were_given(server):
    with connect(server, "hello") as session:
        given = session.update(
            audio={"output": {"voice": "marin", "speed": 1.25}}, tools=[WEATHER], tool_choice="none"
        )
        assert session.update(**given.to_dict()) == given
        session.update(tools=[], tool_choice="auto")
        first = session.write("Hi.")
        [spoken] = session.respond()[-1].response.output
        session.api.conversation.item.delete(item_id=spoken.id)
        session.api.conversation.item.create(item=spoken.to_dict(), previous_item_id=first.id)
        again = session.until("conversation.item.done")[-1]
    assert (again.previous_item_id, again.item.content[0].text) == (first.id, "Hello there!")


@pytest.mark.parametrize("model", ["ears", "hello", "voice"])
def test_a_killed_worker_is_one_error_event_and_the_next_turn_works(server, question, model):
    with connect(server, "hello") as session:
        # A frozen worker still has its request when it is killed.
        worker = server.health(model)["worker_pid"]
        session.say(question)
        session.update()
        os.kill(worker, signal.SIGSTOP)
        session.say(SILENCE)
        session.until("input_audio_buffer.committed" if model == "ears" else "response.created")
        time.sleep(1)
        os.kill(worker, signal.SIGKILL)
        assert session.error().code == "worker_lost"
        if model != "ears":
            assert session.until("response.done")[-1].response.status == "failed"
        session.say(question + SILENCE)
        events = session.until("response.done")
    assert events[-1].response.status == "completed"
    assert len(audio_of(events)) > 24_000
