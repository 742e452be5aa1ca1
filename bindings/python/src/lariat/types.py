"""The options that methods take, and the results and events that they give.

Written by `scripts/bindings generate` from lariat.schema.json. Do not edit.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Required

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

from ._tools import ToolLike
from ._values import Audio, Format, Message, StrPath, ToolChoice
from .errors import LariatError

Quantization = Literal["F16", "Q8_0", "Q4_K_M"]
CacheType = Literal["f16", "q8_0", "q4_0"]
Device = Literal["auto", "cpu", "gpu", "npu", "rpc"]
Kernels = Literal["auto", "stock"]
SubtitleFormat = Literal["srt", "vtt"]
Role = Literal["system", "user", "assistant", "tool"]
Health = Literal[
    "stopped", "loading", "ready", "unresponsive", "stopping", "closed", "cleanup_unverified"
]
Runtime = Literal["llama_cpp", "litert_lm", "whisper", "other", "rten"]
Feature = Literal[
    "chat",
    "completion",
    "tokenize",
    "tools",
    "json_schema",
    "regex",
    "gbnf",
    "reasoning",
    "reasoning_budget",
    "logprobs",
    "template",
    "reproducible",
    "speculation",
    "adapters",
    "saved_cache",
    "image_input",
    "audio_input",
    "speak",
    "transcribe",
    "translate",
    "embed",
    "rerank",
    "decide",
    "spoken_words",
    "varied_speech",
    "word_times",
]
FinishReason = Literal["stop", "tool_calls", "length", "context_full"]
Stage = Literal[
    "wait",
    "download",
    "import",
    "load",
    "prefill",
    "speak",
    "vocode",
    "transcribe",
    "encode",
    "rate_limit",
]
ReplyOutcome = Literal["completed", "interrupted", "failed"]


class Adapter(TypedDict, total=False):
    """A LoRA adapter in GGUF form, and how strongly it applies. A string or a path converts
    into one.
    """

    source: Required[StrPath]
    """A path, a URL or an `hf://` file, as for a model."""
    scale: float
    """From -100 to 100. The default, 1, is as it was trained, and 0 turns it off."""


class EmbedOptions(TypedDict, total=False):
    """The options of a request for embeddings."""

    normalize: bool
    """Scales each vector to length 1, so that a dot product is a cosine. Default: on."""
    dimensions: int | None
    """Keeps only the first dimensions, before normalising. Default: all."""
    truncate: bool
    """Drops the end of a text that is too long for the model. Default: such a text is an
    error.
    """


class Limits(TypedDict, total=False):
    """The times and sizes that the supervisor enforces."""

    max_pending: int
    """Requests that may be running or waiting. One more is `Busy`. Default 256."""
    load_timeout: float
    """How long native code may take to load a model. Downloads do not count. Default 10
    minutes.
    """
    close_timeout: float
    """How long a worker may take to stop, before it is killed or given up. Default 10 s."""
    ping_timeout: float
    """How long a child may leave pings unanswered. Default 10 s."""
    stall_timeout: float
    """How long a busy worker may show no progress, and how long preparing a request may take.
    Default 30 s.
    """
    cancel_grace: float
    """How long a child may ignore a cancel. The last load's time is used if that is longer, so
    that killing never costs more than it saves. Default 1 s.
    """
    restart_backoff: float
    """The wait before a restart after a crash. It doubles with each crash in a row, up to 64
    times this. Default 100 ms.
    """


class ModelConfig(TypedDict, total=False):
    """A model to load, and how. A string or a path converts into one with the defaults."""

    projector: StrPath | None
    """The source of a multimodal projector. Default: the one beside the model in its repo."""
    quantization: Quantization | None
    """How a safetensors model is imported. Default: the source's `:QUANT`, or Q8_0; F16 for an
    embedder, a reranker or a decision model.
    """
    threads: int | None
    """CPU threads, up to 512. Default: the physical cores that this process may use, and for
    text fewer while other programs keep some of them busy.
    """
    context: int | None
    """Tokens of context, shared by running requests. Default: the model's own, up to 8,192. A
    GGUF text model gets up to 32,768, as far as its cache fits in a third of the free
    memory.
    """
    cache_type: CacheType | None
    """How a GGUF text model's KV cache is stored. Default: F16."""
    cache_ram: int | None
    """The MiB that a GGUF text model may keep of idle chats and snapshots, so that their
    prompts are not read again. Default: an eighth of the free memory, up to 8,192.
    """
    parallel: int | None
    """How many requests run at once, up to 64. Others wait their turn. Default 4."""
    image_tokens: int | None
    """Caps the detail of each image at about this many tokens. Encoding is the main cost of a
    question about an image, and falls with it. Default: the model's own limit.
    """
    rpc: list[str]
    """The `HOST:PORT` of up to 16 RPC workers to spread a GGUF model over. It needs the `rpc`
    cargo feature and process isolation.
    """
    device: Device
    """Where to run."""
    kernels: Kernels
    """Which kernels run on the CPU. The two differ in rounding, so their replies can differ
    too.
    """
    overcommit: bool
    """Loads the model even if it seems not to fit in free memory. The system may then page its
    weights in and out, which is slow, or end the process.
    """


