// The two runtimes behind one interface. Both are timed here, by when their pieces of text arrive.

import { Engine } from "lariat";
import { Wllama } from "/tools/@wllama/wllama/esm/index.js";

const CONTEXT = 4096;
// Bans the ends of a text and of a turn in SmolLM2, so that every reply has its full length.
const ENDS = [0, 2];
const runtimes = {};
let prompts = 0;

export async function load(url, threads) {
  const file = new File([await (await fetch(url)).blob()], "model.gguf");
  const engine = await Engine.load(file, { threads, context: CONTEXT });
  const peer = new Wllama(
    { default: `${location.origin}/tools/@wllama/wllama/esm/wasm/wllama.wasm` },
    { suppressNativeLog: true, skipVersionCheck: true },
  );
  peer.setCompat(null);
  await peer.loadModel([file], { n_threads: threads, n_ctx: CONTEXT, n_gpu_layers: 0 });
  runtimes.lariat = async (prompt, maxTokens, signal, onText) => {
    const logitBias = ENDS.map((token) => [token, -100]);
    const task = engine.complete(prompt, { maxTokens, temperature: 0, logitBias, signal });
    for await (const piece of task.text()) onText(piece);
    const { usage } = await task;
    return [usage.promptTokens - usage.cachedTokens, usage.completionTokens];
  };
  runtimes.wllama = async (prompt, max_tokens, abortSignal, onText) => {
    const logit_bias = Object.fromEntries(ENDS.map((token) => [token, -100]));
    let timings;
    const onData = (chunk) => {
      timings = chunk.timings ?? timings;
      if (chunk.choices[0]?.text) onText(chunk.choices[0].text);
    };
    await peer.createCompletion({
      prompt,
      max_tokens,
      temperature: 0,
      logit_bias,
      abortSignal,
      stream: true,
      onData,
    });
    return [timings.prompt_n, timings.predicted_n];
  };
  return [engine.status.model.threads, peer.getNumThreads()];
}

/** No two start alike, so no cache helps. Each word is one token. */
function newPrompt(tokens) {
  const words = ["the", "river", "runs", "past", "an", "old", "mill", "and", "into", "a", "lake"];
  prompts += 1;
  const first = String.fromCharCode(65 + (prompts % 26));
  return [first, ...Array.from({ length: tokens - 1 }, (_, at) => words[(at + prompts) % 11])].join(
    " ",
  );
}

export async function speed(runtime, promptTokens, replyTokens) {
  const [times, tasks] = [[], [0]];
  const observer = new PerformanceObserver((list) =>
    tasks.push(...list.getEntries().map((it) => it.duration)),
  );
  observer.observe({ type: "longtask" });
  const shown = document.body.appendChild(document.createElement("p"));
  const onText = (piece) => {
    times.push(performance.now());
    shown.append(piece);
  };
  const start = performance.now();
  const [read, written] = await runtimes[runtime](
    newPrompt(promptTokens),
    replyTokens,
    undefined,
    onText,
  );
  tasks.push(...observer.takeRecords().map((it) => it.duration));
  observer.disconnect();
  shown.remove();
  return {
    prefill: (1000 * read) / (times[0] - start),
    decode: (1000 * (written - 1)) / (times.at(-1) - times[0]),
    longestTask: Math.max(...tasks),
  };
}

/** The times of the abort and of the task's end, in seconds since 1970. */
export async function cancel(runtime, promptTokens, afterSeconds) {
  const [stop, now] = [new AbortController(), () => Date.now() / 1000];
  const wrote = () => stop.signal.aborted || stop.abort("the prefill ended too soon");
  const ended = runtimes[runtime](newPrompt(promptTokens), 8, stop.signal, wrote).catch(now);
  await new Promise((resolve) => setTimeout(resolve, 1000 * afterSeconds));
  stop.signal.throwIfAborted();
  const aborted = now();
  stop.abort();
  return [aborted, await ended];
}
