// Written by `scripts/bindings generate` from lariat.schema.json. Do not edit.

import type { LariatError } from "./errors.js";
import type { Tool } from "./tools.js";
import type { Audio, Format, Message, ToolChoice } from "./values.js";

/** How an imported model's weights are stored. */
export type Quantization = "F16" | "Q8_0" | "Q4_K_M";

/** How a text model's KV cache stores its keys and values. */
export type CacheType = "f16" | "q8_0" | "q4_0";

/** Where a model runs. */
export type Device = "auto" | "cpu" | "gpu" | "npu" | "rpc";

/** Which kernels run on the CPU. */
export type Kernels = "auto" | "stock";

/** A kind of subtitle file. In each, the text of a cue cannot become markup. */
export type SubtitleFormat = "srt" | "vtt";

/** Who a message is from. */
export type Role = "system" | "user" | "assistant" | "tool";

/** The state of an engine's worker. */
export type Health =
  "stopped" | "loading" | "ready" | "unresponsive" | "stopping" | "closed" | "cleanup_unverified";

/** The native library that runs a model. */
export type Runtime = "llama_cpp" | "litert_lm" | "whisper" | "other" | "rten";

/** Something that a model and its runtime may be able to do. */
export type Feature =
  | "chat"
  | "completion"
  | "tokenize"
  | "tools"
  | "json_schema"
  | "regex"
  | "gbnf"
  | "reasoning"
  | "reasoning_budget"
  | "logprobs"
  | "template"
  | "reproducible"
  | "speculation"
  | "adapters"
  | "saved_cache"
  | "image_input"
  | "audio_input"
  | "speak"
  | "transcribe"
  | "translate"
  | "embed"
  | "rerank"
  | "decide"
  | "spoken_words"
  | "varied_speech"
  | "word_times";

/** Why generation ended. */
export type FinishReason = "stop" | "tool_calls" | "length" | "context_full";

/** A phase of work that can take long. Each names the unit of its `Progress`. */
export type Stage =
  | "wait"
  | "download"
  | "import"
  | "load"
  | "prefill"
  | "speak"
  | "vocode"
  | "transcribe"
  | "encode"
  | "rate_limit";

/** How a `SpokenReply` ended. */
export type ReplyOutcome = "completed" | "interrupted" | "failed";

/** A LoRA adapter in GGUF form, and how strongly it applies. A string or a path converts into
 * one. */
export interface Adapter {
  /** A path, a URL or an `hf://` file, as for a model. */
  source: string;
  /** From -100 to 100. The default, 1, is as it was trained, and 0 turns it off. */
  scale?: number | undefined;
}

/** The options of a request for embeddings. */
export interface EmbedOptions {
  /** Scales each vector to length 1, so that a dot product is a cosine. Default: on. */
  normalize?: boolean | undefined;
  /** Keeps only the first dimensions, before normalising. Default: all. */
  dimensions?: number | undefined;
  /** Drops the end of a text that is too long for the model. Default: such a text is an error. */
  truncate?: boolean | undefined;
}

/** The times and sizes that the supervisor enforces. */
export interface Limits {
  /** Requests that may be running or waiting. One more is `Busy`. Default 256. */
  maxPending?: number | undefined;
  /** How long native code may take to load a model. Downloads do not count. Default 10 minutes. */
  loadTimeout?: number | undefined;
  /** How long a worker may take to stop, before it is killed or given up. Default 10 s. */
  closeTimeout?: number | undefined;
  /** How long a child may leave pings unanswered. Default 10 s. */
  pingTimeout?: number | undefined;
  /** How long a busy worker may show no progress, and how long preparing a request may take.
   * Default 30 s. */
  stallTimeout?: number | undefined;
  /** How long a child may ignore a cancel. The last load's time is used if that is longer, so
   * that killing never costs more than it saves. Default 1 s. */
  cancelGrace?: number | undefined;
  /** The wait before a restart after a crash. It doubles with each crash in a row, up to 64
   * times this. Default 100 ms. */
  restartBackoff?: number | undefined;
}

