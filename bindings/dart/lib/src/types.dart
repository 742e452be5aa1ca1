// Written by `scripts/bindings generate` from lariat.schema.json. Do not edit.

part of '../lariat.dart';

/// How an imported model's weights are stored.
enum Quantization implements _Writable {
  /// 16-bit floats.
  f16('F16'),

  /// About 8.5 bits a weight, with no loss that shows.
  q80('Q8_0'),

  /// About 4.8 bits a weight: llama.cpp's usual mix of 4-bit and 6-bit blocks.
  q4KM('Q4_K_M');

  const Quantization(this._json);

  final String _json;

  @override
  Object _write() => _json;
}

/// How a text model's KV cache stores its keys and values.
enum CacheType implements _Writable {
  /// 16-bit floats.
  f16('f16'),

  /// 53% of the memory of F16.
  q80('q8_0'),

  /// 28% of the memory of F16. Answers get worse, most of all on small models.
  q40('q4_0');

  const CacheType(this._json);

  factory CacheType._read(Object? json) => values.firstWhere((it) => it._json == json);

  final String _json;

  @override
  Object _write() => _json;
}

/// Where a model runs.
enum Device implements _Writable {
  /// A GPU if this build finds one, or else the CPU.
  auto('auto'),

  /// The CPU only.
  cpu('cpu'),

  /// A GPU. The load fails if there is none.
  gpu('gpu'),

  /// A neural accelerator, for a LiteRT-LM bundle built for it. The load fails
  /// if there is none.
  npu('npu'),

  /// Other machines. It is reported for a model that has `rpc` workers, and
  /// cannot be asked for.
  rpc('rpc');

  const Device(this._json);

  factory Device._read(Object? json) => values.firstWhere((it) => it._json == json);

  final String _json;

  @override
  Object _write() => _json;
}

/// Which kernels run on the CPU.
enum Kernels implements _Writable {
  /// Lariat's own where they are faster, and the runtime's for the rest.
  auto('auto'),

  /// Only the runtime's.
  stock('stock');

  const Kernels(this._json);

  final String _json;

  @override
  Object _write() => _json;
}

/// A kind of subtitle file. In each, the text of a cue cannot become markup.
enum SubtitleFormat implements _Writable {
  /// SubRip. It has no escapes, so text that a player would take for markup or
  /// for a timing is broken up with the invisible U+2060 WORD JOINER.
  srt('srt'),

  /// WebVTT, with `&`, `<` and `>` escaped.
  vtt('vtt');

  const SubtitleFormat(this._json);

  final String _json;

  @override
  Object _write() => _json;
}

/// Who a message is from.
enum Role implements _Writable {
  /// Instructions from the app.
  system('system'),

  /// The person.
  user('user'),

  /// The model.
  assistant('assistant'),

  /// A tool that the model called.
  tool('tool');

  const Role(this._json);

  factory Role._read(Object? json) => values.firstWhere((it) => it._json == json);

  final String _json;

  @override
  Object _write() => _json;
}

/// The state of an engine's worker.
enum Health implements _Writable {
  /// There is no worker. If the engine has a model, the next request loads it
  /// again.
  stopped('stopped'),

  /// A model is being loaded.
  loading('loading'),

  /// The model is loaded and the worker answers.
  ready('ready'),

  /// The worker has missed a ping, and will be killed if that goes on.
  unresponsive('unresponsive'),

  /// The worker is being stopped.
  stopping('stopping'),

  /// The engine is closed, and cleanup was verified.
  closed('closed'),

  /// Native code never let go. The engine is unusable for good.
  cleanupUnverified('cleanup_unverified');

  const Health(this._json);

  factory Health._read(Object? json) => values.firstWhere((it) => it._json == json);

  final String _json;

  @override
  Object _write() => _json;
}

/// The native library that runs a model.
enum Runtime implements _Writable {
  /// llama.cpp, for GGUF files.
  llamaCpp('llama_cpp'),

  /// LiteRT-LM, for `.litertlm` bundles.
  litertLm('litert_lm'),

  /// candle, for Whisper checkpoints.
  whisper('whisper'),

  /// One that has no variant here. `ModelInfo::backend` names it.
  other('other'),

  /// rten, for Piper and Kokoro voices.
  rten('rten');

  const Runtime(this._json);

  factory Runtime._read(Object? json) => values.firstWhere((it) => it._json == json);

  final String _json;

  @override
  Object _write() => _json;
}

/// Something that a model and its runtime may be able to do.
enum Feature implements _Writable {
  /// Conversations, through the model's chat template.
  chat('chat'),

  /// Continuing raw text.
  completion('completion'),

  /// Turning text into token ids and back.
  tokenize('tokenize'),

  /// Tool calls.
  tools('tools'),

  /// Replies held to JSON, or to a JSON Schema.
  jsonSchema('json_schema'),

  /// Replies held to a regular expression.
  regex('regex'),

  /// Replies held to a GBNF grammar.
  gbnf('gbnf'),

  /// Thinking before the answer.
  reasoning('reasoning'),

  /// A limit on the tokens of thinking.
  reasoningBudget('reasoning_budget'),

  /// The probabilities of tokens.
  logprobs('logprobs'),

  /// A chat template of the caller's own.
  template('template'),

  /// The same text for the same seed, whatever else is cached or running.
  reproducible('reproducible'),

  /// Speculative decoding.
  speculation('speculation'),

  /// LoRA adapters.
  adapters('adapters'),

  /// Saving a chat's KV cache with its history.
  savedCache('saved_cache'),

  /// Images in messages.
  imageInput('image_input'),

  /// Sounds in messages.
  audioInput('audio_input'),

  /// Text to speech.
  speak('speak'),

  /// Speech to text.
  transcribe('transcribe'),

  /// Speech in any language to English text.
  translate('translate'),

  /// Turning texts into vectors.
  embed('embed'),

  /// Ordering documents by relevance to a query.
  rerank('rerank'),

  /// Answering typed questions about a state.
  decide('decide'),

  /// Speech whose events say when each word is heard.
  spokenWords('spoken_words'),

  /// Speech that differs from one seed to another.
  variedSpeech('varied_speech'),

  /// Transcripts that say when each word was spoken.
  wordTimes('word_times');

  const Feature(this._json);

  factory Feature._read(Object? json) => values.firstWhere((it) => it._json == json);

  final String _json;

  @override
  Object _write() => _json;
}

/// Why generation ended.
enum FinishReason implements _Writable {
  /// The model ended its reply, or reached a stop string.
  stop('stop'),

  /// The model is waiting for the results of its tool calls.
  toolCalls('tool_calls'),

  /// The reply reached `max_tokens`.
  length('length'),

  /// The reply filled the context.
  contextFull('context_full');

  const FinishReason(this._json);

  factory FinishReason._read(Object? json) => values.firstWhere((it) => it._json == json);

  final String _json;

  @override
  Object _write() => _json;
}

