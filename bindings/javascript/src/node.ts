// Loads the native module. No other file uses Node's own modules.

import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import type { Delivery, Handle, Platform } from "./platform.js";
import { historyRequest } from "./request.js";
import { decode, invalid, resultOf, unsupported } from "./results.js";
import type { Status } from "./types.js";
import type { Message } from "./values.js";

interface NativeHandle extends Handle {
  poll(waker: object, id: number): Delivery | null;
}

interface Module {
  Handle: Pick<Platform, "engine" | "manage" | "talk">;
  Waker: new (wake: (id: number) => void) => object;
}

interface Native {
  handles: Module["Handle"];
  waker: object;
  worker: string;
}

let loaded: Native | undefined;
const waiting = new Map<number, () => void>();
let lastId = 0;
let keepAlive: NodeJS.Timeout | undefined;

export const node: Platform = {
  workerExecutable: () => native().worker,
  engine: (config) => native().handles.engine(config),
  manage: (method, request) => native().handles.manage(method, request),
  talk: (...all) => native().handles.talk(...all),
  poll,
  status: (engine) => decode("Status", callNow(engine, "status")) as Status,
  history: (session) => decode("Message", callNow(session, "history")) as Message[],
  setHistory: (session, messages) => callNow(session, "set_history", ...historyRequest(messages)),
  locate(source) {
    if (typeof source === "object") throw invalid("source", "outside a browser, give a path");
    return source;
  },
};

function native(): Native {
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
    throw unsupported("this platform", reason, { cause });
  }
}

/** Only a wait for an event keeps a program alive. */
function poll(task: Handle): Delivery | Promise<void> {
  lastId = (lastId + 1) >>> 0;
  return (
    (task as NativeHandle).poll(native().waker, lastId) ??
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

/** Calls a method that is over as soon as it has started. */
function callNow(target: Handle, method: string, request = "{}", buffers: Uint8Array[] = []) {
  const task = target.start(method, request, buffers) as NativeHandle;
  return resultOf(task.poll(native().waker, 0)?.json ?? "{}");
}
