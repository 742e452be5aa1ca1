// What the page keeps of the supervisor's objects, so that it can answer without waiting.

import type { Delivery } from "../platform.js";
import { decode, resultOf } from "../results.js";
import type { Status } from "../types.js";
import type { Message } from "../values.js";
import { type Reply, text } from "./frames.js";
import type { Listener } from "./supervisor.js";

export class StatusCopy implements Listener {
  status: Status = { health: "stopped" };

  receive({ json }: Reply): void {
    this.status = decode("Status", resultOf(text(json))) as Status;
  }

  lose(): void {
    const { health, workerPid: _, ...rest } = this.status;
    this.status = { ...rest, health: health === "closed" ? health : "stopped" };
  }
}

export class HistoryCopy implements Listener {
  /** Counts the page's own edits. A copy from before the last is stale. */
  edit = 0;
  read: () => Message[] = () => [];

  receive({ edit, json }: Reply): void {
    if (edit === this.edit) this.read = () => decode("Message", resultOf(text(json))) as Message[];
  }

  lose(): void {}
}

export class EventQueue implements Listener {
  readonly events: Delivery[] = [];
  readonly speech: Float32Array[] = [];
  wake: (() => void) | undefined;
  readonly #onDone: (() => void) | undefined;
  #hasEnded = false;

  constructor(onDone?: () => void) {
    this.#onDone = onDone;
  }

  receive({ reply, json, samples }: Reply): void {
    if (reply === "speech") this.speech.push(samples);
    else this.#add({ json: text(json), samples });
  }

  lose(json: string): void {
    if (!this.#hasEnded) this.#add({ json });
  }

  #add(event: Delivery): void {
    if (event.json.startsWith('{"done"')) this.#onDone?.();
    this.#hasEnded = /^\{"(done|failed)"/.test(event.json);
    this.events.push(event);
    this.wake?.();
  }
}