/// A phase of work that can take long. Each names the unit of its `Progress`.
enum Stage implements _Writable {
  /// Waiting for another process that is fetching the same file. No unit.
  wait('wait'),

  /// Downloading a file, in bytes.
  download('download'),

  /// Converting safetensors to GGUF, in bytes read.
  import('import'),

  /// Loading weights, in percent.
  load('load'),

  /// Reading the prompt, in tokens.
  prefill('prefill'),

  /// Speaking, in bytes of the text that have been spoken.
  speak('speak'),

  /// The model has begun to turn speech codes or phonemes into sound. In frames
  /// made so far.
  vocode('vocode'),

  /// Transcribing, in milliseconds of audio.
  transcribe('transcribe'),

  /// Embedding, ranking or deciding, in texts, documents or questions.
  encode('encode'),

  /// Waiting until a server that limits its requests takes one again, in
  /// seconds.
  rateLimit('rate_limit');

  const Stage(this._json);

  factory Stage._read(Object? json) => values.firstWhere((it) => it._json == json);

  final String _json;

  @override
  Object _write() => _json;
}

/// How a `SpokenReply` ended.
enum ReplyOutcome implements _Writable {
  /// It was played to its end.
  completed('completed'),

  /// The person spoke over it, or the app stopped it.
  interrupted('interrupted'),

  /// A model failed, and an error event has said why.
  failed('failed');

  const ReplyOutcome(this._json);

  factory ReplyOutcome._read(Object? json) => values.firstWhere((it) => it._json == json);

  final String _json;

  @override
  Object _write() => _json;
}

/// A LoRA adapter in GGUF form, and how strongly it applies. A string or a
/// path converts into one.
final class Adapter implements _Writable {
  /// What is left out has its default.
  const Adapter({required this.source, this.scale});

  /// A path, a URL or an `hf://` file, as for a model.
  final String source;

  /// From -100 to 100. The default, 1, is as it was trained, and 0 turns it
  /// off.
  final double? scale;

  @override
  Map<String, Object?> _write() => {'source': source, 'scale': ?scale};
}

/// The options of a request for embeddings.
final class EmbedOptions implements _Writable {
  /// What is left out has its default.
  const EmbedOptions({this.normalize, this.dimensions, this.truncate});

  /// Scales each vector to length 1, so that a dot product is a cosine.
  /// Default: on.
  final bool? normalize;

  /// Keeps only the first dimensions, before normalising. Default: all.
  final int? dimensions;

  /// Drops the end of a text that is too long for the model. Default: such a
  /// text is an error.
  final bool? truncate;

  @override
  Map<String, Object?> _write() => {
    'normalize': ?normalize,
    'dimensions': ?dimensions,
    'truncate': ?truncate,
  };
}

/// The times and sizes that the supervisor enforces.
final class Limits implements _Writable {
  /// What is left out has its default.
  const Limits({
    this.maxPending,
    this.loadTimeout,
    this.closeTimeout,
    this.pingTimeout,
    this.stallTimeout,
    this.cancelGrace,
    this.restartBackoff,
  });

  /// Requests that may be running or waiting. One more is `Busy`. Default 256.
  final int? maxPending;

  /// How long native code may take to load a model. Downloads do not count.
  /// Default 10 minutes.
  final double? loadTimeout;

  /// How long a worker may take to stop, before it is killed or given up.
  /// Default 10 s.
  final double? closeTimeout;

  /// How long a child may leave pings unanswered. Default 10 s.
  final double? pingTimeout;

  /// How long a busy worker may show no progress, and how long preparing a
  /// request may take. Default 30 s.
  final double? stallTimeout;

  /// How long a child may ignore a cancel. The last load's time is used if that
  /// is longer, so that killing never costs more than it saves. Default 1 s.
  final double? cancelGrace;

  /// The wait before a restart after a crash. It doubles with each crash in a
  /// row, up to 64 times this. Default 100 ms.
  final double? restartBackoff;

  @override
  Map<String, Object?> _write() => {
    'max_pending': ?maxPending,
    'load_timeout': ?loadTimeout,
    'close_timeout': ?closeTimeout,
    'ping_timeout': ?pingTimeout,
    'stall_timeout': ?stallTimeout,
    'cancel_grace': ?cancelGrace,
    'restart_backoff': ?restartBackoff,
  };
}

/// A model to load, and how. A string or a path converts into one with the
/// defaults.
final class ModelConfig implements _Writable {
  /// What is left out has its default.
  const ModelConfig({
    this.projector,
    this.quantization,
    this.threads,
    this.context,
    this.cacheType,
    this.cacheRam,
    this.parallel,
    this.imageTokens,
    this.rpc,
    this.device,
    this.kernels,
    this.overcommit,
  });

  /// The source of a multimodal projector. Default: the one beside the model in
  /// its repo.
  final String? projector;

  /// How a safetensors model is imported. Default: the source's `:QUANT`, or
  /// Q8_0; F16 for an embedder, a reranker or a decision model.
  final Quantization? quantization;

  /// CPU threads, up to 512. Default: the physical cores that this process may
  /// use, and for text fewer while other programs keep some of them busy.
  final int? threads;

  /// Tokens of context, shared by running requests. Default: the model's own,
  /// up to 8,192. A GGUF text model gets up to 32,768, as far as its cache fits
  /// in a third of the free memory.
  final int? context;

  /// How a GGUF text model's KV cache is stored. Default: F16.
  final CacheType? cacheType;

  /// The MiB that a GGUF text model may keep of idle chats and snapshots, so
  /// that their prompts are not read again. Default: an eighth of the free
  /// memory, up to 8,192.
  final int? cacheRam;

  /// How many requests run at once, up to 64. Others wait their turn. Default
  /// 4.
  final int? parallel;

  /// Caps the detail of each image at about this many tokens. Encoding is the
  /// main cost of a question about an image, and falls with it. Default: the
  /// model's own limit.
  final int? imageTokens;

  /// The `HOST:PORT` of up to 16 RPC workers to spread a GGUF model over. It
  /// needs the `rpc` cargo feature and process isolation.
  final List<String>? rpc;

  /// Where to run.
  final Device? device;

  /// Which kernels run on the CPU. The two differ in rounding, so their replies
  /// can differ too.
  final Kernels? kernels;

  /// Loads the model even if it seems not to fit in free memory. The system may
  /// then page its weights in and out, which is slow, or end the process.
  final bool? overcommit;

  @override
  Map<String, Object?> _write() => {
    'projector': ?projector,
    'quantization': ?quantization,
    'threads': ?threads,
    'context': ?context,
    'cache_type': ?cacheType,
    'cache_ram': ?cacheRam,
    'parallel': ?parallel,
    'image_tokens': ?imageTokens,
    'rpc': ?rpc,
    'device': ?device,
    'kernels': ?kernels,
    'overcommit': ?overcommit,
  };
}

/// The options of a request to rank documents.
final class RerankOptions implements _Writable {
  /// What is left out has its default.
  const RerankOptions({this.topN, this.truncate});

