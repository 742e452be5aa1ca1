"""A conversation that keeps its own history and runs its own tools."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from typing_extensions import Unpack

from . import _native, _request
from ._live import VoiceSession
from ._native import Handle
from ._request import Request
from ._task import Task, start, typed
from ._tools import tool_of
from ._values import AudioLike, Message, Messages, StrPath
from .types import Reply, Restored, TextOptions, VoiceSessionOptions

if TYPE_CHECKING:
    from ._engine import Engine


class Session:
    """A conversation with an engine's model. `Engine.session` makes one."""

    def __init__(self, engine: Engine, tool_rounds: int | None, options: TextOptions) -> None:
        tools = [tool_of(tool) for tool in options.get("tools", [])]
        self._engine = engine
        self._handlers = {tool.name: tool.handler for tool in tools if tool.handler}
        self._options = {**options, "tools": [tool for tool in tools if not tool.handler]}
        config = {
            "options": _request.options(self._options),
            "tools": _request.describe(tool for tool in tools if tool.handler),
            "tool_rounds": tool_rounds,
        }
        self._handle = Handle(
            "session", "session_new", engine._handle.number, _request.encode(config)
        )

    def send(
        self, messages: Messages, *, timeout: float | None = None, **options: Unpack[TextOptions]
    ) -> Task[Reply]:
        """Adds messages and gets the reply. Tools run while the task is read or waited for.

        The options hold for this turn, on top of the session's.
        """
        if any(tool_of(tool).handler for tool in options.get("tools", [])):
            raise _native.invalid("tools", "give those that have handlers to `Engine.session`")
        request = Request()
        merged = _request.options({**self._options, **options})
        said = request.messages(messages)
        return self._start("send", Reply, request, messages=said, options=merged, timeout=timeout)

    @property
    def history(self) -> list[Message]:
        """A copy of the messages of the finished turns. Assign to it to edit them or start over."""
        history: list[Message] = self._start("history", list[Message], Request()).result()
        return history

    @history.setter
    def history(self, messages: list[Message]) -> None:
        request = Request()
        self._start("set_history", None, request, messages=request.messages(messages)).result()

    def save(self, path: StrPath) -> Task[int]:
        """Writes the history and its KV cache to a file. Ends with the tokens of cache saved."""
        return self._start("save", int, Request(), path=path)

    def restore(self, path: StrPath) -> Task[Restored]:
        """Replaces the history with that of a saved chat."""
        return self._start("restore", Restored, Request(), path=path)

    def talk(
        self,
        recognizer: Engine,
        voice: Engine,
        sample_rate: int,
        *,
        speaker: AudioLike | None = None,
        **options: Unpack[VoiceSessionOptions],
    ) -> VoiceSession:
        """Carries this conversation on aloud, with a microphone of this rate."""
        request = Request()
        fields = {"sample_rate": sample_rate, "speaker": request.media(speaker)}
        text = _request.encode(fields | {"options": _request.options(options)})
        models = (recognizer._handle.number, self._handle.number, voice._handle.number)
        handle = Handle("task", "talk", *models, text, *_native.array_of(request.buffers))
        return VoiceSession(handle, lambda _: None, (self, recognizer, voice), self._handlers)

    def _start(self, method: str, kind: Any, request: Request, **fields: object) -> Task[Any]:
        return typed(start(self._handle, method, request, **fields), kind, self, self._handlers)
