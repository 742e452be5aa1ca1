// A Worker that runs one module, and answers the calls of its threads.

import type { Launch, Output, ToPage, ToWorker } from "../messages.js";
import { childEnded } from "./children.js";
import { open } from "./descriptors.js";
import { setFiles } from "./given-files.js";
import { channel } from "./streams.js";
import { answer, type Module } from "./system.js";

/** No program can be started here, which the empty name tells the voices. */
const ENVIRONMENT = { LARIAT_HOME: "/lariat", HF_HOME: "/lariat", LARIAT_ESPEAK: "" };

self.onmessage = ({ data }: MessageEvent<ToWorker>) => {
  if ("launch" in data) void launch(data.launch);
  else if ("files" in data) setFiles(data.files);
  else childEnded(data.ended.id, data.ended.reason);
};

async function launch(plan: Launch): Promise<void> {
  const { module, script, voiceDetector, args, port, lock, files } = plan;
  const output = (message: Output) => port.postMessage(message);
  const fail = (reason: string) => output({ failed: reason });
  const report = (event: Event, error: { message?: string } | undefined) => {
    // The page hears of it by the port, and its own handlers should not.
    event.preventDefault();
    fail(`its Worker stopped with ${(error?.message ?? String(error)).replace(/^Uncaught /, "")}`);
  };
  self.addEventListener("error", (event) => report(event, event.error ?? event));
  self.addEventListener("unhandledrejection", (event) => report(event, event.reason));
  await new Promise((held) => navigator.locks.request(lock, () => new Promise(() => held(null))));
  self.postMessage({ holdsLock: true } satisfies ToPage);

  setFiles(files);
  open(channel(port), 0);
  const settings = {
    arguments: args,
    mainScriptUrlOrBlob: script,
    noExitRuntime: true,
    preRun: ({ ENV }: { ENV: object }) => Object.assign(ENV, ENVIRONMENT),
    async instantiateWasm(imports: WebAssembly.Imports, done: (...made: object[]) => void) {
      done(await WebAssembly.instantiate(module, imports), module);
    },
    printErr: (line: string) => output({ log: new TextEncoder().encode(`${line}\n`) }),
    send: (descriptor: number, bytes: Uint8Array) => output(descriptor ? { log: bytes } : bytes),
    voiceDetector,
    exit: (code: number) => fail(`its Worker ended with code ${code}`),
    // Emscripten adds its own fields to this object.
    call: (name: string, args: number[], result: Int32Array) =>
      answer(settings as unknown as Module, name, args, result),
  };
  const { default: start } = await import(/* @vite-ignore */ /* webpackIgnore: true */ script);
  await start(settings);
}
