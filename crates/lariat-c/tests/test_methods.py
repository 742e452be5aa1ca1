"""Each method's JSON, which is part of the ABI, on the real runtimes."""

import ctypes as c
import json
import wave
from array import array

import pytest
from built import ASR, CRATES, STATUS, TTS, WORKER
from lariat import Engine, Event, LariatError

SMOLLM2 = "hf://HuggingFaceTB/SmolLM2-135M-Instruct"
SPOKEN = CRATES / "lariat-media/tests/fixtures/reference.wav"
HELLO = [{"role": "user", "content": "Hello"}]


def failure(engine, method, buffers=(), **request):
    with pytest.raises(LariatError) as raised:
        engine.run(method, buffers, **request)
    return raised.value


def spoken_samples():
    with wave.open(str(SPOKEN)) as wav:
        samples = array("h", wav.readframes(wav.getnframes()))
        return array("f", (sample / 32768 for sample in samples)), wav.getframerate()


@pytest.mark.parametrize("config", [{}, WORKER])
def test_a_chat_streams_and_ends_once(load, config):
    engine = load("hello", config)
    with engine.start("chat", messages=HELLO) as task:
        *events, (_, reply) = task
    assert [value for name, value in events if name == "text"] == ["Hello", " there", "!"]
    assert (reply["text"], reply["finish_reason"]) == ("Hello there!", "stop")
    assert isinstance(reply["timings"]["prefill"], float)
    status = engine.run("status")
    assert (status["health"], status["worker_pid"] is None) == ("ready", not config)
    assert "chat" in status["model"]["capabilities"]["supported"]


def test_a_final_message_is_continued_on_request(load):
    engine, options = load("hello"), {"continue_final_message": True}
    opened = engine.run("chat", messages=HELLO)["usage"]["prompt_tokens"]
    begun = [*HELLO, {"role": "assistant", "content": "Oh, "}]
    reply = engine.run("chat", messages=begun, options=options)
    assert (reply["text"], reply["usage"]["prompt_tokens"]) == ("Hello there!", opened + 4)
    refused = failure(engine, "chat", messages=HELLO, options=options)
    assert refused.details["field"] == "continue_final_message"


def test_a_question_name_that_appears_twice_is_refused(load):
    engine, asked = load("hello"), '"q": {"type": "noul", "instructions": "Is it?"}'
    request = f'{{"state": "x", "questions": {{{asked}, {asked}}}}}'.encode()
    with pytest.raises(LariatError, match="appears twice"):
        engine.library.create("start", engine.handle, b"decide", request, None, 0)


def test_tool_calls_come_out_and_go_back_in(load):
    engine = load("caller")
    schema = {"type": "object", "properties": {"city": {"type": "string"}}}
    tool = {"name": "get_weather", "description": "", "parameters": schema}
    options = {"tools": [tool], "logprobs": 0}
    calls = engine.run("chat", messages=HELLO, options=options)["tool_calls"]
    assert [json.loads(call["arguments"])["city"] for call in calls] == ["Paris", "Rome"]
    messages = [*HELLO, {"role": "assistant", "content": "", "tool_calls": calls}]
    messages += [{"role": "tool", "content": "mild", "tool_call_id": call["id"]} for call in calls]
    assert engine.run("chat", messages=messages, options=options)["usage"]["cached_tokens"] > 0


def test_formats_and_tokens(load):
    engine = load(SMOLLM2)
    reply = engine.run("chat", messages=HELLO, options={"format": {"regex": "yes|no"}})
    assert reply["text"] in ("yes", "no")
    text = "naïve \0 😀"
    assert engine.run("detokenize", tokens=engine.run("tokenize", text=text)) == text
    assert engine.run("set_adapters", adapters=[]) is None


def test_an_image_is_the_same_from_a_path_or_a_buffer(load):
    engine = load("hf://HuggingFaceTB/SmolVLM-256M-Instruct", image_tokens=64)
    sign = CRATES / "lariat-fixtures/images/hotel.png"

    def ask(image, buffers):
        messages = [
            {"role": "user", "content": [{"image": image}, {"text": "What word is written?"}]}
        ]
        options = {"max_tokens": 4, "reproducible": True, "logprobs": 0}
        return engine.run("chat", buffers, messages=messages, options=options)["logprobs"]

    assert ask({"path": str(sign)}, []) == ask({"buffer": 0}, [sign.read_bytes()]) != []


