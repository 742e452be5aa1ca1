"""The models on this machine, and the other work that needs no engine."""

from __future__ import annotations

import builtins
from typing import Any

from typing_extensions import Unpack

from . import _request
from . import types as t
from ._native import Handle
from ._task import Task, typed
from ._values import StrPath


def _start(method: str, kind: Any, **fields: object) -> Task[Any]:
    return typed(Handle("task", "manage", method.encode(), _request.encode(fields)), kind)


def pull(
    source: StrPath, *, storage: t.Storage | None = None, **model: Unpack[t.ModelConfig]
) -> Task[builtins.list[str]]:
    """Downloads and imports a model, or updates it. Ends with its files."""
    return _start("pull", None, model={"source": source, **model}, storage=storage)


def inspect(
    source: StrPath, *, storage: t.Storage | None = None, **model: Unpack[t.ModelConfig]
) -> Task[t.Description]:
    """Describes a model without loading it."""
    return _start("inspect", t.Description, model={"source": source, **model}, storage=storage)


def list(*, storage: t.Storage | None = None) -> Task[builtins.list[t.CachedModel]]:
    """The models in the cache."""
    return _start("list", builtins.list[t.CachedModel], storage=storage)


def remove(source: StrPath, *, storage: t.Storage | None = None) -> Task[int]:
    """Deletes a model from the cache. Ends with the bytes freed."""
    return _start("remove", int, source=source, storage=storage)


def install_runtime(
    runtime: t.Runtime, *, wheel: StrPath | None = None, storage: t.Storage | None = None
) -> Task[str]:
    """Installs a runtime that is not built in, which is `litert_lm`. Ends with its library."""
    return _start("install_runtime", str, runtime=runtime, wheel=wheel, storage=storage)


def system_info(*, storage: t.Storage | None = None) -> t.SystemInfo:
    """What this build can use on this machine."""
    info: t.SystemInfo = _start("system_info", t.SystemInfo, storage=storage).result()
    return info


def subtitles(
    transcript: t.Transcript, format: t.SubtitleFormat = "srt", **options: Unpack[t.SubtitleOptions]
) -> str:
    """The text of a subtitle file."""
    text: str = _start(
        "subtitles", str, transcript=transcript, format=format, options=options
    ).result()
    return text
