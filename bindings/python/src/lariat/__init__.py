"""On-device AI: chat, tools, structured output, vision, embeddings and speech.

with lariat.Engine.load("hf://HuggingFaceTB/SmolLM2-135M-Instruct") as engine:
    print(engine.chat("Hello").result().text)
"""

from . import errors, models, types
from ._engine import Engine
from ._live import LiveSpeech, LiveTranscription, VoiceSession
from ._session import Session
from ._task import Task
from ._tools import Tool
from ._values import Audio, Image, Message, Sound
from .errors import *
from .models import subtitles, system_info
from .types import *

__all__ = [
    "Audio",
    "Engine",
    "Image",
    "LiveSpeech",
    "LiveTranscription",
    "Message",
    "Session",
    "Sound",
    "Task",
    "Tool",
    "VoiceSession",
    "models",
    "subtitles",
    "system_info",
]
__all__ += errors.__all__
__all__ += types.__all__
