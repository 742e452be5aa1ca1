"""Anthropic's official client on /v1/messages. All that it gets is checked against its own types."""

import os
import signal

import anthropic
import pytest
from anthropic import Anthropic
from anthropic.types import ErrorResponse, Message, RawMessageStreamEvent
from pydantic import TypeAdapter
from serving import HOTEL_SIGN, KEY, LONG_CONTEXT, SMOLLM2, SMOLVLM, generated, serve

EVENT = TypeAdapter(RawMessageStreamEvent)
HI = [{"role": "user", "content": "hi"}]
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOLS = [{"name": "get_weather", "input_schema": SCHEMA}]
GREEDY = {"max_tokens": 20, "extra_body": {"temperature": 0}}


def client_of(server, key=KEY):
    return Anthropic(base_url=server.url, api_key=key, max_retries=0, timeout=300)


@pytest.fixture(scope="module")
def server():
    with serve(f"--model=smol={SMOLLM2}", *generated("hello", "plain_caller", "thinker")) as it:
        yield it


@pytest.mark.parametrize(
    ("request_", "blocks"),
    [
        ({"model": "hello"}, ["text"]),
        ({"model": "thinker", "thinking": {"type": "adaptive"}}, ["thinking", "text"]),
        ({"model": "plain_caller", "tools": TOOLS}, ["tool_use"] * 2),
    ],
)
def test_a_stream_adds_up_to_the_whole_message(server, request_, blocks):
    messages = client_of(server).messages
    asked = {"messages": HI, "max_tokens": 100, **request_}
    whole = Message.model_validate(messages.create(**asked).to_dict())
    assert [block.type for block in whole.content] == blocks
    for event in messages.create(stream=True, **asked):
        EVENT.validate_python(event.to_dict())
    with messages.stream(**asked) as stream:
        streamed = stream.get_final_message()

    def summary(message):
        usage, left_out = message.usage, {"id", "parsed_output"}
        content = [it.model_dump(exclude=left_out, exclude_none=True) for it in message.content]
        return content, message.stop_reason, usage.input_tokens + usage.cache_read_input_tokens

    assert summary(streamed) == summary(whole)
    assert messages.count_tokens(messages=HI, **request_).input_tokens == summary(whole)[2]
    calls = [block for block in streamed.content if block.type == "tool_use"]
    results = [{"type": "tool_result", "tool_use_id": call.id, "content": "Sun"} for call in calls]
    turns = [
        {"role": "assistant", "content": streamed.content},
        {"role": "user", "content": results or "hi"},
    ]
    assert messages.create(**asked | {"messages": HI + turns}).content


def test_the_tool_runner_does_without_its_thread(server):
    messages = client_of(server).beta.messages
    runner = messages.tool_runner(model="hello", messages=HI, max_tokens=10, tools=[])
    assert runner.until_done().content[0].text == "Hello there!"


def test_a_reply_starts_where_the_last_message_ends(server):
    messages = [
        {"role": "user", "content": "What is the capital of France?"},
        {"role": "assistant", "content": "The capital of France is"},
    ]
    reply = client_of(server).messages.create(model="smol", messages=messages, **GREEDY)
    assert reply.content[0].text.startswith(" Paris")


def test_a_picture_is_seen_and_counted():
    source = {"type": "base64", "media_type": "image/png", "data": HOTEL_SIGN}
    content = [
        {"type": "image", "source": source},
        {"type": "text", "text": "What does the sign say?"},
    ]
    asked = {"model": "any", "messages": [{"role": "user", "content": content}]}
    with serve(f"--model={SMOLVLM}", "--image-tokens=64") as server:
        reply = client_of(server).messages.create(**asked, **GREEDY)
        counted = client_of(server).messages.count_tokens(**asked)
    assert "hotel" in reply.content[0].text.lower()
    assert counted.input_tokens == reply.usage.input_tokens > 64


def test_errors_are_raised_as_their_own_classes(server):
    for key, model, kind in [
        ("wrong", "hello", anthropic.AuthenticationError),
        (KEY, "one of several", anthropic.NotFoundError),
    ]:
        with pytest.raises(kind) as raised:
            client_of(server, key).messages.create(model=model, messages=HI, max_tokens=1)
        ErrorResponse.model_validate(raised.value.body)
    assert "hello" in [model.id for model in client_of(server).models.list()]


def test_a_killed_worker_is_raised():
    with serve(*generated("endless"), LONG_CONTEXT) as server:
        create = client_of(server).messages.create
        stream = create(model="any", messages=HI, max_tokens=100_000, stream=True)
        next(stream)
        os.kill(server.health("endless")["worker_pid"], signal.SIGKILL)
        with pytest.raises(anthropic.APIStatusError) as raised:
            list(stream)
    assert ErrorResponse.model_validate(raised.value.body).error.type == "api_error"
