"""One loaded model, and the jobs that it can be given."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Self, TypeVar

from typing_extensions import Unpack

from . import _native, _request, _results
from . import types as t
from ._files import EXECUTABLE
from ._live import LiveSpeech, LiveTranscription, Synthesis
from ._native import Handle
from ._request import Request
from ._session import Session
from ._task import Task, start, typed
from ._tools import adapter_of, schema_of
from ._values import AudioLike, Messages, StrPath
from .errors import InferenceError

T = TypeVar("T")
Isolation = Literal["process", "thread"]
Seconds = float | None


class LoadOptions(t.ModelConfig, total=False):
    """The settings of a model, and those of its engine."""

    isolation: Isolation
    storage: t.Storage
    limits: t.Limits
    timeout: float
    on_progress: Callable[[t.Progress], object]
    """Told how far the download, the import and the load have come."""


class Engine:
    """One model. Any thread or event loop may use it. Each job returns at once, with a `Task`."""

    def __init__(
        self,
        *,
        isolation: Isolation | None = None,
        storage: t.Storage | None = None,
        limits: t.Limits | None = None,
    ) -> None:
        """An engine with no model. Native code runs in a process of its own."""
        isolation = isolation or "process"
        if isolation not in ("process", "thread"):
            raise _native.invalid("isolation", "it must be 'process' or 'thread'")
        worker = EXECUTABLE if isolation == "process" else None
        config = {"worker_executable": worker, "storage": storage, "limits": limits}
        self._handle = Handle("engine", "engine_new", _request.encode(config))

    @classmethod
    def load(cls, source: StrPath, **options: Unpack[LoadOptions]) -> Self:
        """Downloads a model if need be, and waits until it is loaded."""
        engine, loading = cls._begin(source, dict(options))
        try:
            for event in loading:
                _report(event, options)
        except BaseException:
            engine._start("close", None)
            raise
        return engine

    @classmethod
    async def aload(cls, source: StrPath, **options: Unpack[LoadOptions]) -> Self:
        """The same, for asyncio."""
        engine, loading = cls._begin(source, dict(options))
        try:
            async for event in loading:
                _report(event, options)
        except BaseException:
            engine._start("close", None)
            raise
        return engine

    @classmethod
    def _begin(cls, source: StrPath, options: dict[str, Any]) -> tuple[Self, Task[None]]:
        options.pop("on_progress", None)
        engine = cls(**{it: options.pop(it, None) for it in ("isolation", "storage", "limits")})
        return engine, engine.set_model(source, **options)

    def close(self) -> None:
        """Cancels the work and frees the model, and waits for that. It can be called again."""
        self._start("close", None).result()

    async def aclose(self) -> None:
        await self._start("close", None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    @property
    def status(self) -> t.Status:
        """Its health, its model with what that can do, and its worker's process id."""
        status: t.Status = self._start("status", t.Status).result()
        return status

    def set_model(
        self, source: StrPath, *, timeout: Seconds = None, **model: Unpack[t.ModelConfig]
    ) -> Task[None]:
        """Loads a model, in place of the one that it has."""
        return self._start("set_model", None, model={"source": source, **model}, timeout=timeout)

    def set_adapters(self, adapters: Sequence[t.Adapter], *, timeout: Seconds = None) -> Task[None]:
        """Replaces the set of LoRA adapters."""
        return self._start("set_adapters", None, adapters=adapters, timeout=timeout)

    def chat(
        self, messages: Messages, *, timeout: Seconds = None, **options: Unpack[t.TextOptions]
    ) -> Task[t.Reply]:
        """Replies to a conversation. Calls to tools come back in the reply; a `session` runs them."""
        return typed(self._converse("chat", messages, options, timeout=timeout), t.Reply, self)

    def extract(
        self,
        messages: Messages,
        kind: type[T],
        *,
        timeout: Seconds = None,
        **options: Unpack[t.TextOptions],
    ) -> Task[T]:
        """Replies with a value of a type that pydantic can read, such as a model or a dataclass."""
        adapter = adapter_of(kind)

        def parse(text: str) -> T:
            try:
                value: T = adapter.validate_json(text)
            except ValueError as error:
                message = f"the type refused a reply that its schema allows: {error}"
                raise InferenceError(message) from error
            return value

        schema = schema_of(adapter)
        return Task(
            self._converse("extract", messages, options, schema=schema, timeout=timeout),
            parse,
            self,
        )

    def count_tokens(
        self, messages: Messages, *, timeout: Seconds = None, **options: Unpack[t.TextOptions]
    ) -> Task[int]:
        """The length of a chat's prompt, with its template, tools and images."""
        return typed(self._converse("count_tokens", messages, options, timeout=timeout), int, self)

    def session(
        self,
        *,
        system: str | None = None,
        tool_rounds: int | None = None,
        **options: Unpack[t.TextOptions],
    ) -> Session:
        """A conversation that keeps its history, and runs those of its `tools` that are functions."""
        session = Session(self, tool_rounds, options)
        if system is not None:
            session.history = [{"role": "system", "content": system}]
        return session

    def complete(
        self, prompt: str, *, timeout: Seconds = None, **options: Unpack[t.TextOptions]
    ) -> Task[t.Reply]:
        """Continues raw text, in which the spellings of control tokens are those tokens."""
        given = _request.options(options)
        return self._start("complete", t.Reply, prompt=prompt, options=given, timeout=timeout)

    def tokenize(self, text: str) -> Task[list[int]]:
        return self._start("tokenize", None, text=text)

    def detokenize(self, tokens: Iterable[int]) -> Task[str]:
        return self._start("detokenize", None, tokens=list(tokens))

    def embed(
        self,
        texts: str | Iterable[str],
        *,
        timeout: Seconds = None,
        **options: Unpack[t.EmbedOptions],
    ) -> Task[t.Embeddings]:
        """The result's `vectors` has a row for each text."""
        return self._start(
            "embed", t.Embeddings, texts=_listed(texts), options=options, timeout=timeout
        )

    def rerank(
        self,
        query: str,
        documents: Iterable[str],
        *,
        timeout: Seconds = None,
        **options: Unpack[t.RerankOptions],
    ) -> Task[t.Ranking]:
        """Orders documents by relevance to a query."""
        fields = {"query": query, "documents": _listed(documents), "options": options}
        return self._start("rerank", t.Ranking, timeout=timeout, **fields)

    def decide(
        self,
        state: object,
        questions: Mapping[str, Mapping[str, object]],
        *,
        timeout: Seconds = None,
    ) -> Task[t.Decisions]:
        """Answers typed questions about a text or a JSON value."""
        return self._start("decide", t.Decisions, state=state, questions=questions, timeout=timeout)

    def speak(
        self,
        text: str,
        *,
        speaker: AudioLike | None = None,
        timeout: Seconds = None,
        **options: Unpack[t.SpeechOptions],
    ) -> Task[t.Speech]:
        """Streams speech as `AudioEvent`s, and keeps none of it."""
        return typed(
            self._speak("speak", speaker, options, text=text, timeout=timeout), t.Speech, self
        )

    def synthesize(
        self,
        text: str,
        *,
        speaker: AudioLike | None = None,
        timeout: Seconds = None,
        **options: Unpack[t.SpeechOptions],
    ) -> Task[t.Speech]:
        """Like `speak`, but the result's `audio` has all of the speech."""
        return Synthesis(self._speak("speak", speaker, options, text=text, timeout=timeout), self)

    def speak_live(
        self, *, speaker: AudioLike | None = None, **options: Unpack[t.SpeechOptions]
    ) -> LiveSpeech:
        """Speaks text that is pushed to it, such as a reply that is still being written."""
        convert = functools.partial(_results.decode, t.Speech)
        return LiveSpeech(self._speak("speak_live", speaker, options), convert, self)

    def transcribe(
        self, audio: AudioLike, *, timeout: Seconds = None, **options: Unpack[t.TranscribeOptions]
    ) -> Task[t.Transcript]:
        """Writes down a file, the content of one, or samples."""
        request = Request()
        fields = {"audio": request.media(audio), "options": options, "timeout": timeout}
        return typed(start(self._handle, "transcribe", request, **fields), t.Transcript, self)

    def transcribe_live(
        self, sample_rate: int, **options: Unpack[t.TranscribeOptions]
    ) -> LiveTranscription:
        """Writes down samples that are pushed to it."""
        fields = {"sample_rate": sample_rate, "options": options}
        handle = start(self._handle, "transcribe_live", Request(), **fields)
        return LiveTranscription(handle, functools.partial(_results.decode, t.Transcript), self)

    def _start(self, method: str, kind: Any, **fields: object) -> Task[Any]:
        return typed(start(self._handle, method, Request(), **fields), kind, self)

    def _converse(
        self, method: str, messages: Messages, options: t.TextOptions, **fields: object
    ) -> Handle:
        request = Request()
        fields |= {"messages": request.messages(messages), "options": _request.options(options)}
        return start(self._handle, method, request, **fields)

    def _speak(
        self, method: str, speaker: AudioLike | None, options: t.SpeechOptions, **fields: object
    ) -> Handle:
        request = Request()
        fields |= {"speaker": request.media(speaker), "options": _request.options(options)}
        return start(self._handle, method, request, **fields)


def _listed(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _report(event: t.Event, options: LoadOptions) -> None:
    if isinstance(event, t.ProgressEvent) and "on_progress" in options:
        options["on_progress"](event.progress)
