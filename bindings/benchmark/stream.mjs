// Prints one completion as it comes, from Lariat or from node-llama-cpp.

import { availableParallelism } from "node:os";

const [which, model, prompt, tokens] = process.argv.slice(2);
const options = { temperature: 0, maxTokens: Number(tokens) };
const print = (piece) => process.stdout.write(piece);

if (which === "lariat") {
  const { Engine } = await import("lariat");
  const engine = await Engine.load(model);
  for await (const piece of engine.complete(prompt, { ...options, reproducible: true }).text())
    print(piece);
} else {
  const { getLlama, LlamaCompletion } = await import("node-llama-cpp");
  const threads = availableParallelism();
  const llama = await getLlama({
    gpu: false,
    build: "never",
    skipDownload: true,
    maxThreads: threads,
  });
  const context = await (await llama.loadModel({ modelPath: model })).createContext({
    contextSize: 512,
    threads,
  });
  const completion = new LlamaCompletion({ contextSequence: context.getSequence() });
  await completion.generateCompletion(prompt, {
    ...options,
    repeatPenalty: false,
    onTextChunk: print,
  });
}