def test_encoders(load):
    texts = ["Bread needs yeast.", "Paris is the capital of France."]
    embedder = load("hf://sentence-transformers/all-MiniLM-L6-v2")
    vectors = embedder.run("embed", texts=texts, options={"dimensions": 8})["vectors"]
    assert [len(vector) for vector in vectors] == [8, 8]
    reranker = load("hf://cross-encoder/ms-marco-MiniLM-L6-v2")
    hits = reranker.run("rerank", query="France's capital", documents=texts)["hits"]
    assert [hit["index"] for hit in hits] == [1, 0]
    decider = load(CRATES / "lariat-fixtures/encoders/laya")
    questions = {"food": {"type": "noul", "instructions": "Is it about food?"}}
    decisions = decider.run("decide", state=texts[0], questions=questions, timeout=600)
    assert 0 < decisions["answers"]["food"]["noul"] < 1


def test_speech_comes_as_raw_samples(load):
    speaker = {"buffer": 0}
    with load(**TTS).start("speak", [SPOKEN.read_bytes()], text="Hi.", speaker=speaker) as task:
        *events, (_, speech) = task
    pieces = [value for name, value in events if name == "audio"]
    samples = [sample for piece in pieces for sample in piece["samples"]]
    assert len(samples) / pieces[0]["sample_rate"] == pytest.approx(speech["duration"])
    assert any(samples)


def test_pushed_text_is_spoken_from_its_first_clause_with_its_words(load):
    piper = "hf://rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    with load(piper).start("speak_live", options={"speed": 1.5}) as task:
        task.push_text("Well, Zo")
        events = iter(task)
        [first] = next(value for name, value in events if name == "words")
        assert (first["text"], first["bytes"]) == ("Well,", {"start": 0, "end": 5})
        with pytest.raises(LariatError, match="not a live transcription"):
            task.end_audio()
        task.push_text("ë is here.")
        task.end_text()
        *rest, (_, speech) = events
        with pytest.raises(LariatError, match="has been ended"):
            task.push_text("More.")
    words = [word for name, value in rest if name == "words" for word in value]
    assert [word["text"] for word in words] == ["Zoë", "is", "here."]
    assert first["end"] <= words[0]["start"] < words[-1]["end"] <= speech["duration"]


def test_whisper_hears_a_file_samples_and_a_stream_alike(load):
    engine, (samples, rate) = load("hf://openai/whisper-tiny"), spoken_samples()
    from_file = engine.run("transcribe", audio={"path": str(SPOKEN)})
    assert from_file["text"]
    raw = {"buffer": 0, "sample_rate": rate}
    assert engine.run("transcribe", [samples.tobytes()], audio=raw) == from_file
    with engine.start("transcribe_live", sample_rate=rate) as task:
        task.push_audio(samples)
        task.end_audio()
        assert task.result()["text"] == from_file["text"]


def test_a_transcript_has_timed_words_and_becomes_subtitles(library, load):
    engine = load("hf://openai/whisper-tiny")
    heard = engine.run("transcribe", audio={"path": str(SPOKEN)}, options={"words": True})
    [segment] = heard["segments"]
    assert " ".join(word["text"] for word in segment["words"]) == segment["text"]
    assert all(word["start"] < word["end"] and word["confidence"] for word in segment["words"])
    vtt = library.manage("subtitles", transcript=heard, format="vtt", options={"line_width": 16})
    assert vtt.startswith("WEBVTT") and " ".join(vtt.splitlines()[3:5]) == segment["text"]


def test_one_thread_can_push_more_than_the_queue_holds(load):
    samples, rate = spoken_samples()
    utterance = samples + array("f", bytes(8 * rate))
    with load(**ASR).start("transcribe_live", sample_rate=rate) as task:
        task.push_audio(utterance * 20)
        task.end_audio()
        assert len(task.result()["segments"]) == 20


def test_models_are_managed_without_an_engine(library, tmp_path):
    assert library.manage("system_info")["missing_cpu_features"] == []
    assert library.manage("inspect", model={"source": SMOLLM2})["runtime"] == "llama_cpp"
    assert library.manage("pull", model=TTS) == [TTS["source"], TTS["projector"]]
    assert SMOLLM2 in [model["source"] for model in library.manage("list")]
    assert "litert" in library.manage("install_runtime", runtime="litert_lm").lower()
    with pytest.raises(LariatError, match="nobody/nothing"):
        library.manage("remove", source="hf://nobody/nothing")


