// One loaded model, and the jobs that it can be given.

import { InferenceError } from "./errors.js";
import { LiveSpeech, LiveTranscription } from "./live.js";
import { type Handle, platform } from "./platform.js";
import { type Buffers, encode, modelConfig, stringify } from "./request.js";
import { decode, invalid, natively } from "./results.js";
import { Session, type SessionOptions } from "./session.js";
import type { Shape } from "./shapes.js";
import { type Plan, plan, Task, type TaskOptions } from "./task.js";
import { type JsonSchema, jsonSchemaOf, parse, type Schema } from "./tools.js";
import type * as t from "./types.js";
import type { AudioSource, Messages, ModelSource, Question } from "./values.js";

export interface EngineOptions {
  /** Where native code runs. Default: a process of its own, which in a browser is a Worker. */
  isolation?: "process" | "thread" | undefined;
  storage?: t.Storage | undefined;
  limits?: t.Limits | undefined;
}

export interface ModelOptions extends Omit<t.ModelConfig, "projector">, TaskOptions {
  /** The multimodal projector, where the model's own source has none. */
  projector?: string | File | undefined;
}

export interface LoadOptions extends EngineOptions, ModelOptions {
  /** Told how far the download, the import and the load have come. */
  onProgress?: ((progress: t.Progress) => void) | undefined;
}

type Adapter = Omit<t.Adapter, "path"> & { path: string | File };
type Text = t.TextOptions & TaskOptions;
type Spoken = t.SpeechOptions & TaskOptions & { speaker?: AudioSource | undefined };

/** One model. Each job returns at once, with a `Task`. */
export class Engine implements AsyncDisposable {
  /** @internal */
  readonly handle: Handle;

  /** An engine with no model. */
  constructor({ isolation = "process", ...rest }: EngineOptions = {}) {
    if (isolation !== "process" && isolation !== "thread") {
      throw invalid("isolation", 'it must be "process" or "thread"');
    }
    const config = {
      ...rest,
      storage: encode("Storage", rest.storage),
      limits: encode("Limits", rest.limits),
    };
    const worker_executable = isolation === "process" ? platform.workerExecutable() : undefined;
    this.handle = natively(() => platform.engine(stringify({ ...config, worker_executable })));
  }

  /** Downloads a model if need be, and loads it. */
  static async load(source: ModelSource, options: LoadOptions = {}): Promise<Engine> {
    const { isolation, storage, limits, onProgress, ...model } = options;
    const engine = new Engine({ isolation, storage, limits });
    try {
      for await (const event of engine.setModel(source, model)) {
        if (event.type === "progress") onProgress?.(event.progress);
      }
    } catch (error) {
      await engine.close();
      throw error;
    }
    return engine;
  }

