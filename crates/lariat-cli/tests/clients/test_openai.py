"""OpenAI's official client against the server."""

import base64
import io
import json
import math
import os
import signal
import wave
from collections.abc import Iterator
from typing import Any, Literal

import openai
import pytest
from openai import OpenAI
from openai.types.audio import TranscriptionVerbose
from openai.types.chat import ChatCompletionMessageParam
from prometheus_client.parser import text_string_to_metric_families
from pydantic import BaseModel, Field
from serving import (
    HOTEL_SIGN,
    KEY,
    LONG_CONTEXT,
    MINILM,
    PIPER,
    SMOLLM2,
    SMOLVLM,
    SPOKEN_WAV,
    WHISPER,
    Server,
    generated,
    serve,
    speech,
)

HI: list[ChatCompletionMessageParam] = [{"role": "user", "content": "hi"}]


@pytest.fixture(scope="module")
def server() -> Iterator[Server]:
    real = [f"--model=smol={SMOLLM2}", f"--model=embedder={MINILM}", f"--model=ears={WHISPER}"]
    made = [*generated("hello", "caller", "thinker"), *speech("tts"), *speech("asr")]
    with serve(*real, *made) as running:
        yield running


def client_of(server: Server) -> OpenAI:
    return OpenAI(base_url=f"{server.url}/v1", api_key=KEY, max_retries=0, timeout=300)


@pytest.fixture
def client(server: Server) -> Iterator[OpenAI]:
    with client_of(server) as opened:
        yield opened


def test_models(client: OpenAI) -> None:
    assert {"smol", "hello", "tts"} < {model.id for model in client.models.list()}
    assert client.models.retrieve("hello").object == "model"


def test_chat(client: OpenAI) -> None:
    reply = client.chat.completions.create(
        model="smol",
        messages=[
            {"role": "developer", "content": "Be brief."},
            {
                "role": "user",
                "content": [{"type": "text", "text": "What is the capital of France?"}],
            },
        ],
        temperature=0,
        max_completion_tokens=16,
        logprobs=True,
        top_logprobs=2,
        user="ann",
        metadata={"run": "1"},
    )
    # The client does not check a response against its own types, so this does.
    [choice] = type(reply).model_validate(reply.to_dict()).choices
    assert "Paris" in (choice.message.content or "")
    assert choice.logprobs and choice.logprobs.content
    first = choice.logprobs.content[0]
    assert first.token == first.top_logprobs[0].token
    assert first.top_logprobs[1].logprob <= first.logprob <= 0


def test_streaming(client: OpenAI) -> None:
    with client.chat.completions.stream(
        model="hello", messages=HI, n=2, stream_options={"include_usage": True}
    ) as stream:
        chunks = [event.chunk for event in stream if event.type == "chunk"]
        reply = stream.get_final_completion()
    for chunk in chunks:
        type(chunk).model_validate(chunk.to_dict())
    assert [(choice.message.content, choice.finish_reason) for choice in reply.choices] == [
        ("Hello there!", "stop")
    ] * 2
    assert reply.usage == chunks[-1].usage
    assert reply.usage and reply.usage.total_tokens > reply.usage.prompt_tokens > 0


def test_reasoning(client: OpenAI) -> None:
    message = (
        client.chat.completions.create(model="thinker", messages=HI).choices[0].message.to_dict()
    )
    assert (message["reasoning_content"], message["content"]) == ("Two and two.", "Four.")
    stream = client.chat.completions.create(
        model="thinker", messages=HI, stream=True, reasoning_effort="low"
    )
    deltas = [chunk.choices[0].delta.to_dict() for chunk in stream]
    for field in ["reasoning_content", "content"]:
        assert "".join(str(delta.get(field, "")) for delta in deltas) == message[field]


class Place(BaseModel):
    city: str = Field(max_length=12)
    continent: Literal["Europe", "Asia", "Africa"]


class Trip(BaseModel):
    to: Place
    days: int = Field(ge=2, le=9)