class RerankOptions(TypedDict, total=False):
    """The options of a request to rank documents."""

    top_n: int | None
    """Keeps only this many of the best hits. Default: all."""
    truncate: bool
    """Cuts a query and document that are too long for the model together, the longer one
    first. Default: such a pair is an error.
    """


class SpeechOptions(TypedDict, total=False):
    """The options of a request for speech."""

    language: str | None
    """The text's language, as an English name or a code such as `fr`. Default: that of the
    voice, or else English.
    """
    voice: str | None
    """One of `ModelInfo::voices`, or the path of a Kokoro voice's `.bin` file. Default: the
    first.
    """
    speed: float | None
    """How fast to speak, from 0.25 to 4. Default 1."""
    temperature: float | None
    """From 0 (always the likeliest token) to 100. Default 0.8."""
    top_k: int | None
    """Keeps this many of the likeliest tokens; 0 keeps all. Default 40."""
    top_p: float | None
    """Keeps the likeliest tokens whose probabilities add up to this, from 0 to 1. Default
    0.95.
    """
    min_p: float | None
    """Drops tokens less likely than this share of the likeliest, from 0 to 1. Default 0.05."""
    repeat_penalty: float | None
    """Scales down recent tokens of the reply, from 0.01 to 100. Default 1, which is off."""
    frequency_penalty: float | None
    """Subtracted from a logit for each recent use of its token, from -100 to 100. Default 0."""
    presence_penalty: float | None
    """Subtracted once from the logit of each recent token, from -100 to 100. Default 0."""
    penalty_window: int | None
    """How many of the reply's last tokens count as recent. Default 64."""
    seed: int | None
    """Seeds the random choice. Default: a new seed for each request."""
    logit_bias: Sequence[tuple[int, float]]
    """Amounts added to the logits of token ids. Negative infinity bans a token."""
    max_frames: int | None
    """The most frames in all, of 80 ms each. Each passage also has a cap from its length."""


class Storage(TypedDict, total=False):
    """Where models are kept and fetched from. A field that is left unset comes from the
    environment.
    """

    home: StrPath | None
    """Lariat's own folder, for imports, files from URLs and runtimes. Default: `LARIAT_HOME`,
    or `lariat` in the user's cache folder.
    """
    hub_cache: StrPath | None
    """The folder of `hf://` downloads. Default: the Hugging Face cache that other tools share."""
    endpoint: str | None
    """The address of the hub. Default: `HF_ENDPOINT`, or Hugging Face's."""
    token: str | None
    """The hub's access token, or an empty string for none. Default: the user's Hugging Face
    token, unless `endpoint` is set.
    """
    offline: bool | None
    """Forbids every download. Default: `HF_HUB_OFFLINE`."""


class SubtitleOptions(TypedDict, total=False):
    """How subtitles are laid out."""

    line_width: int
    """The most characters in a line, from 10 to 200. Default: 42. Full-width characters count
    for more, so that 16 of them fill such a line.
    """


