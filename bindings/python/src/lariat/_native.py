"""The C ABI. ctypes lets go of the GIL for each call."""

from __future__ import annotations

import ctypes
import functools
import json
import os
import weakref
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

from . import errors
from ._files import LIBRARY


class Buffer(ctypes.Structure):
    _fields_ = (("data", c_char_p), ("length", c_size_t))


class Event(ctypes.Structure):
    _fields_ = (
        ("kind", c_int32),
        ("status", c_int32),
        ("json", c_char_p),
        ("text", c_void_p),
        ("text_length", c_size_t),
        ("samples", c_void_p),
        ("sample_count", c_size_t),
        ("sample_rate", c_uint32),
    )


Wake = ctypes.CFUNCTYPE(None, c_void_p)
_NEW = POINTER(c_uint64)
_REQUEST = (c_char_p, POINTER(Buffer), c_size_t, _NEW)
_ARGUMENTS: dict[str, Sequence[Any]] = {
    "cancel": (c_uint64,),
    "engine_free": (c_uint64,),
    "engine_new": (c_char_p, _NEW),
    "manage": (c_char_p, c_char_p, _NEW),
    "poll": (c_uint64, c_int32, POINTER(Event)),
    "pull_audio": (c_uint64, c_void_p, c_size_t, POINTER(c_size_t)),
    "session_free": (c_uint64,),
    "session_new": (c_uint64, c_char_p, _NEW),
    "start": (c_uint64, c_char_p, *_REQUEST),
    "talk": (c_uint64, c_uint64, c_uint64, *_REQUEST),
    "task_free": (c_uint64,),
    "task_watch": (c_uint64, Wake, c_void_p),
}


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(LIBRARY))
    for name, arguments in _ARGUMENTS.items():
        getattr(library, f"lariat_{name}").argtypes = arguments
    library.lariat_last_error.restype = library.lariat_last_error_json.restype = c_char_p
    return library


def error_of(failure: dict[str, Any]) -> errors.LariatError:
    kind = getattr(errors, f"{failure['kind']}Error", errors.LariatError)
    error = kind(failure["message"])
    vars(error).update({key: it for key, it in failure.items() if key not in ("kind", "message")})
    return error


def invalid(field: str, reason: str) -> errors.LariatError:
    message = f"invalid {field}: {reason}"
    return error_of({"kind": "InvalidInput", "message": message, "field": field, "reason": reason})


def call(function: str, *arguments: object) -> None:
    library = _library()
    if getattr(library, f"lariat_{function}")(*arguments):
        if details := library.lariat_last_error_json():
            raise error_of(json.loads(details)["failed"])
        raise errors.LariatError(library.lariat_last_error().decode())


def array_of(buffers: Sequence[bytes]) -> tuple[ctypes.Array[Buffer], int]:
    return (Buffer * len(buffers))(*(Buffer(it, len(it)) for it in buffers)), len(buffers)


class Handle:
    """An engine, a session or a task. It is freed with this object, or when the program ends."""

    def __init__(self, kind: str, function: str, *arguments: object) -> None:
        made = c_uint64()
        call(function, *arguments, byref(made))
        self._number, self._process = made.value, os.getpid()
        self.free = weakref.finalize(self, _free, kind, made.value, self._process)

    @property
    def number(self) -> int:
        # Its threads stayed in the parent, so a request would wait for ever.
        if os.getpid() != self._process:
            raise errors.ClosedError(
                "an engine cannot be used across a fork; load one in the child"
            )
        return self._number


def _free(kind: str, number: int, process: int) -> None:
    if os.getpid() == process:
        # It is refused only at an exit while a daemon thread polls, and then the exit frees it.
        getattr(_library(), f"lariat_{kind}_free")(number)