  /// Keeps only this many of the best hits. Default: all.
  final int? topN;

  /// Cuts a query and document that are too long for the model together, the
  /// longer one first. Default: such a pair is an error.
  final bool? truncate;

  @override
  Map<String, Object?> _write() => {'top_n': ?topN, 'truncate': ?truncate};
}

/// The options of a request for speech.
final class SpeechOptions implements _Writable {
  /// What is left out has its default.
  const SpeechOptions({
    this.language,
    this.voice,
    this.speed,
    this.temperature,
    this.topK,
    this.topP,
    this.minP,
    this.repeatPenalty,
    this.frequencyPenalty,
    this.presencePenalty,
    this.penaltyWindow,
    this.seed,
    this.logitBias,
    this.maxFrames,
  });

  /// The text's language, as an English name or a code such as `fr`. Default:
  /// that of the voice, or else English.
  final String? language;

  /// One of `ModelInfo::voices`, or the path of a Kokoro voice's `.bin` file.
  /// Default: the first.
  final String? voice;

  /// How fast to speak, from 0.25 to 4. Default 1.
  final double? speed;

  /// From 0 (always the likeliest token) to 100. Default 0.8.
  final double? temperature;

  /// Keeps this many of the likeliest tokens; 0 keeps all. Default 40.
  final int? topK;

  /// Keeps the likeliest tokens whose probabilities add up to this, from 0 to
  /// 1. Default 0.95.
  final double? topP;

  /// Drops tokens less likely than this share of the likeliest, from 0 to 1.
  /// Default 0.05.
  final double? minP;

  /// Scales down recent tokens of the reply, from 0.01 to 100. Default 1, which
  /// is off.
  final double? repeatPenalty;

  /// Subtracted from a logit for each recent use of its token, from -100 to
  /// 100. Default 0.
  final double? frequencyPenalty;

  /// Subtracted once from the logit of each recent token, from -100 to 100.
  /// Default 0.
  final double? presencePenalty;

  /// How many of the reply's last tokens count as recent. Default 64.
  final int? penaltyWindow;

  /// Seeds the random choice. Default: a new seed for each request.
  final int? seed;

  /// Amounts added to the logits of token ids. Negative infinity bans a token.
  final List<(int, double)>? logitBias;

  /// The most frames in all, of 80 ms each. Each passage also has a cap from
  /// its length.
  final int? maxFrames;

  @override
  Map<String, Object?> _write() => {
    'language': ?language,
    'voice': ?voice,
    'speed': ?speed,
    'max_frames': ?maxFrames,
    'sampling': {
      'temperature': ?temperature,
      'top_k': ?topK,
      'top_p': ?topP,
      'min_p': ?minP,
      'repeat_penalty': ?repeatPenalty,
      'frequency_penalty': ?frequencyPenalty,
      'presence_penalty': ?presencePenalty,
      'penalty_window': ?penaltyWindow,
      'seed': ?seed,
      'logit_bias': ?logitBias,
    },
  };
}

/// Where models are kept and fetched from. A field that is left unset comes
/// from the environment.
final class Storage implements _Writable {
  /// What is left out has its default.
  const Storage({this.home, this.hubCache, this.endpoint, this.token, this.offline});

  /// Lariat's own folder, for imports, files from URLs and runtimes. Default:
  /// `LARIAT_HOME`, or `lariat` in the user's cache folder.
  final String? home;

  /// The folder of `hf://` downloads. Default: the Hugging Face cache that
  /// other tools share.
  final String? hubCache;

  /// The address of the hub. Default: `HF_ENDPOINT`, or Hugging Face's.
  final String? endpoint;

  /// The hub's access token, or an empty string for none. Default: the user's
  /// Hugging Face token, unless `endpoint` is set.
  final String? token;

  /// Forbids every download. Default: `HF_HUB_OFFLINE`.
  final bool? offline;

  @override
  Map<String, Object?> _write() => {
    'home': ?home,
    'hub_cache': ?hubCache,
    'endpoint': ?endpoint,
    'token': ?token,
    'offline': ?offline,
  };
}

/// How subtitles are laid out.
final class SubtitleOptions implements _Writable {
  /// What is left out has its default.
  const SubtitleOptions({this.lineWidth});

  /// The most characters in a line, from 10 to 200. Default: 42. Full-width
  /// characters count for more, so that 16 of them fill such a line.
  final int? lineWidth;

  @override
  Map<String, Object?> _write() => {'line_width': ?lineWidth};
}

/// The options of a chat or completion request.
final class TextOptions implements _Writable {
  /// What is left out has its default.
  const TextOptions({
    this.temperature,
    this.topK,
    this.topP,
    this.minP,
    this.repeatPenalty,
    this.frequencyPenalty,
    this.presencePenalty,
    this.penaltyWindow,
    this.seed,
    this.logitBias,
    this.maxTokens,
    this.stop,
    this.trim,
    this.format,
    this.logprobs,
    this.reproducible,
    this.speculation,
    this.tools,
    this.toolChoice,
    this.parallelToolCalls,
    this.reasoning,
    this.reasoningBudget,
    this.template,
    this.templateArgs,
    this.continueFinalMessage,
    this.cacheSalt,
  });

  /// From 0 (always the likeliest token) to 100. Default 0.8.
  final double? temperature;

  /// Keeps this many of the likeliest tokens; 0 keeps all. Default 40.
  final int? topK;

  /// Keeps the likeliest tokens whose probabilities add up to this, from 0 to
  /// 1. Default 0.95.
  final double? topP;

  /// Drops tokens less likely than this share of the likeliest, from 0 to 1.
  /// Default 0.05.
  final double? minP;

  /// Scales down recent tokens of the reply, from 0.01 to 100. Default 1, which
  /// is off.
  final double? repeatPenalty;

  /// Subtracted from a logit for each recent use of its token, from -100 to
  /// 100. Default 0.
  final double? frequencyPenalty;

  /// Subtracted once from the logit of each recent token, from -100 to 100.
  /// Default 0.
  final double? presencePenalty;

  /// How many of the reply's last tokens count as recent. Default 64.
  final int? penaltyWindow;

  /// Seeds the random choice. Default: a new seed for each request.
  final int? seed;

  /// Amounts added to the logits of token ids. Negative infinity bans a token.
  final List<(int, double)>? logitBias;

  /// The most tokens to generate. Default: until the model stops or the context
  /// is full.
  final int? maxTokens;

  /// Strings that end the reply and are left out of it: up to 64, of 1 to 1,024
  /// bytes.
  final List<String>? stop;

  /// Chat only: when the conversation does not fit, drop its oldest whole turns
  /// instead of failing. System messages and the last turn stay, and the reply
  /// says how many went.
  final bool? trim;

  /// A shape that the text must have. The model is not shown it, so ask for it
  /// in words too.
  final Format? format;