class TextOptions(TypedDict, total=False):
    """The options of a chat or completion request."""

    temperature: float | None
    """From 0 (always the likeliest token) to 100. Default 0.8."""
    top_k: int | None
    """Keeps this many of the likeliest tokens; 0 keeps all. Default 40."""
    top_p: float | None
    """Keeps the likeliest tokens whose probabilities add up to this, from 0 to 1. Default
    0.95.
    """
    min_p: float | None
    """Drops tokens less likely than this share of the likeliest, from 0 to 1. Default 0.05."""
    repeat_penalty: float | None
    """Scales down recent tokens of the reply, from 0.01 to 100. Default 1, which is off."""
    frequency_penalty: float | None
    """Subtracted from a logit for each recent use of its token, from -100 to 100. Default 0."""
    presence_penalty: float | None
    """Subtracted once from the logit of each recent token, from -100 to 100. Default 0."""
    penalty_window: int | None
    """How many of the reply's last tokens count as recent. Default 64."""
    seed: int | None
    """Seeds the random choice. Default: a new seed for each request."""
    logit_bias: Sequence[tuple[int, float]]
    """Amounts added to the logits of token ids. Negative infinity bans a token."""
    max_tokens: int | None
    """The most tokens to generate. Default: until the model stops or the context is full."""
    stop: list[str]
    """Strings that end the reply and are left out of it: up to 64, of 1 to 1,024 bytes."""
    trim: bool
    """Chat only: when the conversation does not fit, drop its oldest whole turns instead of
    failing. System messages and the last turn stay, and the reply says how many went.
    """
    format: Format | None
    """A shape that the text must have. The model is not shown it, so ask for it in words too."""
    logprobs: int | None
    """Reports each token's probability, with this many of the likeliest tokens: up to 100. A
    reply fails once it has more than 1,048,576 probabilities in all.
    """
    reproducible: bool
    """Makes the same seed, or none, give the same text whatever else is cached or running. The
    request reuses no cache and shares no pass, so it is slower.
    """
    speculation: bool | None
    """Whether to draft tokens from text that repeats, and check the draft in one pass. It
    changes the speed, and not the distribution of replies. Default: where it pays.
    """
    tools: Sequence[ToolLike]
    """Chat only: what the model may call. Up to 512 tools, of 1 MiB in all."""
    tool_choice: ToolChoice
    """Chat only: whether it must call one."""
    parallel_tool_calls: bool | None
    """Chat only: whether one reply may hold several calls. Default: if the model's format
    allows.
    """
    reasoning: bool | None
    """Chat only: whether the model thinks before it answers. Default: if it can."""
    reasoning_budget: int | None
    """Chat only: the most tokens of thinking, after which the model is made to answer."""
    template: str | None
    """Chat only: the Jinja source of a template to use instead of the model's. Up to 1 MiB."""
    template_args: Mapping[str, Any]
    """Chat only: more variables for the template, such as `reasoning_effort`. Up to 1,024, of
    1 MiB in all.
    """
    continue_final_message: bool
    """Chat only: carry on the last message, which is the assistant's, instead of starting a
    new turn. The reply is the continuation alone, and a format applies to the two together.
    """
    cache_salt: str | None
    """Shares cached prompts only with requests that have the same salt, so that clients cannot
    learn each other's prompts from `cached_tokens` or from speed. 1 to 1,024 bytes.
    """


