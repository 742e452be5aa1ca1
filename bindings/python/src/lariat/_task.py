"""One request under way, for blocking code and for asyncio."""

from __future__ import annotations

import asyncio
import contextlib
import ctypes
import inspect
import json
import weakref
from collections.abc import AsyncIterator, Callable, Generator, Iterator, Mapping
from typing import Any, Generic, Self, TypeVar

import numpy as np

from . import _native, _request, _results
from ._native import Handle
from ._tools import text_of
from ._values import Audio
from .errors import CancelledError
from .types import Event, TextEvent

T = TypeVar("T")
Handlers = Mapping[str, Callable[[dict[str, Any]], object]]

# An event ends a wait at once. Python sees Ctrl-C only between waits, so they are short.
_WAIT_MS = 50
_watched: weakref.WeakValueDictionary[int, _Signal] = weakref.WeakValueDictionary()


class _Signal:
    """Carries a wake-up from Lariat's thread to an event loop."""

    def __init__(self) -> None:
        self.loop, self.event = asyncio.get_running_loop(), asyncio.Event()


def _pass_on(number: int) -> None:
    if signal := _watched.get(number):
        # The loop may have been closed.
        with contextlib.suppress(RuntimeError):
            signal.loop.call_soon_threadsafe(signal.event.set)


_wake = _native.Wake(_pass_on)


def start(target: Handle, method: str, request: _request.Request, **fields: object) -> Handle:
    text, buffers = _request.encode(fields), _native.array_of(request.buffers)
    return Handle("task", "start", target.number, method.encode(), text, *buffers)


class Task(Generic[T]):
    """A request that has started. Iterate it for its events, and call `result` or await it.

    Ctrl-C while you wait for it cancels it. So does cancelling the coroutine that waits, leaving a
    `with` block of it, or dropping it.
    """

    def __init__(
        self,
        handle: Handle,
        convert: Callable[[Any], T],
        owner: object = None,
        handlers: Handlers | None = None,
    ) -> None:
        self._handle, self._convert, self._handlers = handle, convert, handlers or {}
        # An engine that is dropped closes, which would end this.
        self._owner = owner
        self._outcome: tuple[str, Any] | None = None
        self._result: list[T] = []
        self._running_tools: set[asyncio.Task[None]] = set()

    def cancel(self) -> None:
        """Stops the work, from any thread. The task then fails with `CancelledError`."""
        _native.call("cancel", self._handle.number)

    def result(self) -> T:
        """Waits for the end, skipping the events that have not been read."""
        for _ in self:
            pass
        return self._ended()

    def __await__(self) -> Generator[Any, None, T]:
        return self._wait().__await__()

    def __iter__(self) -> Iterator[Event]:
        """The events. If the task fails, the loop raises its error."""
        while self._outcome is None:
            with self._cancelling():
                name, value = self._poll(_WAIT_MS)
                if name == "tool_request":
                    self._run_tool(value)
            if name == "event":
                yield value
        self._ended()

    async def __aiter__(self) -> AsyncIterator[Event]:
        signal = _watched[self._handle.number] = _Signal()
        _native.call("task_watch", self._handle.number, _wake, self._handle.number)
        while self._outcome is None:
            with self._cancelling():
                signal.event.clear()
                name, value = self._poll(0)
                if name == "tool_request":
                    running = asyncio.ensure_future(self._run_tool_later(value))
                    self._running_tools.add(running)
                    running.add_done_callback(self._running_tools.discard)
                elif name == "none":
                    await signal.event.wait()
            if name == "event":
                yield value
        self._ended()

    def text(self) -> Iterator[str]:
        """The pieces of the reply's text."""
        return (event.text for event in self if isinstance(event, TextEvent))

    def atext(self) -> AsyncIterator[str]:
        """The same, for `async for`."""
        return (event.text async for event in self if isinstance(event, TextEvent))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    async def _wait(self) -> T:
        async for _ in self:
            pass
        return self._ended()

    @contextlib.contextmanager
    def _cancelling(self) -> Iterator[None]:
        try:
            yield
        except (KeyboardInterrupt, SystemExit, asyncio.CancelledError):
            self.cancel()
            self._stop_tools()
            raise

    def _poll(self, wait_ms: int) -> tuple[str, Any]:
        event = _native.Event()
        _native.call("poll", self._handle.number, wait_ms, ctypes.byref(event))
        if not event.kind:
            return "none", None
        [(name, value)] = json.loads(event.json).items()
        if name in ("done", "failed"):
            self._outcome = (name, value)
            self._stop_tools()
        if name in ("done", "failed", "tool_request"):
            return name, value
        if name == "audio":
            content = bytearray(ctypes.string_at(event.samples or 0, 4 * event.sample_count))
            value = Audio(np.frombuffer(content, np.float32), event.sample_rate)
        return "event", self._see(_results.event(name, value))

    def _see(self, event: Event) -> Event:
        return event

    def _ended(self) -> T:
        name, value = self._outcome or ("", None)
        if name != "done":
            raise _native.error_of(value) if value else CancelledError()
        self._result = self._result or [self._convert(value)]
        return self._result[0]

    def _control(
        self, method: str, request: _request.Request | None = None, **fields: object
    ) -> Task[None]:
        return Task(
            start(self._handle, method, request or _request.Request(), **fields), lambda _: None
        )

    def _call(self, call: Any) -> object:
        return self._handlers[call["name"]](json.loads(call["arguments"].strip() or "{}"))

    def _run_tool(self, call: Any) -> None:
        async def wait(result: Any) -> object:
            return await result

        with self._answering(call) as answer:
            result = self._call(call)
            answer(asyncio.run(wait(result)) if inspect.isawaitable(result) else result)

    async def _run_tool_later(self, call: Any) -> None:
        with self._answering(call) as answer:
            result = await asyncio.to_thread(self._call, call)
            answer(await result if inspect.isawaitable(result) else result)

    @contextlib.contextmanager
    def _answering(self, call: Any) -> Iterator[Callable[[object], object]]:
        """A handler's exception is the model's to deal with, so it goes back as the result."""
        try:
            yield lambda result: self._control(
                "tool_result", id=call["id"], content=text_of(result)
            )
        except Exception as error:  # noqa: BLE001
            cause = str(error) or type(error).__name__
            self._control("tool_result", id=call["id"], content=cause, is_error=True)

    def _stop_tools(self) -> None:
        for running in self._running_tools:
            running.cancel()


def typed(
    handle: Handle, kind: Any, owner: object = None, handlers: Handlers | None = None
) -> Task[Any]:
    return Task(handle, lambda value: _results.decode(kind, value), owner, handlers)
