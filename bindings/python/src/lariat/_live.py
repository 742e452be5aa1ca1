"""Tasks that take input while they run, or that gather their own sound."""

from __future__ import annotations

import ctypes
import dataclasses
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _native, _results
from ._native import Handle
from ._request import Request
from ._task import Task
from ._values import Audio, Messages, Samples
from .types import AudioEvent, Event, Speech, Transcript

T = TypeVar("T")


class Synthesis(Task[Speech]):
    """Speech whose result has all of its samples."""

    def __init__(self, handle: Handle, owner: object) -> None:
        pieces: list[Samples] = []

        def joined(value: Any) -> Speech:
            speech: Speech = _results.decode(Speech, value)
            samples = np.concatenate([speech.audio.samples, *pieces])
            return dataclasses.replace(speech, audio=Audio(samples, speech.audio.sample_rate))

        super().__init__(handle, joined, owner)
        self._pieces = pieces

    def _see(self, event: Event) -> Event:
        if isinstance(event, AudioEvent):
            self._pieces.append(event.audio.samples)
        return event


class LiveSpeech(Task[Speech]):
    """Speaks text as it arrives."""

    def push(self, text: str) -> None:
        """Adds text, which may be a part of a word. It waits while a million characters are queued."""
        self._control("push_text", text=text).result()

    async def apush(self, text: str) -> None:
        await self._control("push_text", text=text)

    def end(self) -> None:
        """Ends the text. The task speaks the rest, and ends."""
        self._control("end_text").result()


class _Listening(Task[T]):
    def push(self, samples: Samples) -> None:
        """Adds the microphone's samples. It waits while 30 seconds of them are queued."""
        self._push(samples).result()

    async def apush(self, samples: Samples) -> None:
        await self._push(samples)

    def end(self) -> None:
        """Ends the audio. The task ends once it has dealt with the rest."""
        self._control("end_audio").result()

    def _push(self, samples: Samples) -> Task[None]:
        request = Request()
        return self._control("push_audio", request, buffer=request.samples(samples))


class LiveTranscription(_Listening[Transcript]):
    """Writes down audio as it arrives."""


class VoiceSession(_Listening[None]):
    """A spoken conversation. Push what the microphone hears, and pull what is to be played."""

    def pull(self, samples: NDArray[np.float32]) -> int:
        """Fills `samples` with speech and then silence, at once. Returns how many are speech.

        What is pulled counts as heard, so pull at the speakers' own pace, between replies too.
        """
        flags, is_mono = samples.flags, samples.size == len(samples)
        if not (samples.dtype == np.float32 and flags.c_contiguous and flags.writeable and is_mono):
            raise _native.invalid("samples", "it must be a mono, contiguous array of float32")
        speech, place = ctypes.c_size_t(), (samples.ctypes.data, samples.size)
        _native.call("pull_audio", self._handle.number, *place, ctypes.byref(speech))
        return speech.value

    def send(self, messages: Messages) -> None:
        """Adds typed messages or the results of tools, and has them answered aloud."""
        request = Request()
        self._control("send", request, messages=request.messages(messages)).result()

    def end_turn(self) -> None:
        """Ends the person's turn now, as the release of a push-to-talk button does."""
        self._control("end_turn").result()

    def interrupt(self) -> None:
        """Stops the reply, as speech over it would."""
        self._control("interrupt").result()
