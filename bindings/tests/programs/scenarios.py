"""Acts out the scenario that is named, and prints what came of it."""

import asyncio
import json
import math
import os
import signal
import sys
import threading
import time
import warnings
from pathlib import Path
from typing import Literal

import lariat
import numpy as np
from lariat import Engine
from pydantic import BaseModel

SMOL = "hf://HuggingFaceTB/SmolLM2-135M-Instruct"
PIPER = "hf://rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
WHISPER = "hf://openai/whisper-base"
PARIS = "What is the capital of France?"
FIXTURES = Path(os.environ["FIXTURES"])


def load(source, **options):
    source = source if "/" in str(source) else Path(os.environ["MODELS"], f"{source}.gguf")
    return Engine.load(source, threads=1, **options)


def endless(**options):
    return load("endless", context=131072, **options)


def failure(work):
    try:
        work()
    except lariat.LariatError as error:
        return error


def kind(error):
    return type(error).__name__.removesuffix("Error")


def roles(chat):
    return "".join(message["role"][0] for message in chat.history)


def stream(*_):
    with load(SMOL) as engine:
        task = engine.chat(PARIS, temperature=0)
        pieces, reply = list(task.text()), task.result()
        return {
            "has_paris": "Paris" in reply.text,
            "pieces_join": len(pieces) > 3 and "".join(pieces) == reply.text,
            "finish": reply.finish_reason,
            "counted": engine.count_tokens(PARIS).result() == reply.usage.prompt_tokens,
        }


def cancel_in_prefill(*_):
    with endless() as engine:
        worker, task = engine.status.worker_pid, engine.chat("x" * 100_000)
        assert next(iter(task)).progress.stage == "prefill"
        task.cancel()
        error, after = kind(failure(task.result)), engine.chat("hi", max_tokens=2).result()
        return {
            "error": error,
            "same_worker": engine.status.worker_pid == worker,
            "next": after.text,
        }


def leave_a_stream(*_):
    with endless() as engine:
        with engine.chat("hi") as task:
            next(task.text())
        late = failure(engine.chat("hi", timeout=0.05).result)
        return {"error": kind(failure(task.result)), "timed_out": kind(late) == "TimedOut"}


def tools(*_):
    cities = []

    def get_weather(city: Literal["Paris"]) -> str:
        """Gives the weather in a city."""
        cities.append(city)
        if cities[1:]:
            raise LookupError("no data")
        return f"It is 23 degrees in {city}."

    with load(SMOL) as engine:
        chats = [
            engine.session(tools=[get_weather], temperature=0, max_tokens=60) for _ in range(2)
        ]
        turns = [
            it.send("What is the weather in Paris?", tool_choice={"named": "get_weather"})
            for it in chats
        ]
        reply = turns[0].result()
        failed = next(event for event in turns[1] if event.type == "tool_result").tool_result
        return {
            "city": cities[0],
            "roles": roles(chats[0]),
            "has_result": "23" in reply.text,
            "failure": failed["content"],
        }


def calls_without_handlers(*_):
    class get_weather(BaseModel):
        city: str

    with load("plain_caller") as engine:
        chat = engine.session(tools=[get_weather])
        reply = chat.send("hi").result()
        results = [
            {"role": "tool", "tool_call_id": it.id, "content": "Sun"} for it in reply.tool_calls
        ]
        engine.chat(chat.history + results, tools=[get_weather]).result()
        cities = [json.loads(call.arguments)["city"] for call in reply.tool_calls]
        return {"cities": cities, "finish": reply.finish_reason}


def typed(*_):
    class Person(BaseModel):
        name: str
        age: int

    with load(SMOL) as engine:
        ask = "Maria is 31 years old. Give her name and age."
        person = engine.extract(ask, Person, temperature=0, max_tokens=100).result()
        cut = failure(engine.extract(ask, Person, max_tokens=2).result)
        return {"name": person.name, "age": person.age, "cut": kind(cut)}


def saved_chat(_, folder):
    with load("hello") as engine:
        chat, later = engine.session(system="Be brief."), engine.session()
        chat.send("hi").result()
        chat.save(Path(folder, "é.chat")).result()
        restored = later.restore(Path(folder, "é.chat")).result()
        report = {
            "roles": roles(later),
            "same": later.history == chat.history,
            "cached": restored.cached_tokens > 0,
        }
        picture = (FIXTURES / "images/hotel.png").read_bytes()
        later.history = [{"role": "user", "content": [lariat.Image(picture), "What?"]}]
        return report | {"image_bytes": later.history[0]["content"][0].source == picture}


def embed(*_):
    with load("hf://sentence-transformers/all-MiniLM-L6-v2") as engine:
        vectors = engine.embed(["A cat sleeps.", "A kitten is napping."]).result().vectors
        engine.set_model("hf://cross-encoder/ms-marco-MiniLM-L6-v2", threads=1).result()
        ranking = engine.rerank(
            PARIS, ["Bananas are yellow.", "Paris is the capital of France."]
        ).result()
        engine.set_model(FIXTURES / "encoders/laya", threads=1).result()
        decided = engine.decide(
            "Hi", {"is_kind": {"type": "noul", "instructions": "Kind?"}}
        ).result()
    near = bool(vectors[0] @ vectors[1] > 0.5)
    return {
        "shape": vectors.shape,
        "near": near,
        "best": ranking.hits[0].index,
        "answer": decided.answers["is_kind"].type,
    }


