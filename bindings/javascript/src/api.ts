// What the package exports, in Node and in a browser alike.

export { Engine, type EngineOptions, type LoadOptions, type ModelOptions } from "./engine.js";
export * from "./errors.js";
export type { LiveSpeech, LiveTranscription, VoiceSession } from "./live.js";
export { models, subtitles, systemInfo } from "./models.js";
export type { Session, SessionOptions } from "./session.js";
export type { Task, TaskOptions } from "./task.js";
export { type JsonSchema, type Schema, type Tool, tool } from "./tools.js";
export type * from "./types.js";
export type * from "./values.js";
