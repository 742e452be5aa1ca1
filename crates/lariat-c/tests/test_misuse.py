"""Calls that would be undefined behaviour in most C libraries."""

import ctypes as c
import threading
import time

import pytest
from built import ASR, HEADER, STATUS
from lariat import SIGNATURES, Buffer, Engine, Event, Handle, LariatError

MISUSE = STATUS["MISUSE"]


def refusal(call, *arguments):
    with pytest.raises(LariatError) as raised:
        call(*arguments)
    return raised.value.status, str(raised.value)


def test_each_null_argument_is_refused(library):
    assert HEADER.count("\nLariatStatus lariat_") == len(SIGNATURES)
    with Engine(library) as engine, engine.start("status") as task:
        out, one = c.byref(Handle()), (Buffer * 1)(Buffer(b"x", 1))
        good = {
            "engine_new": [b"{}", out],
            "engine_close": [engine.handle],
            "engine_free": [engine.handle],
            "session_new": [engine.handle, b"{}", out],
            "session_free": [library.create("session_new", engine.handle, b"{}")],
            "talk": [*[engine.handle] * 3, b'{"sample_rate": 16000}', one, c.c_size_t(1), out],
            "task_watch": [task.handle, None, None],
            "pull_audio": [task.handle, (c.c_float * 1)(), c.c_size_t(1), c.byref(c.c_size_t())],
            "control": [task.handle, b"interrupt", b"{}"],
            "start": [engine.handle, b"status", b"{}", one, c.c_size_t(1), out],
            "manage": [b"list", b"{}", out],
            "poll": [task.handle, c.c_int32(0), c.byref(Event())],
            "cancel": [task.handle],
            "push_audio": [task.handle, (c.c_float * 1)(), c.c_size_t(1)],
            "end_audio": [task.handle],
            "push_text": [task.handle, b"Hi"],
            "end_text": [task.handle],
            "task_free": [task.handle],
        }
        for name in SIGNATURES:
            for place, argument in enumerate(good[name]):
                if argument is None or isinstance(argument, c.c_size_t | c.c_int32):
                    continue
                arguments = good[name].copy()
                arguments[place] = 0 if isinstance(argument, int) else None
                status, message = refusal(library.call, name, *arguments)
                assert status == MISUSE
                assert message.endswith("is null") or message.startswith("0 is not the handle")


def test_a_failed_start_leaves_no_handle(library):
    with Engine(library) as engine:
        for buffer in (Buffer(None, 4), Buffer(b"x", -1)):
            task = Handle(77)
            arguments = (engine.handle, b"status", b"{}", c.byref(buffer), 1, c.byref(task))
            assert (library.raw.lariat_start(*arguments), task.value) == (MISUSE, 0)


def test_repeated_calls_and_swapped_handles_are_refused(library):
    with Engine(library) as engine, engine.start("status") as task:
        assert refusal(library.call, "engine_close", task.handle)[0] == MISUSE
        assert refusal(library.call, "task_free", engine.handle)[0] == MISUSE
        assert refusal(task.end_audio)[0] == MISUSE
        assert task.result()["health"] == "stopped"
        assert refusal(task.result) == (MISUSE, "the task's end has already been polled")
    for late in (engine.__exit__, task.__exit__, task.cancel, task.result):
        assert refusal(late)[0] == MISUSE
    assert refusal(engine.start, "status")[0] == MISUSE


def test_a_task_that_is_being_polled_can_be_cancelled_but_not_freed(library, load):
    task, event = load(**ASR).start("transcribe_live", sample_rate=16_000), Event()

    def wait_for_audio():
        while library.raw.lariat_poll(task.handle, -1, c.byref(event)) == MISUSE:
            pass

    poller = threading.Thread(target=wait_for_audio)
    poller.start()
    while library.raw.lariat_poll(task.handle, 0, c.byref(Event())) != MISUSE:
        time.sleep(0.01)
    assert refusal(task.__exit__) == (MISUSE, "another thread is polling the task")
    task.cancel()
    poller.join()
    assert event.status == STATUS["CANCELLED"]
    task.__exit__()


def test_of_racing_closes_and_frees_exactly_one_works(library):
    def race(function, handle):
        statuses, start = [], threading.Barrier(4)

        def call():
            start.wait()
            statuses.append(function(handle))

        threads = [threading.Thread(target=call) for _ in range(4)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        assert sorted(statuses) == [0, MISUSE, MISUSE, MISUSE]

    for _ in range(50):
        engine = Engine(library)
        race(library.raw.lariat_task_free, engine.start("status").handle)
        race(library.raw.lariat_engine_close, engine.handle)


def test_each_thread_has_its_own_last_error(library):
    refusal(library.call, "cancel", 0)
    seen = []
    other = threading.Thread(target=lambda: seen.append(library.raw.lariat_last_error()))
    other.start()
    other.join()
    assert seen == [b""]