def speak_and_transcribe(*_):
    with load(PIPER) as voice, load(WHISPER) as ears:
        heard = ears.transcribe(voice.synthesize(PARIS, seed=1).result().audio).result()
        speech = voice.speak_live(seed=1)
        for piece in ("What is the cap", "ital of France?"):
            speech.push(piece)
        speech.end()
        sounds = [event.audio for event in speech if event.type == "audio"]
        live = ears.transcribe_live(sounds[0].sample_rate)
        for sound in sounds:
            live.push((sound.samples * 32767).astype(np.int16))
        live.end()
        cue = f"\n{PARIS}\n" in lariat.subtitles(heard)
        return {
            "heard": heard.text,
            "live": live.result().text,
            "cue": cue,
            "words": len(heard.segments[0].words),
        }


def talk(*_):
    with load(PIPER) as voice, load(WHISPER) as ears, load("hello") as engine:
        question, chat = (
            voice.synthesize(PARIS, seed=1).result().audio,
            engine.session(system="Hi."),
        )
        session, spoken, is_over = (
            chat.talk(ears, voice, question.sample_rate),
            [],
            threading.Event(),
        )

        def play():
            while not is_over.wait(0.005):
                spoken.append(session.pull(np.empty(2400, np.float32)))

        threading.Thread(target=play, daemon=True).start()
        session.push(question.samples)
        session.end()
        events = {event.type: event for event in session}
        is_over.set()
        return {
            "heard": events["transcript"].transcript.text,
            "outcome": events["reply_ended"].reply_ended.outcome,
            "spoke": sum(spoken) > 5000,
            "roles": roles(chat),
        }


def killed_worker(*_):
    with endless() as engine:
        task = engine.chat("hi")
        next(task.text())
        os.kill(engine.status.worker_pid, signal.SIGKILL)
        error = failure(task.result)
        return {
            "error": kind(error),
            "signal": error.signal,
            "next": engine.chat("hi", max_tokens=2).result().text,
        }


def double_close(*_):
    with endless() as engine:
        task = engine.chat("hi")
        engine.close()
        engine.close()
    running = kind(failure(task.result)) in ("Closed", "Cancelled") and "Closed or Cancelled"
    return {
        "running": running,
        "after": kind(failure(engine.chat("hi").result)),
        "health": engine.status.health,
    }


def errors(*_):
    with load("hello", context=512) as engine:
        assert "heat" in str(failure(lambda: engine.chat("hi", heat=1).result()))
        engine.chat("hi", logit_bias=[(65, -math.inf)]).result()
        long = failure(engine.chat("x" * 600).result)
        return {
            "field": failure(engine.chat("hi", top_p=2).result).field,
            "tokens_above_context": long.tokens > long.context == 512,
            "missing": kind(failure(lambda: load("./missing.gguf"))),
            "nan": kind(failure(lambda: engine.chat("hi", temperature=math.nan).result()))
            == "InvalidInput",
        }


def download(files, folder):
    storage, stages = {"home": Path(folder), "hub_cache": Path(folder, "hub")}, {}
    source = f"{files}/hello.gguf"
    load(
        source, storage=storage, on_progress=lambda progress: stages.update({progress.stage: 0})
    ).close()
    listed = lariat.models.list(storage=storage).result()
    return {
        "stages": list(stages),
        "listed": len(listed),
        "freed": lariat.models.remove(source, storage=storage).result() > 0,
    }


def exit_with_work(isolation):
    global running
    running = endless(isolation=isolation).chat("hi")
    return {"began": bool(next(running.text()))}


def ctrl_c():
    ticks = []

    def interrupt_later():
        for _ in range(20):
            ticks.append(time.sleep(0.001))
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    with endless() as engine:
        task = engine.chat("x" * 100_000)
        try:
            threading.Thread(target=interrupt_later).start()
            task.result()
        except KeyboardInterrupt:
            return {
                "raised": "KeyboardInterrupt",
                "error": kind(failure(task.result)),
                "other_thread_ran": len(ticks) == 20,
            }


async def _with_asyncio():
    model = Path(os.environ["MODELS"])
    began, ended = asyncio.Event(), asyncio.Event()

    async def get_weather(city: str) -> str:
        began.set()
        try:
            return await asyncio.Future()
        finally:
            ended.set()

    async with await Engine.aload(model / "endless.gguf", threads=1) as engine:
        replies = await asyncio.gather(*(engine.chat("hi", max_tokens=2) for _ in range(7)))
        pieces = [piece async for piece in engine.chat("hi", max_tokens=2).atext()]
        await engine.set_model(model / "plain_caller.gguf", threads=1)
        turn = engine.session(tools=[get_weather]).send("hi")
        waiting = asyncio.ensure_future(turn)
        await began.wait()
        waiting.cancel()
        await ended.wait()
        [error] = await asyncio.gather(turn, return_exceptions=True)
    return {
        "texts": [it.text for it in replies] + ["".join(pieces)],
        "error": kind(error),
        "tool_was_cancelled": waiting.cancelled(),
    }


def with_asyncio():
    return asyncio.run(_with_asyncio())


def fork():
    warnings.simplefilter("ignore", DeprecationWarning)
    engine = endless()
    if not (child := os.fork()):
        sys.exit(kind(failure(lambda: engine.chat("hi"))) != "Closed")
    return {"child": os.waitpid(child, 0)[1], "next": engine.chat("hi", max_tokens=2).result().text}


print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