class TranscribeOptions(TypedDict, total=False):
    """The options of a transcription."""

    language: str | None
    """The spoken language, as an English name or a code such as `fr`. Default: detected for
    each stretch of speech.
    """
    prompt: str | None
    """Names, terms or the topic, to help the model spell them. Up to 64 KiB, and for Whisper
    223 tokens.
    """
    max_tokens: int | None
    """The most tokens for each segment. Reaching it ends the task `Truncated`. Default: 512
    for Qwen3-ASR, and none for Whisper.
    """
    translate: bool
    """Writes English, whatever is spoken. It needs `Feature::Translate`."""
    words: bool
    """Refuses a model that leaves `Segment::words` empty. It needs `Feature::WordTimes`."""
    track: int | None
    """Which of a file's audio tracks to read, counting from 1. Default: the one that the file
    marks as its default.
    """
    voice_filter: bool | None
    """Whether the model hears only what voice detection takes for speech. Turn it off for
    songs. Default: on for Whisper, and off for Qwen3-ASR, which tells speech from noise
    itself.
    """
    short_window: bool | None
    """For Whisper: whether a short stretch of speech is first tried without the silence that
    fills it up to 30 seconds. That is about three times as fast, and a little less
    accurate. Default: off, but on in a voice session.
    """


class VoiceSessionOptions(TypedDict, total=False):
    """How a `VoiceSession` listens and speaks."""

    output_rate: int | None
    """The rate of the samples to play, in Hz. Default: that of the microphone."""
    detect_turns: bool
    """Whether a silence ends a turn. Turn it off for push-to-talk. Default: on."""
    turn_silence: float
    """The silence that ends a turn. Default: 0.5 s."""
    min_speech: float
    """Shorter speech starts no turn, and interrupts nothing. Default: 0.15 s."""
    threshold: float
    """The probability at which sound counts as speech, above 0 and below 1. Default: 0.5."""
    barge_in: bool
    """Whether speech stops a reply. If not, it is answered after the reply. Default: on."""
    echo_cancellation: bool
    """Whether what was played is removed from the microphone's sound. Turn it off where the
    system already does that. Default: on.
    """
    transcription: TranscribeOptions
    """The options of the recogniser."""
    speech: SpeechOptions
    """The options of the voice."""


@dataclass(frozen=True, kw_only=True)
class Status:
    """What an engine is doing."""

    health: Health
    """The state of its worker."""
    model: ModelInfo | None
    """Its model, once it has one."""
    worker_pid: int | None
    """The id of its worker process, while there is one."""


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    """A loaded model, and the settings that it really runs with."""

    name: str
    """The name in the file, or else the file's own."""
    architecture: str
    """The architecture, such as `llama`."""
    runtime: Runtime
    """What runs it."""
    backend: str
    """The name of that, such as `llama.cpp`."""
    device: Device
    """Where it runs: never `Device::Auto`."""
    weights: dict[str, int]
    """The bytes of weights on each device, such as `CPU` or `CUDA0`, if the runtime tells."""
    projector_device: Device | None
    """Where its projector runs, if one is loaded."""
    context: int
    """Tokens of context."""
    cache_type: CacheType | None
    """How the KV cache is stored, if the model has that setting."""
    cache_ram: int | None
    """The MiB that idle chats and snapshots may take, if the model keeps any."""
    vocabulary: int
    """How many token ids there are."""
    threads: int
    """CPU threads."""
    kernels: str | None
    """The instructions of Lariat's own CPU kernels, such as `avx2`. `None` if only stock ones
    run.
    """
    parallel: int
    """How many requests run at once."""
    voices: list[str]
    """The names of the voices that it can speak in, with the default first."""
    capabilities: Capabilities
    """What it can do."""


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """The features of a loaded model, with a reason for each that it lacks."""

    supported: list[Feature]
    unsupported: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Reply:
    """A finished chat reply or completion."""

    text: str
    """The whole text: the same as the streamed pieces, joined."""
    reasoning: str
    """What the model thought first, if it reasons."""
    tool_calls: list[ToolCall]
    """The calls to run, each valid under its tool's schema. A reply that was cut has none."""
    logprobs: list[Logprob]
    """One for each token but the one that ends the reply, if they were asked for."""
    finish_reason: FinishReason
    """Why it ended."""
    stop_string: str | None
    """The stop string that ended it, if one did."""
    usage: Usage
    """Token counts."""
    timings: Timings
    """Where the time went."""
    trimmed_messages: int
    """How many old messages were left out so that the conversation would fit."""


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    """A model's request to run a tool."""

    id: str
    """Names this call in the message that holds its result."""
    name: str
    """The tool."""
    arguments: str
    """The arguments, as the text of a JSON object. In a call that is sent back, blank text and
    `null` stand for `{}`.
    """