  /// Reports each token's probability, with this many of the likeliest tokens:
  /// up to 100. A reply fails once it has more than 1,048,576 probabilities in
  /// all.
  final int? logprobs;

  /// Makes the same seed, or none, give the same text whatever else is cached
  /// or running. The request reuses no cache and shares no pass, so it is
  /// slower.
  final bool? reproducible;

  /// Whether to draft tokens from text that repeats, and check the draft in one
  /// pass. It changes the speed, and not the distribution of replies. Default:
  /// where it pays.
  final bool? speculation;

  /// Chat only: what the model may call. Up to 512 tools, of 1 MiB in all.
  final List<Tool>? tools;

  /// Chat only: whether it must call one.
  final ToolChoice? toolChoice;

  /// Chat only: whether one reply may hold several calls. Default: if the
  /// model's format allows.
  final bool? parallelToolCalls;

  /// Chat only: whether the model thinks before it answers. Default: if it can.
  final bool? reasoning;

  /// Chat only: the most tokens of thinking, after which the model is made to
  /// answer.
  final int? reasoningBudget;

  /// Chat only: the Jinja source of a template to use instead of the model's.
  /// Up to 1 MiB.
  final String? template;

  /// Chat only: more variables for the template, such as `reasoning_effort`. Up
  /// to 1,024, of 1 MiB in all.
  final Map<String, Object?>? templateArgs;

  /// Chat only: carry on the last message, which is the assistant's, instead of
  /// starting a new turn. The reply is the continuation alone, and a format
  /// applies to the two together.
  final bool? continueFinalMessage;

  /// Shares cached prompts only with requests that have the same salt, so that
  /// clients cannot learn each other's prompts from `cached_tokens` or from
  /// speed. 1 to 1,024 bytes.
  final String? cacheSalt;

  @override
  Map<String, Object?> _write() => {
    'max_tokens': ?maxTokens,
    'stop': ?stop,
    'trim': ?trim,
    'format': ?format,
    'logprobs': ?logprobs,
    'reproducible': ?reproducible,
    'speculation': ?speculation,
    'tools': ?tools,
    'tool_choice': ?toolChoice,
    'parallel_tool_calls': ?parallelToolCalls,
    'reasoning': ?reasoning,
    'reasoning_budget': ?reasoningBudget,
    'template': ?template,
    'template_args': ?templateArgs,
    'continue_final_message': ?continueFinalMessage,
    'cache_salt': ?cacheSalt,
    'sampling': {
      'temperature': ?temperature,
      'top_k': ?topK,
      'top_p': ?topP,
      'min_p': ?minP,
      'repeat_penalty': ?repeatPenalty,
      'frequency_penalty': ?frequencyPenalty,
      'presence_penalty': ?presencePenalty,
      'penalty_window': ?penaltyWindow,
      'seed': ?seed,
      'logit_bias': ?logitBias,
    },
  };
}

/// The options of a transcription.
final class TranscribeOptions implements _Writable {
  /// What is left out has its default.
  const TranscribeOptions({
    this.language,
    this.prompt,
    this.maxTokens,
    this.translate,
    this.words,
    this.track,
    this.voiceFilter,
    this.shortWindow,
  });

  /// The spoken language, as an English name or a code such as `fr`. Default:
  /// detected for each stretch of speech.
  final String? language;

  /// Names, terms or the topic, to help the model spell them. Up to 64 KiB, and
  /// for Whisper 223 tokens.
  final String? prompt;

  /// The most tokens for each segment. Reaching it ends the task `Truncated`.
  /// Default: 512 for Qwen3-ASR, and none for Whisper.
  final int? maxTokens;

  /// Writes English, whatever is spoken. It needs `Feature::Translate`.
  final bool? translate;

  /// Refuses a model that leaves `Segment::words` empty. It needs
  /// `Feature::WordTimes`.
  final bool? words;

  /// Which of a file's audio tracks to read, counting from 1. Default: the one
  /// that the file marks as its default.
  final int? track;

  /// Whether the model hears only what voice detection takes for speech. Turn
  /// it off for songs. Default: on for Whisper, and off for Qwen3-ASR, which
  /// tells speech from noise itself.
  final bool? voiceFilter;

  /// For Whisper: whether a short stretch of speech is first tried without the
  /// silence that fills it up to 30 seconds. That is about three times as fast,
  /// and a little less accurate. Default: off, but on in a voice session.
  final bool? shortWindow;

  @override
  Map<String, Object?> _write() => {
    'language': ?language,
    'prompt': ?prompt,
    'max_tokens': ?maxTokens,
    'translate': ?translate,
    'words': ?words,
    'track': ?track,
    'voice_filter': ?voiceFilter,
    'short_window': ?shortWindow,
  };
}

/// How a `VoiceSession` listens and speaks.
final class VoiceSessionOptions implements _Writable {
  /// What is left out has its default.
  const VoiceSessionOptions({
    this.outputRate,
    this.detectTurns,
    this.turnSilence,
    this.minSpeech,
    this.threshold,
    this.bargeIn,
    this.echoCancellation,
    this.transcription,
    this.speech,
  });

  /// The rate of the samples to play, in Hz. Default: that of the microphone.
  final int? outputRate;

  /// Whether a silence ends a turn. Turn it off for push-to-talk. Default: on.
  final bool? detectTurns;

  /// The silence that ends a turn. Default: 0.5 s.
  final double? turnSilence;

  /// Shorter speech starts no turn, and interrupts nothing. Default: 0.15 s.
  final double? minSpeech;

  /// The probability at which sound counts as speech, above 0 and below 1.
  /// Default: 0.5.
  final double? threshold;

  /// Whether speech stops a reply. If not, it is answered after the reply.
  /// Default: on.
  final bool? bargeIn;

  /// Whether what was played is removed from the microphone's sound. Turn it
  /// off where the system already does that. Default: on.
  final bool? echoCancellation;

  /// The options of the recogniser.
  final TranscribeOptions? transcription;

  /// The options of the voice.
  final SpeechOptions? speech;

  @override
  Map<String, Object?> _write() => {
    'output_rate': ?outputRate,
    'detect_turns': ?detectTurns,
    'turn_silence': ?turnSilence,
    'min_speech': ?minSpeech,
    'threshold': ?threshold,
    'barge_in': ?bargeIn,
    'echo_cancellation': ?echoCancellation,
    'transcription': ?transcription,
    'speech': ?speech,
  };
}

/// What an engine is doing.
final class Status {
  Status._(Map<String, Object?> json)
    : health = Health._read(json['health']),
      model = _maybe(json['model'], ModelInfo._read),
      workerPid = _maybe(json['worker_pid'], (it) => it as int);
  factory Status._read(Object? json) => Status._(_object(json));

  /// The state of its worker.
  final Health health;

  /// Its model, once it has one.
  final ModelInfo? model;

  /// The id of its worker process, while there is one.
  final int? workerPid;
}