def test_parse(client: OpenAI) -> None:
    ask: list[ChatCompletionMessageParam] = [
        {"role": "user", "content": "Plan a trip to Paris, in JSON."}
    ]
    reply = client.chat.completions.parse(
        model="smol", messages=ask, response_format=Trip, temperature=0
    )
    assert isinstance(reply.choices[0].message.parsed, Trip)
    with pytest.raises(openai.LengthFinishReasonError):
        client.chat.completions.parse(
            model="smol", messages=ask, response_format=Trip, max_tokens=2
        )


class Weather(BaseModel):
    city: str


def test_streamed_parallel_tool_calls(client: OpenAI) -> None:
    tools = [openai.pydantic_function_tool(Weather, name="get_weather")]
    # The generated model keeps to its script only without forced tokens, which logprobs turn off.
    with client.chat.completions.stream(
        model="caller", messages=HI, tools=tools, logprobs=True
    ) as stream:
        done = [event for event in stream if event.type == "tool_calls.function.arguments.done"]
        [choice] = stream.get_final_completion().choices
    assert [(event.index, event.parsed_arguments) for event in done] == [
        (0, Weather(city="Paris")),
        (1, Weather(city="Rome")),
    ]
    calls = choice.message.tool_calls or []
    assert choice.finish_reason == "tool_calls"
    assert [call.function.name for call in calls] == ["get_weather"] * 2
    assert calls[0].id != calls[1].id

    # Apps send the reply back just as the client gave it to them.
    results = [{"role": "tool", "tool_call_id": call.id, "content": "Sunny"} for call in calls]
    history: list[Any] = [*HI, choice.message, *results]
    again = client.chat.completions.create(
        model="caller", messages=history, tools=tools, logprobs=True
    )
    message = type(again).model_validate(again.to_dict()).choices[0].message
    assert message.content is None
    arguments = [
        json.loads(call.function.arguments)
        for call in message.tool_calls or []
        if call.type == "function"
    ]
    assert arguments == [{"city": "Paris"}, {"city": "Rome"}]


def test_an_image_as_a_data_url() -> None:
    url = "data:image/png;base64," + base64.b64encode(HOTEL_SIGN.read_bytes()).decode()
    image = {"type": "image_url", "image_url": {"url": url}}
    ask: list[Any] = [
        {"role": "user", "content": [image, {"type": "text", "text": "What word is written?"}]}
    ]
    with serve(f"--model={SMOLVLM}", "--image-tokens=64", "--context=1024") as server:
        reply = client_of(server).chat.completions.create(
            model="any", messages=ask, temperature=0, max_tokens=12
        )
    assert "hotel" in (reply.choices[0].message.content or "").lower()


def test_completions(client: OpenAI) -> None:
    reply = client.completions.create(model="hello", prompt="Say: ", max_tokens=2, logprobs=1)
    [choice] = type(reply).model_validate(reply.to_dict()).choices
    assert (choice.text, choice.finish_reason) == ("Hello there", "length")


def test_embeddings(client: OpenAI) -> None:
    texts = ["A cat sleeps.", "A kitten naps.", "Interest rates rose."]
    # The client asks for base64 unless it is told otherwise.
    cat, kitten, rates = (
        item.embedding for item in client.embeddings.create(model="embedder", input=texts).data
    )
    assert math.dist(cat, kitten) < math.dist(cat, rates)
    floats = client.embeddings.create(model="embedder", input=texts, encoding_format="float")
    assert type(floats).model_validate(floats.to_dict()).data[0].embedding == pytest.approx(
        cat, abs=1e-6
    )
    [short] = client.embeddings.create(model="embedder", input=texts[0], dimensions=64).data
    assert len(short.embedding) == 64
    assert math.isclose(math.hypot(*short.embedding), 1, abs_tol=1e-4)


def test_speech(client: OpenAI) -> None:
    request: dict[str, Any] = {
        "model": "tts",
        "input": "Hello.",
        "voice": "alloy",
        "extra_body": {"seed": 1},
    }
    with wave.open(io.BytesIO(client.audio.speech.create(**request).content)) as wav:
        assert (wav.getframerate(), wav.getnchannels(), wav.getsampwidth()) == (24_000, 1, 2)
        samples = wav.readframes(24_000 * 60)
    with client.audio.speech.with_streaming_response.create(
        **request, response_format="pcm"
    ) as pcm:
        assert b"".join(pcm.iter_bytes()) == samples != b""