@dataclass(frozen=True, kw_only=True)
class Logprob:
    """A token, with the probability that the model gave it before any sampling or constraint."""

    token: int
    """The token's id."""
    bytes: list[int]
    """What it spells, which may be part of a character."""
    logprob: float
    """The natural logarithm of its probability."""
    top: list[Logprob]
    """For a chosen token, the likeliest ones at its place, the likeliest first."""


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Token counts for one request."""

    prompt_tokens: int
    """Tokens in the prompt, cached ones included."""
    cached_tokens: int
    """Prompt tokens that were reused from an earlier request."""
    completion_tokens: int
    """Tokens generated."""
    shortcut_tokens: int
    """Generated tokens that needed no pass of their own, since they were forced or drafted."""
    reasoning_tokens: int
    """Generated tokens that were spent on thinking."""


@dataclass(frozen=True, kw_only=True)
class Timings:
    """Wall-clock times for one request, measured in the worker."""

    queue: float
    """From arrival until work began."""
    prefill: float
    """From then until the first token."""
    decode: float
    """From the first token until the last."""


@dataclass(frozen=True, kw_only=True)
class Embeddings:
    """The vectors of some texts."""

    vectors: NDArray[np.float32]
    """One vector a text, in the order given."""
    prompt_tokens: int
    """The tokens that the model read."""
    truncated: list[int]
    """The indexes of the texts that were cut, in order."""


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """Documents in order of relevance to a query."""

    hits: list[Hit]
    """Best first. Equal scores keep the order given."""
    prompt_tokens: int
    """The tokens that the model read, which include the query once for each document."""
    truncated: list[int]
    """The indexes of the documents whose pair was cut, in order."""
    has_logits: bool
    """Whether the scores are logits, as a cross-encoder's are. If not, they are probabilities."""


@dataclass(frozen=True, kw_only=True)
class Hit:
    """One document of a `Ranking`."""

    index: int
    """Its place among the documents given."""
    score: float
    """The model's own score, which for a cross-encoder is a logit. Higher is more relevant."""


@dataclass(frozen=True, kw_only=True)
class Decisions:
    """The answers to a `DecisionRequest`. It serializes as a System One response."""

    model: str
    """The name of the model that answered."""
    answers: dict[str, Answer]
    """Each question's id and answer, in the order asked."""
    usage: DecisionUsage
    """What the model read, and what it did not."""


@dataclass(frozen=True, kw_only=True)
class ChoiceAnswer:
    """One of the options."""

    type: Literal["choice"] = "choice"
    choice: str
    """The likeliest label."""
    probabilities: dict[str, float]
    """Each label with its probability, in the order asked."""
    confidence: float
    """0 when all options are equally likely, and 1 when one is certain."""


@dataclass(frozen=True, kw_only=True)
class ScoreAnswer:
    """A place on the scale."""

    type: Literal["score"] = "score"
    score: float
    """The expected level, counted from 0. It can lie between two."""
    legend: dict[str, str]
    """The description of each level."""
    probabilities: dict[str, float]
    """The probability of each level."""
    confidence: float
    """0 when all levels are equally likely, and 1 when one is certain."""


@dataclass(frozen=True, kw_only=True)
class NoulAnswer:
    """Yes or no."""

    type: Literal["noul"] = "noul"
    noul: float
    """The probability of yes."""


@dataclass(frozen=True, kw_only=True)
class DecisionUsage:
    """The tokens of a request for decisions."""

    input_tokens: int
    """The tokens that the model read, which include the state once for each question."""
    output_tokens: int
    """Always 0."""
    truncated_questions: list[str] | None = None
    """The ids of the questions that saw only part of the state. Left out of JSON when empty."""
    shortened_questions: list[str] | None = None
    """The ids of the questions whose instructions or options were cut to the model's budget.
    Left out of JSON when empty.
    """


