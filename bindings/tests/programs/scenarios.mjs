// Acts out the scenario that is named, and prints what came of it.

import assert from "node:assert";
import { readFileSync } from "node:fs";
import { Engine, LariatError, models, subtitles, tool } from "lariat";
import { z } from "zod";

const SMOL = "hf://HuggingFaceTB/SmolLM2-135M-Instruct";
const PIPER = "hf://rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx";
const WHISPER = "hf://openai/whisper-base";
const PARIS = "What is the capital of France?";
const { FIXTURES, MODELS } = process.env;

const load = (source, options) =>
  Engine.load(source.includes("/") ? source : `${MODELS}/${source}.gguf`, {
    threads: 1,
    ...options,
  });
const endless = (options) => load("endless", { context: 131072, ...options });
const failure = (task) => task.then(assert.fail, (error) => error);
const kind = (error) => error instanceof LariatError && error.name.replace(/Error$/, "");
const roles = (chat) => chat.history.map(({ role }) => role[0]).join("");
const next = async (engine) => (await engine.chat("hi", { maxTokens: 2 })).text;

async function all(items) {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}

// Most leave their engines open, so each also shows that an idle engine keeps no program alive.
const scenarios = {
  async stream() {
    const engine = await load(SMOL);
    const task = engine.chat(PARIS, { temperature: 0 });
    const [reply, pieces] = await Promise.all([task, all(task.text())]);
    return {
      has_paris: reply.text.includes("Paris"),
      pieces_join: pieces.length > 3 && pieces.join("") === reply.text,
      finish: reply.finishReason,
      counted: (await engine.countTokens(PARIS)) === reply.usage.promptTokens,
    };
  },

  async cancel_in_prefill() {
    const [engine, stop] = [await endless(), new AbortController()];
    const worker = engine.status.workerPid;
    const task = engine.chat("x".repeat(100_000), { signal: stop.signal });
    assert.equal((await task[Symbol.asyncIterator]().next()).value.progress.stage, "prefill");
    // Only an event loop that is not blocked can run this.
    setTimeout(() => stop.abort("why"), 20);
    const error = await failure(all(task));
    assert.equal(error.cause, "why");
    assert.equal(kind(await failure(engine.chat("hi", { signal: stop.signal }))), "Cancelled");
    return {
      error: kind(error),
      next: await next(engine),
      same_worker: engine.status.workerPid === worker,
    };
  },

  async leave_a_stream() {
    const engine = await endless();
    const task = engine.chat("hi");
    for await (const _ of task.text()) break;
    const late = await failure(engine.chat("hi", { timeoutSeconds: 0.05 }));
    return { error: kind(await failure(task)), timed_out: kind(late) === "TimedOut" };
  },

  async tools() {
    const cities = [];
    const weather = tool({
      name: "get_weather",
      description: "Gives the weather in a city.",
      parameters: z.object({ city: z.literal("Paris") }),
      async execute({ city }) {
        if (cities.push(city) > 1) throw new Error("no data");
        return `It is 23 degrees in ${city}.`;
      },
    });
    const engine = await load(SMOL);
    const chats = [0, 1].map(() =>
      engine.session({ tools: [weather], temperature: 0, maxTokens: 60 }),
    );
    const ask = (chat) =>
      chat.send("What is the weather in Paris?", { toolChoice: { named: "get_weather" } });
    const reply = await ask(chats[0]);
    for await (const event of ask(chats[1])) {
      if (event.type !== "toolResult") continue;
      return {
        city: cities[0],
        roles: roles(chats[0]),
        has_result: reply.text.includes("23"),
        failure: event.toolResult.content,
      };
    }
  },

  async calls_without_handlers() {
    const parameters = { type: "object", properties: { city: { type: "string" } } };
    const tools = [{ name: "get_weather", description: "", parameters }];
    const engine = await load("plain_caller");
    const chat = engine.session({ tools });
    const { toolCalls, finishReason } = await chat.send("hi");
    const results = toolCalls.map(({ id }) => ({ role: "tool", toolCallId: id, content: "Sun" }));
    await engine.chat([...chat.history, ...results], { tools });
    return {
      cities: toolCalls.map((call) => JSON.parse(call.arguments).city),
      finish: finishReason,
    };
  },

  async typed() {
    const [engine, person] = [
      await load(SMOL),
      z.object({ name: z.string(), age: z.number().int().min(0).max(255) }),
    ];
    const ask = (options) =>
      engine.extract("Maria is 31 years old. Give her name and age.", person, options);
    return {
      ...(await ask({ temperature: 0, maxTokens: 100 })),
      cut: kind(await failure(ask({ maxTokens: 2 }))),
    };
  },

  async saved_chat(_, folder) {
    const engine = await load("hello");
    const [chat, later] = [engine.session({ system: "Be brief." }), engine.session()];
    await chat.send("hi");
    await chat.save(`${folder}/é.chat`);
    const { cachedTokens } = await later.restore(`${folder}/é.chat`);
    const same = JSON.stringify(later.history) === JSON.stringify(chat.history);
    const [report, image] = [
      { roles: roles(later), same, cached: cachedTokens > 0 },
      readFileSync(`${FIXTURES}/images/hotel.png`),
    ];
    later.history = [{ role: "user", content: [{ image }, "What?"] }];
    return { ...report, image_bytes: image.equals(later.history[0].content[0].image) };
  },

  async embed() {
    const engine = await load("hf://sentence-transformers/all-MiniLM-L6-v2");
    const { vectors } = await engine.embed(["A cat sleeps.", "A kitten is napping."]);
    await engine.setModel("hf://cross-encoder/ms-marco-MiniLM-L6-v2", { threads: 1 });
    const { hits } = await engine.rerank(PARIS, [
      "Bananas are yellow.",
      "Paris is the capital of France.",
    ]);
    await engine.setModel(`${FIXTURES}/encoders/laya`, { threads: 1 });
    const { answers } = await engine.decide("Hi", {
      is_kind: { type: "noul", instructions: "Kind?" },
    });
    const near =
      vectors[0] instanceof Float32Array &&
      vectors[0].reduce((sum, it, at) => sum + it * vectors[1][at], 0) > 0.5;
    return {
      shape: [vectors.length, vectors[0].length],
      near,
      best: hits[0].index,
      answer: answers.is_kind.type,
    };
  },

  async speak_and_transcribe() {
    const [voice, ears] = [await load(PIPER), await load(WHISPER)];
    const heard = await ears.transcribe((await voice.synthesize(PARIS, { seed: 1 })).audio);
    const speech = voice.speakLive({ seed: 1 });
    await Promise.all([
      speech.push("What is the cap"),
      speech.push("ital of France?"),
      speech.end(),
    ]);
    const sounds = (await all(speech))
      .filter(({ type }) => type === "audio")
      .map(({ audio }) => audio);
    const live = ears.transcribeLive(sounds[0].sampleRate);
    await Promise.all([
      ...sounds.map(({ samples }) => live.push(Int16Array.from(samples, (it) => it * 32767))),
      live.end(),
    ]);
    const cue = (await subtitles(heard)).includes(`\n${PARIS}\n`);
    return {
      heard: heard.text,
      live: (await live).text,
      cue,
      words: heard.segments[0].words.length,
    };
  },

  async talk() {
    const [voice, ears, engine] = [await load(PIPER), await load(WHISPER), await load("hello")];
    const [{ audio }, chat] = [
      await voice.synthesize(PARIS, { seed: 1 }),
      engine.session({ system: "Hi." }),
    ];
    const session = chat.talk(ears, voice, audio.sampleRate);
    let spoken = 0;
    const speakers = setInterval(() => {
      spoken += session.pull(new Float32Array(2400));
    }, 5);
    await session.push(audio.samples);
    await session.end();
    const events = Object.assign({}, ...(await all(session)));
    clearInterval(speakers);
    return {
      heard: events.transcript.text,
      outcome: events.replyEnded.outcome,
      spoke: spoken > 5000,
      roles: roles(chat),
    };
  },

  async killed_worker() {
    const engine = await endless();
    const pieces = engine.chat("hi").text();
    await pieces.next();
    process.kill(engine.status.workerPid, "SIGKILL");
    const error = await failure(all(pieces));
    return { error: kind(error), signal: error.signal, next: await next(engine) };
  },

  async double_close() {
    const engine = await endless();
    const task = engine.chat("hi");
    await Promise.all([engine.close(), engine.close()]);
    await engine[Symbol.asyncDispose]();
    const running =
      ["Closed", "Cancelled"].includes(kind(await failure(task))) && "Closed or Cancelled";
    return { running, after: kind(await failure(engine.chat("hi"))), health: engine.status.health };
  },

  async errors() {
    const engine = await load("hello", { context: 512 });
    assert.match((await failure(engine.chat("hi", { heat: 1 }))).message, /heat/);
    await engine.chat("hi", { logitBias: [[65, -Infinity]] });
    const long = await failure(engine.chat("x".repeat(600)));
    return {
      field: (await failure(engine.chat("hi", { topP: 2 }))).field,
      tokens_above_context: long.tokens > long.context && long.context === 512,
      missing: kind(await failure(load("./missing.gguf"))),
      nan: kind(await failure(engine.chat("hi", { temperature: Number.NaN }))) === "InvalidInput",
    };
  },

  async download(files, folder) {
    const [source, storage, stages] = [
      `${files}/hello.gguf`,
      { home: folder, hubCache: `${folder}/hub` },
      new Set(),
    ];
    await (await load(source, { storage, onProgress: ({ stage }) => stages.add(stage) })).close();
    const listed = (await models.list({ storage })).length;
    return { stages: [...stages], listed, freed: (await models.remove(source, { storage })) > 0 };
  },

  async exit_with_work(isolation) {
    globalThis.running = (await endless({ isolation })).chat("hi").text();
    return { began: Boolean((await globalThis.running.next()).value) };
  },
};

const [name, ...rest] = process.argv.slice(2);
console.log(JSON.stringify(await scenarios[name](...rest)));