def test_a_real_voice_is_understood_in_every_format():
    request = {"model": "voice", "input": "Please close the window now.", "voice": "alloy"}
    request["extra_body"] = {"seed": 1}
    models = f"--model=voice={PIPER}", f"--model=ears={WHISPER}"
    with serve(*models) as server, client_of(server) as client:
        for kind, media in {"mp3": "mpeg", "opus": "ogg", "flac": "flac", "wav": "wav"}.items():
            for more in ({}, {"stream_format": "audio"}):
                sound = client.audio.speech.create(**request, **more, response_format=kind)
                assert sound.response.headers["content-type"] == f"audio/{media}"
                file = (f"speech.{kind}", sound.content)
                heard = client.audio.transcriptions.create(model="ears", file=file, language="en")
                assert heard.text.strip().lower() == request["input"].lower()
        usual, fast = (client.audio.speech.create(**request, speed=s).content for s in (1, 2))
        with wave.open(io.BytesIO(usual)) as wav:
            assert (wav.getframerate(), wav.getnframes()) == (24_000, (len(usual) - 44) / 2)
        assert len(usual) / len(fast) == pytest.approx(2, rel=0.05)


def test_transcription(client: OpenAI) -> None:
    create = client.audio.transcriptions.create
    assert create(model="asr", file=SPOKEN_WAV, temperature=0).text == "hello world"
    assert "-->" in create(model="asr", file=SPOKEN_WAV, response_format="srt")
    verbose = create(
        model="asr",
        file=SPOKEN_WAV,
        response_format="verbose_json",
        timestamp_granularities=["segment"],
    )
    assert verbose.segments and 0 < verbose.segments[0].end <= verbose.duration
    events = [event.type for event in create(model="asr", file=SPOKEN_WAV, stream=True)]
    assert events == ["transcript.text.delta", "transcript.text.done"]


def test_verbose_transcripts_have_every_field_of_the_clients_types(client: OpenAI) -> None:
    for model, granularities in ("ears", ["word", "segment"]), ("asr", ["segment"]):
        raw = client.audio.transcriptions.with_raw_response.create(
            model=model,
            file=SPOKEN_WAV,
            response_format="verbose_json",
            timestamp_granularities=granularities,
        )
        heard = TranscriptionVerbose.model_validate_json(raw.text, strict=True)
        [segment] = heard.segments
        assert segment.tokens and segment.avg_logprob <= 0 < segment.compression_ratio
        words = " ".join(word.word for word in heard.words or [])
        assert words == (heard.text if model == "ears" else "")


def test_errors_of_the_caller(client: OpenAI) -> None:
    with pytest.raises(openai.BadRequestError) as refused:
        client.audio.speech.create(
            model="tts", input="Hello.", voice="alloy", response_format="aac"
        )
    assert (refused.value.param, refused.value.code) == ("response_format", "unsupported_parameter")
    with pytest.raises(openai.NotFoundError, match="no model named"):
        client.chat.completions.create(model="gpt-4o", messages=HI)
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()
    with pytest.raises(openai.PermissionDeniedError):
        client.models.list(extra_headers={"Origin": "https://other.example"})


def test_a_full_queue_and_a_lost_worker() -> None:
    with serve(*generated("endless"), LONG_CONTEXT, "--queue=1") as server:
        create = client_of(server).chat.completions.create
        stream = create(model="any", messages=HI, stream=True)
        with pytest.raises(openai.RateLimitError) as busy:
            create(model="any", messages=HI)
        assert busy.value.response.headers["retry-after"] == "1"

        os.kill(server.health("endless")["worker_pid"], signal.SIGKILL)
        with pytest.raises(openai.APIError, match="the worker was lost"):
            list(stream)
        assert create(model="any", messages=HI, max_tokens=1).choices[0].message.content == "la "

        families = text_string_to_metric_families(server.get("/metrics"))
        labels = [sample.labels for family in families for sample in family.samples]
        assert {"model": "endless", "outcome": "worker_lost"} in labels


def test_a_timeout_is_an_internal_server_error() -> None:
    with (
        serve(*generated("endless"), LONG_CONTEXT, "--timeout=2") as server,
        pytest.raises(openai.InternalServerError, match="timed out"),
    ):
        client_of(server).chat.completions.create(model="any", messages=HI)