/** A model to load, and how. A string or a path converts into one with the defaults. */
export interface ModelConfig {
  /** The source of a multimodal projector. Default: the one beside the model in its repo. */
  projector?: string | undefined;
  /** How a safetensors model is imported. Default: the source's `:QUANT`, or Q8_0; F16 for an
   * embedder, a reranker or a decision model. */
  quantization?: Quantization | undefined;
  /** CPU threads, up to 512. Default: the physical cores that this process may use, and for
   * text fewer while other programs keep some of them busy. */
  threads?: number | undefined;
  /** Tokens of context, shared by running requests. Default: the model's own, up to 8,192. A
   * GGUF text model gets up to 32,768, as far as its cache fits in a third of the free memory. */
  context?: number | undefined;
  /** How a GGUF text model's KV cache is stored. Default: F16. */
  cacheType?: CacheType | undefined;
  /** The MiB that a GGUF text model may keep of idle chats and snapshots, so that their prompts
   * are not read again. Default: an eighth of the free memory, up to 8,192. */
  cacheRam?: number | undefined;
  /** How many requests run at once, up to 64. Others wait their turn. Default 4. */
  parallel?: number | undefined;
  /** Caps the detail of each image at about this many tokens. Encoding is the main cost of a
   * question about an image, and falls with it. Default: the model's own limit. */
  imageTokens?: number | undefined;
  /** The `HOST:PORT` of up to 16 RPC workers to spread a GGUF model over. It needs the `rpc`
   * cargo feature and process isolation. */
  rpc?: string[] | undefined;
  /** Where to run. */
  device?: Device | undefined;
  /** Which kernels run on the CPU. The two differ in rounding, so their replies can differ too. */
  kernels?: Kernels | undefined;
  /** Loads the model even if it seems not to fit in free memory. The system may then page its
   * weights in and out, which is slow, or end the process. */
  overcommit?: boolean | undefined;
}

/** The options of a request to rank documents. */
export interface RerankOptions {
  /** Keeps only this many of the best hits. Default: all. */
  topN?: number | undefined;
  /** Cuts a query and document that are too long for the model together, the longer one first.
   * Default: such a pair is an error. */
  truncate?: boolean | undefined;
}

/** The options of a request for speech. */
export interface SpeechOptions {
  /** The text's language, as an English name or a code such as `fr`. Default: that of the
   * voice, or else English. */
  language?: string | undefined;
  /** One of `ModelInfo::voices`, or the path of a Kokoro voice's `.bin` file. Default: the
   * first. */
  voice?: string | undefined;
  /** How fast to speak, from 0.25 to 4. Default 1. */
  speed?: number | undefined;
  /** From 0 (always the likeliest token) to 100. Default 0.8. */
  temperature?: number | undefined;
  /** Keeps this many of the likeliest tokens; 0 keeps all. Default 40. */
  topK?: number | undefined;
  /** Keeps the likeliest tokens whose probabilities add up to this, from 0 to 1. Default 0.95. */
  topP?: number | undefined;
  /** Drops tokens less likely than this share of the likeliest, from 0 to 1. Default 0.05. */
  minP?: number | undefined;
  /** Scales down recent tokens of the reply, from 0.01 to 100. Default 1, which is off. */
  repeatPenalty?: number | undefined;
  /** Subtracted from a logit for each recent use of its token, from -100 to 100. Default 0. */
  frequencyPenalty?: number | undefined;
  /** Subtracted once from the logit of each recent token, from -100 to 100. Default 0. */
  presencePenalty?: number | undefined;
  /** How many of the reply's last tokens count as recent. Default 64. */
  penaltyWindow?: number | undefined;
  /** Seeds the random choice. Default: a new seed for each request. */
  seed?: number | undefined;
  /** Amounts added to the logits of token ids. Negative infinity bans a token. */
  logitBias?: [token: number, bias: number][] | undefined;
  /** The most frames in all, of 80 ms each. Each passage also has a cap from its length. */
  maxFrames?: number | undefined;
}

/** Where models are kept and fetched from. A field that is left unset comes from the
 * environment. */
export interface Storage {
  /** Lariat's own folder, for imports, files from URLs and runtimes. Default: `LARIAT_HOME`, or
   * `lariat` in the user's cache folder. */
  home?: string | undefined;
  /** The folder of `hf://` downloads. Default: the Hugging Face cache that other tools share. */
  hubCache?: string | undefined;
  /** The address of the hub. Default: `HF_ENDPOINT`, or Hugging Face's. */
  endpoint?: string | undefined;
  /** The hub's access token, or an empty string for none. Default: the user's Hugging Face
   * token, unless `endpoint` is set. */
  token?: string | undefined;
  /** Forbids every download. Default: `HF_HUB_OFFLINE`. */
  offline?: boolean | undefined;
}

