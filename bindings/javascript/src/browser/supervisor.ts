// The Worker that has the page's engines and sessions. It asks the page for the models' Workers.

import type { Output, ToPage } from "../messages.js";
import { unsupported } from "../results.js";
import { type Reply, readFrame, text, writeFrame } from "./frames.js";
import { Launched } from "./launch.js";

const LOG_CHARACTERS = 2048;

export interface Listener {
  receive(reply: Reply): void;
  /** The Worker has gone. `failure` is the JSON of a `failed` event. */
  lose(failure: string): void;
}

let current: Supervisor | undefined;

/** Starts one if there is none, or the last has been lost. */
export function supervisor(): Supervisor {
  if (!globalThis.crossOriginIsolated) {
    throw unsupported(
      "a page without cross-origin isolation",
      "threads need it; serve the page and its scripts from https or localhost with the headers " +
        "Cross-Origin-Opener-Policy: same-origin and Cross-Origin-Embedder-Policy: require-corp",
    );
  }
  current ??= new Supervisor();
  return current;
}

export class Supervisor {
  readonly listeners = new Map<number, Listener>();
  readonly #models = new Map<number, Launched>();
  readonly #port: MessagePort;
  readonly #worker: Launched;
  #log = "";

  constructor() {
    const { port1, port2 } = new MessageChannel();
    this.#port = port1;
    this.#port.onmessage = ({ data }: MessageEvent<Output>) => this.#receive(data);
    this.#worker = new Launched({
      name: "lariat-supervisor",
      port: port2,
      onMessage: (message) => this.#obey(message),
      onEnd: (reason) => this.#lose(reason),
    });
  }

  send(header: { id: number; order: string }, json = "", buffers: Uint8Array[] = []): void {
    const frame = writeFrame(header, json, buffers);
    this.#port.postMessage(frame, [frame.buffer]);
  }

  #receive(output: Output): void {
    if (output instanceof Uint8Array) {
      const reply = readFrame(output);
      this.listeners.get(reply.id)?.receive(reply);
    } else if ("log" in output) {
      this.#log = (this.#log + text(output.log)).slice(-LOG_CHARACTERS);
    } else {
      this.#worker.terminate(output.failed);
    }
  }

  #obey(message: ToPage): void {
    if (current !== this) return;
    if ("terminate" in message) this.#models.get(message.terminate)?.terminate();
    if (!("start" in message)) return;
    const { id, provider, port } = message.start;
    const onEnd = (reason: string) => {
      this.#models.delete(id);
      this.#worker.post({ ended: { id, reason } });
    };
    this.#models.set(id, new Launched({ name: `lariat-model-${id}`, provider, port, onEnd }));
  }

  #lose(reason: string): void {
    current = undefined;
    this.#port.close();
    for (const model of this.#models.values()) model.terminate();
    const message = `the supervisor was lost: ${reason}`;
    const failed = { kind: "WorkerLost", message, reason, log_tail: this.#log.trimEnd() };
    for (const listener of this.listeners.values()) listener.lose(JSON.stringify({ failed }));
    this.listeners.clear();
  }
}
