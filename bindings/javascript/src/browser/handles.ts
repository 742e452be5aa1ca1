// Engines, sessions and tasks, which the page holds by number. After the supervisor's Worker has
// been lost, an engine or a session is made again in the next one, when it is next used.

import type { Delivery, Handle } from "../platform.js";
import { historyRequest } from "../request.js";
import { invalid } from "../results.js";
import type { Status } from "../types.js";
import type { Message } from "../values.js";
import { EventQueue, HistoryCopy, StatusCopy } from "./copies.js";
import { releaseFiles } from "./files.js";
import { type Listener, type Supervisor, supervisor } from "./supervisor.js";

/** The events that a task may send ahead of its reader. */
const WINDOW = 64;

type Order = { order: string; [field: string]: unknown };

let lastId = 0;
const collected = new FinalizationRegistry<[Supervisor, number]>(([home, id]) => {
  home.listeners.delete(id);
  home.send({ id, order: "drop" });
  releaseFiles(id);
});

abstract class Remote implements Handle {
  readonly id = ++lastId;
  #home: Supervisor | undefined;

  /** Makes sure that the supervisor has it. */
  abstract ensure(): void;

  start(method: string, request: string, buffers: Uint8Array[]): Handle {
    return new TaskHandle([this], { order: "start", target: this.id, method }, request, buffers);
  }

  session(_config: string): Handle {
    throw invalid("engine", "it is none");
  }

  cancel(): void {}

  pullAudio(_count: number): [Float32Array, number] {
    throw invalid("task", "it is none");
  }

  /** Returns false if it is with the supervisor of the moment already. */
  protected join(listener: Listener): boolean {
    const home = supervisor();
    if (home === this.#home) return false;
    this.#home = home;
    home.listeners.set(this.id, listener);
    collected.register(this, [home, this.id]);
    return true;
  }

  protected send(order: Order, json?: string, buffers?: Uint8Array[]): void {
    this.#home?.send({ id: this.id, ...order }, json, buffers);
  }
}

export class EngineHandle extends Remote {
  readonly #config: string;
  readonly #copy = new StatusCopy();
  /** The requests that brought it to its present state, by method. */
  readonly #settings = new Map<string, string>();
  /** A task that is collected is cancelled, so these are held. */
  readonly #replayed: Handle[] = [];

  constructor(config: string) {
    super();
    this.#config = config;
    this.ensure();
  }

  ensure(): void {
    if (!this.join(this.#copy)) return;
    this.send({ order: "engine" }, this.#config);
    for (const [method, json] of this.#settings) this.#replayed.push(super.start(method, json, []));
  }

  override start(method: string, request: string, buffers: Uint8Array[]): Handle {
    const [settings, id] = [this.#settings, this.id];
    const onDone = () => {
      if (method === "set_model" || method === "close") settings.clear();
      if (["set_model", "set_adapters", "close"].includes(method)) settings.set(method, request);
      if (method === "close") releaseFiles(id);
    };
    return new TaskHandle([this], { order: "start", target: id, method }, request, buffers, onDone);
  }

  override session(config: string): Handle {
    return new SessionHandle(this, config);
  }

  status(): Status {
    return structuredClone(this.#copy.status);
  }
}

export class SessionHandle extends Remote {
  readonly #engine: EngineHandle;
  readonly #config: string;
  readonly #copy = new HistoryCopy();

  constructor(engine: EngineHandle, config: string) {
    super();
    this.#engine = engine;
    this.#config = config;
    this.ensure();
  }

  ensure(): void {
    this.#engine.ensure();
    if (!this.join(this.#copy)) return;
    this.send({ order: "session", engine: this.#engine.id }, this.#config);
    this.#sendHistory(this.history());
  }

  history(): Message[] {
    return this.#copy.read();
  }

  setHistory(messages: readonly Message[]): void {
    const kept = structuredClone(messages) as Message[];
    this.ensure();
    this.#sendHistory(kept);
    this.#copy.read = () => structuredClone(kept);
  }

  #sendHistory(messages: Message[]): void {
    const request = historyRequest(messages);
    this.#copy.edit += 1;
    this.send({ order: "set_history", edit: this.#copy.edit }, ...request);
  }
}

export class TaskHandle extends Remote {
  readonly #queue: EventQueue;
  /** The events that have been allowed and not yet read. */
  #credit = 0;

  constructor(
    used: Remote[],
    order: Order,
    request: string,
    buffers?: Uint8Array[],
    onDone?: () => void,
  ) {
    super();
    for (const other of used) other.ensure();
    this.#queue = new EventQueue(onDone);
    this.join(this.#queue);
    this.send(order, request, buffers);
  }

  /** A task ends with its supervisor. */
  ensure(): void {}

  poll(): Delivery | Promise<void> {
    if (this.#credit <= WINDOW / 2) {
      this.send({ order: "read", count: WINDOW - this.#credit });
      this.#credit = WINDOW;
    }
    const event = this.#queue.events.shift();
    if (event) this.#credit -= 1;
    return (
      event ??
      new Promise((resolve) => {
        this.#queue.wake = resolve;
      })
    );
  }

  override cancel(): void {
    this.send({ order: "cancel" });
  }

  /** Gives what earlier calls asked for, so speech plays one call late. */
  override pullAudio(count: number): [Float32Array, number] {
    this.send({ order: "pull", count });
    const [samples, { speech }] = [new Float32Array(count), this.#queue];
    let filled = 0;
    for (let piece = speech.shift(); piece; piece = speech.shift()) {
      const taken = piece.subarray(0, count - filled);
      samples.set(taken, filled);
      filled += taken.length;
      if (taken.length < piece.length) {
        speech.unshift(piece.subarray(taken.length));
        break;
      }
    }
    return [samples, filled];
  }
}