/** How subtitles are laid out. */
export interface SubtitleOptions {
  /** The most characters in a line, from 10 to 200. Default: 42. Full-width characters count
   * for more, so that 16 of them fill such a line. */
  lineWidth?: number | undefined;
}

/** The options of a chat or completion request. */
export interface TextOptions {
  /** From 0 (always the likeliest token) to 100. Default 0.8. */
  temperature?: number | undefined;
  /** Keeps this many of the likeliest tokens; 0 keeps all. Default 40. */
  topK?: number | undefined;
  /** Keeps the likeliest tokens whose probabilities add up to this, from 0 to 1. Default 0.95. */
  topP?: number | undefined;
  /** Drops tokens less likely than this share of the likeliest, from 0 to 1. Default 0.05. */
  minP?: number | undefined;
  /** Scales down recent tokens of the reply, from 0.01 to 100. Default 1, which is off. */
  repeatPenalty?: number | undefined;
  /** Subtracted from a logit for each recent use of its token, from -100 to 100. Default 0. */
  frequencyPenalty?: number | undefined;
  /** Subtracted once from the logit of each recent token, from -100 to 100. Default 0. */
  presencePenalty?: number | undefined;
  /** How many of the reply's last tokens count as recent. Default 64. */
  penaltyWindow?: number | undefined;
  /** Seeds the random choice. Default: a new seed for each request. */
  seed?: number | undefined;
  /** Amounts added to the logits of token ids. Negative infinity bans a token. */
  logitBias?: [token: number, bias: number][] | undefined;
  /** The most tokens to generate. Default: until the model stops or the context is full. */
  maxTokens?: number | undefined;
  /** Strings that end the reply and are left out of it: up to 64, of 1 to 1,024 bytes. */
  stop?: string[] | undefined;
  /** Chat only: when the conversation does not fit, drop its oldest whole turns instead of
   * failing. System messages and the last turn stay, and the reply says how many went. */
  trim?: boolean | undefined;
  /** A shape that the text must have. The model is not shown it, so ask for it in words too. */
  format?: Format | undefined;
  /** Reports each token's probability, with this many of the likeliest tokens: up to 100. A
   * reply fails once it has more than 1,048,576 probabilities in all. */
  logprobs?: number | undefined;
  /** Makes the same seed, or none, give the same text whatever else is cached or running. The
   * request reuses no cache and shares no pass, so it is slower. */
  reproducible?: boolean | undefined;
  /** Whether to draft tokens from text that repeats, and check the draft in one pass. It
   * changes the speed, and not the distribution of replies. Default: where it pays. */
  speculation?: boolean | undefined;
  /** Chat only: what the model may call. Up to 512 tools, of 1 MiB in all. */
  tools?: Tool[] | undefined;
  /** Chat only: whether it must call one. */
  toolChoice?: ToolChoice | undefined;
  /** Chat only: whether one reply may hold several calls. Default: if the model's format
   * allows. */
  parallelToolCalls?: boolean | undefined;
  /** Chat only: whether the model thinks before it answers. Default: if it can. */
  reasoning?: boolean | undefined;
  /** Chat only: the most tokens of thinking, after which the model is made to answer. */
  reasoningBudget?: number | undefined;
  /** Chat only: the Jinja source of a template to use instead of the model's. Up to 1 MiB. */
  template?: string | undefined;
  /** Chat only: more variables for the template, such as `reasoning_effort`. Up to 1,024, of 1
   * MiB in all. */
  templateArgs?: Record<string, unknown> | undefined;
  /** Chat only: carry on the last message, which is the assistant's, instead of starting a new
   * turn. The reply is the continuation alone, and a format applies to the two together. */
  continueFinalMessage?: boolean | undefined;
  /** Shares cached prompts only with requests that have the same salt, so that clients cannot
   * learn each other's prompts from `cached_tokens` or from speed. 1 to 1,024 bytes. */
  cacheSalt?: string | undefined;
}