/// A loaded model, and the settings that it really runs with.
final class ModelInfo {
  ModelInfo._(Map<String, Object?> json)
    : name = json['name'] as String,
      architecture = json['architecture'] as String,
      runtime = Runtime._read(json['runtime']),
      backend = json['backend'] as String,
      device = Device._read(json['device']),
      weights = _map(json['weights'], (it) => it as int),
      projectorDevice = _maybe(json['projector_device'], Device._read),
      context = json['context'] as int,
      cacheType = _maybe(json['cache_type'], CacheType._read),
      cacheRam = _maybe(json['cache_ram'], (it) => it as int),
      vocabulary = json['vocabulary'] as int,
      threads = json['threads'] as int,
      kernels = _maybe(json['kernels'], (it) => it as String),
      parallel = json['parallel'] as int,
      voices = _list(json['voices'], (it) => it as String),
      capabilities = Capabilities._read(json['capabilities']);
  factory ModelInfo._read(Object? json) => ModelInfo._(_object(json));

  /// The name in the file, or else the file's own.
  final String name;

  /// The architecture, such as `llama`.
  final String architecture;

  /// What runs it.
  final Runtime runtime;

  /// The name of that, such as `llama.cpp`.
  final String backend;

  /// Where it runs: never `Device::Auto`.
  final Device device;

  /// The bytes of weights on each device, such as `CPU` or `CUDA0`, if the
  /// runtime tells.
  final Map<String, int> weights;

  /// Where its projector runs, if one is loaded.
  final Device? projectorDevice;

  /// Tokens of context.
  final int context;

  /// How the KV cache is stored, if the model has that setting.
  final CacheType? cacheType;

  /// The MiB that idle chats and snapshots may take, if the model keeps any.
  final int? cacheRam;

  /// How many token ids there are.
  final int vocabulary;

  /// CPU threads.
  final int threads;

  /// The instructions of Lariat's own CPU kernels, such as `avx2`. `None` if
  /// only stock ones run.
  final String? kernels;

  /// How many requests run at once.
  final int parallel;

  /// The names of the voices that it can speak in, with the default first.
  final List<String> voices;

  /// What it can do.
  final Capabilities capabilities;
}

/// The features of a loaded model, with a reason for each that it lacks.
final class Capabilities {
  Capabilities._(Map<String, Object?> json)
    : supported = _list(json['supported'], Feature._read),
      unsupported = _map(json['unsupported'], (it) => it as String);
  factory Capabilities._read(Object? json) => Capabilities._(_object(json));

  /// The features of a loaded model, with a reason for each that it lacks.
  final List<Feature> supported;

  /// The features of a loaded model, with a reason for each that it lacks.
  final Map<String, String> unsupported;
}

/// A finished chat reply or completion.
final class Reply {
  Reply._(Map<String, Object?> json)
    : text = json['text'] as String,
      reasoning = json['reasoning'] as String,
      toolCalls = _list(json['tool_calls'], ToolCall._read),
      logprobs = _list(json['logprobs'], Logprob._read),
      finishReason = FinishReason._read(json['finish_reason']),
      stopString = _maybe(json['stop_string'], (it) => it as String),
      usage = Usage._read(json['usage']),
      timings = Timings._read(json['timings']),
      trimmedMessages = json['trimmed_messages'] as int;
  factory Reply._read(Object? json) => Reply._(_object(json));

  /// The whole text: the same as the streamed pieces, joined.
  final String text;

  /// What the model thought first, if it reasons.
  final String reasoning;

  /// The calls to run, each valid under its tool's schema. A reply that was cut
  /// has none.
  final List<ToolCall> toolCalls;

  /// One for each token but the one that ends the reply, if they were asked
  /// for.
  final List<Logprob> logprobs;

  /// Why it ended.
  final FinishReason finishReason;

  /// The stop string that ended it, if one did.
  final String? stopString;

  /// Token counts.
  final Usage usage;

  /// Where the time went.
  final Timings timings;

  /// How many old messages were left out so that the conversation would fit.
  final int trimmedMessages;
}

/// A model's request to run a tool.
final class ToolCall {
  ToolCall._(Map<String, Object?> json)
    : id = json['id'] as String,
      name = json['name'] as String,
      arguments = json['arguments'] as String;
  factory ToolCall._read(Object? json) => ToolCall._(_object(json));

  /// Names this call in the message that holds its result.
  final String id;

  /// The tool.
  final String name;

  /// The arguments, as the text of a JSON object. In a call that is sent back,
  /// blank text and `null` stand for `{}`.
  final String arguments;
}

/// A token, with the probability that the model gave it before any sampling
/// or constraint.
final class Logprob {
  Logprob._(Map<String, Object?> json)
    : token = json['token'] as int,
      bytes = _list(json['bytes'], (it) => it as int),
      logprob = _number(json['logprob']),
      top = _list(json['top'], Logprob._read);
  factory Logprob._read(Object? json) => Logprob._(_object(json));

  /// The token's id.
  final int token;

  /// What it spells, which may be part of a character.
  final List<int> bytes;

  /// The natural logarithm of its probability.
  final double logprob;

  /// For a chosen token, the likeliest ones at its place, the likeliest first.
  final List<Logprob> top;
}

/// Token counts for one request.
final class Usage {
  Usage._(Map<String, Object?> json)
    : promptTokens = json['prompt_tokens'] as int,
      cachedTokens = json['cached_tokens'] as int,
      completionTokens = json['completion_tokens'] as int,
      shortcutTokens = json['shortcut_tokens'] as int,
      reasoningTokens = json['reasoning_tokens'] as int;
  factory Usage._read(Object? json) => Usage._(_object(json));

  /// Tokens in the prompt, cached ones included.
  final int promptTokens;

  /// Prompt tokens that were reused from an earlier request.
  final int cachedTokens;

  /// Tokens generated.
  final int completionTokens;

  /// Generated tokens that needed no pass of their own, since they were forced
  /// or drafted.
  final int shortcutTokens;

  /// Generated tokens that were spent on thinking.
  final int reasoningTokens;
}

/// Wall-clock times for one request, measured in the worker.
final class Timings {
  Timings._(Map<String, Object?> json)
    : queue = _number(json['queue']),
      prefill = _number(json['prefill']),
      decode = _number(json['decode']);
  factory Timings._read(Object? json) => Timings._(_object(json));

  /// From arrival until work began.
  final double queue;

  /// From then until the first token.
  final double prefill;

  /// From the first token until the last.
  final double decode;
}

/// The vectors of some texts.
final class Embeddings {
  Embeddings._(Map<String, Object?> json)
    : vectors = _list(json['vectors'], _vector),
      promptTokens = json['prompt_tokens'] as int,
      truncated = _list(json['truncated'], (it) => it as int);
  factory Embeddings._read(Object? json) => Embeddings._(_object(json));

  /// One vector a text, in the order given.
  final List<Float32List> vectors;

  /// The tokens that the model read.
  final int promptTokens;

  /// The indexes of the texts that were cut, in order.
  final List<int> truncated;
}

