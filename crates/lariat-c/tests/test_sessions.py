"""What a binding needs: sessions, a wake-up in place of polling, and calls that never wait."""

import ctypes as c
import json
import threading

import pytest
from built import STATUS
from lariat import Event, LariatError, Task

HELLO = [{"role": "user", "content": "Hello"}]
Wake = c.CFUNCTYPE(None, c.c_void_p)


def new_session(engine, **config):
    return engine.library.create("session_new", engine.handle, json.dumps(config).encode())


def start(library, session, method, **request):
    arguments = (method.encode(), json.dumps(request).encode(), None, 0)
    return Task(library, library.create("start", session, *arguments))


def run(library, session, method, **request):
    with start(library, session, method, **request) as task:
        return task.result()


def test_a_session_keeps_its_history_and_restores_it(library, load, tmp_path):
    engine, path = load("hello"), str(tmp_path / "chat")
    first, second = new_session(engine), new_session(engine)
    for _ in range(2):
        assert run(library, first, "send", messages=HELLO)["text"] == "Hello there!"
    history = run(library, first, "history")
    assert [it["role"] for it in history] == ["user", "assistant"] * 2
    assert run(library, first, "save", path=path) > 0
    run(library, second, "restore", path=path)
    assert run(library, second, "history") == history

    for session in (first, second):
        library.call("session_free", session)
    with pytest.raises(LariatError) as raised:
        library.call("session_free", first)
    assert raised.value.status == STATUS["MISUSE"]


def test_a_turn_waits_for_the_apps_tools(library, load):
    schema = {"type": "object", "properties": {"city": {"type": "string"}}}
    tool = {"name": "get_weather", "description": "", "parameters": schema}
    session = new_session(load("caller"), tools=[tool], tool_rounds=1)
    # This model asks again after every result.
    with (
        start(library, session, "send", messages=HELLO) as task,
        pytest.raises(LariatError, match="still wanted tools"),
    ):
        for name, value in task:
            if name == "tool_request":
                city = json.loads(value["arguments"])["city"]
                task.control("tool_result", id=value["id"], content=f"mild in {city}")
    results = [it["content"] for it in run(library, session, "history") if it["role"] == "tool"]
    assert results[:2] == [[{"text": "mild in Paris"}], [{"text": "mild in Rome"}]]
    library.call("session_free", session)


def test_a_watched_task_needs_no_waiting_poll(library, load):
    woken, event, names = threading.Semaphore(0), Event(), []
    wake = Wake(lambda _: woken.release())
    with load("hello").start("chat", messages=HELLO) as task:
        library.call("task_watch", task.handle, wake, None)
        while "done" not in names:
            library.call("poll", task.handle, 0, c.byref(event))
            if event.json:
                names += json.loads(event.json)
            else:
                assert woken.acquire(timeout=60)
    assert names.count("text") == 3