/** The options of a transcription. */
export interface TranscribeOptions {
  /** The spoken language, as an English name or a code such as `fr`. Default: detected for each
   * stretch of speech. */
  language?: string | undefined;
  /** Names, terms or the topic, to help the model spell them. Up to 64 KiB, and for Whisper 223
   * tokens. */
  prompt?: string | undefined;
  /** The most tokens for each segment. Reaching it ends the task `Truncated`. Default: 512 for
   * Qwen3-ASR, and none for Whisper. */
  maxTokens?: number | undefined;
  /** Writes English, whatever is spoken. It needs `Feature::Translate`. */
  translate?: boolean | undefined;
  /** Refuses a model that leaves `Segment::words` empty. It needs `Feature::WordTimes`. */
  words?: boolean | undefined;
  /** Which of a file's audio tracks to read, counting from 1. Default: the one that the file
   * marks as its default. */
  track?: number | undefined;
  /** Whether the model hears only what voice detection takes for speech. Turn it off for songs.
   * Default: on for Whisper, and off for Qwen3-ASR, which tells speech from noise itself. */
  voiceFilter?: boolean | undefined;
  /** For Whisper: whether a short stretch of speech is first tried without the silence that
   * fills it up to 30 seconds. That is about three times as fast, and a little less accurate.
   * Default: off, but on in a voice session. */
  shortWindow?: boolean | undefined;
}

/** How a `VoiceSession` listens and speaks. */
export interface VoiceSessionOptions {
  /** The rate of the samples to play, in Hz. Default: that of the microphone. */
  outputRate?: number | undefined;
  /** Whether a silence ends a turn. Turn it off for push-to-talk. Default: on. */
  detectTurns?: boolean | undefined;
  /** The silence that ends a turn. Default: 0.5 s. */
  turnSilence?: number | undefined;
  /** Shorter speech starts no turn, and interrupts nothing. Default: 0.15 s. */
  minSpeech?: number | undefined;
  /** The probability at which sound counts as speech, above 0 and below 1. Default: 0.5. */
  threshold?: number | undefined;
  /** Whether speech stops a reply. If not, it is answered after the reply. Default: on. */
  bargeIn?: boolean | undefined;
  /** Whether what was played is removed from the microphone's sound. Turn it off where the
   * system already does that. Default: on. */
  echoCancellation?: boolean | undefined;
  /** The options of the recogniser. */
  transcription?: TranscribeOptions | undefined;
  /** The options of the voice. */
  speech?: SpeechOptions | undefined;
}

/** What an engine is doing. */
export interface Status {
  /** The state of its worker. */
  health: Health;
  /** Its model, once it has one. */
  model?: ModelInfo;
  /** The id of its worker process, while there is one. */
  workerPid?: number;
}

/** A loaded model, and the settings that it really runs with. */
export interface ModelInfo {
  /** The name in the file, or else the file's own. */
  name: string;
  /** The architecture, such as `llama`. */
  architecture: string;
  /** What runs it. */
  runtime: Runtime;
  /** The name of that, such as `llama.cpp`. */
  backend: string;
  /** Where it runs: never `Device::Auto`. */
  device: Device;
  /** The bytes of weights on each device, such as `CPU` or `CUDA0`, if the runtime tells. */
  weights: Record<string, number>;
  /** Where its projector runs, if one is loaded. */
  projectorDevice?: Device;
  /** Tokens of context. */
  context: number;
  /** How the KV cache is stored, if the model has that setting. */
  cacheType?: CacheType;
  /** The MiB that idle chats and snapshots may take, if the model keeps any. */
  cacheRam?: number;
  /** How many token ids there are. */
  vocabulary: number;
  /** CPU threads. */
  threads: number;
  /** The instructions of Lariat's own CPU kernels, such as `avx2`. `None` if only stock ones
   * run. */
  kernels?: string;
  /** How many requests run at once. */
  parallel: number;
  /** The names of the voices that it can speak in, with the default first. */
  voices: string[];
  /** What it can do. */
  capabilities: Capabilities;
}

/** The features of a loaded model, with a reason for each that it lacks. */
export interface Capabilities {
  supported: Feature[];
  unsupported: Record<string, string>;
}