@dataclass(frozen=True, kw_only=True)
class Speech:
    """Finished speech."""

    audio: Audio
    """The sample rate, and the samples unless they were streamed."""
    duration: float
    """How long it plays."""
    frames: int
    """How many frames the model made."""
    truncated: bool
    """A frame cap was reached, so some of the text may not have been spoken."""


@dataclass(frozen=True, kw_only=True)
class Transcript:
    """A finished transcription."""

    text: str
    """Every segment's text, joined."""
    language: str | None
    """The language of the first speech, as a lower-case English name."""
    segments: list[Segment]
    """The stretches that had speech, in order."""
    duration: float
    """Where the audio ends."""


@dataclass(frozen=True, kw_only=True)
class Segment:
    """The words of one stretch of audio."""

    start: float
    """Where the stretch begins."""
    end: float
    """Where it ends."""
    text: str
    """What was said. It is never empty."""
    language: str | None
    """The language that was spoken, as a lower-case English name."""
    words: list[Word]
    """The words of `text`, in order. It is empty unless the model has `Feature::WordTimes`."""
    decoding: Decoding
    """How the model came to the text."""


@dataclass(frozen=True, kw_only=True)
class Word:
    """One word of a `Segment`."""

    text: str
    """The word, with its punctuation."""
    start: float
    """Where it begins."""
    end: float
    """Where it ends."""
    confidence: float
    """The mean probability that the model gave to its tokens, from 0 to 1."""


@dataclass(frozen=True, kw_only=True)
class Decoding:
    """The model's own figures for a `Segment`."""

    tokens: list[int]
    """The ids of its tokens."""
    mean_logprob: float
    """The mean natural logarithm of their probabilities."""
    no_speech_probability: float | None
    """The probability that its window has no speech, if the model gives one."""
    temperature: float
    """It is 0, unless a reply looped and was drawn again."""


@dataclass(frozen=True, kw_only=True)
class SystemInfo:
    """What this build of Lariat can use on this machine, and where it keeps files."""

    version: str
    """Lariat's version."""
    llama_cpp: str | None
    """The version of llama.cpp, if it is built in."""
    cpu_features: list[str]
    """The vector instructions that llama.cpp was compiled with."""
    unused_cpu_features: list[str]
    """Those that this CPU has and the build does not use, which makes it slower than it could
    be.
    """
    missing_cpu_features: list[str]
    """Those that the build uses and this CPU lacks. With any, loading a GGUF model is
    `Unsupported`.
    """
    kernels: str | None
    """The instructions of Lariat's own CPU kernels, such as `avx2`, if they run here."""
    stock_kernels_reason: str | None
    """Why only the stock kernels run, if so."""
    memory: int | None
    """The bytes of memory that this process could have, if the system tells."""
    gpus: list[str]
    """The GPUs that this build can use."""
    litert_lm: str | None
    """The version of LiteRT-LM that this build runs bundles on, if it runs them."""
    litert_lm_library: str | None
    """The LiteRT-LM library that a load would use, if there is one."""
    home: str
    """Lariat's own cache."""
    hub_cache: str
    """The Hugging Face cache."""
    offline: bool
    """Whether downloads are turned off."""


@dataclass(frozen=True, kw_only=True)
class CachedModel:
    """A model in the cache."""

    source: str
    """The source that loads it, and that `remove` takes."""
    bytes: int
    """Its size on disk."""
    complete: bool
    """False for a download or an import that was broken off."""
    unsupported: str | None = None
    """Why Lariat cannot run it, for a safetensors repository that import refuses."""


@dataclass(frozen=True, kw_only=True)
class Description:
    """What a model's files say about it."""

    runtime: Runtime
    """The runtime that would load it."""
    backend: str
    """The name of that, such as `llama.cpp`."""
    files: list[str]
    """Its file, or every shard."""
    projector: str | None
    """Its projector."""
    bytes: int
    """The size of `files`."""
    weights_by_type: dict[str, int]
    """How many weights there are of each tensor type."""
    metadata: dict[str, Any]
    """Every key of the header. An array is summarised as `{'items': length}`."""


