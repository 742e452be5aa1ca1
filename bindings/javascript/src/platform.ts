// All that differs between Node and a browser.

import type { Status } from "./types.js";
import type { Message, ModelSource } from "./values.js";

/** An engine, a session or a task. When it is collected, it closes or is cancelled. */
export interface Handle {
  session(config: string): Handle;
  start(method: string, request: string, buffers: Uint8Array[]): Handle;
  cancel(): void;
  pullAudio(count: number): [samples: Float32Array, speech: number];
}

export interface Delivery {
  json: string;
  samples?: Float32Array;
}

export interface Platform {
  /** What an engine is told to run its native code in, for process isolation. */
  workerExecutable(): string;
  engine(config: string): Handle;
  manage(method: string, request: string): Handle;
  talk(
    recognizer: Handle,
    chat: Handle,
    voice: Handle,
    request: string,
    buffers: Uint8Array[],
  ): Handle;
  /** A task's next event, or a promise that there may be one. */
  poll(task: Handle): Delivery | Promise<void>;
  status(engine: Handle): Status;
  history(session: Handle): Message[];
  setHistory(session: Handle, messages: readonly Message[]): void;
  /** The source that the library knows a model by. Files stay readable for as long as `engine`. */
  locate(source: ModelSource, engine?: Handle): string;
}

export let platform: Platform;

export function runOn(chosen: Platform): void {
  platform = chosen;
}