/** A finished chat reply or completion. */
export interface Reply {
  /** The whole text: the same as the streamed pieces, joined. */
  text: string;
  /** What the model thought first, if it reasons. */
  reasoning: string;
  /** The calls to run, each valid under its tool's schema. A reply that was cut has none. */
  toolCalls: ToolCall[];
  /** One for each token but the one that ends the reply, if they were asked for. */
  logprobs: Logprob[];
  /** Why it ended. */
  finishReason: FinishReason;
  /** The stop string that ended it, if one did. */
  stopString?: string;
  /** Token counts. */
  usage: Usage;
  /** Where the time went. */
  timings: Timings;
  /** How many old messages were left out so that the conversation would fit. */
  trimmedMessages: number;
}

/** A model's request to run a tool. */
export interface ToolCall {
  /** Names this call in the message that holds its result. */
  id: string;
  /** The tool. */
  name: string;
  /** The arguments, as the text of a JSON object. In a call that is sent back, blank text and
   * `null` stand for `{}`. */
  arguments: string;
}

/** A token, with the probability that the model gave it before any sampling or constraint. */
export interface Logprob {
  /** The token's id. */
  token: number;
  /** What it spells, which may be part of a character. */
  bytes: number[];
  /** The natural logarithm of its probability. */
  logprob: number;
  /** For a chosen token, the likeliest ones at its place, the likeliest first. */
  top: Logprob[];
}

/** Token counts for one request. */
export interface Usage {
  /** Tokens in the prompt, cached ones included. */
  promptTokens: number;
  /** Prompt tokens that were reused from an earlier request. */
  cachedTokens: number;
  /** Tokens generated. */
  completionTokens: number;
  /** Generated tokens that needed no pass of their own, since they were forced or drafted. */
  shortcutTokens: number;
  /** Generated tokens that were spent on thinking. */
  reasoningTokens: number;
}

/** Wall-clock times for one request, measured in the worker. */
export interface Timings {
  /** From arrival until work began. */
  queue: number;
  /** From then until the first token. */
  prefill: number;
  /** From the first token until the last. */
  decode: number;
}

/** The vectors of some texts. */
export interface Embeddings {
  /** One vector a text, in the order given. */
  vectors: Float32Array[];
  /** The tokens that the model read. */
  promptTokens: number;
  /** The indexes of the texts that were cut, in order. */
  truncated: number[];
}

/** Documents in order of relevance to a query. */
export interface Ranking {
  /** Best first. Equal scores keep the order given. */
  hits: Hit[];
  /** The tokens that the model read, which include the query once for each document. */
  promptTokens: number;
  /** The indexes of the documents whose pair was cut, in order. */
  truncated: number[];
  /** Whether the scores are logits, as a cross-encoder's are. If not, they are probabilities. */
  hasLogits: boolean;
}

/** One document of a `Ranking`. */
export interface Hit {
  /** Its place among the documents given. */
  index: number;
  /** The model's own score, which for a cross-encoder is a logit. Higher is more relevant. */
  score: number;
}

/** The answers to a `DecisionRequest`. It serializes as a System One response. */
export interface Decisions {
  /** The name of the model that answered. */
  model: string;
  /** Each question's id and answer, in the order asked. */
  answers: Record<string, Answer>;
  /** What the model read, and what it did not. */
  usage: DecisionUsage;
}

/** One of the options. */
export interface ChoiceAnswer {
  type: "choice";
  /** The likeliest label. */
  choice: string;
  /** Each label with its probability, in the order asked. */
  probabilities: Record<string, number>;
  /** 0 when all options are equally likely, and 1 when one is certain. */
  confidence: number;
}

/** A place on the scale. */
export interface ScoreAnswer {
  type: "score";
  /** The expected level, counted from 0. It can lie between two. */
  score: number;
  /** The description of each level. */
  legend: Record<string, string>;
  /** The probability of each level. */
  probabilities: Record<string, number>;
  /** 0 when all levels are equally likely, and 1 when one is certain. */
  confidence: number;
}

/** Yes or no. */
export interface NoulAnswer {
  type: "noul";
  /** The probability of yes. */
  noul: number;
}

/** The tokens of a request for decisions. */
export interface DecisionUsage {
  /** The tokens that the model read, which include the state once for each question. */
  inputTokens: number;
  /** Always 0. */
  outputTokens: number;
  /** The ids of the questions that saw only part of the state. Left out of JSON when empty. */
  truncatedQuestions?: string[];
  /** The ids of the questions whose instructions or options were cut to the model's budget.
   * Left out of JSON when empty. */
  shortenedQuestions?: string[];
}