@dataclass(frozen=True, kw_only=True)
class Restored:
    """What came of restoring a saved chat. The history is always whole."""

    model: str
    """The name of the model that the chat was saved with."""
    cached_tokens: int
    """Tokens of KV cache that were restored, which the next turn need not read again."""
    cache_skipped: str | None
    """Why the file's cache could not be used, if it has one and could not."""


@dataclass(frozen=True, kw_only=True)
class Progress:
    """How far a `Stage` has come. A reader that falls behind sees only the latest report."""

    stage: Stage
    """The phase."""
    item: str
    """The file being worked on, the server being waited for, or empty."""
    done: int
    """Units done."""
    total: int | None
    """Units in all, when known."""


@dataclass(frozen=True, kw_only=True)
class ProgressEvent:
    """A long phase moved on."""

    type: Literal["progress"] = "progress"
    progress: Progress


@dataclass(frozen=True, kw_only=True)
class TextEvent:
    """The next piece of text. It is never empty and never taken back."""

    type: Literal["text"] = "text"
    text: str


@dataclass(frozen=True, kw_only=True)
class ReasoningEvent:
    """The next piece of the model's thinking, which is no part of the text."""

    type: Literal["reasoning"] = "reasoning"
    reasoning: str


@dataclass(frozen=True, kw_only=True)
class ToolCallDelta:
    """The next piece of a call that is being written. Calls come one after another. Run one
    only once the reply lists it.
    """

    index: int
    """The call's place in the reply, from 0."""
    id: str
    """The call's id, the same in each of its pieces."""
    name: str
    """The tool, the same in each piece."""
    arguments: str
    """More of the arguments' text. It may be empty in a call's first piece."""


@dataclass(frozen=True, kw_only=True)
class ToolCallEvent:
    """The next piece of a tool call."""

    type: Literal["tool_call"] = "tool_call"
    tool_call: ToolCallDelta


@dataclass(frozen=True, kw_only=True)
class ToolResultEvent:
    """A chat session ran a tool, and this goes back to the model."""

    type: Literal["tool_result"] = "tool_result"
    tool_result: Message


@dataclass(frozen=True, kw_only=True)
class LogprobEvent:
    """A token was chosen. It comes before any text that the token adds."""

    type: Literal["logprob"] = "logprob"
    logprob: Logprob


@dataclass(frozen=True, kw_only=True)
class TrimmedEvent:
    """This many old messages were left out so that the conversation would fit."""

    type: Literal["trimmed"] = "trimmed"
    trimmed: int


@dataclass(frozen=True, kw_only=True)
class SegmentEvent:
    """The words of the next stretch of audio."""

    type: Literal["segment"] = "segment"
    segment: Segment


@dataclass(frozen=True, kw_only=True)
class ProvisionalEvent:
    """A guess at the live speech since the last segment. It replaces the guess before it, and
    an empty one withdraws that.
    """

    type: Literal["provisional"] = "provisional"
    provisional: str


@dataclass(frozen=True, kw_only=True)
class SpokenWord:
    """A word of the text, and when it is heard. Words that are read as one, such as `$5
    million`, count as one.
    """

    text: str
    """The word as it was written, with its punctuation."""
    bytes: ByteRange
    """Where that is in the whole text, in bytes of UTF-8."""
    start: float
    """When it starts, from the first sample of the speech."""
    end: float
    """When it ends."""


@dataclass(frozen=True, kw_only=True)
class ByteRange:
    """A range of bytes."""

    start: int
    end: int


@dataclass(frozen=True, kw_only=True)
class WordsEvent:
    """The words that start in the next `Audio` event. In a voice session, those that have just
    begun to play.
    """

    type: Literal["words"] = "words"
    words: list[SpokenWord]


@dataclass(frozen=True, kw_only=True)
class VoiceActivity:
    """A change between speech and its absence. Times count from the first sample."""

    started: float | None = None
    """Speech began at this time. It is reported `min_speech` later."""
    stopped: float | None = None
    """Speech ended at this time. It is reported `min_silence` later."""


