"""OpenAI's official client on /v1/responses. All that it gets is checked against its own types."""

import base64
import os
import signal

import openai
import pytest
from openai import OpenAI
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter
from serving import HOTEL_SIGN, KEY, LONG_CONTEXT, SMOLVLM, generated, serve

EVENT = TypeAdapter(ResponseStreamEvent)
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOLS = [{"type": "function", "name": "get_weather", "parameters": SCHEMA, "strict": False}]


def client_of(server):
    return OpenAI(base_url=f"{server.url}/v1", api_key=KEY, max_retries=0, timeout=300)


@pytest.fixture(scope="module")
def client():
    with serve(*generated("hello", "plain_caller", "thinker")) as server:
        yield client_of(server)


@pytest.mark.parametrize(
    ("request_", "items"),
    [
        ({"model": "hello"}, ["message"]),
        ({"model": "thinker"}, ["reasoning", "message"]),
        ({"model": "thinker", "reasoning": {"summary": "auto"}}, ["reasoning", "message"]),
        ({"model": "plain_caller", "tools": TOOLS}, ["function_call"] * 2),
    ],
)
def test_a_stream_adds_up_to_the_whole_response(client, request_, items):
    raw = client.responses.with_raw_response.create(input="hi", **request_)
    whole = Response.model_validate_json(raw.text)
    assert [item.type for item in whole.output] == items
    events = client.responses.create(input="hi", stream=True, **request_)
    events = [EVENT.validate_python(event.to_dict()) for event in events]
    done = [event.item for event in events if event.type == "response.output_item.done"]
    assert done == events[-1].response.output

    with client.responses.stream(input="hi", **request_) as stream:
        streamed = stream.get_final_response()
    assert streamed.output_text == whole.output_text
    assert client.responses.retrieve(streamed.id).usage == streamed.usage
    replayed = [{"role": "user", "content": "hi"}, *streamed.output]
    for call in (item for item in streamed.output if item.type == "function_call"):
        replayed.append({"type": "function_call_output", "call_id": call.call_id, "output": "Sun"})
    assert client.responses.create(input=replayed, **request_).status == "completed"
    client.responses.delete(streamed.id)
    with pytest.raises(openai.NotFoundError):
        client.responses.retrieve(streamed.id)


def test_a_picture_is_seen():
    url = "data:image/png;base64," + base64.b64encode(HOTEL_SIGN.read_bytes()).decode()
    content = [
        {"type": "input_image", "image_url": url, "detail": "low"},
        {"type": "input_text", "text": "What does the sign say?"},
    ]
    with serve(f"--model={SMOLVLM}", "--image-tokens=64") as server:
        raw = client_of(server).responses.with_raw_response.create(
            input=[{"role": "user", "content": content}], temperature=0, max_output_tokens=20
        )
    assert "hotel" in raw.parse().output_text.lower()
    assert raw.headers["x-lariat-ignored"] == "input[].content[].detail"


def test_a_killed_worker_is_raised():
    with serve(*generated("endless"), LONG_CONTEXT) as server:
        stream = client_of(server).responses.create(input="hi", stream=True)
        next(stream)
        os.kill(server.health("endless")["worker_pid"], signal.SIGKILL)
        with pytest.raises(openai.APIError) as raised:
            list(stream)
    assert raised.value.code == "worker_lost"