/// Documents in order of relevance to a query.
final class Ranking {
  Ranking._(Map<String, Object?> json)
    : hits = _list(json['hits'], Hit._read),
      promptTokens = json['prompt_tokens'] as int,
      truncated = _list(json['truncated'], (it) => it as int),
      hasLogits = json['has_logits'] as bool;
  factory Ranking._read(Object? json) => Ranking._(_object(json));

  /// Best first. Equal scores keep the order given.
  final List<Hit> hits;

  /// The tokens that the model read, which include the query once for each
  /// document.
  final int promptTokens;

  /// The indexes of the documents whose pair was cut, in order.
  final List<int> truncated;

  /// Whether the scores are logits, as a cross-encoder's are. If not, they are
  /// probabilities.
  final bool hasLogits;
}

/// One document of a `Ranking`.
final class Hit {
  Hit._(Map<String, Object?> json) : index = json['index'] as int, score = _number(json['score']);
  factory Hit._read(Object? json) => Hit._(_object(json));

  /// Its place among the documents given.
  final int index;

  /// The model's own score, which for a cross-encoder is a logit. Higher is
  /// more relevant.
  final double score;
}

/// The answers to a `DecisionRequest`. It serializes as a System One
/// response.
final class Decisions {
  Decisions._(Map<String, Object?> json)
    : model = json['model'] as String,
      answers = _map(json['answers'], Answer._read),
      usage = DecisionUsage._read(json['usage']);
  factory Decisions._read(Object? json) => Decisions._(_object(json));

  /// The name of the model that answered.
  final String model;

  /// Each question's id and answer, in the order asked.
  final Map<String, Answer> answers;

  /// What the model read, and what it did not.
  final DecisionUsage usage;
}

/// One of the options.
final class ChoiceAnswer extends Answer {
  ChoiceAnswer._(Map<String, Object?> json)
    : choice = json['choice'] as String,
      probabilities = _map(json['probabilities'], _number),
      confidence = _number(json['confidence']);

  /// The likeliest label.
  final String choice;

  /// Each label with its probability, in the order asked.
  final Map<String, double> probabilities;

  /// 0 when all options are equally likely, and 1 when one is certain.
  final double confidence;
}

/// A place on the scale.
final class ScoreAnswer extends Answer {
  ScoreAnswer._(Map<String, Object?> json)
    : score = _number(json['score']),
      legend = _map(json['legend'], (it) => it as String),
      probabilities = _map(json['probabilities'], _number),
      confidence = _number(json['confidence']);

  /// The expected level, counted from 0. It can lie between two.
  final double score;

  /// The description of each level.
  final Map<String, String> legend;

  /// The probability of each level.
  final Map<String, double> probabilities;

  /// 0 when all levels are equally likely, and 1 when one is certain.
  final double confidence;
}

/// Yes or no.
final class NoulAnswer extends Answer {
  NoulAnswer._(Map<String, Object?> json) : noul = _number(json['noul']);

  /// The probability of yes.
  final double noul;
}

/// The tokens of a request for decisions.
final class DecisionUsage {
  DecisionUsage._(Map<String, Object?> json)
    : inputTokens = json['input_tokens'] as int,
      outputTokens = json['output_tokens'] as int,
      truncatedQuestions = _maybe(
        json['truncated_questions'],
        (it) => _list(it, (it) => it as String),
      ),
      shortenedQuestions = _maybe(
        json['shortened_questions'],
        (it) => _list(it, (it) => it as String),
      );
  factory DecisionUsage._read(Object? json) => DecisionUsage._(_object(json));

  /// The tokens that the model read, which include the state once for each
  /// question.
  final int inputTokens;

  /// Always 0.
  final int outputTokens;

  /// The ids of the questions that saw only part of the state. Left out of JSON
  /// when empty.
  final List<String>? truncatedQuestions;

  /// The ids of the questions whose instructions or options were cut to the
  /// model's budget. Left out of JSON when empty.
  final List<String>? shortenedQuestions;
}

/// Finished speech.
final class Speech {
  Speech._(Map<String, Object?> json)
    : audio = Audio._read(json['audio']),
      duration = _number(json['duration']),
      frames = json['frames'] as int,
      truncated = json['truncated'] as bool;
  factory Speech._read(Object? json) => Speech._(_object(json));

  /// The sample rate, and the samples unless they were streamed.
  final Audio audio;

  /// How long it plays.
  final double duration;

  /// How many frames the model made.
  final int frames;

  /// A frame cap was reached, so some of the text may not have been spoken.
  final bool truncated;
}

/// A finished transcription.
final class Transcript {
  Transcript._(Map<String, Object?> json)
    : text = json['text'] as String,
      language = _maybe(json['language'], (it) => it as String),
      segments = _list(json['segments'], Segment._read),
      duration = _number(json['duration']),
      _json = json;
  factory Transcript._read(Object? json) => Transcript._(_object(json));
  final Map<String, Object?> _json;

  /// Every segment's text, joined.
  final String text;

  /// The language of the first speech, as a lower-case English name.
  final String? language;

  /// The stretches that had speech, in order.
  final List<Segment> segments;

  /// Where the audio ends.
  final double duration;
}

/// The words of one stretch of audio.
final class Segment {
  Segment._(Map<String, Object?> json)
    : start = _number(json['start']),
      end = _number(json['end']),
      text = json['text'] as String,
      language = _maybe(json['language'], (it) => it as String),
      words = _list(json['words'], Word._read),
      decoding = Decoding._read(json['decoding']);
  factory Segment._read(Object? json) => Segment._(_object(json));

  /// Where the stretch begins.
  final double start;

  /// Where it ends.
  final double end;

  /// What was said. It is never empty.
  final String text;

  /// The language that was spoken, as a lower-case English name.
  final String? language;

  /// The words of `text`, in order. It is empty unless the model has
  /// `Feature::WordTimes`.
  final List<Word> words;

  /// How the model came to the text.
  final Decoding decoding;
}

/// One word of a `Segment`.
final class Word {
  Word._(Map<String, Object?> json)
    : text = json['text'] as String,
      start = _number(json['start']),
      end = _number(json['end']),
      confidence = _number(json['confidence']);
  factory Word._read(Object? json) => Word._(_object(json));

  /// The word, with its punctuation.
  final String text;

  /// Where it begins.
  final double start;

  /// Where it ends.
  final double end;

  /// The mean probability that the model gave to its tokens, from 0 to 1.
  final double confidence;
}

/// The model's own figures for a `Segment`.
final class Decoding {
  Decoding._(Map<String, Object?> json)
    : tokens = _list(json['tokens'], (it) => it as int),
      meanLogprob = _number(json['mean_logprob']),
      noSpeechProbability = _maybe(json['no_speech_probability'], _number),
      temperature = _number(json['temperature']);
  factory Decoding._read(Object? json) => Decoding._(_object(json));

  /// The ids of its tokens.
  final List<int> tokens;