@dataclass(frozen=True, kw_only=True)
class VoiceActivityEvent:
    """In a voice session, the person began a turn or ended one."""

    type: Literal["voice_activity"] = "voice_activity"
    voice_activity: VoiceActivity


@dataclass(frozen=True, kw_only=True)
class TranscriptEvent:
    """The words of the turn that ended. One with no text gets no reply."""

    type: Literal["transcript"] = "transcript"
    transcript: Transcript


@dataclass(frozen=True, kw_only=True)
class SpokenReply:
    """A reply of a voice session that is over: nothing of it plays, and its native work has
    stopped.
    """

    outcome: ReplyOutcome
    """How it ended."""
    text: str
    """The words that were played, which are all that the history keeps."""
    tool_calls: list[ToolCall]
    """Calls to tools that have no handler. Send their results next."""
    messages: list[Message]
    """What the history gained: the person's words, the reply, and any calls and results."""


@dataclass(frozen=True, kw_only=True)
class ReplyEndedEvent:
    """A voice session's reply is over."""

    type: Literal["reply_ended"] = "reply_ended"
    reply_ended: SpokenReply


@dataclass(frozen=True, kw_only=True)
class AudioEvent:
    """The next stretch of speech."""

    type: Literal["audio"] = "audio"
    audio: Audio


@dataclass(frozen=True, kw_only=True)
class ErrorEvent:
    """A turn of a voice session failed. The session goes on."""

    type: Literal["error"] = "error"
    error: LariatError


Answer = ChoiceAnswer | ScoreAnswer | NoulAnswer
Event = (
    ProgressEvent
    | TextEvent
    | ReasoningEvent
    | ToolCallEvent
    | ToolResultEvent
    | LogprobEvent
    | TrimmedEvent
    | SegmentEvent
    | ProvisionalEvent
    | WordsEvent
    | VoiceActivityEvent
    | TranscriptEvent
    | ReplyEndedEvent
    | AudioEvent
    | ErrorEvent
)

_SAMPLING = frozenset(
    [
        "frequency_penalty",
        "logit_bias",
        "min_p",
        "penalty_window",
        "presence_penalty",
        "repeat_penalty",
        "seed",
        "temperature",
        "top_k",
        "top_p",
    ]
)

__all__ = [
    "Adapter",
    "Answer",
    "AudioEvent",
    "ByteRange",
    "CacheType",
    "CachedModel",
    "Capabilities",
    "ChoiceAnswer",
    "DecisionUsage",
    "Decisions",
    "Decoding",
    "Description",
    "Device",
    "EmbedOptions",
    "Embeddings",
    "ErrorEvent",
    "Event",
    "Feature",
    "FinishReason",
    "Health",
    "Hit",
    "Kernels",
    "Limits",
    "Logprob",
    "LogprobEvent",
    "ModelConfig",
    "ModelInfo",
    "NoulAnswer",
    "Progress",
    "ProgressEvent",
    "ProvisionalEvent",
    "Quantization",
    "Ranking",
    "ReasoningEvent",
    "Reply",
    "ReplyEndedEvent",
    "ReplyOutcome",
    "RerankOptions",
    "Restored",
    "Role",
    "Runtime",
    "ScoreAnswer",
    "Segment",
    "SegmentEvent",
    "Speech",
    "SpeechOptions",
    "SpokenReply",
    "SpokenWord",
    "Stage",
    "Status",
    "Storage",
    "SubtitleFormat",
    "SubtitleOptions",
    "SystemInfo",
    "TextEvent",
    "TextOptions",
    "Timings",
    "ToolCall",
    "ToolCallDelta",
    "ToolCallEvent",
    "ToolResultEvent",
    "TranscribeOptions",
    "Transcript",
    "TranscriptEvent",
    "TrimmedEvent",
    "Usage",
    "VoiceActivity",
    "VoiceActivityEvent",
    "VoiceSessionOptions",
    "Word",
    "WordsEvent",
]
