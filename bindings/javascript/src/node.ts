// Loads the native module. No other file uses Node's own modules.

import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { UnsupportedError } from "./errors.js";

/** An engine, a session or a task. When it is collected, it closes or is cancelled. */
export interface Handle {
  session(config: string): Handle;
  start(method: string, request: string, buffers: Uint8Array[]): Handle;
  poll(waker: object, id: number): Delivery | null;
  cancel(): void;
  pullAudio(count: number): [samples: Float32Array, speech: number];
}

export interface Delivery {
  json: string;
  samples?: Float32Array;
}

interface Module {
  Handle: {
    engine(config: string): Handle;
    manage(method: string, request: string): Handle;
    talk(
      recognizer: Handle,
      chat: Handle,
      voice: Handle,
      request: string,
      buffers: Uint8Array[],
    ): Handle;
  };
  Waker: new (wake: (id: number) => void) => object;
}

interface Native {
  handles: Module["Handle"];
  waker: object;
  worker: string;
}

export const canIsolate = process.platform !== "win32";

let loaded: Native | undefined;
const waiting = new Map<number, () => void>();
let lastId = 0;
let keepAlive: NodeJS.Timeout | undefined;

export function native(): Native {
  if (!loaded) {
    const require = createRequire(import.meta.url);
    const folder = resolve(process.env.LARIAT_NATIVE || findFolder(require));
    const { Handle, Waker }: Module = require(join(folder, "lariat.node"));
    // Electron can load a module from its archive, but cannot run a program there.
    const unpacked = folder.replace(/\.asar(?=[\\/])/, ".asar.unpacked");
    loaded = { handles: Handle, waker: new Waker(wake), worker: join(unpacked, "lariat") };
  }
  return loaded;
}

function findFolder(require: NodeJS.Require): string {
  const name = `lariat-${process.platform}-${process.arch}`;
  try {
    return dirname(require.resolve(`${name}/package.json`));
  } catch (cause) {
    const reason = `the package ${name} is not installed; it is an optional dependency of lariat`;
    throw Object.assign(new UnsupportedError(reason, { cause }), {
      feature: "this platform",
      reason,
    });
  }
}

/** A task's next event, or a promise that there may be one. Only such a wait keeps a program alive. */
export function poll(task: Handle): Delivery | Promise<void> {
  lastId = (lastId + 1) >>> 0;
  return (
    task.poll(native().waker, lastId) ??
    new Promise((resolve) => {
      waiting.set(lastId, resolve);
      keepAlive ??= setInterval(() => {}, 2 ** 30);
    })
  );
}

function wake(id: number): void {
  waiting.get(id)?.();
  waiting.delete(id);
  if (waiting.size === 0) {
    clearInterval(keepAlive);
    keepAlive = undefined;
  }
}