  /// The mean natural logarithm of their probabilities.
  final double meanLogprob;

  /// The probability that its window has no speech, if the model gives one.
  final double? noSpeechProbability;

  /// It is 0, unless a reply looped and was drawn again.
  final double temperature;
}

/// What this build of Lariat can use on this machine, and where it keeps
/// files.
final class SystemInfo {
  SystemInfo._(Map<String, Object?> json)
    : version = json['version'] as String,
      llamaCpp = _maybe(json['llama_cpp'], (it) => it as String),
      cpuFeatures = _list(json['cpu_features'], (it) => it as String),
      unusedCpuFeatures = _list(json['unused_cpu_features'], (it) => it as String),
      missingCpuFeatures = _list(json['missing_cpu_features'], (it) => it as String),
      kernels = _maybe(json['kernels'], (it) => it as String),
      stockKernelsReason = _maybe(json['stock_kernels_reason'], (it) => it as String),
      memory = _maybe(json['memory'], (it) => it as int),
      gpus = _list(json['gpus'], (it) => it as String),
      litertLm = _maybe(json['litert_lm'], (it) => it as String),
      litertLmLibrary = _maybe(json['litert_lm_library'], (it) => it as String),
      home = json['home'] as String,
      hubCache = json['hub_cache'] as String,
      offline = json['offline'] as bool;
  factory SystemInfo._read(Object? json) => SystemInfo._(_object(json));

  /// Lariat's version.
  final String version;

  /// The version of llama.cpp, if it is built in.
  final String? llamaCpp;

  /// The vector instructions that llama.cpp was compiled with.
  final List<String> cpuFeatures;

  /// Those that this CPU has and the build does not use, which makes it slower
  /// than it could be.
  final List<String> unusedCpuFeatures;

  /// Those that the build uses and this CPU lacks. With any, loading a GGUF
  /// model is `Unsupported`.
  final List<String> missingCpuFeatures;

  /// The instructions of Lariat's own CPU kernels, such as `avx2`, if they run
  /// here.
  final String? kernels;

  /// Why only the stock kernels run, if so.
  final String? stockKernelsReason;

  /// The bytes of memory that this process could have, if the system tells.
  final int? memory;

  /// The GPUs that this build can use.
  final List<String> gpus;

  /// The version of LiteRT-LM that this build runs bundles on, if it runs them.
  final String? litertLm;

  /// The LiteRT-LM library that a load would use, if there is one.
  final String? litertLmLibrary;

  /// Lariat's own cache.
  final String home;

  /// The Hugging Face cache.
  final String hubCache;

  /// Whether downloads are turned off.
  final bool offline;
}

/// A model in the cache.
final class CachedModel {
  CachedModel._(Map<String, Object?> json)
    : source = json['source'] as String,
      bytes = json['bytes'] as int,
      complete = json['complete'] as bool,
      unsupported = _maybe(json['unsupported'], (it) => it as String);
  factory CachedModel._read(Object? json) => CachedModel._(_object(json));

  /// The source that loads it, and that `remove` takes.
  final String source;

  /// Its size on disk.
  final int bytes;

  /// False for a download or an import that was broken off.
  final bool complete;

  /// Why Lariat cannot run it, for a safetensors repository that import
  /// refuses.
  final String? unsupported;
}

/// What a model's files say about it.
final class Description {
  Description._(Map<String, Object?> json)
    : runtime = Runtime._read(json['runtime']),
      backend = json['backend'] as String,
      files = _list(json['files'], (it) => it as String),
      projector = _maybe(json['projector'], (it) => it as String),
      bytes = json['bytes'] as int,
      weightsByType = _map(json['weights_by_type'], (it) => it as int),
      metadata = _map(json['metadata'], (it) => it);
  factory Description._read(Object? json) => Description._(_object(json));

  /// The runtime that would load it.
  final Runtime runtime;

  /// The name of that, such as `llama.cpp`.
  final String backend;

  /// Its file, or every shard.
  final List<String> files;

  /// Its projector.
  final String? projector;

  /// The size of `files`.
  final int bytes;

  /// How many weights there are of each tensor type.
  final Map<String, int> weightsByType;

  /// Every key of the header. An array is summarised as `{"items": length}`.
  final Map<String, Object?> metadata;
}

/// What came of restoring a saved chat. The history is always whole.
final class Restored {
  Restored._(Map<String, Object?> json)
    : model = json['model'] as String,
      cachedTokens = json['cached_tokens'] as int,
      cacheSkipped = _maybe(json['cache_skipped'], (it) => it as String);
  factory Restored._read(Object? json) => Restored._(_object(json));

  /// The name of the model that the chat was saved with.
  final String model;

  /// Tokens of KV cache that were restored, which the next turn need not read
  /// again.
  final int cachedTokens;

  /// Why the file's cache could not be used, if it has one and could not.
  final String? cacheSkipped;
}

/// How far a `Stage` has come. A reader that falls behind sees only the
/// latest report.
final class Progress {
  Progress._(Map<String, Object?> json)
    : stage = Stage._read(json['stage']),
      item = json['item'] as String,
      done = json['done'] as int,
      total = _maybe(json['total'], (it) => it as int);
  factory Progress._read(Object? json) => Progress._(_object(json));

  /// The phase.
  final Stage stage;

  /// The file being worked on, the server being waited for, or empty.
  final String item;

  /// Units done.
  final int done;

  /// Units in all, when known.
  final int? total;
}

/// A long phase moved on.
final class ProgressEvent extends Event {
  ProgressEvent._(Map<String, Object?> json) : progress = Progress._read(json['progress']);

  /// A long phase moved on.
  final Progress progress;
}

/// The next piece of text. It is never empty and never taken back.
final class TextEvent extends Event {
  TextEvent._(Map<String, Object?> json) : text = json['text'] as String;

  /// The next piece of text. It is never empty and never taken back.
  final String text;
}

/// The next piece of the model's thinking, which is no part of the text.
final class ReasoningEvent extends Event {
  ReasoningEvent._(Map<String, Object?> json) : reasoning = json['reasoning'] as String;

  /// The next piece of the model's thinking, which is no part of the text.
  final String reasoning;
}

/// The next piece of a call that is being written. Calls come one after
/// another. Run one only once the reply lists it.
final class ToolCallDelta {
  ToolCallDelta._(Map<String, Object?> json)
    : index = json['index'] as int,
      id = json['id'] as String,
      name = json['name'] as String,
      arguments = json['arguments'] as String;
  factory ToolCallDelta._read(Object? json) => ToolCallDelta._(_object(json));

  /// The call's place in the reply, from 0.
  final int index;

  /// The call's id, the same in each of its pieces.
  final String id;

  /// The tool, the same in each piece.
  final String name;

  /// More of the arguments' text. It may be empty in a call's first piece.
  final String arguments;
}

/// The next piece of a tool call.
final class ToolCallEvent extends Event {
  ToolCallEvent._(Map<String, Object?> json) : toolCall = ToolCallDelta._read(json['tool_call']);

