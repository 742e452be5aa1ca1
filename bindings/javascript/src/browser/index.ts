// The package in a browser.

/// <reference lib="esnext.disposable" preserve="true" />

import { runOn } from "../platform.js";
import { locate } from "./files.js";
import { EngineHandle, type SessionHandle, TaskHandle } from "./handles.js";

runOn({
  workerExecutable: () => "a Worker",
  engine: (config) => new EngineHandle(config),
  manage: (method, request) => new TaskHandle([], { order: "manage", method }, request),
  talk(recognizer, chat, voice, request, buffers) {
    const used = [recognizer, chat, voice] as [EngineHandle, SessionHandle, EngineHandle];
    const ids = { recognizer: used[0].id, session: used[1].id, voice: used[2].id };
    return new TaskHandle(used, { order: "talk", ...ids }, request, buffers);
  },
  poll: (task) => (task as TaskHandle).poll(),
  status: (engine) => (engine as EngineHandle).status(),
  history: (session) => (session as SessionHandle).history(),
  setHistory: (session, messages) => (session as SessionHandle).setHistory(messages),
  locate: (source, engine) => locate(source, (engine as EngineHandle | undefined)?.id),
});

export * from "../api.js";