def test_storage_is_set_in_json(library, load, tmp_path):
    storage = {"home": str(tmp_path / "own"), "hub_cache": str(tmp_path / "hub"), "offline": True}
    assert library.manage("system_info", storage=storage)["home"] == storage["home"]
    assert library.manage("list", storage=storage) == []
    with pytest.raises(LariatError, match="offline"):
        load(SMOLLM2, {"storage": storage})
    load(CRATES / "lariat-fixtures/encoders/laya", {"storage": storage})
    assert len(library.manage("list", storage=storage)) == 1


def test_the_cache_is_set_with_the_model(load):
    model = load(SMOLLM2, context=512, cache_type="q8_0", cache_ram=5).run("status")["model"]
    assert (model["cache_type"], model["cache_ram"]) == ("q8_0", 5)


@pytest.mark.parametrize("config", [{}, WORKER])
def test_a_cancel_a_timeout_and_a_close_each_end_a_task(library, load, config):
    engine, event = load("endless", config, context=131072), Event()
    with engine.start("chat", messages=HELLO) as task:
        next(name for name, _ in task if name == "text")
        task.cancel()
        task.cancel()
        library.call("poll", task.handle, -1, c.byref(event))
        assert event.status == STATUS["CANCELLED"]
    assert failure(engine, "chat", messages=HELLO, timeout=0.05).status == STATUS["TIMED_OUT"]
    with engine.start("chat", messages=HELLO) as task:
        engine.__exit__()
        with pytest.raises(LariatError) as raised:
            task.result()
        assert raised.value.details["kind"] in ("Cancelled", "Closed")


def test_a_failed_task_has_the_fields_of_its_error(load):
    error = failure(load("hello", context=256), "complete", prompt="x" * 999)
    assert (error.status, error.details["context"]) == (STATUS["CONTEXT_EXCEEDED"], 256)


def part(content):
    return {"messages": [{"role": "user", "content": [content]}]}


@pytest.mark.parametrize(
    ("method", "request_", "buffers", "named"),
    [
        ("chta", {}, [], "method"),
        ("chat", {}, [], "messages: it is missing"),
        ("chat", {"messages": HELLO, "max_tokens": 5}, [], "max_tokens: there is no such"),
        ("chat", {"messages": HELLO, "options": {"sampling": {"sed": 1}}}, [], "sampling.sed"),
        ("chat", {"messages": HELLO, "options": {"stop": [1]}}, [], "options.stop[0]"),
        ("chat", {"messages": HELLO, "options": {"max_tokens": 0}}, [], "max_tokens"),
        ("chat", {"messages": HELLO, "timeout": -1}, [], "timeout"),
        ("chat", {"messages": [{"role": "king", "content": ""}]}, [], "messages[0].role"),
        ("chat", part({"video": {}}), [], "messages[0].content[0]"),
        ("chat", part({"image": {"buffer": 1}}), [b"x"], "buffer 1 was not passed"),
        ("chat", part({"image": {"buffer": 0, "path": "a"}}), [b"x"], "either"),
        ("chat", {"messages": HELLO}, [b"x"], "buffers[0]"),
        ("transcribe", {"audio": {"buffer": 0, "sample_rate": 16000}}, [b"odd"], "floats"),
        ("set_model", {"model": {"source": "a", "thread": 1}}, [], "model.thread"),
        ("tokenize", {"text": "x" * (64 << 20)}, [], "above the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_requests_are_refused_by_name(load, method, request_, buffers, named):
    error = failure(load("hello"), method, buffers, **request_)
    assert error.status == STATUS["INVALID_INPUT"]
    assert named in str(error)


def test_bad_json_is_refused(library):
    for config in (b"", b"[]", b"{", b'{"a": "\xff"}', b'{"a":' * 100_000, b'{"limit": {}}'):
        with pytest.raises(LariatError, match="invalid (config|limit)"):
            library.create("engine_new", config)
    library.call("engine_close", library.create("engine_new", "\ufeff{}\r\n".encode()))
    with Engine(library, limits={"max_pending": 1, "close_timeout": 2.5}) as engine:
        assert engine.run("status")["model"] is None
