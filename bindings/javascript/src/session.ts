// A conversation that keeps its own history and runs its own tools.

import type { Engine } from "./engine.js";
import { VoiceSession } from "./live.js";
import { type Handle, platform } from "./platform.js";
import { Buffers, encode, stringify } from "./request.js";
import { invalid, natively } from "./results.js";
import { plan, Task, type TaskOptions } from "./task.js";
import type { Tool } from "./tools.js";
import type { Reply, Restored, TextOptions, VoiceSessionOptions } from "./types.js";
import type { AudioSource, Message, Messages } from "./values.js";

export interface SessionOptions extends TextOptions {
  /** Instructions, which are never trimmed. */
  system?: string | undefined;
  /** How many times in one turn tools may run. Default 8. */
  toolRounds?: number | undefined;
}

/** A conversation with an engine's model. `Engine.session` makes one. */
export class Session {
  readonly #handle: Handle;
  readonly #options: TextOptions;
  readonly #tools: Tool[];

  /** @internal */
  constructor(engine: Handle, { system, toolRounds, tools = [], ...options }: SessionOptions) {
    this.#tools = tools.filter((tool) => tool.execute);
    this.#options = { ...options, tools: tools.filter((tool) => !tool.execute) };
    const config = {
      options: encode("TextOptions", this.#options),
      tools: encode("Tool", this.#tools),
      tool_rounds: toolRounds,
    };
    this.#handle = natively(() => engine.session(stringify(config)));
    if (system !== undefined) this.history = [{ role: "system", content: system }];
  }

  /**
   * Adds messages and gets the reply. Tools run while the task is read or awaited. The options hold
   * for this turn, on top of the session's.
   */
  send(
    messages: Messages,
    { signal, timeoutSeconds, ...options }: TextOptions & TaskOptions = {},
  ): Task<Reply> {
    const fields = (buffers: Buffers) => {
      if (options.tools?.some((tool) => tool.execute)) {
        throw invalid("tools", "give those that have `execute` to `Engine.session`");
      }
      return {
        messages: buffers.messages(messages),
        options: encode("TextOptions", { ...this.#options, ...options }),
      };
    };
    const turn = plan<Reply>(this.#handle, "send", "Reply", fields, { signal, timeoutSeconds });
    return new Task({ ...turn, tools: this.#tools });
  }

  /** A copy of the messages of the finished turns. Assign to it to edit them or start over. */
  get history(): Message[] {
    return natively(() => platform.history(this.#handle));
  }

  set history(messages: readonly Message[]) {
    natively(() => platform.setHistory(this.#handle, messages));
  }

  /** Writes the history and its KV cache to a file. Ends with the tokens of cache saved. */
  save(path: string, options?: TaskOptions): Task<number> {
    return new Task(plan(this.#handle, "save", null, () => ({ path }), options));
  }

  /** Replaces the history with that of a saved chat. */
  restore(path: string, options?: TaskOptions): Task<Restored> {
    return new Task(plan(this.#handle, "restore", "Restored", () => ({ path }), options));
  }

  /** Carries this conversation on aloud, with a microphone of this rate. */
  talk(
    recognizer: Engine,
    voice: Engine,
    sampleRate: number,
    all: VoiceSessionOptions & TaskOptions & { speaker?: AudioSource | undefined } = {},
  ): VoiceSession {
    const { signal, timeoutSeconds: timeout, speaker, ...options } = all;
    const start = () => {
      const buffers = new Buffers();
      const given = {
        speaker: buffers.media(speaker),
        options: encode("VoiceSessionOptions", options),
      };
      const request = stringify({ sample_rate: sampleRate, timeout, ...given });
      return platform.talk(recognizer.handle, this.#handle, voice.handle, request, buffers.all);
    };
    return new VoiceSession({
      start,
      convert() {},
      signal,
      tools: this.#tools,
      owner: [this, recognizer, voice],
    });
  }
}