  /// The next piece of a tool call.
  final ToolCallDelta toolCall;
}

/// A chat session ran a tool, and this goes back to the model.
final class ToolResultEvent extends Event {
  ToolResultEvent._(Map<String, Object?> json) : toolResult = Message._read(json['tool_result']);

  /// A chat session ran a tool, and this goes back to the model.
  final Message toolResult;
}

/// A token was chosen. It comes before any text that the token adds.
final class LogprobEvent extends Event {
  LogprobEvent._(Map<String, Object?> json) : logprob = Logprob._read(json['logprob']);

  /// A token was chosen. It comes before any text that the token adds.
  final Logprob logprob;
}

/// This many old messages were left out so that the conversation would fit.
final class TrimmedEvent extends Event {
  TrimmedEvent._(Map<String, Object?> json) : trimmed = json['trimmed'] as int;

  /// This many old messages were left out so that the conversation would fit.
  final int trimmed;
}

/// The words of the next stretch of audio.
final class SegmentEvent extends Event {
  SegmentEvent._(Map<String, Object?> json) : segment = Segment._read(json['segment']);

  /// The words of the next stretch of audio.
  final Segment segment;
}

/// A guess at the live speech since the last segment. It replaces the guess
/// before it, and an empty one withdraws that.
final class ProvisionalEvent extends Event {
  ProvisionalEvent._(Map<String, Object?> json) : provisional = json['provisional'] as String;

  /// A guess at the live speech since the last segment. It replaces the guess
  /// before it, and an empty one withdraws that.
  final String provisional;
}

/// A word of the text, and when it is heard. Words that are read as one, such
/// as `$5 million`, count as one.
final class SpokenWord {
  SpokenWord._(Map<String, Object?> json)
    : text = json['text'] as String,
      bytes = ByteRange._read(json['bytes']),
      start = _number(json['start']),
      end = _number(json['end']);
  factory SpokenWord._read(Object? json) => SpokenWord._(_object(json));

  /// The word as it was written, with its punctuation.
  final String text;

  /// Where that is in the whole text, in bytes of UTF-8.
  final ByteRange bytes;

  /// When it starts, from the first sample of the speech.
  final double start;

  /// When it ends.
  final double end;
}

/// A range of bytes.
final class ByteRange {
  ByteRange._(Map<String, Object?> json) : start = json['start'] as int, end = json['end'] as int;
  factory ByteRange._read(Object? json) => ByteRange._(_object(json));

  /// A range of bytes.
  final int start;

  /// A range of bytes.
  final int end;
}

/// The words that start in the next `Audio` event. In a voice session, those
/// that have just begun to play.
final class WordsEvent extends Event {
  WordsEvent._(Map<String, Object?> json) : words = _list(json['words'], SpokenWord._read);

  /// The words that start in the next `Audio` event. In a voice session, those
  /// that have just begun to play.
  final List<SpokenWord> words;
}

/// A change between speech and its absence. Times count from the first
/// sample.
final class VoiceActivity {
  VoiceActivity._(Map<String, Object?> json)
    : started = _maybe(json['started'], _number),
      stopped = _maybe(json['stopped'], _number);
  factory VoiceActivity._read(Object? json) => VoiceActivity._(_object(json));

  /// Speech began at this time. It is reported `min_speech` later.
  final double? started;

  /// Speech ended at this time. It is reported `min_silence` later.
  final double? stopped;
}

/// In a voice session, the person began a turn or ended one.
final class VoiceActivityEvent extends Event {
  VoiceActivityEvent._(Map<String, Object?> json)
    : voiceActivity = VoiceActivity._read(json['voice_activity']);

  /// In a voice session, the person began a turn or ended one.
  final VoiceActivity voiceActivity;
}

/// The words of the turn that ended. One with no text gets no reply.
final class TranscriptEvent extends Event {
  TranscriptEvent._(Map<String, Object?> json) : transcript = Transcript._read(json['transcript']);

  /// The words of the turn that ended. One with no text gets no reply.
  final Transcript transcript;
}

/// A reply of a voice session that is over: nothing of it plays, and its
/// native work has stopped.
final class SpokenReply {
  SpokenReply._(Map<String, Object?> json)
    : outcome = ReplyOutcome._read(json['outcome']),
      text = json['text'] as String,
      toolCalls = _list(json['tool_calls'], ToolCall._read),
      messages = _list(json['messages'], Message._read);
  factory SpokenReply._read(Object? json) => SpokenReply._(_object(json));

  /// How it ended.
  final ReplyOutcome outcome;

  /// The words that were played, which are all that the history keeps.
  final String text;

  /// Calls to tools that have no handler. Send their results next.
  final List<ToolCall> toolCalls;

  /// What the history gained: the person's words, the reply, and any calls and
  /// results.
  final List<Message> messages;
}

/// A voice session's reply is over.
final class ReplyEndedEvent extends Event {
  ReplyEndedEvent._(Map<String, Object?> json)
    : replyEnded = SpokenReply._read(json['reply_ended']);

  /// A voice session's reply is over.
  final SpokenReply replyEnded;
}

/// The next stretch of speech.
final class AudioEvent extends Event {
  AudioEvent._(Map<String, Object?> json) : audio = Audio._read(json['audio']);

  /// The next stretch of speech.
  final Audio audio;
}

/// A turn of a voice session failed. The session goes on.
final class ErrorEvent extends Event {
  ErrorEvent._(Map<String, Object?> json) : error = LariatException._read(json['error']);

  /// A turn of a voice session failed. The session goes on.
  final LariatException error;
}

/// The answer to the `Question` of the same name.
sealed class Answer {
  const Answer();

  factory Answer._read(Object? json) {
    final object = _object(json);
    return switch (object['type']) {
      'choice' => ChoiceAnswer._(object),
      'score' => ScoreAnswer._(object),
      'noul' => NoulAnswer._(object),
      final other => throw FormatException('unknown Answer', other),
    };
  }
}

/// Something that happened while a task ran.
sealed class Event {
  const Event();

  factory Event._read(Object? json) {
    final object = _object(json);
    return switch (object.keys.first) {
      'progress' => ProgressEvent._(object),
      'text' => TextEvent._(object),
      'reasoning' => ReasoningEvent._(object),
      'tool_call' => ToolCallEvent._(object),
      'tool_result' => ToolResultEvent._(object),
      'logprob' => LogprobEvent._(object),
      'trimmed' => TrimmedEvent._(object),
      'segment' => SegmentEvent._(object),
      'provisional' => ProvisionalEvent._(object),
      'words' => WordsEvent._(object),
      'voice_activity' => VoiceActivityEvent._(object),
      'transcript' => TranscriptEvent._(object),
      'reply_ended' => ReplyEndedEvent._(object),
      'audio' => AudioEvent._(object),
      'error' => ErrorEvent._(object),
      final other => throw FormatException('unknown Event', other),
    };
  }
}