  /** Cancels the work and frees the model. It can be called again. */
  async close(): Promise<void> {
    await new Task(plan(this.handle, "close", null));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Its health, its model with what that can do, and its worker's process id. */
  get status(): t.Status {
    return natively(() => platform.status(this.handle));
  }

  /** Loads a model, in place of the one that it has. */
  setModel(
    source: ModelSource,
    { signal, timeoutSeconds, ...model }: ModelOptions = {},
  ): Task<void> {
    const fields = () => ({ model: modelConfig(source, model, this.handle) });
    return new Task(plan(this.handle, "set_model", null, fields, { signal, timeoutSeconds }));
  }

  /** Replaces the set of LoRA adapters. */
  setAdapters(adapters: readonly Adapter[], options: TaskOptions = {}): Task<void> {
    const located = ({ path, ...rest }: Adapter) => ({
      ...rest,
      path: typeof path === "object" ? platform.locate(path, this.handle) : path,
    });
    const fields = () => ({ adapters: adapters.map(located) });
    return new Task(this.#plan("set_adapters", null, "", options, fields));
  }

  /** Replies to a conversation. Calls to tools come back in the reply; a `session` runs them. */
  chat(messages: Messages, options: Text = {}): Task<t.Reply> {
    return new Task(
      this.#plan("chat", "Reply", "TextOptions", options, (it) => ({
        messages: it.messages(messages),
      })),
    );
  }

  /** Replies with a value of a schema, which the model is shown and held to. */
  extract<T = unknown>(
    messages: Messages,
    schema: Schema<T> | JsonSchema,
    options: Text = {},
  ): Task<T> {
    const fields = (it: Buffers) => ({
      messages: it.messages(messages),
      schema: jsonSchemaOf(schema, "schema"),
    });
    const convert = (json: unknown) =>
      parse(schema, json as string).catch((cause: Error) => {
        throw new InferenceError(
          `the schema refused a reply that its JSON Schema allows: ${cause.message}`,
          { cause },
        );
      });
    return new Task({ ...this.#plan("extract", null, "TextOptions", options, fields), convert });
  }

  /** The length of a chat's prompt, with its template, tools and images. */
  countTokens(messages: Messages, options: Text = {}): Task<number> {
    return new Task(
      this.#plan("count_tokens", null, "TextOptions", options, (it) => ({
        messages: it.messages(messages),
      })),
    );
  }

  /** A conversation that keeps its history, and runs those of its `tools` that have `execute`. */
  session(options: SessionOptions = {}): Session {
    return new Session(this.handle, options);
  }

  /** Continues raw text, in which the spellings of control tokens are those tokens. */
  complete(prompt: string, options: Text = {}): Task<t.Reply> {
    return new Task(this.#plan("complete", "Reply", "TextOptions", options, () => ({ prompt })));
  }

  tokenize(text: string, options: TaskOptions = {}): Task<number[]> {
    return new Task(this.#plan("tokenize", null, "", options, () => ({ text })));
  }

  detokenize(tokens: Iterable<number>, options: TaskOptions = {}): Task<string> {
    return new Task(this.#plan("detokenize", null, "", options, () => ({ tokens: [...tokens] })));
  }

  /** The result has a vector for each text. */
  embed(
    texts: string | readonly string[],
    options: t.EmbedOptions & TaskOptions = {},
  ): Task<t.Embeddings> {
    return new Task(
      this.#plan("embed", "Embeddings", "EmbedOptions", options, () => ({ texts: [texts].flat() })),
    );
  }

  /** Orders documents by relevance to a query. */
  rerank(
    query: string,
    documents: readonly string[],
    options: t.RerankOptions & TaskOptions = {},
  ): Task<t.Ranking> {
    return new Task(
      this.#plan("rerank", "Ranking", "RerankOptions", options, () => ({ query, documents })),
    );
  }

  /** Answers typed questions about a text or a JSON value. */
  decide(
    state: unknown,
    questions: Record<string, Question>,
    options: TaskOptions = {},
  ): Task<t.Decisions> {
    return new Task(this.#plan("decide", "Decisions", "", options, () => ({ state, questions })));
  }

  /** Streams speech as `audio` events, and keeps none of it. */
  speak(text: string, options: Spoken = {}): Task<t.Speech> {
    return new Task(this.#speech("speak", options, { text }));
  }

  /** Like `speak`, but the result's `audio` has all of the speech. */
  synthesize(text: string, options: Spoken = {}): Task<t.Speech> {
    const pieces: Float32Array[] = [];
    const see = (event: t.Event) => event.type === "audio" && pieces.push(event.audio.samples);
    const convert = (value: unknown): t.Speech => {
      const speech = decode("Speech", value) as t.Speech;
      const samples = new Float32Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
      let filled = 0;
      for (const piece of pieces) {
        samples.set(piece, filled);
        filled += piece.length;
      }
      return { ...speech, audio: { ...speech.audio, samples } };
    };
    return new Task({ ...this.#speech("speak", options, { text }), see, convert });
  }

  /** Speaks text that is pushed to it, such as a reply that is still being written. */
  speakLive(options: Spoken = {}): LiveSpeech {
    return new LiveSpeech(this.#speech("speak_live", options, {}));
  }

  /** Writes down a file, the content of one, or samples. */
  transcribe(
    audio: AudioSource,
    options: t.TranscribeOptions & TaskOptions = {},
  ): Task<t.Transcript> {
    return new Task(
      this.#plan("transcribe", "Transcript", "TranscribeOptions", options, (it) => ({
        audio: it.media(audio),
      })),
    );
  }

  /** Writes down samples that are pushed to it. */
  transcribeLive(
    sampleRate: number,
    options: t.TranscribeOptions & TaskOptions = {},
  ): LiveTranscription {
    const fields = () => ({ sample_rate: sampleRate });
    return new LiveTranscription(
      this.#plan("transcribe_live", "Transcript", "TranscribeOptions", options, fields),
    );
  }

  #speech(method: string, { speaker, ...options }: Spoken, fields: object): Plan<t.Speech> {
    return this.#plan(method, "Speech", "SpeechOptions", options, (it) => ({
      ...fields,
      speaker: it.media(speaker),
    }));
  }

  #plan<T>(
    method: string,
    result: Shape,
    shape: string,
    { signal, timeoutSeconds, ...rest }: TaskOptions,
    fields: (buffers: Buffers) => object,
  ): Plan<T> {
    const options = () => (Object.keys(rest).length ? encode(shape, rest) : undefined);
    return plan(this.handle, method, result, (it) => ({ ...fields(it), options: options() }), {
      signal,
      timeoutSeconds,
    });
  }
}