/** Finished speech. */
export interface Speech {
  /** The sample rate, and the samples unless they were streamed. */
  audio: Audio;
  /** How long it plays. */
  duration: number;
  /** How many frames the model made. */
  frames: number;
  /** A frame cap was reached, so some of the text may not have been spoken. */
  truncated: boolean;
}

/** A finished transcription. */
export interface Transcript {
  /** Every segment's text, joined. */
  text: string;
  /** The language of the first speech, as a lower-case English name. */
  language?: string;
  /** The stretches that had speech, in order. */
  segments: Segment[];
  /** Where the audio ends. */
  duration: number;
}

/** The words of one stretch of audio. */
export interface Segment {
  /** Where the stretch begins. */
  start: number;
  /** Where it ends. */
  end: number;
  /** What was said. It is never empty. */
  text: string;
  /** The language that was spoken, as a lower-case English name. */
  language?: string;
  /** The words of `text`, in order. It is empty unless the model has `Feature::WordTimes`. */
  words: Word[];
  /** How the model came to the text. */
  decoding: Decoding;
}

/** One word of a `Segment`. */
export interface Word {
  /** The word, with its punctuation. */
  text: string;
  /** Where it begins. */
  start: number;
  /** Where it ends. */
  end: number;
  /** The mean probability that the model gave to its tokens, from 0 to 1. */
  confidence: number;
}

/** The model's own figures for a `Segment`. */
export interface Decoding {
  /** The ids of its tokens. */
  tokens: number[];
  /** The mean natural logarithm of their probabilities. */
  meanLogprob: number;
  /** The probability that its window has no speech, if the model gives one. */
  noSpeechProbability?: number;
  /** It is 0, unless a reply looped and was drawn again. */
  temperature: number;
}

/** What this build of Lariat can use on this machine, and where it keeps files. */
export interface SystemInfo {
  /** Lariat's version. */
  version: string;
  /** The version of llama.cpp, if it is built in. */
  llamaCpp?: string;
  /** The vector instructions that llama.cpp was compiled with. */
  cpuFeatures: string[];
  /** Those that this CPU has and the build does not use, which makes it slower than it could
   * be. */
  unusedCpuFeatures: string[];
  /** Those that the build uses and this CPU lacks. With any, loading a GGUF model is
   * `Unsupported`. */
  missingCpuFeatures: string[];
  /** The instructions of Lariat's own CPU kernels, such as `avx2`, if they run here. */
  kernels?: string;
  /** Why only the stock kernels run, if so. */
  stockKernelsReason?: string;
  /** The bytes of memory that this process could have, if the system tells. */
  memory?: number;
  /** The GPUs that this build can use. */
  gpus: string[];
  /** The version of LiteRT-LM that this build runs bundles on, if it runs them. */
  litertLm?: string;
  /** The LiteRT-LM library that a load would use, if there is one. */
  litertLmLibrary?: string;
  /** Lariat's own cache. */
  home: string;
  /** The Hugging Face cache. */
  hubCache: string;
  /** Whether downloads are turned off. */
  offline: boolean;
}

/** A model in the cache. */
export interface CachedModel {
  /** The source that loads it, and that `remove` takes. */
  source: string;
  /** Its size on disk. */
  bytes: number;
  /** False for a download or an import that was broken off. */
  complete: boolean;
  /** Why Lariat cannot run it, for a safetensors repository that import refuses. */
  unsupported?: string;
}

/** What a model's files say about it. */
export interface Description {
  /** The runtime that would load it. */
  runtime: Runtime;
  /** The name of that, such as `llama.cpp`. */
  backend: string;
  /** Its file, or every shard. */
  files: string[];
  /** Its projector. */
  projector?: string;
  /** The size of `files`. */
  bytes: number;
  /** How many weights there are of each tensor type. */
  weightsByType: Record<string, number>;
  /** Every key of the header. An array is summarised as `{"items": length}`. */
  metadata: Record<string, unknown>;
}

/** What came of restoring a saved chat. The history is always whole. */
export interface Restored {
  /** The name of the model that the chat was saved with. */
  model: string;
  /** Tokens of KV cache that were restored, which the next turn need not read again. */
  cachedTokens: number;
  /** Why the file's cache could not be used, if it has one and could not. */
  cacheSkipped?: string;
}

