"""The ways in which a call or a task fails.

Written by `scripts/bindings generate` from lariat.schema.json. Do not edit.
"""

from __future__ import annotations


class LariatError(Exception):
    """The base of all of Lariat's errors."""


class InvalidInputError(LariatError):
    """The caller's input is wrong."""

    field: str
    """The option or field at fault, such as `temperature` or `messages[2].role`."""
    reason: str
    """What is wrong with it."""


class UnsupportedError(LariatError):
    """This model, runtime or build cannot do what was asked."""

    feature: str
    """What was asked for."""
    reason: str
    """Why it cannot be done."""


class ContextExceededError(LariatError):
    """The input leaves no room for output in the context."""

    tokens: int
    """Tokens in the input."""
    context: int
    """Tokens that the context holds."""


class ModelError(LariatError):
    """The model is missing, damaged or could not be loaded."""


class DownloadError(LariatError):
    """A download failed, or its result could not be stored."""


class InferenceError(LariatError):
    """The runtime failed on this request. The engine is still usable."""


class TruncatedError(LariatError):
    """A limit cut short a result that is only right when whole."""

    reason: str
    """The limit that was reached."""
    partial: str
    """The text made before that."""


class BusyError(LariatError):
    """The queue is full. Try again later."""

    limit: int
    """How many requests may be pending."""


class CancelledError(LariatError):
    """The task was cancelled, and its native work has stopped."""


class TimedOutError(LariatError):
    """A deadline passed, or native code stopped making progress."""

    reason: str
    """What was being waited for."""


class ClosedError(LariatError):
    """The engine is closed."""


class WorkerLostError(LariatError):
    """The worker died. The next request starts a new one."""

    reason: str
    """How it ended."""
    signal: int | None
    """The signal that ended a worker process."""
    log_tail: str
    """The last lines that a worker process printed."""


class CleanupUnverifiedError(LariatError):
    """There is no proof that native code let go of the model. This engine stays unusable."""

    reason: str
    """What did not stop."""


class OutOfMemoryError(LariatError):
    """The model would not fit in memory, so it was not loaded."""

    needed: int
    """The bytes of its weights, cache and buffers."""
    free: int
    """The bytes that the process could still take."""
    total: int
    """The machine's bytes, or the limit that is set for the process."""


__all__ = [
    "BusyError",
    "CancelledError",
    "CleanupUnverifiedError",
    "ClosedError",
    "ContextExceededError",
    "DownloadError",
    "InferenceError",
    "InvalidInputError",
    "LariatError",
    "ModelError",
    "OutOfMemoryError",
    "TimedOutError",
    "TruncatedError",
    "UnsupportedError",
    "WorkerLostError",
]
