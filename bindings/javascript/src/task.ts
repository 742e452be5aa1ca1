// One request under way: a promise of its result, and an async iterable of its events.

import { type Handle, platform } from "./platform.js";
import { Buffers, stringify } from "./request.js";
import { camel, decode, errorOf, natively } from "./results.js";
import type { Shape } from "./shapes.js";
import { parse, type Tool } from "./tools.js";
import type { Event, ToolCall } from "./types.js";

export interface TaskOptions {
  /** Aborting it cancels the task, which then fails with a `CancelledError`. */
  signal?: AbortSignal | undefined;
  /** The task fails with a `TimedOutError` after this long. Time in the queue counts. */
  timeoutSeconds?: number | undefined;
}

export interface Plan<T> {
  start(): Handle;
  convert(result: unknown): T | Promise<T>;
  signal?: AbortSignal | undefined;
  tools?: readonly Tool[];
  see?(event: Event): void;
  /** An engine that is collected closes, which would end the task. */
  owner?: unknown;
}

export function plan<T>(
  target: Handle,
  method: string,
  result: Shape,
  fields: (buffers: Buffers) => object = () => ({}),
  { signal, timeoutSeconds }: TaskOptions = {},
): Plan<T> {
  const start = () => {
    const buffers = new Buffers();
    return target.start(
      method,
      stringify({ ...fields(buffers), timeout: timeoutSeconds }),
      buffers.all,
    );
  };
  return { start, convert: (value) => decode(result, value) as T, signal, owner: target };
}

/**
 * A request that has started. Await it for its result, or iterate it for its events. Leaving a
 * `for await` loop early cancels it.
 */
export class Task<T> implements Promise<T>, AsyncIterable<Event> {
  readonly [Symbol.toStringTag] = "Task";
  readonly #plan: Plan<T>;
  readonly #handle: Handle | undefined;
  /** It is aborted at the end, which tells tools and takes our listener off the caller's signal. */
  readonly #ended = new AbortController();
  readonly #result: Promise<T>;
  #settle!: (outcome: Promise<T>) => void;
  /** Only the latest poll is woken, so all who wait share its promise. */
  #woken: Promise<void> | undefined;
  #iterators = 0;

  /** @internal */
  constructor(plan: Plan<T>) {
    this.#plan = plan;
    this.#result = new Promise((resolve) => {
      this.#settle = resolve;
    });
    // A task that nobody awaits may fail, as one does when its engine closes.
    this.#result.catch(() => {});
    try {
      this.#handle = natively(plan.start);
    } catch (error) {
      this.#end(Promise.reject(error));
    }
    if (plan.signal?.aborted) this.cancel();
    plan.signal?.addEventListener("abort", () => this.cancel(), { signal: this.#ended.signal });
  }

  /** Stops the work. The task fails with a `CancelledError` once the native work has stopped. */
  cancel(): void {
    this.#handle?.cancel();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Event, void> {
    this.#iterators += 1;
    try {
      while (!this.#ended.signal.aborted) {
        const event = await this.#step();
        if (event) yield event;
      }
      await this.#result;
    } finally {
      this.#iterators -= 1;
      if (!this.#ended.signal.aborted) {
        this.cancel();
        await this.#drain();
      }
    }
  }

  /** The pieces of the reply's text. */
  async *text(): AsyncGenerator<string, void> {
    for await (const event of this) {
      if (event.type === "text") yield event.text;
    }
  }

  // biome-ignore lint/suspicious/noThenProperty: a task is meant to be awaited
  then<A = T, B = never>(
    onResult?: ((result: T) => A | PromiseLike<A>) | null,
    onFailure?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    queueMicrotask(() => this.#drain());
    return this.#result.then(onResult, onFailure);
  }

  catch<B = never>(onFailure?: ((reason: unknown) => B | PromiseLike<B>) | null): Promise<T | B> {
    return this.then(undefined, onFailure);
  }

  finally(onEnd?: (() => void) | null): Promise<T> {
    return this.then().finally(onEnd);
  }

  /** @internal */
  protected get handle(): Handle {
    if (this.#handle) return this.#handle;
    throw errorOf({ kind: "Cancelled", message: "the task did not start; await it to learn why" });
  }

  /** @internal */
  protected async control(method: string, fields?: (buffers: Buffers) => object): Promise<void> {
    const call = new Task(plan(this.handle, method, null, fields));
    // It is polled now, so that calls which are not awaited keep their order.
    await call.#drain();
    await call;
  }

  /** Skips the events, for as long as no loop is reading them. */
  async #drain(): Promise<void> {
    try {
      while (!this.#ended.signal.aborted && this.#iterators === 0) await this.#step();
    } catch (error) {
      // Nobody awaits this function, so the error would end the app and not the task.
      this.cancel();
      this.#end(Promise.reject(error));
    }
  }

  #step(): Event | Promise<void> | undefined {
    if (this.#woken) return this.#woken;
    const delivery = platform.poll(this.handle);
    if (delivery instanceof Promise) {
      this.#woken = delivery.then(() => {
        this.#woken = undefined;
      });
      return this.#woken;
    }
    const [name = "", value] = Object.entries(JSON.parse(delivery.json))[0] ?? [];
    const { signal, convert, see } = this.#plan;
    if (name === "done") {
      this.#end(Promise.resolve(value).then(convert));
    } else if (name === "failed") {
      const cause = signal?.aborted ? { cause: signal.reason } : {};
      this.#end(Promise.reject(errorOf(value as Record<string, unknown>, cause)));
    } else if (name === "tool_request") {
      void this.#runTool(value as ToolCall);
    } else {
      const payload =
        name === "audio" ? { ...(value as object), samples: delivery.samples } : value;
      const event = {
        type: camel(name),
        ...(decode("Event", { [name]: payload }) as object),
      } as Event;
      see?.(event);
      return event;
    }
    return undefined;
  }

  #end(outcome: Promise<T>): void {
    this.#settle(outcome);
    this.#ended.abort();
  }

  async #runTool({ id, name, arguments: json }: ToolCall): Promise<void> {
    const tool = this.#plan.tools?.find((tool) => tool.name === name) as Required<Tool>;
    let answer: object;
    try {
      const input = await parse(tool.parameters, json.trim() || "{}");
      const result = await tool.execute(input, { signal: this.#ended.signal });
      answer = { content: typeof result === "string" ? result : JSON.stringify(result ?? null) };
    } catch (error) {
      answer = { content: error instanceof Error ? error.message : String(error), is_error: true };
    }
    // The turn waits for this, so a result that is refused must still end it.
    await this.control("tool_result", () => ({ id, ...answer })).catch((error: Error) =>
      this.control("tool_result", () => ({ id, content: error.message, is_error: true })),
    );
  }
}