/** How far a `Stage` has come. A reader that falls behind sees only the latest report. */
export interface Progress {
  /** The phase. */
  stage: Stage;
  /** The file being worked on, the server being waited for, or empty. */
  item: string;
  /** Units done. */
  done: number;
  /** Units in all, when known. */
  total?: number;
}

/** A long phase moved on. */
export interface ProgressEvent {
  type: "progress";
  progress: Progress;
}

/** The next piece of text. It is never empty and never taken back. */
export interface TextEvent {
  type: "text";
  text: string;
}

/** The next piece of the model's thinking, which is no part of the text. */
export interface ReasoningEvent {
  type: "reasoning";
  reasoning: string;
}

/** The next piece of a call that is being written. Calls come one after another. Run one only
 * once the reply lists it. */
export interface ToolCallDelta {
  /** The call's place in the reply, from 0. */
  index: number;
  /** The call's id, the same in each of its pieces. */
  id: string;
  /** The tool, the same in each piece. */
  name: string;
  /** More of the arguments' text. It may be empty in a call's first piece. */
  arguments: string;
}

/** The next piece of a tool call. */
export interface ToolCallEvent {
  type: "toolCall";
  toolCall: ToolCallDelta;
}

/** A chat session ran a tool, and this goes back to the model. */
export interface ToolResultEvent {
  type: "toolResult";
  toolResult: Message;
}

/** A token was chosen. It comes before any text that the token adds. */
export interface LogprobEvent {
  type: "logprob";
  logprob: Logprob;
}

/** This many old messages were left out so that the conversation would fit. */
export interface TrimmedEvent {
  type: "trimmed";
  trimmed: number;
}

/** The words of the next stretch of audio. */
export interface SegmentEvent {
  type: "segment";
  segment: Segment;
}

/** A guess at the live speech since the last segment. It replaces the guess before it, and an
 * empty one withdraws that. */
export interface ProvisionalEvent {
  type: "provisional";
  provisional: string;
}

/** A word of the text, and when it is heard. Words that are read as one, such as `$5
 * million`, count as one. */
export interface SpokenWord {
  /** The word as it was written, with its punctuation. */
  text: string;
  /** Where that is in the whole text, in bytes of UTF-8. */
  bytes: ByteRange;
  /** When it starts, from the first sample of the speech. */
  start: number;
  /** When it ends. */
  end: number;
}

/** A range of bytes. */
export interface ByteRange {
  start: number;
  end: number;
}

/** The words that start in the next `Audio` event. In a voice session, those that have just
 * begun to play. */
export interface WordsEvent {
  type: "words";
  words: SpokenWord[];
}

/** A change between speech and its absence. Times count from the first sample. */
export interface VoiceActivity {
  /** Speech began at this time. It is reported `min_speech` later. */
  started?: number;
  /** Speech ended at this time. It is reported `min_silence` later. */
  stopped?: number;
}

/** In a voice session, the person began a turn or ended one. */
export interface VoiceActivityEvent {
  type: "voiceActivity";
  voiceActivity: VoiceActivity;
}

/** The words of the turn that ended. One with no text gets no reply. */
export interface TranscriptEvent {
  type: "transcript";
  transcript: Transcript;
}

/** A reply of a voice session that is over: nothing of it plays, and its native work has
 * stopped. */
export interface SpokenReply {
  /** How it ended. */
  outcome: ReplyOutcome;
  /** The words that were played, which are all that the history keeps. */
  text: string;
  /** Calls to tools that have no handler. Send their results next. */
  toolCalls: ToolCall[];
  /** What the history gained: the person's words, the reply, and any calls and results. */
  messages: Message[];
}

/** A voice session's reply is over. */
export interface ReplyEndedEvent {
  type: "replyEnded";
  replyEnded: SpokenReply;
}

/** The next stretch of speech. */
export interface AudioEvent {
  type: "audio";
  audio: Audio;
}

/** A turn of a voice session failed. The session goes on. */
export interface ErrorEvent {
  type: "error";
  error: LariatError;
}

/** The answer to the `Question` of the same name. */
export type Answer = ChoiceAnswer | ScoreAnswer | NoulAnswer;

/** Something that happened while a task ran. */
export type Event =
  | ProgressEvent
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
  | ErrorEvent;
