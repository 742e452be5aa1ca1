"""A small binding of lariat.h, as a pattern for those of other languages."""

import ctypes as c
import json
from array import array
from collections.abc import Iterator, Sequence
from typing import Any, Self

Handle = c.c_uint64
# Short, so that Python gets to see a Ctrl-C.
POLL_MS = 100


class Buffer(c.Structure):
    _fields_ = (("data", c.c_char_p), ("length", c.c_size_t))


class Event(c.Structure):
    _fields_ = (
        ("kind", c.c_int32),
        ("status", c.c_int32),
        ("json", c.c_char_p),
        ("text", c.c_void_p),
        ("text_length", c.c_size_t),
        ("samples", c.POINTER(c.c_float)),
        ("sample_count", c.c_size_t),
        ("sample_rate", c.c_uint32),
    )


SIGNATURES: dict[str, list[Any]] = {
    "engine_new": [c.c_char_p, c.POINTER(Handle)],
    "engine_close": [Handle],
    "engine_free": [Handle],
    "session_new": [Handle, c.c_char_p, c.POINTER(Handle)],
    "session_free": [Handle],
    "start": [Handle, c.c_char_p, c.c_char_p, c.POINTER(Buffer), c.c_size_t, c.POINTER(Handle)],
    "manage": [c.c_char_p, c.c_char_p, c.POINTER(Handle)],
    "talk": [Handle, Handle, Handle, c.c_char_p, c.c_void_p, c.c_size_t, c.POINTER(Handle)],
    "poll": [Handle, c.c_int32, c.POINTER(Event)],
    "task_watch": [Handle, c.c_void_p, c.c_void_p],
    "cancel": [Handle],
    "push_audio": [Handle, c.c_void_p, c.c_size_t],
    "end_audio": [Handle],
    "pull_audio": [Handle, c.c_void_p, c.c_size_t, c.POINTER(c.c_size_t)],
    "control": [Handle, c.c_char_p, c.c_char_p],
    "push_text": [Handle, c.c_char_p],
    "end_text": [Handle],
    "task_free": [Handle],
}


class LariatError(Exception):
    """A call or a task that failed. A task's error also has its JSON fields."""

    def __init__(self, status: int, message: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.status, self.details = status, details or {}


class Library:
    def __init__(self, path: str) -> None:
        self.raw = c.CDLL(path)
        self.raw.lariat_last_error.restype = c.c_char_p
        for name, arguments in SIGNATURES.items():
            getattr(self.raw, f"lariat_{name}").argtypes = arguments

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.raw, f"lariat_{name}")(*arguments):
            raise LariatError(status, self.raw.lariat_last_error().decode())

    def create(self, name: str, *arguments: object) -> int:
        handle = Handle()
        self.call(name, *arguments, c.byref(handle))
        return handle.value

    def manage(self, method: str, **request: object) -> Any:
        handle = self.create("manage", method.encode(), json.dumps(request).encode())
        with Task(self, handle) as task:
            return task.result()


class Task:
    """Iterate for (name, value) pairs, of which "done" is the last. A failure is raised."""

    def __init__(self, library: Library, handle: int) -> None:
        self.library, self.handle = library, handle

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        event, name = Event(), ""
        while name != "done":
            self.library.call("poll", self.handle, POLL_MS, c.byref(event))
            if not event.json:
                continue
            [(name, value)] = json.loads(event.json).items()
            if name == "failed":
                raise LariatError(event.status, value["message"], value)
            if name == "audio":
                value["samples"] = array("f", c.string_at(event.samples, 4 * event.sample_count))
            yield name, value

    def result(self) -> Any:
        return dict(self)["done"]

    def cancel(self) -> None:
        self.library.call("cancel", self.handle)

    def push_audio(self, samples: "array[float]") -> None:
        self.library.call("push_audio", self.handle, *samples.buffer_info())

    def end_audio(self) -> None:
        self.library.call("end_audio", self.handle)

    def pull_audio(self, samples: "array[float]") -> int:
        """Fills the array, and returns how many of its samples are speech."""
        speech = c.c_size_t()
        self.library.call("pull_audio", self.handle, *samples.buffer_info(), c.byref(speech))
        return speech.value

    def control(self, method: str, **request: object) -> None:
        self.library.call("control", self.handle, method.encode(), json.dumps(request).encode())

    def push_text(self, piece: str) -> None:
        self.library.call("push_text", self.handle, piece.encode())

    def end_text(self) -> None:
        self.library.call("end_text", self.handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.library.call("task_free", self.handle)


class Engine:
    def __init__(self, library: Library, **config: object) -> None:
        self.library = library
        self.handle = library.create("engine_new", json.dumps(config).encode())

    def start(self, method: str, buffers: Sequence[bytes] = (), **request: object) -> Task:
        passed = (Buffer * len(buffers))(*(Buffer(data, len(data)) for data in buffers))
        arguments = (method.encode(), json.dumps(request).encode(), passed, len(buffers))
        return Task(self.library, self.library.create("start", self.handle, *arguments))

    def talk(self, recognizer: Self, voice: Self, **request: object) -> Task:
        """Starts a spoken conversation in which this engine writes the replies."""
        arguments = (recognizer.handle, self.handle, voice.handle, json.dumps(request).encode())
        return Task(self.library, self.library.create("talk", *arguments, None, 0))

    def run(self, method: str, buffers: Sequence[bytes] = (), **request: object) -> Any:
        with self.start(method, buffers, **request) as task:
            return task.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.library.call("engine_close", self.handle)
