// Starts a Worker on one of the modules, and notices its end.

import type { ToPage, ToWorker } from "../messages.js";
import { allFiles, fileChanges } from "./files.js";

// A bundler finds files only by URLs of just this form.
const CHAT = {
  script: new URL("../modules/chat.js", import.meta.url),
  code: new URL("../modules/chat.wasm", import.meta.url),
};
const BY_PROVIDER: Record<string, typeof CHAT> = {
  rten: {
    script: new URL("../modules/speech.js", import.meta.url),
    code: new URL("../modules/speech.wasm", import.meta.url),
  },
  Whisper: {
    script: new URL("../modules/transcription.js", import.meta.url),
    code: new URL("../modules/transcription.wasm", import.meta.url),
  },
};
const VOICE_DETECTOR = new URL("../modules/silero_vad_16k.safetensors", import.meta.url);

/** Workers that share a module also share the code that the browser has optimised. */
const compiled = new Map<URL, Promise<WebAssembly.Module>>();

export interface Plan {
  name: string;
  /** Without one, it is the supervisor. */
  provider?: string;
  port: MessagePort;
  onMessage?(message: ToPage): void;
  /** It is called once, when the Worker has gone. */
  onEnd(reason: string): void;
}

export class Launched {
  readonly #plan: Plan;
  readonly #ended = new AbortController();
  #worker: Worker | undefined;
  #holdsLock = false;
  #reason: string | undefined;

  constructor(plan: Plan) {
    this.#plan = plan;
    this.#start().catch((error: Error) =>
      this.terminate(`it could not be started: ${error.message}`),
    );
  }

  post(message: ToWorker): void {
    this.#worker?.postMessage(message);
  }

  terminate(reason?: string): void {
    this.#reason ??= reason;
    this.#worker?.terminate();
    if (!this.#holdsLock) this.#end();
  }

  async #start(): Promise<void> {
    const { name, provider, port, onMessage } = this.#plan;
    const { script, code } = BY_PROVIDER[provider ?? ""] ?? CHAT;
    const module = await compile(code);
    if (this.#ended.signal.aborted) return;
    const worker = new Worker(new URL("../worker/main.js", import.meta.url), {
      type: "module",
      /* @vite-ignore */ name,
    });
    this.#worker = worker;
    const lock = `lariat worker ${crypto.randomUUID()}`;
    worker.onerror = ({ message }) => {
      const cause = "its script did not load, or lacks the Cross-Origin-Embedder-Policy header";
      this.terminate(`its Worker failed: ${message ?? cause}`);
    };
    worker.onmessage = ({ data }: MessageEvent<ToPage>) => {
      if (!("holdsLock" in data)) return onMessage?.(data);
      this.#holdsLock = true;
      navigator.locks.request(lock, () => this.#end());
    };
    const args = provider ? ["--lariat-worker"] : [];
    const urls = { script: script.href, voiceDetector: VOICE_DETECTOR.href };
    const launch = { module, ...urls, args, port, lock, files: allFiles() };
    worker.postMessage({ launch } satisfies ToWorker, [port]);
    fileChanges.addEventListener("change", () => this.post({ files: allFiles() }), this.#ended);
  }

  #end(): void {
    if (this.#ended.signal.aborted) return;
    this.#ended.abort();
    this.#plan.onEnd(this.#reason ?? "its Worker was terminated");
  }
}

function compile(code: URL): Promise<WebAssembly.Module> {
  const module =
    compiled.get(code) ??
    WebAssembly.compileStreaming(fetch(code)).catch((error: Error) => {
      compiled.delete(code);
      throw new Error(`${code.pathname} did not load: ${error.message}`);
    });
  compiled.set(code, module);
  return module;
}
